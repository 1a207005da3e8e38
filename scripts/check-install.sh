#!/usr/bin/env bash
# Follows docs/install.md as a new user would: clones the project, installs it into an empty Maven
# repository, and builds and runs the projects in install-check on the class and the module path.
# Then checks the clone's bundle, and its script for the examples.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"
find_jdk
find_maven
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "Using Heddle from outside failed: $1" >&2
  exit 1
}

# Compares what $1 describes, which is on standard input, with the lines $2.
expect_lines() {
  diff <(echo "$2") - >&2 || fail "$1 (< expected, > found)"
}

# Prints its argument, which must be what the manual says.
from_manual() {
  grep -qwF -- "$1" "$root/docs/install.md" || fail "docs/install.md does not say: $1"
  echo "$1"
}

# The user's own repository saves downloads. It is only read, through a view that lacks Heddle.
offer_cached_downloads() {
  local entry cache=$HOME/.m2/repository
  mkdir -p cached/dev
  for entry in "$cache"/* "$cache"/dev/*; do
    [[ ! -d $entry || $entry == "$cache/dev" || $entry == "$cache/dev/heddle" ]] ||
      ln -s "$entry" "cached/${entry#"$cache"/}"
  done
  local source="<id>cached</id><url>file://${work// /%20}/cached</url>
    <releases><checksumPolicy>ignore</checksumPolicy></releases>"
  echo "<settings><profiles><profile><id>cached</id>
    <repositories><repository>$source</repository></repositories>
    <pluginRepositories><pluginRepository>$source</pluginRepository></pluginRepositories>
    </profile></profiles><activeProfiles><activeProfile>cached</activeProfile></activeProfiles></settings>" >settings.xml
}

# Runs Maven in the folder $1.
build() (
  cd "$1"
  shift
  if ! "$maven" --batch-mode --no-transfer-progress --global-settings "$work/settings.xml" \
    "-Dmaven.repo.local=$work/repository" "$@" &>"$work/maven.log"; then
    tail -n 40 "$work/maven.log" >&2
    fail "mvn $* in $PWD"
  fi
)

# The clone is of the working tree, so that uncommitted changes are checked too.
install_from_a_clone() {
  local git=(git --git-dir=origin.git "--work-tree=$root" -c user.name=check -c user.email=check@localhost)
  git init --quiet --bare origin.git
  "${git[@]}" add --all
  "${git[@]}" commit --quiet --no-gpg-sign --no-verify --message 'The working tree'
  git clone --quiet "file://$work/origin.git" heddle
  build heddle install "$(from_manual -Dmaven.test.skip)"
}

check_artifacts() {
  local version module jar
  version=$(cd repository/dev/heddle/heddle-bom && echo */)
  version=${version%/}
  from_manual "<version>$version</version>" >/dev/null
  from_manual "dev.heddle:heddle-bom:$version" >/dev/null
  find repository/dev/heddle -name '*.jar' -o -name '*.pom' | sed 's#.*/##' | LC_ALL=C sort |
    expect_lines 'the installed files' "$(printf '%s\n' "heddle-bom-$version.pom" \
      heddle-{cli,core,cuda,linalg,mpi,opencl}-"$version"{-javadoc.jar,-sources.jar,.jar,.pom})"
  for module in cli core cuda linalg mpi opencl; do
    jar=repository/dev/heddle/heddle-$module/$version/heddle-$module-$version
    "$JAVA_HOME/bin/jar" --list --file "$jar-javadoc.jar" |
      sed -n "s#^dev.heddle.$module/\(.*\)/package-summary.html#\1#p" | tr / . | LC_ALL=C sort | paste -s -d ' ' |
      expect_lines "the packages in the Javadoc of heddle-$module" "$(
        "$JAVA_HOME/bin/jar" --describe-module --file "$jar.jar" | sed -n 's/^exports //p' | LC_ALL=C sort | paste -s -d ' '
      )"
  done
}

build_the_users() {
  cp -R heddle/install-check module-path
  cp -R heddle/install-check class-path
  rm class-path/*/src/main/java/module-info.java
  export MAVEN_OPTS="${MAVEN_OPTS:-} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
  build module-path compile
  build class-path compile
  find class-path/core-alone/target/dependency -type f | sed 's#.*/##' | LC_ALL=C sort |
    expect_lines 'what core brings' "$(printf '%s.jar\n' heddle-core jctools-core-jdk11 jctools-core jspecify)"
  find class-path/all-modules/target/dependency -type f ! -name 'heddle-*' | sed 's#.*/##' | LC_ALL=C sort |
    expect_lines 'what all modules bring' "$(printf '%s.jar\n' jackson-core jctools-core-jdk11 jctools-core jspecify picocli)"
}

# Runs a command, whose output must match $1. Only the JVM's note on the Vector API may go to standard error.
expect() {
  local pattern=$1 allowed=()
  shift
  [[ $* != *jdk.incubator.vector* ]] || allowed=(-e 'WARNING: Using incubator modules: jdk.incubator.vector')
  if ! env -i PATH="$PATH" HOME="$work" timeout 120 "$@" >out 2>err </dev/null ||
    ! grep -q "$pattern" out || grep -qvxF -f /dev/null "${allowed[@]}" err; then
    cat out err >&2
    fail "expected \"$pattern\" and no warning from: $*"
  fi
}

# Runs the projects that $alone and $whole start, without flags and with the native access $1 and $2.
run_the_users() {
  local java=$JAVA_HOME/bin/java vector core_access=$1 full_access=$2
  vector=$(from_manual --add-modules=jdk.incubator.vector)
  expect '^answer=42 pinning=false$' "$java" "${alone[@]}"
  expect '^answer=42 pinning=true$' "$java" "$core_access" "${alone[@]}"
  expect '^Origin\[rank=0\] solved=true kernel=none$' "$java" "${whole[@]}"
  expect '^Origin\[rank=1\] solved=true kernel=42$' \
    mpiexec.mpich -launcher fork -hosts 127.0.0.1 -iface lo -n 2 "$java" "$vector" "$full_access" "${whole[@]}"
}

# Prints the path of the project $2 in the folder $1, followed by $3.
path_of() {
  echo "$1/$2/target/classes:$1/$2/target/dependency${3:-}"
}

offer_cached_downloads
install_from_a_clone
check_artifacts
build_the_users

unnamed=$(from_manual --enable-native-access=ALL-UNNAMED)
alone=(--class-path "$(path_of class-path core-alone '/*')" alone.Main)
whole=(--class-path "$(path_of class-path all-modules '/*')" whole.Main)
run_the_users "$unnamed" "$unnamed"

named=$(from_manual --enable-native-access=dev.heddle.core,dev.heddle.linalg,dev.heddle.opencl,dev.heddle.cuda,dev.heddle.mpi)
alone=(--module-path "$(path_of module-path core-alone)" --module alone/alone.Main)
whole=(--module-path "$(path_of module-path all-modules)" --module whole/whole.Main)
run_the_users --enable-native-access=dev.heddle.core "$named"
expect '"n" *: *100\b' "$JAVA_HOME/bin/java" "$named" --module-path module-path/all-modules/target/dependency \
  --module "$(from_manual dev.heddle.cli/dev.heddle.cli.Main)" solve poisson2d:10 --json
echo "Heddle installs from a clone, and runs on the class path and the module path."

printf '%s\n' --global-settings=../settings.xml -Dmaven.repo.local=../repository >>heddle/.mvn/maven.config
heddle/scripts/check-bundle.sh
heddle/examples/run Jacobi >out
grep -q 'the centre is at' out || fail "examples/run Jacobi printed: $(<out)"

# shellcheck shell=bash
# Starts the heddle command's JVM. Sourced by ./heddle and by the bundle's launcher.

# Sets the array $java to the command line of the runtime at $1, with the jars in the folder $2.
prepare_java() {
  # In the C locale, the default in containers, Java cannot open a file whose name is not ASCII.
  case ${LC_ALL:-${LC_CTYPE:-${LANG:-C}}} in
  C | POSIX) [[ $OSTYPE != linux* ]] || { export LC_ALL=C.UTF-8; } 2>/dev/null ;;
  esac
  # OpenBLAS runs inside Heddle's tasks; left alone it starts threads of its own, which spin.
  export OPENBLAS_NUM_THREADS=1
  runtime=$1 lib=$2
  # By name, because a class archive fits only one order of the jars.
  local jar class_path=''
  for jar in "$lib"/*.jar; do class_path+=${class_path:+:}$jar; done
  java=(
    "$1/bin/java"
    --enable-native-access=ALL-UNNAMED
    --add-exports=java.base/jdk.internal.module=ALL-UNNAMED # for VectorModule
    # Standard output is for results alone. A class archive that does not fit is ignored.
    -XX:+DisplayVMOutputToStderr -Xlog:disable '-Xlog:all=warning,cds*=off,aot*=off:stderr'
    -cp "$class_path"
  )
}

# The JVM takes a class archive only with the runtime and the jars that it was made from, which it
# knows by their times, and with any other starts more slowly than with none. The stamp has the
# runtime's time, so it no longer fits after a change of runtime or a copy that loses the times.
archive_is_current() {
  [[ ! $lib/classes.stamp -nt $runtime/lib/modules && ! $lib/classes.stamp -ot $runtime/lib/modules ]]
}

# Archives the classes that small jobs load, linked, which shortens every later start. It may fail unseen.
archive_classes() (
  work=$(mktemp -d "$lib/archive.XXXXXX") || exit 0
  trap 'rm -rf "$work"' EXIT
  unset JDK_JAVA_OPTIONS JAVA_TOOL_OPTIONS _JAVA_OPTIONS "${!HEDDLE_@}"
  export HEDDLE_CLUSTER=none
  cd "$work" || exit 0
  printf '%s\n' '%%MatrixMarket matrix coordinate real symmetric' '2 2 3' '1 1 4.5' '2 1 1' '2 2 3e0' | gzip >a.gz || true
  "${java[@]}" -XX:DumpLoadedClassList=1.list dev.heddle.cli.Main solve a.gz --out x || true
  "${java[@]}" -XX:DumpLoadedClassList=2.list dev.heddle.cli.Main solve poisson2d:30 --json || true
  sed 's/ id: .*//' ./*.list | awk '!seen[$0]++' >classes || true
  # Unlike -XX:AOTCacheOutput, this takes several runs, and keeps no machine code or profiles, which
  # would tie a bundle to the processor that made it and compile large jobs as if they were small.
  if "${java[@]}" -Xshare:dump -XX:+AOTClassLinking -XX:SharedClassListFile=classes -XX:SharedArchiveFile=classes.jsa; then
    mv -f classes.jsa "$lib"
  else
    rm -f "$lib/classes.jsa"
  fi
  touch -r "$runtime/lib/modules" "$lib/classes.stamp"
) &>/dev/null </dev/null

# Replaces this shell with the command, run by $java on the given arguments.
exec_heddle() {
  local terminal=false
  if [[ -r $lib/classes.jsa ]] && archive_is_current; then
    java+=("-XX:SharedArchiveFile=$lib/classes.jsa")
  fi
  [[ ! -t 2 || ${TERM:-dumb} == dumb ]] || terminal=true
  exec "${java[@]}" "-Ddev.heddle.cli.terminal=$terminal" dev.heddle.cli.Main "$@"
}

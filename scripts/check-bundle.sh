#!/usr/bin/env bash
# Builds the bundle, unpacks it elsewhere, and runs it in an environment that leads to no JDK.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$root/bundle" "$work/heddle.tar.gz" >/dev/null
mkdir "$work/un packed" "$work/bin"
tar --extract --file "$work/heddle.tar.gz" --directory "$work/un packed"
ln -s "$(command -v bash)" "$(command -v dirname)" "$(command -v readlink)" "$work/un packed/heddle/heddle" "$work/bin"
# PoCL, if it is installed, aborts the process when it finds no linker.
! command -v ld >/dev/null || ln -s "$(command -v ld)" "$work/bin"
cd "$work"

# Runs the command with the other arguments. It must print a match for $1, and no warning of the JVM's.
expect() {
  local pattern=$1
  shift
  if ! env -i PATH="$work/bin" HOME="$work" heddle "$@" >out 2>err || ! grep -Eq "$pattern" out || grep -q '^WARNING: ' err; then
    echo "The bundle failed at: heddle $*" >&2
    cat out err >&2
    exit 1
  fi
}

printf '%s\n' '%%MatrixMarket matrix coordinate real symmetric' '2 2 3' '1 1 4' '2 1 1' '2 2 3' >größe.mtx
expect '"n" *: *2\b' solve größe.mtx --json
expect '"n" *: *1600\b' solve poisson2d:40 --json
expect 'NVIDIA driver|cuda\.0' doctor
expect 'vector-api +ok' doctor
expect '"passed"' selftest --json
expect '"rows"' bench copy --quick --json
if [[ -x /usr/bin/mpiexec.mpich ]]; then
  ln -s /usr/bin/{mpiexec.mpich,hydra_pmi_proxy} "$work/bin"
  expect '"ranks" *: *2\b' selftest --ranks 2 --device none --json
fi
_JAVA_OPTIONS=-Xlog:class+load:file=classes "$work/bin/heddle" --version &>/dev/null
for class in dev.heddle.cli.Main picocli.CommandLine; do
  if ! grep -q "$class source: shared" classes; then
    echo "The bundle does not take $class from its class archive" >&2
    exit 1
  fi
done
echo "The bundle takes $(($(wc -c <heddle.tar.gz) >> 20)) MiB and runs."

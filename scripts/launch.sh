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
  java=(
    "$1/bin/java"
    --add-modules=jdk.incubator.vector
    --enable-native-access=ALL-UNNAMED
    --add-opens=java.base/java.io=ALL-UNNAMED
    # Standard output is for results alone. A class archive that does not fit is ignored.
    -XX:+DisplayVMOutputToStderr -Xlog:disable '-Xlog:all=warning,cds*=off,aot*=off:stderr'
    -cp "$2/*"
  )
}

drop_incubator_warning() {
  while IFS= read -r line || [[ -n $line ]]; do
    [[ $line == 'WARNING: Using incubator modules: '* ]] || printf '%s\n' "$line"
  done
}

# Replaces this shell with the command, run by $java on the given arguments.
exec_heddle() {
  local terminal=false
  [[ ! -t 2 || ${TERM:-dumb} == dumb ]] || terminal=true
  java+=("-Ddev.heddle.cli.terminal=$terminal")
  [[ -e /dev/fd/2 ]] || exec "${java[@]}" dev.heddle.cli.Main "$@"
  # No flag turns off the JVM's warning about the Vector API, so its messages pass through a filter.
  # The command writes its own straight to a spare descriptor. An MPI launcher hands down others.
  local spare=9
  while [[ -e /dev/fd/$spare ]]; do ((++spare)); done
  eval "exec $spare>&2"
  exec "${java[@]}" "-Ddev.heddle.cli.stderr=$spare" dev.heddle.cli.Main "$@" 2> >(drop_incubator_warning >&2)
}

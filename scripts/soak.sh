#!/usr/bin/env bash
# Builds and runs the soak of docs/development.md. ./check --soak passes its arguments here.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
source scripts/toolchain.sh
find_jdk
find_maven

"$maven" --batch-mode --quiet --projects graph-tests --also-make test-compile \
  org.apache.maven.plugins:maven-dependency-plugin:3.11.0:build-classpath -Dmdep.outputFile=target/soak.classpath
cd graph-tests
# Two sub-devices of two compute units, as in this module's tests.
export POCL_MAX_PTHREAD_COUNT=4
exec "$JAVA_HOME/bin/java" --enable-native-access=ALL-UNNAMED -XX:NativeMemoryTracking=summary -XX:+UseSerialGC -Xmx128m \
  "-Dheddle.test.root=$root" -cp "target/test-classes:$(<target/soak.classpath)" dev.heddle.graph.Soak "$@"

package dev.heddle.memory.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.machine.Topology;
import dev.heddle.testkit.FakeMachine;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DefaultLimitTest {
  private static final long MIB = 1 << 20;
  private static final long USABLE = 800 * MIB;

  @TempDir Path root;

  private long limit(int ranks, long heapBytes) {
    FakeMachine.of(root, 1, 2, 1)
        .file("sys/devices/system/node/node0/meminfo", "Node 0 MemTotal: 8388608 kB")
        .inCgroup("/job")
        .file("sys/fs/cgroup/job/memory.max", Long.toString(USABLE));
    return DefaultLimit.bytes(Topology.read(root), ranks, heapBytes);
  }

  @ParameterizedTest
  @CsvSource({"1, 200", "1, 640", "1, 720", "2, 200", "3, 200", "8, 50"})
  void fullHeapsAndFullPoolsFitTogether(int ranks, long heapMebibytes) {
    long heap = heapMebibytes * MIB;

    double pool = 1.15 * limit(ranks, heap);

    assertThat(ranks * (heap + pool)).isBetween(0.9 * USABLE, 1.0 * USABLE);
  }

  @ParameterizedTest
  @CsvSource({"1, 790, 50", "1, 8000, 50", "4, 200, 50", "8, 200, 25"})
  void heapsThatMayTakeEverythingLeaveAUsableLimit(int ranks, long heap, long expected) {
    assertThat(limit(ranks, heap * MIB)).isEqualTo(expected * MIB);
  }
}

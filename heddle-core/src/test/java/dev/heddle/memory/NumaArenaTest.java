package dev.heddle.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.machine.KernelFeatures;
import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.Linux;
import dev.heddle.machine.internal.MemoryPolicy;
import dev.heddle.machine.internal.SystemCallException;
import dev.heddle.memory.internal.PageSizes;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class NumaArenaTest {
  private final Topology machine = Topology.detect();
  private final int node = machine.nearestMemoryNode(machine.nodes().getFirst().id());

  @ParameterizedTest
  @EnumSource(names = {"DEFAULT", "SMALL", "TRANSPARENT_HUGE"})
  void segmentsAreZeroedAlignedAndApart(PageKind kind) {
    SplittableRandom random = Seeds.random("arena " + kind);
    try (Arena arena = NumaArena.builder().pages(kind).openConfined()) {
      List<MemorySegment> segments = new ArrayList<>();
      for (int i = 0; i < 200; i++) {
        int bytes = random.nextInt(1 << random.nextInt(18));
        long alignment = 1L << random.nextInt(random.nextInt(10) == 0 ? 23 : 8);
        MemorySegment segment = arena.allocate(bytes, alignment);
        assertThat(segment.address() % alignment).isZero();
        assertThat(segment.mismatch(MemorySegment.ofArray(new byte[bytes]))).isEqualTo(-1);
        assertThat(segment.scope()).isEqualTo(arena.scope());
        assertThat(segments).allMatch(other -> other.asOverlappingSlice(segment).isEmpty());
        segments.add(segment.fill((byte) 1));
      }
    }
  }

  @Test
  void useAfterCloseOrFromAnotherThreadIsAnException() {
    Arena arena = NumaArena.builder().openConfined();
    MemorySegment segment = arena.allocate(64);
    assertThatThrownBy(
            CompletableFuture.runAsync(() -> arena.allocate(8), Thread::startVirtualThread)::join)
        .hasCauseInstanceOf(WrongThreadException.class);
    arena.close();

    assertThatThrownBy(() -> segment.get(JAVA_BYTE, 0)).isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(() -> arena.allocate(8)).isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(() -> Residency.of(segment)).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void closingUnmapsEveryPage() {
    KernelFeatures.requireMemoryPolicies();
    long middle;
    try (Arena arena = NumaArena.builder().openShared()) {
      // The middle of so large a gap is not where the JVM maps next.
      middle = arena.allocate(1L << 30).address() + (1L << 29);
    }
    assertThatThrownBy(() -> Linux.policyAt(middle)).hasMessageContaining("EFAULT");
  }

  @Test
  void theKernelHoldsThePolicyThatWasAskedFor() throws SystemCallException {
    KernelFeatures.requireMemoryPolicies();
    Map<Placement, MemoryPolicy> policies =
        Map.of(
            Placement.firstTouch(), MemoryPolicy.DEFAULT,
            Placement.bind(node), MemoryPolicy.bind(List.of(node)),
            Placement.prefer(node), MemoryPolicy.prefer(node),
            Placement.interleave(node), MemoryPolicy.interleave(List.of(node)));
    for (var entry : policies.entrySet()) {
      try (Arena arena = NumaArena.builder().placement(entry.getKey()).strict(true).openShared()) {
        assertThat(Linux.policyAt(arena.allocate(100).address())).isEqualTo(entry.getValue());
      }
    }
  }

  @Test
  void residencyCountsExactlyTheBytesOfWrittenPages() {
    KernelFeatures.requireMemoryPolicies();
    long page = PageSizes.small();
    try (Arena arena =
        NumaArena.builder().placement(Placement.bind(node)).pages(PageKind.SMALL).openShared()) {
      MemorySegment segment = arena.allocate(5000 * page);
      segment.set(JAVA_BYTE, 0, (byte) 1);
      segment.set(JAVA_BYTE, 4999 * page, (byte) 1);

      Residency residency = Residency.of(segment.asSlice(10, 5000 * page - 30));

      assertThat(residency.bytesByNode()).isEqualTo(Map.of(node, 2 * page - 30));
      assertThat(residency.absentBytes()).isEqualTo(4998 * page);
      assertThat(Residency.of(segment.asSlice(10, 0)).bytesByNode()).isEmpty();
    }
  }

  @Test
  void adviceAndLocksReachTheKernel() throws IOException {
    Requires.component(
        Files.exists(Path.of("/sys/kernel/mm/transparent_hugepage")), "transparent huge pages");
    try (Arena huge = NumaArena.builder().pages(PageKind.TRANSPARENT_HUGE).openConfined();
        Arena small = NumaArena.builder().pages(PageKind.SMALL).locked(true).openConfined()) {
      MemorySegment segment = huge.allocate(3 << 20);
      assertThat(segment.address() % (2 << 20)).isZero();
      assertThat(mappingFlags(segment)).contains("hg").doesNotContain("lo");
      assertThat(mappingFlags(small.allocate(100))).contains("nh", "lo");
    }
  }

  private static List<String> mappingFlags(MemorySegment segment) throws IOException {
    boolean found = false;
    for (String line : Files.readAllLines(Path.of("/proc/self/smaps"))) {
      String[] words = line.split("[- ]", -1);
      if (line.matches("\\p{XDigit}+-.*")) {
        found =
            Long.parseUnsignedLong(words[0], 16) <= segment.address()
                && segment.address() < Long.parseUnsignedLong(words[1], 16);
      } else if (found && line.startsWith("VmFlags:")) {
        return List.of(words);
      }
    }
    throw new AssertionError(segment + " is not mapped");
  }

  @Test
  void whatCannotBeHadIsAnErrorThatSaysWhy() {
    assertThatThrownBy(() -> NumaArena.builder().placement(Placement.bind(999)).openShared())
        .hasMessageContaining("no NUMA node 999");
    assertThatThrownBy(Placement::interleave).hasMessageContaining("one or more");
    assertThatThrownBy(() -> Placement.split(Map.of(0, 2, 1, -1))).hasMessageContaining("negative");
    try (Arena arena = NumaArena.builder().pages(PageKind.HUGETLB).openConfined()) {
      assertThatThrownBy(() -> arena.allocate(1L << 46))
          .isInstanceOf(PlacementException.class)
          .hasMessageContaining("HugeTLB");
    }
    try (Arena arena = NumaArena.builder().openConfined()) {
      assertThatThrownBy(() -> arena.allocate(1L << 59)).isInstanceOf(OutOfMemoryError.class);
      assertThatThrownBy(() -> arena.allocate(8, 3)).isInstanceOf(IllegalArgumentException.class);
    }
  }

  @Test
  void hugeTlbPagesAreOfTheSizeAskedFor() {
    assertThatThrownBy(() -> NumaArena.builder().hugeTlbPages(3 << 20))
        .hasMessageContaining("3145728");
    assertThatThrownBy(() -> NumaArena.builder().hugeTlbPages(4096)).hasMessageContaining("4096");
    // No processor has pages of 8 GiB.
    try (Arena arena = NumaArena.builder().hugeTlbPages(1L << 33).openConfined()) {
      assertThatThrownBy(() -> arena.allocate(1))
          .isInstanceOfSatisfying(
              PlacementException.class,
              refusal -> {
                assertThat(refusal).hasMessageContainingAll(refusal.reason(), refusal.fix());
                assertThat(refusal.reason()).contains("HugeTLB pages of 8388608 KiB");
              });
    }
  }
}

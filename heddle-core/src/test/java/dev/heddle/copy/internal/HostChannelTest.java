package dev.heddle.copy.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.machine.KernelFeatures;
import dev.heddle.machine.Topology;
import dev.heddle.memory.NumaArena;
import dev.heddle.memory.Placement;
import dev.heddle.queue.WorkQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HostChannelTest {
  @Test
  void aLinkBetweenNodesCostsWhatTheFirmwareSays(@TempDir Path root) throws IOException {
    write(root, "cpu/online", "0-1");
    write(root, "node/online", "0-1");
    for (int node = 0; node < 2; node++) {
      write(root, "node/node" + node + "/cpulist", Integer.toString(node));
      write(root, "node/node" + node + "/distance", node == 0 ? "10 20" : "20 10");
    }
    try (WorkQueue queue = WorkQueue.singleThreaded()) {
      var channel = new HostChannel(queue, Topology.read(root));
      Channel.Link local = channel.link(Memory.host(1), Memory.host(1)).orElseThrow();
      Channel.Link remote = channel.link(Memory.host(0), Memory.host(1)).orElseThrow();

      assertThat(remote.bytesPerNano()).isEqualTo(local.bytesPerNano() / 2);
      assertThat(remote.batchesFields()).isTrue();
      assertThat(channel.link(Memory.host(0), new Memory("device", 0))).isEmpty();
    }
  }

  @Test
  void aSegmentHasANodeOnceItsPagesExist() {
    KernelFeatures.requireMemoryPolicies();
    Topology machine = Topology.detect();
    int node = machine.nearestMemoryNode(machine.nodes().getLast().id());
    try (Arena arena = NumaArena.builder().placement(Placement.bind(node)).openConfined()) {
      MemorySegment segment = arena.allocate(8 << 20).fill((byte) 1);

      assertThat(HostRegion.locate(segment).node()).isEqualTo(node);
      assertThat(HostRegion.locate(MemorySegment.ofArray(new long[8])).node())
          .isEqualTo(Memory.ANY_NODE);
    }
  }

  private static void write(Path root, String name, String line) throws IOException {
    Path file = root.resolve("sys/devices/system").resolve(name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, line + "\n");
  }

  @Test
  void onlyWrappedMemoryOfAnArenaThatCanBeClosedMayVanishUnderACopy() {
    try (Arena shared = Arena.ofShared()) {
      for (Arena arena : List.of(shared, Arena.ofAuto(), Arena.global())) {
        MemorySegment segment = arena.allocate(8);
        assertThat(new HostRegion(segment, Memory.ANY_NODE, true).mayClose())
            .isEqualTo(arena.equals(shared));
        assertThat(new HostRegion(segment, Memory.ANY_NODE).mayClose()).isFalse();
      }
    }
  }
}

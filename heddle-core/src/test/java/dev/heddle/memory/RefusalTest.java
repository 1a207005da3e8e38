package dev.heddle.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.NativeSupport;
import dev.heddle.memory.internal.BufferPool;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seccomp;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Systems that will not place memory. Each runs in its own JVM, as a notice is given only once. */
class RefusalTest {
  private static List<String> run(String flag, String... arguments) throws Exception {
    String oneLinePerNotice = "-Djava.util.logging.SimpleFormatter.format=notice: %5$s%n";
    ChildJvm child =
        ChildJvm.run(
            Duration.ofMinutes(1), List.of(flag, oneLinePerNotice), Program.class, arguments);
    assertThat(child.status()).as(child.output()).isZero();
    return child.output().lines().toList();
  }

  @Test
  void aContainerThatRefusesMbindGetsOneNoticeAndStrictModeThrows() throws Exception {
    Requires.component(NativeSupport.available(), "Linux");

    assertThat(run("--enable-native-access=ALL-UNNAMED", "container"))
        .satisfiesExactly(
            line ->
                assertThat(line).startsWith("notice:").contains("mbind(", "EPERM", "first touch"),
            line -> assertThat(line).isEqualTo("bound: 7"),
            line -> assertThat(line).isEqualTo("bound again: 7"),
            line -> assertThat(line).startsWith("strict: Cannot").contains("EPERM", "SYS_NICE"),
            line -> assertThat(line).isEqualTo("locked: 7"),
            line -> assertThat(line).isEqualTo("pooled: 7"));
  }

  @Test
  void withoutNativeAccessMemoryIsPlainAndNoRestrictedMethodIsCalled() throws Exception {
    Requires.component(NativeSupport.available(), "Linux");

    assertPlain(run("--illegal-native-access=deny"), "--enable-native-access=ALL-UNNAMED");
  }

  @Test
  void onAnotherSystemMemoryIsPlain() throws Exception {
    assertPlain(run("--illegal-native-access=deny", "Windows 11"), "no system calls on Windows 11");
  }

  private static void assertPlain(List<String> output, String reason) {
    assertThat(output)
        .satisfiesExactly(
            line -> assertThat(line).startsWith("notice:").contains(reason),
            line -> assertThat(line).isEqualTo("bound: 7"),
            line -> assertThat(line).isEqualTo("bound again: 7"),
            line -> assertThat(line).startsWith("strict: Cannot").contains(reason),
            line -> assertThat(line).startsWith("locked: Cannot").contains(reason),
            line -> assertThat(line).isEqualTo("pooled: 7"));
  }

  static final class Program {
    public static void main(String[] arguments) {
      if (List.of(arguments).contains("container")) {
        Seccomp.refuseMemoryPolicies();
      } else if (arguments.length > 0) {
        System.setProperty("os.name", arguments[0]);
      }
      Topology machine = Topology.detect();
      int node = machine.nearestMemoryNode(machine.nodes().getFirst().id());
      use("bound", NumaArena.builder().placement(Placement.bind(node)));
      use("bound again", NumaArena.builder().placement(Placement.interleave(node)));
      use("strict", NumaArena.builder().placement(Placement.bind(node)).strict(true));
      use("locked", NumaArena.builder().locked(true));
      try (BufferPool pool = new BufferPool(1, Long.MAX_VALUE)) {
        var segment =
            pool.tryAllocate(pool.openScope(), 1 << 20, node, 0, Long.MAX_VALUE).segment();
        System.out.println("pooled: " + segment.fill((byte) 7).get(JAVA_BYTE, 99));
      }
    }

    private static void use(String name, NumaArena.Builder builder) {
      try (Arena arena = builder.openConfined()) {
        System.out.println(name + ": " + arena.allocate(100).fill((byte) 7).get(JAVA_BYTE, 99));
      } catch (PlacementException e) {
        System.out.println(name + ": " + e.getMessage());
      }
    }
  }
}

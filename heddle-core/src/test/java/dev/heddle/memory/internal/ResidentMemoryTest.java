package dev.heddle.memory.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.graph.Graph;
import dev.heddle.graph.MemoryLimitException;
import dev.heddle.graph.Use;
import dev.heddle.testkit.ChildJvm;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@EnabledOnOs(OS.LINUX)
class ResidentMemoryTest {
  private static final long LIMIT = 128 << 20;

  @ParameterizedTest
  @CsvSource({
    "--enable-native-access=ALL-UNNAMED, 1",
    "--enable-native-access=ALL-UNNAMED, 200",
    "--illegal-native-access=deny, 1",
    "--illegal-native-access=deny, 200"
  })
  void staysNearTheLimitThoughSurvivorsAreScattered(String flag, String scopes) throws Exception {
    String[] figures = run(scopes, flag);

    assertThat(Double.parseDouble(figures[0])).as("resident over the limit").isLessThan(1.15);
    assertThat(Long.parseLong(figures[1])).as("page faults in steady reuse").isLessThan(1000);
  }

  @Test
  void aProgramStillRunsWhereNoPageCanGoBack() throws Exception {
    assertThat(run("1", "--illegal-native-access=deny", "-Djava.io.tmpdir=/proc")).hasSize(2);
  }

  @Test
  @Timeout(60)
  void aTaskThatScatteredParcelsLeaveNoRoomForFailsWithTheReason() {
    int limit = 16 << 20;
    try (Heddle heddle = Heddle.builder().threads(1).memoryLimit(limit).start();
        Graph graph = heddle.graph()) {
      var small = graph.dataSpace("small", Integer.class, _ -> Layout.bytes(1024));
      int count = limit / 1024 * 3 / 4;
      for (int i = 0; i < count; i++) {
        graph.task("fill", i).run(Use.write(small.at(i)), _ -> {});
      }
      graph.await();
      IntStream.range(0, count).filter(i -> i % 3 != 0).forEach(i -> graph.free(small.at(i)));
      graph.await();
      graph.task("large").run(Use.scratch(Layout.bytes(limit * 2L / 3)), _ -> {});

      assertThatThrownBy(graph::await)
          .isInstanceOf(MemoryLimitException.class)
          .hasMessageContaining("scattered");
    }
  }

  private static String[] run(String scopes, String... flags) throws Exception {
    Stream<String> steady =
        Stream.of(
            "-Xms48m",
            "-Xmx48m",
            "-XX:+AlwaysPreTouch",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1");
    List<String> all = Stream.concat(steady, Stream.of(flags)).toList();
    ChildJvm child = ChildJvm.run(Duration.ofMinutes(2), all, Program.class, scopes);
    assertThat(child.status()).as(child.output()).isZero();
    return child.output().strip().split(" ", -1);
  }

  /** Asks the kernel, in a JVM whose own memory hardly grows. */
  static final class Program {
    public static void main(String[] arguments) throws IOException {
      try (BufferPool warmUp = new BufferPool(1, 4 << 20)) {
        var _ = fill(warmUp, warmUp.openScope(), 4 << 20);
      }
      try (BufferPool pool = new BufferPool(1, LIMIT)) {
        List<ScopeMemory> scopes =
            Stream.generate(pool::openScope).limit(Integer.parseInt(arguments[0])).toList();
        List<Buffer> survivors = new ArrayList<>();
        long before = residentBytes();
        long most = 0;
        for (long bytes : new long[] {1 << 10, 40 << 10, 2 << 20, 33 << 20, 100_000}) {
          List<Buffer> all = new ArrayList<>();
          while (pool.usedBytes() + bytes <= LIMIT * 3 / 4) {
            all.add(fill(pool, scopes.get(all.size() % scopes.size()), bytes));
          }
          most = Math.max(most, residentBytes() - before);
          for (int i = 0; i < all.size(); i++) {
            if (i % 31 == 30) {
              survivors.add(all.get(i));
            } else {
              pool.release(all.get(i), 0);
            }
          }
        }
        survivors.forEach(buffer -> checkFilled(buffer.segment()));
        reuse(pool, scopes.getFirst());
        long faults = pageFaults();
        for (int round = 0; round < 5; round++) {
          reuse(pool, scopes.getFirst());
        }
        System.out.println((double) most / LIMIT + " " + (pageFaults() - faults));
      }
    }

    private static void reuse(BufferPool pool, ScopeMemory scope) {
      Stream.generate(() -> fill(pool, scope, 300_000))
          .limit(100)
          .toList()
          .forEach(buffer -> pool.release(buffer, 0));
    }

    private static Buffer fill(BufferPool pool, ScopeMemory scope, long bytes) {
      Buffer buffer = Objects.requireNonNull(pool.tryAllocate(scope, bytes, -1, 0, Long.MAX_VALUE));
      buffer.segment().fill((byte) 1);
      return buffer;
    }

    private static void checkFilled(MemorySegment segment) {
      if (segment.get(JAVA_BYTE, 0) != 1 || segment.get(JAVA_BYTE, segment.byteSize() - 1) != 1) {
        throw new AssertionError(segment + " has lost a page");
      }
    }

    private static long residentBytes() throws IOException {
      String status = Files.readString(Path.of("/proc/self/status"));
      return Long.parseLong(status.replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1")) << 10;
    }

    private static long pageFaults() throws IOException {
      return Long.parseLong(Files.readString(Path.of("/proc/thread-self/stat")).split(" ", -1)[9]);
    }
  }
}

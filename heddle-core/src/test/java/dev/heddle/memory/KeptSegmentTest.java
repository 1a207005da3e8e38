package dev.heddle.memory;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.Scope;
import dev.heddle.graph.Graph;
import dev.heddle.testkit.ChildJvm;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeptSegmentTest {
  @ParameterizedTest
  @ValueSource(strings = {"--enable-native-access=ALL-UNNAMED", "--illegal-native-access=deny"})
  void aKeptSegmentThrowsOrShowsItsOwnDataAndReachesNoOtherGraph(String flag) throws Exception {
    ChildJvm child = ChildJvm.run(Duration.ofMinutes(2), List.of(flag), Program.class);

    assertThat(child.output()).isEmpty();
    assertThat(child.status()).isZero();
  }

  static final class Program {
    private static final byte OWN = 111;
    private static final byte OTHER = 22;

    private final Queue<ByteBuffer> kept = new ConcurrentLinkedQueue<>();

    public static void main(String[] arguments) {
      try (Heddle heddle = Heddle.builder().threads(2).memoryLimit(64 << 20).start()) {
        for (int bytes : new int[] {64, 5_000, 40_000, 1 << 20}) {
          Program program = new Program();
          Layout layout = Layout.bytes(bytes);
          try (Scope scope = heddle.scope();
              Graph graph = heddle.graph()) {
            program.keepEveryKind(heddle, scope, graph, layout);
            // The freed parcel and the temporaries are idle while their graph is open.
            program.checkBeside(heddle, layout);
          }
          for (int round = 0; round < 20; round++) {
            program.checkBeside(heddle, layout);
          }
        }
      }
    }

    private void keepEveryKind(Heddle heddle, Scope scope, Graph graph, Layout layout) {
      var freed = graph.parcel("freed", layout);
      var tiles = graph.tiles("tiles", layout, layout.byteSize() / 2);
      for (var parcel :
          List.of(
              freed,
              graph.parcel("own", layout),
              scope.parcel("shared", layout),
              tiles.tile(0),
              tiles.tile(1))) {
        graph.task("fill").run(write(parcel), segment -> keep(segment.fill(OWN)));
      }
      graph.task("halo").run(read(tiles, layout.bounds()), this::keep);
      graph.await();
      var lasting = heddle.parcel("lasting", layout);
      graph
          .task("scratch")
          .run(write(lasting), scratch(layout), (_, segment) -> keep(segment.fill(OWN)));
      graph.free(freed);
      graph.await();
    }

    private void keep(MemorySegment segment) {
      kept.add(segment.asByteBuffer());
    }

    private void checkBeside(Heddle heddle, Layout layout) {
      try (Graph graph = heddle.graph()) {
        var parcels = graph.dataSpace("other", Integer.class, _ -> layout);
        for (int i = 0; i < 8; i++) {
          graph.task("fill", i).run(overwrite(parcels.at(i)), Program::checkAndFill);
        }
        graph.await();
        kept.forEach(Program::checkKept);
      }
    }

    private static void checkAndFill(MemorySegment segment) {
      if (segment.mismatch(MemorySegment.ofArray(new byte[(int) segment.byteSize()])) >= 0) {
        throw new AssertionError("A new parcel shows another graph's bytes");
      }
      segment.fill(OTHER);
    }

    private static void checkKept(ByteBuffer view) {
      try {
        if (view.get(0) != OWN || view.get(view.limit() - 1) != OWN) {
          throw new AssertionError("A kept segment shows " + view.get(0));
        }
      } catch (IllegalStateException closed) {
        // This is the other outcome that is allowed.
      }
    }
  }
}

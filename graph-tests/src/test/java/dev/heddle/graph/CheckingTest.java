package dev.heddle.graph;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.LogLines;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.Pipe;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.assertj.core.api.AbstractThrowableAssert;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The mistakes that checking mode catches, and the correct programs that look like them. */
class CheckingTest {
  private static final Layout WORD = Layout.longs(1);
  private static final Layout SQUARE = Layout.longs(2, 2);
  private static final Grid ONE = Grid.of(1, 1);
  private static final Kernel PUT =
      Kernel.of("put", "KERNEL void put(GLOBAL long* x, long value) { if (value) *x = value; }");

  private final int seed = Seeds.random("CheckingTest").nextInt(1 << 30);
  private Heddle.Builder options = Heddle.builder().device("none").threads(2);
  @AutoClose private final LogLines log = new LogLines();

  private void run(Consumer<Graph> program) {
    try (Heddle heddle = options.checkingSeed(seed).start()) {
      heddle.run(program);
    }
  }

  private AbstractThrowableAssert<?, ?> assertCaught(Consumer<Graph> program) {
    return assertThatThrownBy(() -> run(program))
        .isInstanceOf(TaskFailedException.class)
        .hasMessageEndingWith("(checking-seed " + seed + ")");
  }

  private static void put(MemorySegment segment, long value) {
    segment.set(JAVA_LONG, 0, value);
  }

  @Test
  void aKeptSegmentNamesTheTaskThatKeptItAndTheOneThatUsedIt() {
    List<MemorySegment> kept = new ArrayList<>();
    assertCaught(
            graph -> {
              var x = graph.parcel("x", WORD);
              var y = graph.parcel("y", WORD);
              graph.task("honest").run(write(y), out -> put(out, 1));
              Task keeper =
                  graph.task("keeper", 3).run(read(y), update(x), (_, it) -> kept.add(it));
              graph.task("user").after(keeper).run(() -> put(kept.getFirst(), 2));
            })
        .hasMessageContainingAll("user uses a closed segment", "kept that of x from keeper[3] (");
    assertThatThrownBy(() -> put(kept.getFirst(), 2)).hasMessage("Already closed");
  }

  @Test
  void aKeptSliceIsCaughtToo() {
    assertCaught(
            graph -> {
              var slice = graph.<Object>value("");
              graph
                  .task("keeper")
                  .run(
                      read(graph.parcel("x", SQUARE)),
                      write(slice).access(),
                      (x, out) -> out.set(x.asSlice(8)));
              graph.task("user").run(read(slice), it -> ((MemorySegment) it).get(JAVA_LONG, 0));
            })
        .hasMessageContaining("x from keeper");
  }

  @Test
  void aBodyMayHandItsSegmentToOtherThreadsWhileItRuns() {
    run(
        graph -> {
          var x = graph.parcel("x", WORD);
          graph
              .task("delegate")
              .blocking()
              .run(write(x), out -> CompletableFuture.runAsync(() -> put(out, 5)).join());
          assertThat(graph.get(x).get(JAVA_LONG, 0)).isEqualTo(5);
        });
  }

  @Test
  void butNotReturnWhileANativeCallStillHasIt() throws Exception {
    Pipe pipe = Pipe.open();
    try (var source = pipe.source();
        var _ = pipe.sink()) {
      assertCaught(
              graph ->
                  graph
                      .task("hasty")
                      .blocking()
                      .run(
                          update(graph.parcel("x", WORD)),
                          x -> {
                            Thread reader =
                                Thread.ofPlatform()
                                    .daemon()
                                    .uncaughtExceptionHandler((_, _) -> {})
                                    .start(() -> readInto(source, x));
                            while (!Arrays.toString(reader.getStackTrace()).contains("read0")) {
                              Thread.sleep(1);
                            }
                          }))
          .hasMessageContaining(
              "hasty has returned while native code or I/O on another thread still uses x");
    }
  }

  private static void readInto(Pipe.SourceChannel source, MemorySegment target) {
    try {
      source.read(target.asByteBuffer());
    } catch (IOException closed) {
      throw new UncheckedIOException(closed);
    }
  }

  @Test
  void withoutNativeAccessBodiesGetCopiesWithTheSameEffect() throws Exception {
    Requires.fullCheck();
    var child = ChildJvm.run(Duration.ofSeconds(100), List.of(), CheckingTest.class);
    assertThat(child.status()).as(child.output()).isZero();
    assertThat(child.output()).doesNotContain("restricted");
  }

  /** Runs the tests whose bodies get segments. */
  @SuppressWarnings("JUnitMethodInvoked") // in a JVM without the tests' flags
  public static void main(String[] arguments) {
    var test = new CheckingTest();
    test.aKeptSegmentNamesTheTaskThatKeptItAndTheOneThatUsedIt();
    test.aBodyMayHandItsSegmentToOtherThreadsWhileItRuns();
    test.anOverwriteThatIsNeverWrittenFailsItsTask();
    test.anyValuePaddingATrimAndAnEmptyOutputAreNoMistakes();
    test.parcelsMayInterleaveOrShareMemoryThatIsOnlyRead();
  }

  @Test
  void parcelsMayInterleaveOrShareMemoryThatIsOnlyRead() {
    MemorySegment mine = Arena.ofAuto().allocateFrom(JAVA_LONG, 0, 0, 0, 0, 0, 0, 0, 0, 7);
    run(
        graph -> {
          var left = graph.wrap(mine, SQUARE.view(Box.of(2, 1)));
          var right = graph.tiles("columns", mine, SQUARE, 2, 1).tile(0, 1);
          graph
              .task("columns")
              .run(
                  write(left),
                  write(right),
                  (l, r) -> {
                    put(l, 1);
                    l.setAtIndex(JAVA_LONG, 2, 3);
                    r.copyFrom(MemorySegment.ofArray(new long[] {2, 4}));
                  });
          Layout records = Layout.arrayOfStructs(Fields.uniform(2, JAVA_LONG), Box.of(2));
          var pairs = graph.wrap(mine.asSlice(32), records);
          var seven = graph.wrap(mine.asSlice(64), WORD);
          var again = graph.wrap(mine.asSlice(64), WORD);
          graph
              .task("share")
              .run(read(seven), read(again), update(pairs), (a, _, out) -> out.copyFrom(a));
        });
    assertThat(mine.toArray(JAVA_LONG)).containsExactly(1, 2, 3, 4, 7, 0, 0, 0, 7);
  }

  @Test
  void anOverwriteThatIsNeverWrittenFailsItsTask() {
    MemorySegment mine = Arena.ofAuto().allocateFrom(JAVA_LONG, 7);
    assertCaught(graph -> graph.task("lazy", 2).run(overwrite(graph.parcel("x", WORD)), _ -> {}))
        .hasMessageContaining("lazy[2] declares an overwrite of x, but left the value at byte 0");
    assertCaught(
            graph ->
                graph
                    .task("trims")
                    .run(
                        overwrite(graph.parcel("x", SQUARE)).access(),
                        x -> x.set(x.get().asSlice(0, 8))))
        .hasMessageContaining("trims declares an overwrite of x");
    assertCaught(graph -> graph.task("lazy").run(overwrite(graph.wrap(mine, WORD)), _ -> {}));
    assertThat(mine.get(JAVA_LONG, 0)).as("the caller's memory").isEqualTo(7);
  }

  @Test
  void soDoesOneThatLeavesOutAFewBytesAnywhere() {
    record Hole(Layout layout, long at, long bytes) {}
    for (Hole hole :
        List.of(
            new Hole(Layout.doubles(100_000), 799_992, 8),
            new Hole(Layout.floats(100_000), 4000, 4),
            new Hole(Layout.longs(300, 300), 8, 8),
            new Hole(Layout.ints(4096), 12, 4),
            new Hole(Layout.ints(100_000), 12, 8),
            new Hole(Layout.bytes(64), 5, 4))) {
      assertCaught(
              graph ->
                  graph
                      .task("holes")
                      .run(
                          overwrite(graph.parcel("x", hole.layout)),
                          x -> {
                            x.asSlice(0, hole.at).fill((byte) 1);
                            x.asSlice(hole.at + hole.bytes).fill((byte) 1);
                          }))
          .hasMessageContaining(
              hole.layout.byteSize() == 64 ? "but left" : "left the value at byte " + hole.at);
    }
  }

  @Test
  void forASingleByteThatIsAWarningSinceItMayEqualThePoison() {
    run(graph -> graph.task("lazy").run(overwrite(graph.parcel("flag", Layout.bytes(1))), _ -> {}));
    assertThat(log.containing("lazy declares an overwrite of flag")).hasSize(1);
  }

  @Test
  void anyValuePaddingATrimAndAnEmptyOutputAreNoMistakes() {
    run(
        graph -> {
          var x = graph.parcel("x", SQUARE);
          for (int i = 0; i < 256; i++) {
            byte value = (byte) i;
            graph.task("fill", i).run(overwrite(x), all -> all.fill(value));
          }
          var text = graph.parcel("text", Layout.bytes(1 << 16));
          graph.task("text").run(overwrite(text), all -> all.fill((byte) 'a'));
          var floats = graph.parcel("floats", Layout.floats(1 << 16));
          float[] nans = new float[1 << 16];
          Arrays.fill(nans, Float.NaN);
          graph
              .task("nan")
              .run(overwrite(floats), out -> out.copyFrom(MemorySegment.ofArray(nans)));
          Layout padded = Layout.arrayOfStructs(Fields.of(JAVA_BYTE, JAVA_LONG), Box.of(1));
          graph
              .task("record")
              .run(
                  overwrite(graph.parcel("record", padded)),
                  out -> {
                    out.set(JAVA_BYTE, 0, (byte) 1);
                    out.set(JAVA_LONG, 8, 1);
                  });
          graph.task("empty").run(overwrite(graph.parcel("none", Layout.longs(0))), _ -> {});
          graph.task("nothing").run(overwrite(x).access(), out -> out.set(out.get().asSlice(0, 0)));
          assertThat(graph.get(x).byteSize()).isZero();
          graph
              .task("trim")
              .run(overwrite(x).access(), out -> out.set(out.get().asSlice(0, 8).fill((byte) 0)));
          graph.task("same").run(update(x), _ -> {});
          assertThat(graph.get(x).toArray(JAVA_LONG)).containsExactly(0);
          graph.task("idle").run(write(x), _ -> {});
          assertThat(graph.get(x).toArray(JAVA_LONG)).containsExactly(0, 0, 0, 0);
        });
  }

  @Test
  void aKernelOrLaunchThatChangesAnInputFailsAndHarmsNoOtherReader() {
    Kernel cheat =
        Kernel.of(
            "cheat", "KERNEL void cheat(GLOBAL const long* x) { ((GLOBAL long*) x)[1] = 9; }");
    Kernel copy =
        Kernel.of("copy", "KERNEL void copy(GLOBAL const long* x, GLOBAL long* y) { *y = x[1]; }");
    options = Pocl.oneDevice();
    run(
        graph -> {
          var x = graph.parcel("x", SQUARE);
          var y = graph.parcel("y", WORD);
          graph.set(x, MemorySegment.ofArray(new long[] {1, 2, 3, 4}));
          graph.task("kernel").kernel(cheat, ONE, read(x)).run();
          assertThatThrownBy(graph::await)
              .hasMessageContaining(
                  "kernel declares a read of x, but changed it on its device, first at byte 8");
          graph.task("resident").kernel(cheat, ONE, read(x)).resident().run();
          assertThatThrownBy(graph::await).hasMessageContaining("resident declares a read of x");
          Task launch = graph.task("launch");
          var in = launch.use(read(x));
          launch.launch(stream -> stream.launch(PUT, ONE, in.onDevice(), 5L)).run();
          assertThatThrownBy(graph::await).hasMessageContaining("launch declares a read of x");
          graph.task("honest").kernel(copy, ONE, read(x), write(y)).run();
          assertThat(graph.get(y).get(JAVA_LONG, 0)).isEqualTo(2);
        });
  }

  @Test
  void aKernelThatLeavesItsOutputUnwrittenFails() {
    options = Pocl.oneDevice();
    assertCaught(
            graph -> {
              var x = graph.parcel("x", WORD);
              graph
                  .task("empty")
                  .kernel(PUT, ONE, overwrite(graph.parcel("none", Layout.longs(0))), 0L)
                  .run();
              graph.task("writes").kernel(PUT, ONE, overwrite(x), 4L).run();
              graph.task("lazy").kernel(PUT, ONE, overwrite(x), 0L).run();
            })
        .hasMessageContaining("lazy declares an overwrite of x, but left the value at byte 0")
        .hasNoSuppressedExceptions();
  }
}

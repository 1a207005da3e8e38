package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** An arena that closes under a device copy fails the copy, and the runtime goes on. */
class ClosedArenaTest {
  private static final int SIDE = 4096;

  /** Large enough for the C library to unmap it when it is freed. */
  private static final Layout LARGE = Layout.ints(SIDE, SIDE);

  private static final Grid ONE = Grid.of(1, 1);
  private static final VarHandle INT = JAVA_INT.varHandle();
  private static final Kernel MARK =
      Kernel.of("mark", "KERNEL void mark(GLOBAL const int* in, GLOBAL int* out) { *out = 1; }");

  enum Copy {
    UPLOAD,
    UPLOAD_OF_A_TILE,
    GATHER,
    WRITE_BACK,
    WRITE_BACK_OF_A_TILE
  }

  @ParameterizedTest
  @EnumSource
  void theCopyEndsOrThrows(Copy copy) {
    Backend.OPENCL.run(
        heddle -> {
          assertMarks(heddle);
          Throwable thrown = null;
          // The copy may win the race.
          while (thrown == null) {
            thrown = catchThrowable(() -> closeDuring(copy, heddle));
          }
          assertThat(thrown).rootCause().hasMessageContaining("closed");
          assertMarks(heddle);
        });
  }

  private static void assertMarks(Heddle heddle) {
    try (Graph graph = heddle.graph()) {
      var x = graph.parcel("x", Layout.ints(1));
      var in = graph.parcel("in", Layout.ints(1));
      graph.task("mark").kernel(MARK, ONE, read(in), update(x)).run();
      assertThat(graph.get(x).get(JAVA_INT, 0)).isOne();
    }
  }

  @SuppressWarnings("MustBeClosedChecker") // by the other thread
  private static void closeDuring(Copy copy, Heddle heddle) throws InterruptedException {
    Arena arena = Arena.ofShared();
    MemorySegment mine = LARGE.allocate(arena);
    boolean back = copy == Copy.WRITE_BACK || copy == Copy.WRITE_BACK_OF_A_TILE;
    boolean strided = copy == Copy.UPLOAD_OF_A_TILE || copy == Copy.WRITE_BACK_OF_A_TILE;
    var submitted = new CountDownLatch(1);
    Thread closer =
        Thread.ofPlatform()
            .daemon()
            .start(
                () -> {
                  // A write-back has begun once the kernel's mark shows.
                  while (back ? (int) INT.getVolatile(mine, 0L) == 0 : submitted.getCount() > 0) {
                    Thread.onSpinWait();
                  }
                  arena.close();
                });
    try (Graph graph = heddle.graph()) {
      var array = graph.tiles("mine", mine, LARGE, SIDE, strided ? SIDE - 16 : SIDE);
      var small = graph.parcel("small", Layout.ints(1));
      var tile = array.tile(0, 0);
      var in = copy == Copy.GATHER ? read(array, Box.of(SIDE, SIDE - 16)) : read(tile);
      graph
          .task("mark")
          .kernel(MARK, ONE, back ? read(small) : in, update(back ? tile : small))
          .run();
      submitted.countDown();
      graph.await();
    } finally {
      closer.join();
    }
  }
}

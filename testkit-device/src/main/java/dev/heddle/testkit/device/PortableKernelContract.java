package dev.heddle.testkit.device;

import static dev.heddle.testkit.device.DeviceRig.await;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.DeviceBuffer;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The portable language means the same in a launch and on a resident worker. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@SuppressWarnings("NullAway.Init") // Set by JUnit's lifecycle methods.
public abstract class PortableKernelContract {
  private static final Kernel POSITIONS =
      Kernel.of(
          "positions",
          """
          #define BASE 100
          FUNCTION long digits(int z, int y, int x) { return (z * BASE + y) * BASE + x; }
          KERNEL void positions(GLOBAL long out[]) {
            long i = (GLOBAL_Z * GLOBAL_THREADS_Y + GLOBAL_Y) * GLOBAL_THREADS_X + GLOBAL_X;
            out[i] += 1 + digits(BLOCK_Z, BLOCK_Y, BLOCK_X) * 1000000
                + digits(THREAD_Z, THREAD_Y, THREAD_X);
            int rank = (THREAD_Z * THREADS_Y + THREAD_Y) * THREADS_X + THREAD_X;
            if (WARP * WARP_SIZE + LANE != rank || WARP >= WARPS) out[i] = -1;
          }
          """);

  /** Reuses the first source's names for other things, and a built-in function's for itself. */
  private static final Kernel BLOCK_SUMS =
      Kernel.of(
          "dot",
          """
          #define BASE 64
          CONSTANT int digits[2] = {0, 1};
          KERNEL void dot(GLOBAL long* restrict sums) {
            SHARED(long, partial, BASE);
            partial[THREAD_X] = GLOBAL_X * digits[1];
            BARRIER();
            for (int width = THREADS_X / 2; width > 0; width /= 2) {
              if (THREAD_X < width) partial[THREAD_X] += partial[THREAD_X + width];
              BARRIER();
            }
            if (THREAD_X == 0) sums[BLOCK_X] = partial[0];
          }
          """);

  private static final Kernel TALLY =
      Kernel.of(
          "tally",
          """
          KERNEL void tally(GLOBAL int* ints, GLOBAL long* longs, GLOBAL float* floats,
                            GLOBAL double* doubles, char c, short s, int i, long l, float f, double d) {
            if (GLOBAL_X >= 100) return;
            ATOMIC_ADD(&ints[0], c + s + i);
            ATOMIC_MIN(&ints[1], -GLOBAL_X);
            ATOMIC_MAX(&ints[2], GLOBAL_X);
            if (ATOMIC_EXCHANGE(&ints[3], 7) == 0) ATOMIC_ADD(&ints[5], 1);
            if (ATOMIC_CAS(&ints[4], 0, 9) == 0) ATOMIC_ADD(&ints[5], 1);
            ATOMIC_ADD_LONG(longs, l);
            ATOMIC_ADD_FLOAT(floats, f);
            ATOMIC_ADD_DOUBLE(doubles, d);
          }
          """);

  private DeviceRig rig;

  /** For subclasses. */
  protected PortableKernelContract() {}

  /** Opens the devices, or skips through {@code Requires} if the back end is missing. */
  protected abstract DeviceRig open();

  @BeforeAll
  void openRig() {
    rig = open();
  }

  @AfterAll
  void close() {
    if (rig != null) {
      rig.close();
    }
  }

  private void run(boolean resident, Kernel kernel, Grid grid, Object... arguments)
      throws Exception {
    long before = rig.device.residentRuns();
    long nanos =
        await(
            resident
                ? rig.device.runResident(kernel, grid, arguments)
                : rig.device.launch(kernel, grid, arguments));
    assertThat(nanos).isNotNegative();
    assertThat(rig.device.residentRuns() - before)
        .isEqualTo(resident && rig.device.device().hasResidentWorkers() ? 1 : 0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everyThreadOfAnyGridRunsOnceAndKnowsItsPlace(boolean resident) throws Exception {
    for (Grid grid : List.of(Grid.of(1, 1), Grid.blocks(3, 2, 4).threads(5, 3, 2))) {
      int width = grid.blocksX() * grid.threadsX();
      int height = grid.blocksY() * grid.threadsY();
      long[] expected = new long[grid.blockCount() * grid.threadsPerBlock()];
      for (int i = 0; i < expected.length; i++) {
        int x = i % width;
        int y = i / width % height;
        int z = i / width / height;
        long block = (z / grid.threadsZ() * 100L + y / grid.threadsY()) * 100 + x / grid.threadsX();
        long thread =
            (z % grid.threadsZ() * 100L + y % grid.threadsY()) * 100 + x % grid.threadsX();
        expected[i] = 1 + block * 1_000_000 + thread;
      }
      DeviceBuffer out = rig.zeros(8L * expected.length);
      run(resident, POSITIONS, grid, out);
      assertThat(rig.longs(out)).as("%s", grid).isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void threadsShareArraysAcrossBarriersInBlocksOfAnySize(boolean resident) throws Exception {
    for (long threads : new long[] {64, 4}) {
      DeviceBuffer sums = rig.zeros(8 * 7);
      run(resident, BLOCK_SUMS, Grid.of(7, (int) threads), sums);
      assertThat(rig.longs(sums))
          .isEqualTo(
              LongStream.range(0, 7)
                  .map(block -> LongStream.range(block * threads, (block + 1) * threads).sum())
                  .toArray());
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void valuesOfEveryTypeArriveAndAtomicsCountThem(boolean resident) throws Exception {
    DeviceBuffer ints = rig.zeros(24);
    DeviceBuffer longs = rig.zeros(8);
    DeviceBuffer floats = rig.zeros(4);
    DeviceBuffer doubles = rig.zeros(8);
    Object[] arguments = {
      ints, longs, floats, doubles, (byte) -3, (short) -300, 70_000, -(1L << 40), -0.5f, 0.25
    };
    run(resident, TALLY, Grid.covering(100, 16), arguments);
    assertThat(rig.read(ints).toArray(JAVA_INT)).containsExactly(6_969_700, -99, 99, 7, 9, 2);
    assertThat(rig.longs(longs)).containsExactly(-100 * (1L << 40));
    assertThat(rig.read(floats).toArray(JAVA_FLOAT)).containsExactly(-50f);
    assertThat(rig.read(doubles).toArray(JAVA_DOUBLE)).containsExactly(25.0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCompileErrorHasTheUsersLineAndHarmsNoOtherKernel(boolean resident) throws Exception {
    Kernel broken =
        Kernel.of(
            "broken",
            "\uFEFF// One\r\nKERNEL void broken(\r\n    void) {\r\n  undeclared = 1;\r\n}");
    assertThatThrownBy(() -> run(resident, broken, Grid.of(1, 1)))
        .cause()
        .isInstanceOf(DeviceException.class)
        .hasMessageContainingAll("Kernel broken does not compile", "undeclared")
        .hasMessageFindingMatch("broken[:(]4[:)]");
    DeviceBuffer out = rig.zeros(8);
    run(resident, POSITIONS, Grid.of(1, 1), out);
    assertThat(rig.longs(out)).containsExactly(1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBlockThatIsTooLargeIsRefusedWithTheLimit(boolean resident) {
    assertThatThrownBy(() -> run(resident, POSITIONS, Grid.of(1, 1 << 20), rig.zeros(8)))
        .hasMessageContainingAll("positions", "1048576 threads", "at most");
  }
}

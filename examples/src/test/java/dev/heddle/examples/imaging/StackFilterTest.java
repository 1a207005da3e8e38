package dev.heddle.examples.imaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.Statistics;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Box;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import dev.heddle.testkit.device.CudaStandIn;
import dev.heddle.testkit.device.Pocl;
import ij.ImagePlus;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
class StackFilterTest {
  private static final Settings CORES = Settings.empty().with("device", "none");

  @TempDir Path folder;

  private double[] sigma = {0.8, 1.5, 1.1};
  private long[] tile = {4, 16, 24};
  private ImagePlus image;
  private Path input;

  @ParameterizedTest(name = "{0} x {1} x {2} in tiles of {3}, sigma {4} {5} {6}")
  @CsvSource({
    "11, 23, 37, 8, 1, 2, 0.7",
    "11, 13, 9, 3, 2.5, 0, 1", // halos that span several tiles
    "3, 4, 5, 64, 6, 6, 6", // and the whole stack
    "1, 20, 20, 7, 1, 1, 1",
    "4, 3, 2, 1, 0, 0.5, 0"
  })
  void coresAgreeWithThePlainFilter(
      int planes, int height, int width, long side, double z, double y, double x)
      throws IOException {
    sigma = new double[] {z, y, x};
    tile = new long[] {side, side, side};
    makeInput(planes, height, width);
    float[] _ = onCores();
  }

  @Test
  void aDeviceWithATenthOfTheMemoryGivesTheSameBits() throws IOException {
    makeInput(42, 60, 70);
    Statistics done = onDevices(Pocl.devices(1).with("device-memory", "64k"), _ -> Place.device(0));
    assertThat(done.launchTasks()).isEqualTo(3 * 11 * 4 * 3);
    assertThat(done.evictions()).isPositive();
  }

  @Test
  void soDoesAnyMixOfCoresAndDevices() throws IOException {
    makeInput(14, 60, 70);
    Statistics done = onDevices(Pocl.devices(2).with("device-memory", "64k"), _ -> Place.rank(0));
    assertThat(done.launchTasks()).isPositive().isLessThan(3 * 4 * 4 * 3);
  }

  @Test
  void soDoesACudaCard() throws IOException {
    Requires.fullCheck();
    tile = new long[] {2, 8, 8};
    makeInput(5, 12, 20);
    try (var cuda = new CudaStandIn()) {
      Settings settings =
          cuda.settings().with("device", "cuda").with("kernel-cache", "target/kernel-cache");
      assertThat(onDevices(settings, _ -> Place.device(0)).launchTasks()).isEqualTo(3 * 3 * 2 * 3);
    }
  }

  @Test
  void soDoesCheckingMode() throws IOException {
    makeInput(9, 20, 30);
    assertThat(onDevices(CORES.with("checking-seed", seed()), _ -> Place.rank(0)).tasks())
        .isPositive();
  }

  @Test
  void soDoRanksWhoseMessagesOvertakeEachOther() throws IOException {
    makeInput(10, 45, 30);
    Path output = folder.resolve("ranks.tif");
    List<Statistics> ranks =
        Heddle.builder()
            .settings(CORES.with("message-delay", "100us").with("message-seed", seed()))
            .runOnRanks(3, heddle -> blur(heddle, output, Owners.blockCyclic(3, tile[0], tile[1])));
    assertThat(Stacks.voxels(Stacks.open(output))).isEqualTo(onCores());
    assertThat(ranks).allSatisfy(own -> assertThat(own.tasks()).isGreaterThanOrEqualTo(3 * 3 * 2));
  }

  @Test
  void memoryDoesNotGrowWithTheNumberOfPlanes() throws IOException {
    tile = new long[] {2, 32, 64};
    makeInput(300, 64, 64);
    try (Heddle heddle = Heddle.builder().settings(CORES).threads(2).start()) {
      Statistics done = blur(heddle, folder.resolve("out.tif"), _ -> Place.rank(0));
      assertThat(done.peakBytes()).isLessThan(300 * 64 * 64 * Float.BYTES / 4);
    }
  }

  private void makeInput(int planes, int height, int width) {
    image = Stacks.random(Seeds.random("StackFilterTest"), 32, planes, height, width);
    input = Stacks.save(image, folder.resolve("in.tif"));
  }

  /** Returns the cores' result, having compared it with the plain filter's. */
  private float[] onCores() throws IOException {
    Path output = folder.resolve("cores.tif");
    try (Heddle heddle = Heddle.builder().settings(CORES).start()) {
      blur(heddle, output, _ -> Place.rank(0));
    }
    float[] blurred = Stacks.voxels(Stacks.open(output));
    assertThat(Stacks.largestError(blurred, Stacks.blurPlainly(image, sigma))).isLessThan(2e-3);
    return blurred;
  }

  private Statistics onDevices(Settings settings, Function<Box, Place> owner) throws IOException {
    Path output = folder.resolve("devices.tif");
    try (Heddle heddle = Heddle.builder().settings(settings).start()) {
      Statistics done = blur(heddle, output, owner);
      assertThat(Stacks.voxels(Stacks.open(output))).isEqualTo(onCores());
      return done;
    }
  }

  private Statistics blur(Heddle heddle, Path output, Function<Box, Place> owner)
      throws IOException {
    try (var in = new StackReader(input);
        var out = new StackWriter(output, in.format())) {
      StackFilter.blur(heddle, in, out, sigma, tile, owner);
    }
    return heddle.statistics();
  }

  private static String seed() {
    return Long.toString(Seeds.seed("StackFilterTest's order") & Integer.MAX_VALUE);
  }
}

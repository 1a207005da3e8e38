package dev.heddle.examples.imaging;

import static org.assertj.core.api.Assertions.assertThat;

import com.twelvemonkeys.imageio.metadata.CompoundDirectory;
import com.twelvemonkeys.imageio.metadata.tiff.TIFFReader;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import ij.ImagePlus;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import javax.imageio.stream.FileImageInputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
class GaussianBlurTest {
  private static final String NO_DEVICE = "-Dheddle.device=none";

  @TempDir Path folder;

  private final StringWriter printed = new StringWriter();
  private Path input;
  private Path output;

  @BeforeEach
  void nameFiles() {
    input = folder.resolve("in put.tif");
    output = folder.resolve("out put.tif");
  }

  @ParameterizedTest
  @CsvSource({
    "8, --sigma=1.2, 8, 0.501",
    "16, --sigma=1.2, 16, 0.55",
    "16, '--float --sigma 1.2,1.2,1.2', 32, 0.05"
  })
  void roundsToTheInputsTypeUnlessAskedForFloats(
      int bits, String options, int written, double tolerance) {
    ImagePlus image = makeInput(bits, 6, 10, 12);
    assertThat(blur(options)).as("%s", printed).isZero();
    assertThat(printed.toString()).startsWith("Wrote 6 planes of 12 x 10 ");
    ImagePlus blurred = Stacks.open(output);
    assertThat(blurred.getBitDepth()).isEqualTo(written);
    assertThat(
            Stacks.largestError(Stacks.voxels(blurred), Stacks.blurPlainly(image, 1.2, 1.2, 1.2)))
        .isLessThan(tolerance);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--float | Missing required option",
        "--sigma 1,2 | one or three",
        "--sigma NaN | one or three",
        "--sigma=-1 | from 0 to",
        "--sigma 1 --tile 0,1,1 | three positive"
      })
  void wrongOptionsAreExplained(String options, String message) {
    assertThat(blur(options)).isEqualTo(2);
    assertThat(printed.toString()).contains(message, "Usage: GaussianBlur");
  }

  @Test
  void theInputIsNeverReplaced() {
    makeInput(8, 2, 4, 4);
    output = folder.resolve(".").resolve(input.getFileName());
    assertThat(blur("--sigma 1")).isEqualTo(2);
    assertThat(printed.toString()).startsWith("The output would replace the input");
  }

  @Test
  void anOutputThatCannotBeWrittenIsNamed() {
    makeInput(8, 2, 4, 4);
    output = folder.resolve("absent/out.tif");
    assertThat(blur("--sigma 1")).isOne();
    assertThat(printed.toString())
        .isEqualToIgnoringNewLines(
            "GaussianBlur: Cannot write " + output + ": there is no such folder");
  }

  @Test
  void aDamagedLastPlaneLeavesTheOldOutputAndNoDraft() throws IOException {
    makeDamagedInput();
    Files.writeString(output, "yesterday's");
    assertThat(blur("--sigma 0 --tile 1,9,18")).isOne();
    assertThat(printed.toString())
        .startsWith("GaussianBlur: Cannot read plane 5 of " + input)
        .hasLineCount(1);
    assertThat(output).hasContent("yesterday's");
    assertThat(folder.toFile().list()).hasSize(2);
  }

  @Test
  void twoMpiRanksWriteTheSameFileAsOneProcess() throws Exception {
    Requires.fullCheck();
    ImagePlus image = makeInput(16, 11, 40, 30);
    String options = "--sigma 1,2,0.5 --tile 4,16,16";
    ChildJvm job =
        MpiLauncher.OPENMPI.run(
            2, Network.SHARED_MEMORY, List.of(NO_DEVICE), GaussianBlur.class, arguments(options));
    assertThat(job.status()).as(job.output()).isZero();
    // 6 of the 11 loads, two of the three bands of tiles in each of three passes, and every save.
    assertThat(job.output()).contains("Rank 0 of 2 ran " + (6 + 3 * 3 * 2 * 2 + 11) + " tasks");
    assertThat(
            Stacks.largestError(
                Stacks.voxels(Stacks.open(output)), Stacks.blurPlainly(image, 1, 2, 0.5)))
        .isLessThan(0.55);

    byte[] ofRanks = Files.readAllBytes(output);
    assertThat(blur(options)).isZero();
    assertThat(output).hasBinaryContent(ofRanks);
  }

  @Test
  void aDamagedPlaneEndsAnMpiJobAndLeavesNothing() throws Exception {
    Requires.fullCheck();
    makeDamagedInput();
    ChildJvm job =
        MpiLauncher.MPICH.run(
            2,
            Network.SHARED_MEMORY,
            List.of(NO_DEVICE),
            GaussianBlur.class,
            arguments("--sigma 0 --tile 1,4,18"));
    assertThat(job.status()).as(job.output()).isOne();
    assertThat(job.output()).contains("Cannot read plane 5 of " + input);
    assertThat(folder.toFile().list()).hasSize(1);
  }

  @Test
  void aStackLargerThanTheHeapAndTheMemoryLimitGoesThrough() throws Exception {
    Requires.fullCheck();
    makeInput(32, 100, 256, 256);
    List<String> flags =
        List.of(
            "-Xmx16m",
            "-Dheddle.memory-limit=16m",
            "-Dheddle.threads=2",
            "-XX:+UseSerialGC",
            NO_DEVICE);
    var child =
        ChildJvm.run(
            Duration.ofSeconds(100),
            flags,
            GaussianBlur.class,
            arguments("--sigma 0.5 --tile 4,128,256"));
    assertThat(child.status()).as(child.output()).isZero();
    assertThat(Files.size(output)).isGreaterThan(25 << 20);
  }

  private ImagePlus makeInput(int bits, int planes, int height, int width) {
    ImagePlus image = Stacks.random(Seeds.random("GaussianBlurTest"), bits, planes, height, width);
    Stacks.save(image, input);
    return image;
  }

  private void makeDamagedInput() throws IOException {
    input = Stacks.ofTifffile("uint16-deflate-predictor.tif", folder);
    byte[] bytes = Files.readAllBytes(input);
    try (var stream = new FileImageInputStream(input.toFile())) {
      int start =
          (int)
              new Page(((CompoundDirectory) new TIFFReader().read(stream)).getDirectory(4)).start();
      Arrays.fill(bytes, start, start + 8, (byte) 0xff);
    }
    Files.write(input, bytes);
  }

  private String[] arguments(String options) {
    return Stream.concat(
            Stream.of(input.toString(), output.toString()), Stream.of(options.split(" ")))
        .toArray(String[]::new);
  }

  private int blur(String options) {
    var out = new PrintWriter(printed, true);
    return GaussianBlur.commandLine().setOut(out).setErr(out).execute(arguments(options));
  }
}

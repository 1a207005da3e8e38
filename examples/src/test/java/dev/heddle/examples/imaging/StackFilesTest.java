package dev.heddle.examples.imaging;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.heddle.testkit.Seeds;
import ij.ImagePlus;
import ij.Prefs;
import ij.process.LUT;
import java.awt.Color;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StackFilesTest {
  @TempDir Path folder;

  private static ImagePlus random(int bits) {
    return Stacks.random(Seeds.random("StackFilesTest"), bits, 4, 3, 5);
  }

  private Path save(ImagePlus image) {
    return Stacks.save(image, folder.resolve("in.tif"));
  }

  @ParameterizedTest
  @CsvSource({"8, false", "16, false", "16, true", "32, false", "32, true"})
  void aStackOfImageJComesBackWithItsValuesAndCalibration(int bits, boolean littleEndian)
      throws IOException {
    ImagePlus image = random(bits);
    image.getCalibration().pixelWidth = 0.25;
    image.getCalibration().pixelHeight = 0.5;
    image.getCalibration().pixelDepth = 2.5;
    image.getCalibration().setUnit("µm");
    Prefs.intelByteOrder = littleEndian;
    Path file = save(image);
    assertThat(Files.readAllBytes(file)[0]).isEqualTo((byte) (littleEndian ? 'I' : 'M'));

    ImagePlus copy = Stacks.open(copy(file, Long.MAX_VALUE));

    assertThat(Stacks.voxels(copy)).isEqualTo(Stacks.voxels(image));
    assertThat(copy.getBitDepth()).isEqualTo(bits);
    assertThat(copy.getDimensions()).isEqualTo(image.getDimensions());
    assertThat(copy.getCalibration())
        .extracting("pixelWidth", "pixelHeight", "pixelDepth", "unit")
        .containsExactly(0.25, 0.5, 2.5, "µm");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLookupTableIsKeptAndDoesNotChangeTheValues(boolean inverted) throws IOException {
    ImagePlus image = random(8);
    image.setLut(
        inverted
            ? image.getProcessor().getLut().createInvertedLut()
            : LUT.createLutFromColor(Color.GREEN));
    ImagePlus copy = Stacks.open(copy(save(image), Long.MAX_VALUE));
    assertThat(Stacks.voxels(copy)).isEqualTo(Stacks.voxels(image));
    assertThat(copy.getProcessor().getLut().getBytes())
        .isEqualTo(image.getProcessor().getLut().getBytes());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "uint8-packbits",
        "uint16-deflate-predictor",
        "uint16-lzw-big-endian-bigtiff",
        "uint16-ome",
        "uint16-one-page",
        "int16-one-page",
        "float32-tiles-predictor"
      })
  void aStackOfTifffileKeepsItsValuesInABigTiffToo(String name) throws IOException {
    float[] expected =
        Stacks.pattern(Sample.valueOf(name.replaceAll("-.*", "").toUpperCase(Locale.ROOT)));
    Path file = Stacks.ofTifffile(name + ".tif", folder);
    assertThat(Stacks.read(file)).isEqualTo(expected);

    Path big = copy(file, 1000);
    assertThat(Files.readAllBytes(big)).startsWith('I', 'I', 43);
    assertThat(Stacks.read(big)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "4d, 'hyperstack of [2, 2]'",
    "float64, 64-bit floats",
    "zstd, compression 50000",
    "ragged, 'plane 1 has 18 x 2 uint8 pixels, and plane 2 has 18 x 1'",
    "two-stacks, more than its first stack of 2 planes"
  })
  void whatCannotBeBlurredIsRefusedWithTheReason(String name, String reason) throws IOException {
    assertRefused(Stacks.ofTifffile("refused-" + name + ".tif", folder), reason);
  }

  @Test
  void soAreColourAndChannels() {
    assertRefused(save(Stacks.random(Seeds.random("colour"), 24, 2, 3, 5)), "in colour (3 samples");
    ImagePlus channels = random(16);
    channels.setDimensions(2, 2, 1);
    assertRefused(save(channels), "2 channels");
  }

  @Test
  void soIsWhatIsNoTiffFile() throws IOException {
    assertRefused(folder.resolve("absent.tif"), "no such file");
    assertRefused(folder, "not a readable file");
    assertRefused(Files.writeString(folder.resolve("text.tif"), "x,y,z"), "not a TIFF file");
  }

  /** The last loses its description, so that only the links between pages show what is missing. */
  @ParameterizedTest
  @ValueSource(strings = {"uint16-one-page", "uint16-lzw-big-endian-bigtiff", "uint8-packbits"})
  void aFileCutShortIsNeverTakenForAShorterStack(String name) throws IOException {
    Path file = Stacks.ofTifffile(name + ".tif", folder);
    byte[] whole = Files.readAllBytes(file);
    if (name.endsWith("packbits")) {
      whole[new String(whole, ISO_8859_1).indexOf("shape")] = '_';
    }
    for (int length = whole.length - 1; length >= 0; length -= 7) {
      assertRefused(Files.write(file, Arrays.copyOf(whole, length)), "cut short");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"uint16-one-page", "uint16-lzw-big-endian-bigtiff", "float32-tiles-predictor"})
  @Timeout(60)
  void aFileWithAWrongByteIsReadOrRefusedByName(String name) throws IOException {
    Path file = Stacks.ofTifffile(name + ".tif", folder);
    byte[] whole = Files.readAllBytes(file);
    var random = Seeds.random("StackFilesTest's damage");
    int refused = 0;
    for (int round = 0; round < 150; round++) {
      byte[] damaged = whole.clone();
      damaged[random.nextInt(round % 2 == 0 ? 400 : whole.length)] = (byte) random.nextInt();
      try {
        float[] _ = Stacks.read(Files.write(file, damaged));
      } catch (IOException e) {
        assertThat(e).hasMessageStartingWith("Cannot read ").hasMessageContaining(file + ": ");
        refused++;
      }
    }
    assertThat(refused).isPositive();
  }

  @Test
  void aDamagedTileWidthDoesNotExhaustTheHeap() throws IOException {
    Path file = Stacks.ofTifffile("float32-tiles-predictor.tif", folder);
    byte[] bytes = Files.readAllBytes(file);
    // The field is tag 322, of type LONG, with one value.
    bytes[new String(bytes, ISO_8859_1).indexOf("B\1\4\0\1\0\0\0") + 11] = 0x70;
    assertRefused(Files.write(file, bytes), "its tiles are 1879048208 pixels wide");
  }

  private static void assertRefused(Path file, String reason) {
    assertThatIOException()
        .isThrownBy(() -> new StackReader(file).close())
        .withMessageStartingWith("Cannot read " + file + ": ")
        .withMessageContaining(reason);
  }

  private Path copy(Path file, long classicBytes) throws IOException {
    Path copy = folder.resolve("copy.tif");
    try (var in = new StackReader(file);
        var out = new StackWriter(copy, in.format(), classicBytes)) {
      var plane = MemorySegment.ofArray(new float[in.format().height() * in.format().width()]);
      for (int z = 0; z < in.format().planes(); z++) {
        assertThat(copy).doesNotExist();
        in.read(z, plane);
        assertThat(out.append(plane)).isEqualTo(z + 1);
      }
    }
    return copy;
  }
}

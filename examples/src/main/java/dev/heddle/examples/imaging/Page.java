package dev.heddle.examples.imaging;

import com.twelvemonkeys.imageio.metadata.Directory;
import com.twelvemonkeys.imageio.metadata.Entry;
import com.twelvemonkeys.imageio.metadata.tiff.TIFF;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The fields of one page of a TIFF file. An exception's message follows "Cannot read FILE: ". */
record Page(Directory fields) {
  private static final int UNCOMPRESSED = 1;

  /** None, LZW, Deflate under both its numbers, and PackBits. */
  private static final Set<Long> COMPRESSIONS = Set.of(1L, 5L, 8L, 32946L, 32773L);

  private static final int MAX_TILE_OVERHANG = 1 << 16;
  private static final int PALETTE = 3;
  private static final int TAG_IMAGE_DEPTH = 32997;

  int width() {
    return (int) number(TIFF.TAG_IMAGE_WIDTH, 0);
  }

  int height() {
    return (int) number(TIFF.TAG_IMAGE_HEIGHT, 0);
  }

  Description description() {
    Entry entry = fields.getEntryById(TIFF.TAG_IMAGE_DESCRIPTION);
    return new Description(entry != null && entry.getValue() instanceof String text ? text : "");
  }

  /** Returns the fields that a filtered copy keeps. */
  List<Entry> keptTags() {
    return Stream.of(
            TIFF.TAG_X_RESOLUTION,
            TIFF.TAG_Y_RESOLUTION,
            TIFF.TAG_RESOLUTION_UNIT,
            TIFF.TAG_ORIENTATION,
            TIFF.TAG_PHOTOMETRIC_INTERPRETATION,
            TIFF.TAG_COLOR_MAP)
        .map(fields::getEntryById)
        .filter(Objects::nonNull)
        .toList();
  }

  /**
   * Returns the type of the pixels, and throws unless they are grey and can be decoded.
   *
   * @param ofImageJ whether a palette is only a lookup table for showing grey values
   */
  Sample sample(boolean ofImageJ) throws IOException {
    long photometric = number(TIFF.TAG_PHOTOMETRIC_INTERPRETATION, 1);
    long samples = number(TIFF.TAG_SAMPLES_PER_PIXEL, 1);
    if (samples != 1 || (photometric > 1 && !(photometric == PALETTE && ofImageJ))) {
      throw new IOException(
          "it is in colour (%s), and only grey stacks can be blurred. Split its channels; or, if they are really depths, save it with tifffile's photometric='minisblack'"
              .formatted(samples == 1 ? "with a palette" : samples + " samples in a pixel"));
    }
    long compression = number(TIFF.TAG_COMPRESSION, UNCOMPRESSED);
    if (!COMPRESSIONS.contains(compression)) {
      throw new IOException(
          "it has TIFF compression "
              + compression
              + ". Save it with none, Deflate, LZW or PackBits");
    }
    if (number(TAG_IMAGE_DEPTH, 1) > 1) {
      throw new IOException("it has a volume in one page. Save it with a page for each plane");
    }
    if (width() < 1
        || height() < 1
        || (long) width() * height() > Integer.MAX_VALUE / Float.BYTES) {
      throw new IOException(
          "a plane has %d x %d pixels, and must have from 1 to 2^29 - 1"
              .formatted(width(), height()));
    }
    long tileWidth = number(TIFF.TAG_TILE_WIDTH, 0);
    if (tileWidth > (long) width() + MAX_TILE_OVERHANG) {
      // The decoder would allocate a row of that many.
      throw new IOException("it is damaged: its tiles are " + tileWidth + " pixels wide");
    }
    long bits = number(TIFF.TAG_BITS_PER_SAMPLE, 1);
    long format = number(TIFF.TAG_SAMPLE_FORMAT, 1);
    String kind = format == 1 ? "unsigned integers" : format == 2 ? "signed integers" : "floats";
    return Sample.of(bits, format)
        .orElseThrow(
            () ->
                new IOException(
                    "its pixels are %d-bit %s. Save them as uint8, uint16, int16 or float32"
                        .formatted(bits, kind)));
  }

  /** Returns whether the pixels lie uncompressed in strips, each right after the one before. */
  boolean isPlain() {
    long[] starts = numbers(TIFF.TAG_STRIP_OFFSETS);
    return number(TIFF.TAG_COMPRESSION, UNCOMPRESSED) == UNCOMPRESSED
        && starts.length > 0
        && starts[0] + Arrays.stream(numbers(TIFF.TAG_STRIP_BYTE_COUNTS)).sum() == end();
  }

  /** Returns the offset of the first strip. */
  long start() {
    return number(TIFF.TAG_STRIP_OFFSETS, 0);
  }

  /** Returns the offset after the last byte of pixels, or the largest long if it doesn't say. */
  long end() {
    boolean tiled = fields.getEntryById(TIFF.TAG_TILE_OFFSETS) != null;
    long[] starts = numbers(tiled ? TIFF.TAG_TILE_OFFSETS : TIFF.TAG_STRIP_OFFSETS);
    long[] sizes = numbers(tiled ? TIFF.TAG_TILE_BYTE_COUNTS : TIFF.TAG_STRIP_BYTE_COUNTS);
    if (starts.length == 0 || starts.length != sizes.length) {
      return Long.MAX_VALUE;
    }
    return IntStream.range(0, starts.length)
        .mapToLong(i -> starts[i] + sizes[i])
        .max()
        .orElseThrow();
  }

  private long number(int tag, long absent) {
    long[] values = numbers(tag);
    return values.length == 0 ? absent : values[0];
  }

  private long[] numbers(int tag) {
    Entry entry = fields.getEntryById(tag);
    return switch (entry == null ? null : entry.getValue()) {
      case Number one -> new long[] {one.longValue()};
      case int[] many -> Arrays.stream(many).asLongStream().toArray();
      case long[] many -> many;
      case null, default -> new long[0];
    };
  }
}

package dev.heddle.examples.imaging;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import com.twelvemonkeys.imageio.metadata.CompoundDirectory;
import com.twelvemonkeys.imageio.metadata.tiff.TIFF;
import com.twelvemonkeys.imageio.metadata.tiff.TIFFReader;
import com.twelvemonkeys.imageio.plugins.tiff.TIFFImageReaderSpi;
import java.awt.image.Raster;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;
import javax.imageio.IIOException;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.ImageInputStream;

/**
 * Reads a grey TIFF or BigTIFF stack, a plane at a time. Any thread may read; they take turns.
 *
 * <p>Opening checks every page, because the decoder takes a file that was cut short for a shorter
 * stack, and because nobody should wait an hour to hear of a bad last plane.
 */
final class StackReader implements Closeable {
  private final Path file;
  private final ImageInputStream input;
  private final ImageReader decoder = new TIFFImageReaderSpi().createReaderInstance(null);
  private final StackFormat format;

  /** Where the planes start if only the first has a page, as ImageJ saves more than 4 GB. */
  private OptionalLong rawStart = OptionalLong.empty();

  StackReader(Path file) throws IOException {
    this.file = file;
    if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
      throw new IOException(
          "Cannot read %s: %s"
              .formatted(
                  file,
                  Files.exists(file) ? "it is not a readable file" : "there is no such file"));
    }
    input = ImageIO.createImageInputStream(file.toFile());
    try {
      format = inspect();
      input.seek(0);
      decoder.setInput(input);
    } catch (IOException | RuntimeException e) {
      input.close();
      throw failure(file.toString(), e);
    }
  }

  StackFormat format() {
    return format;
  }

  private StackFormat inspect() throws IOException {
    CompoundDirectory pages;
    try {
      pages = (CompoundDirectory) new TIFFReader().read(input);
    } catch (IIOException e) {
      throw new IOException("it is not a TIFF file", e);
    }
    int count = pages.directoryCount();
    if (count == 0 || !chainEndsAfter(count)) {
      throw new EOFException();
    }
    Page first = new Page(pages.getDirectory(0));
    Description description = first.description();
    Sample sample = first.sample(description.isImageJ());
    long planes = description.planes(first.height(), first.width()).orElse(count);
    for (int index = 0; index < count; index++) {
      Page page = new Page(pages.getDirectory(index));
      Sample own = page.sample(description.isImageJ());
      if (page.width() != first.width() || page.height() != first.height() || own != sample) {
        throw new IOException(
            "its planes differ: plane 1 has %d x %d %s pixels, and plane %d has %d x %d %s"
                .formatted(
                    first.width(),
                    first.height(),
                    sample,
                    index + 1,
                    page.width(),
                    page.height(),
                    own));
      }
      if (page.end() > input.length()) {
        throw new EOFException();
      }
    }
    if (count == 1 && planes > 1 && first.isPlain()) {
      rawStart = OptionalLong.of(first.start());
      long planeBytes = (long) first.width() * first.height() * sample.bits / Byte.SIZE;
      if (planes > (input.length() - first.start()) / planeBytes) {
        throw new EOFException();
      }
    } else if (planes > count) {
      throw new IOException("it describes %d planes, but holds %d".formatted(planes, count));
    } else if (planes > 1 && planes < count) {
      throw new IOException(
          "it holds more than its first stack of "
              + planes
              + " planes. Save each in a file of its own");
    }
    int depth = Math.toIntExact(Math.max(planes, count));
    return new StackFormat(
        depth, first.height(), first.width(), sample, first.keptTags(), description.notes(depth));
  }

  /** Follows the links from page to page, and returns whether the last one says that it is. */
  private boolean chainEndsAfter(int pages) throws IOException {
    input.seek(2);
    boolean big = input.readUnsignedShort() == TIFF.BIGTIFF_MAGIC;
    input.seek(big ? 8 : 4);
    for (int page = 0; page < pages; page++) {
      input.seek(big ? input.readLong() : input.readUnsignedInt());
      long fieldBytes = big ? 20 * input.readLong() : 12L * input.readUnsignedShort();
      input.seek(input.getStreamPosition() + fieldBytes);
    }
    return (big ? input.readLong() : input.readUnsignedInt()) == 0;
  }

  /** Decodes a plane, counted from 0, into floats. */
  synchronized void read(int plane, MemorySegment voxels) throws IOException {
    try {
      if (rawStart.isPresent()) {
        readRaw(rawStart.getAsLong() + (long) plane * format.planeBytes(), voxels);
        return;
      }
      // Unlike an image, a raster has the stored values, whatever colours they stand for.
      Raster raster = decoder.readRaster(plane, null);
      float[] row = new float[format.width()];
      for (int y = 0; y < format.height(); y++) {
        raster.getSamples(0, y, row.length, 1, 0, row);
        MemorySegment.copy(
            row, 0, voxels, JAVA_FLOAT, (long) y * row.length * Float.BYTES, row.length);
      }
    } catch (IOException | RuntimeException e) {
      throw failure("plane " + (plane + 1) + " of " + file, e);
    }
  }

  private void readRaw(long offset, MemorySegment voxels) throws IOException {
    byte[] plane = new byte[format.planeBytes()];
    input.seek(offset);
    input.readFully(plane);
    ByteBuffer bytes = ByteBuffer.wrap(plane).order(input.getByteOrder());
    for (long i = 0; bytes.hasRemaining(); i++) {
      voxels.setAtIndex(JAVA_FLOAT, i, format.sample().get(bytes));
    }
  }

  private static IOException failure(String what, Exception cause) {
    String reason =
        switch (cause) {
          case EOFException _ -> "it is cut short or damaged";
          case RuntimeException _ -> "it is damaged (" + cause + ")";
          default -> cause.getMessage();
        };
    return new IOException("Cannot read " + what + ": " + reason, cause);
  }

  @Override
  public void close() throws IOException {
    decoder.dispose();
    input.close();
  }
}

package dev.heddle.examples.imaging;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.twelvemonkeys.imageio.metadata.Entry;
import com.twelvemonkeys.imageio.metadata.tiff.TIFF;
import com.twelvemonkeys.imageio.metadata.tiff.TIFFEntry;
import com.twelvemonkeys.imageio.metadata.tiff.TIFFWriter;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import javax.imageio.stream.MemoryCacheImageOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes a stack as ImageJ does, uncompressed and with its planes in a row, or beyond 4 GiB as
 * BigTIFF. The first plane starts a draft beside the file and the last renames it, so the file is
 * written whole or not at all, and a rank that gets no plane touches nothing. For one thread at a
 * time.
 */
final class StackWriter implements Closeable {
  private static final long CLASSIC_TIFF_BYTES = 1L << 32;

  private final Path file;
  private final Path draft;
  private final StackFormat format;
  private final long classicBytes;
  private @Nullable FileOutputStream out;
  private int written;

  StackWriter(Path file, StackFormat format) throws IOException {
    this(file, format, CLASSIC_TIFF_BYTES);
  }

  /** Takes the size beyond which the file is a BigTIFF. */
  StackWriter(Path file, StackFormat format, long classicBytes) throws IOException {
    if (Files.exists(file) && !(Files.isRegularFile(file) && Files.isWritable(file))) {
      throw new IOException("Cannot write " + file + ": it is not a writable file");
    }
    this.file = Files.exists(file) ? file.toRealPath() : file;
    this.draft = this.file.resolveSibling(".blur-" + UUID.randomUUID() + ".part");
    this.format = format;
    this.classicBytes = classicBytes;
  }

  StackFormat format() {
    return format;
  }

  /** Writes the next plane from floats, and returns how many have been written. */
  int append(MemorySegment voxels) throws IOException {
    ByteBuffer plane = ByteBuffer.allocate(format.planeBytes()).order(ByteOrder.LITTLE_ENDIAN);
    for (long i = 0; plane.hasRemaining(); i++) {
      format.sample().put(plane, voxels.getAtIndex(JAVA_FLOAT, i));
    }
    try {
      if (out == null) {
        if (!Files.isDirectory(draft.toAbsolutePath().resolveSibling(""))) {
          throw new IOException("there is no such folder");
        }
        draft.toFile().deleteOnExit();
        out = new FileOutputStream(draft.toFile());
        out.write(header());
      }
      out.write(plane.array());
      if (++written == format.planes()) {
        out.getFD().sync();
        out.close();
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      }
      return written;
    } catch (IOException e) {
      throw new IOException("Cannot write " + file + ": " + e.getMessage(), e);
    }
  }

  /** Returns all that comes before the pixels: the signature and every page's fields. */
  private byte[] header() throws IOException {
    var tiff = new TIFFWriter(Integer.BYTES);
    if (headerBytes(tiff) + (long) format.planes() * format.planeBytes() > classicBytes) {
      tiff = new TIFFWriter(Long.BYTES);
    }
    long start = headerBytes(tiff);
    var bytes = new ByteArrayOutputStream();
    try (var stream = new MemoryCacheImageOutputStream(bytes)) {
      stream.setByteOrder(ByteOrder.LITTLE_ENDIAN);
      tiff.writeTIFFHeader(stream);
      for (int plane = 0; plane < format.planes(); plane++) {
        tiff.writeIFD(fields(tiff, plane, start), stream);
      }
      tiff.writeOffset(stream, 0);
      stream.write(new byte[(int) (start - stream.getStreamPosition())]);
    }
    return bytes.toByteArray();
  }

  /** Rounds up, so that a program which maps the file finds the pixels aligned. */
  private long headerBytes(TIFFWriter tiff) {
    long first = tiff.computeIFDSize(fields(tiff, 0, 0)) + tiff.offsetSize();
    long other = tiff.computeIFDSize(fields(tiff, 1, 0)) + tiff.offsetSize();
    return Math.ceilDiv(2L * tiff.offsetSize() + first + (format.planes() - 1) * other, 16) * 16;
  }

  private Collection<Entry> fields(TIFFWriter tiff, int plane, long start) {
    Map<Integer, Entry> fields = new TreeMap<>();
    short offset = tiff.offsetSize() == Long.BYTES ? TIFF.TYPE_LONG8 : TIFF.TYPE_LONG;
    put(fields, TIFF.TAG_PHOTOMETRIC_INTERPRETATION, TIFF.TYPE_SHORT, 1);
    format.tags().forEach(kept -> fields.put((Integer) kept.getIdentifier(), kept));
    put(fields, TIFF.TAG_IMAGE_WIDTH, TIFF.TYPE_LONG, format.width());
    put(fields, TIFF.TAG_IMAGE_HEIGHT, TIFF.TYPE_LONG, format.height());
    put(fields, TIFF.TAG_BITS_PER_SAMPLE, TIFF.TYPE_SHORT, format.sample().bits);
    put(fields, TIFF.TAG_SAMPLE_FORMAT, TIFF.TYPE_SHORT, format.sample().format);
    put(fields, TIFF.TAG_SAMPLES_PER_PIXEL, TIFF.TYPE_SHORT, 1);
    put(fields, TIFF.TAG_COMPRESSION, TIFF.TYPE_SHORT, 1);
    put(fields, TIFF.TAG_ROWS_PER_STRIP, TIFF.TYPE_LONG, format.height());
    put(fields, TIFF.TAG_STRIP_OFFSETS, offset, start + (long) plane * format.planeBytes());
    put(fields, TIFF.TAG_STRIP_BYTE_COUNTS, offset, format.planeBytes());
    if (plane == 0) {
      String text =
          "ImageJ=1.11a\nimages="
              + format.planes()
              + "\n"
              + String.join("\n", format.notes())
              + "\n";
      // With its final zero it must have an even length, so that the fields after it start on a
      // word.
      boolean odd = text.getBytes(UTF_8).length % 2 == 1;
      put(fields, TIFF.TAG_IMAGE_DESCRIPTION, TIFF.TYPE_ASCII, odd ? text : text + " ");
    }
    return fields.values();
  }

  private static void put(Map<Integer, Entry> fields, int tag, short type, Object value) {
    fields.put(tag, new TIFFEntry(tag, type, value));
  }

  /** Deletes an unfinished draft. */
  @Override
  public void close() throws IOException {
    if (out != null) {
      out.close();
      Files.deleteIfExists(draft);
    }
  }
}

package dev.heddle.linalg.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackInputStream;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.List;
import java.util.zip.GZIPInputStream;

/** Undoes how a text file was saved. It goes by the content, never by the file's name. */
public final class PlainText {
  private static final int CHUNK = 1 << 16;
  private static final int PEEK = 512;

  private record Container(int offset, String magic, String description) {}

  private static final List<Container> NOT_READ =
      List.of(
          new Container(257, "ustar", "a tar archive"),
          new Container(0, "PK\3\4", "a zip archive"),
          new Container(0, "BZh", "compressed with bzip2"),
          new Container(0, "\3757zXZ", "compressed with xz"),
          new Container(0, "(\265/\375", "compressed with zstd"));

  private PlainText() {}

  /**
   * Returns the stream's text in an encoding that extends ASCII: gzip is inflated, and UTF-16
   * becomes UTF-8. A byte-order mark stays.
   *
   * @throws IOException if the stream is an archive, or compressed in another way
   */
  public static InputStream open(InputStream saved) throws IOException {
    var in = new PushbackInputStream(saved, PEEK);
    String head = peek(in);
    if (head.startsWith("\37\213")) {
      in = new PushbackInputStream(new Gunzip(in), PEEK);
      head = peek(in);
    }
    for (Container container : NOT_READ) {
      if (head.startsWith(container.magic, container.offset)) {
        throw new IOException("it is " + container.description + ": unpack it first");
      }
    }
    if (head.startsWith("\377\376") || head.startsWith("\0", 1)) {
      return new Utf8Stream(new InputStreamReader(in, UTF_16LE));
    }
    if (head.startsWith("\376\377") || head.startsWith("\0")) {
      return new Utf8Stream(new InputStreamReader(in, UTF_16BE));
    }
    return in;
  }

  private static String peek(PushbackInputStream in) throws IOException {
    byte[] head = in.readNBytes(PEEK);
    in.unread(head);
    return new String(head, ISO_8859_1);
  }

  /** The JDK goes on to a file's next member by recursion, so many empty ones fill its stack. */
  private static final class Gunzip extends GZIPInputStream {
    private boolean reading;

    Gunzip(InputStream in) throws IOException {
      super(in, CHUNK);
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      if (reading || length == 0) {
        return 0;
      }
      reading = true;
      try {
        int count;
        do {
          count = super.read(into, offset, length);
        } while (count == 0);
        return count;
      } finally {
        reading = false;
      }
    }
  }

  private static final class Utf8Stream extends InputStream {
    private final Reader text;
    private final CharBuffer characters = CharBuffer.allocate(CHUNK);
    private ByteBuffer encoded = ByteBuffer.allocate(0);

    Utf8Stream(Reader text) {
      this.text = text;
    }

    @Override
    public int read() throws IOException {
      return refill() ? Byte.toUnsignedInt(encoded.get()) : -1;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      if (!refill()) {
        return -1;
      }
      int count = Math.min(length, encoded.remaining());
      encoded.get(into, offset, count);
      return count;
    }

    private boolean refill() throws IOException {
      if (!encoded.hasRemaining() && text.read(characters.clear()) > 0) {
        encoded = UTF_8.encode(characters.flip());
      }
      return encoded.hasRemaining();
    }

    @Override
    public void close() throws IOException {
      text.close();
    }
  }
}

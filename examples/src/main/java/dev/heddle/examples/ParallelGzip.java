package dev.heddle.examples;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.graph.Graph;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.zip.CRC32;
import java.util.zip.Deflater;

/**
 * Compresses a stream of any length in fixed memory. Each chunk becomes a gzip member, and members
 * in a row are a gzip file (RFC 1952). The caller reads and writes while the workers compress.
 */
public final class ParallelGzip {
  static final int CHUNK_BYTES = 256 * 1024;

  /** Deflate adds a few bytes in a thousand to data that it cannot shrink. */
  private static final int MEMBER_BYTES = CHUNK_BYTES + CHUNK_BYTES / 100;

  private static final byte[] HEADER = {0x1f, (byte) 0x8b, 8, 0, 0, 0, 0, 0, 0, (byte) 0xff};

  private ParallelGzip() {}

  static void compress(Heddle heddle, InputStream in, OutputStream out) throws IOException {
    long slots = 4L * heddle.workers();
    byte[] buffer = new byte[MEMBER_BYTES];
    MemorySegment staging = MemorySegment.ofArray(buffer);
    try (Graph graph = heddle.graph()) {
      var chunks = graph.dataSpace("chunk", Long.class, _ -> Layout.bytes(CHUNK_BYTES));
      var members = graph.dataSpace("member", Long.class, _ -> Layout.bytes(MEMBER_BYTES));
      long submitted = 0;
      boolean more = true;
      for (long written = 0; more || written < submitted; written++) {
        for (; more && submitted < written + slots; submitted++) {
          int length = in.readNBytes(buffer, 0, CHUNK_BYTES);
          more = length == CHUNK_BYTES;
          graph.set(chunks.at(submitted % slots), staging.asSlice(0, length));
          graph
              .task("deflate", submitted)
              .run(
                  read(chunks.at(submitted % slots)),
                  overwrite(members.at(submitted % slots)).access(),
                  (chunk, member) -> member.set(deflate(chunk, member.get())));
        }
        out.write(buffer, 0, (int) graph.get(members.at(written % slots), staging));
      }
      graph.await();
    }
  }

  /** Writes a member and returns the part of {@code room} that it took. */
  private static MemorySegment deflate(MemorySegment chunk, MemorySegment room) {
    ByteBuffer member = room.asByteBuffer().order(ByteOrder.LITTLE_ENDIAN).put(HEADER);
    try (var deflater = new Deflater(Deflater.DEFAULT_COMPRESSION, true)) {
      deflater.setInput(chunk.asByteBuffer());
      deflater.finish();
      while (!deflater.finished() && member.hasRemaining()) {
        deflater.deflate(member);
      }
    }
    var checksum = new CRC32();
    checksum.update(chunk.asByteBuffer());
    member.putInt((int) checksum.getValue()).putInt((int) chunk.byteSize());
    return room.asSlice(0, member.position());
  }

  /** Compresses FILE into a new FILE.gz. */
  public static void main(String[] args) throws IOException {
    if (args.length != 1) {
      System.err.println("usage: ParallelGzip FILE");
      System.exit(2);
    }
    Path source = Path.of(args[0]);
    Path target = Path.of(args[0] + ".gz");
    if (!Files.isReadable(source) || Files.isDirectory(source) || Files.exists(target)) {
      System.err.println(
          Files.exists(target) ? target + " exists already" : "Cannot read " + source);
      System.exit(1);
    }
    // Whole members are a valid file, so one that was cut short must not have the final name.
    Path draft = Path.of(target + ".part");
    try (Heddle heddle = Heddle.start();
        InputStream in = Files.newInputStream(source);
        OutputStream out = Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW)) {
      draft.toFile().deleteOnExit();
      compress(heddle, in, out);
    }
    Files.move(draft, target);
    System.out.println("Wrote " + Files.size(target) + " bytes to " + target);
  }
}

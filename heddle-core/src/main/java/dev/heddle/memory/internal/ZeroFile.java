package dev.heddle.memory.internal;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.heddle.machine.internal.Notices;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Memory whose pages can go back to the system without native access: private mappings of one
 * nameless temporary file of zeros. Writes never reach the file, and on Linux {@link
 * MemorySegment#unload} drops the written pages. The JDK cannot map {@code /dev/zero}, which has no
 * size. Its monitor guards its fields.
 */
final class ZeroFile {
  /** Above this size, the GNU C library gives each allocation a mapping of its own. */
  static final long MAX_BYTES = 32 << 20;

  /** A quarter of the usual {@code vm.max_map_count}. The JVM dies if it is left with none. */
  private static final int MAX_MAPPINGS = 16_000;

  private static final int WRITE_BYTES = 64 << 10;

  private final List<MemorySegment.Scope> mappings = new ArrayList<>();
  private @Nullable FileChannel channel;
  private long pageBytes = PageSizes.USUAL_SMALL_BYTES;
  private boolean unavailable;

  /** Returns the size of a page, which is certain once something has been mapped. */
  synchronized long pageBytes() {
    return pageBytes;
  }

  /** Returns at least {@code bytes} of zeros in whole pages, or null if that cannot be had. */
  synchronized @Nullable MemorySegment tryMap(long bytes, Arena owner) {
    mappings.removeIf(scope -> !scope.isAlive());
    boolean interrupted = false;
    try {
      while (!unavailable && mappings.size() < MAX_MAPPINGS) {
        interrupted |= Thread.interrupted();
        try {
          return map(bytes, owner);
        } catch (ClosedByInterruptException e) {
          channel = null;
        } catch (IOException e) {
          close();
          Notices.once(
              "zero-file",
              System.Logger.Level.DEBUG,
              "Free pages cannot go back to the system one by one: " + e);
        }
      }
      return null;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private MemorySegment map(long bytes, Arena owner) throws IOException {
    FileChannel file = channel;
    if (file == null) {
      pageBytes = PageSizes.smallFromProc();
      file = FileChannel.open(Files.createTempFile("heddle", null), READ, WRITE, DELETE_ON_CLOSE);
      channel = file;
    }
    long length = PageSizes.roundUp(bytes, pageBytes);
    // In a sparse file, a full tmpfs would show as a SIGBUS in some task.
    for (long size = file.size(); size < length; ) {
      size += file.write(ByteBuffer.allocate(WRITE_BYTES), size);
    }
    mappings.add(owner.scope());
    return file.map(FileChannel.MapMode.PRIVATE, 0, length, owner);
  }

  /** Maps no more. What is mapped stays valid. */
  synchronized void close() {
    unavailable = true;
    try (FileChannel _ = channel) {
      channel = null;
    } catch (IOException e) {
      System.getLogger("dev.heddle").log(System.Logger.Level.DEBUG, "Cannot close a file", e);
    }
  }
}

package dev.heddle.machine.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.concurrent.ThreadLocalRandom;
import java.util.zip.GZIPOutputStream;

/**
 * Writes a file whole or not at all, by writing a draft beside it and renaming that. Where it can,
 * the draft has no name until it is complete: an MPI launcher ends a job with a signal that no
 * shutdown hook sees.
 */
public final class WholeFile {
  /** What goes into a file. */
  @FunctionalInterface
  public interface Content {
    /** Writes all of it. It may close the stream. */
    void writeTo(OutputStream out) throws IOException;
  }

  private WholeFile() {}

  /**
   * Creates or replaces a file. A link to an existing file is followed, and permissions are kept. A
   * pipe or device cannot be replaced, so it is written directly.
   *
   * @throws IOException that names the file, and not the draft
   */
  public static void write(Path file, Content content) throws IOException {
    try {
      replace(file, content);
    } catch (IOException e) {
      throw unwritten(file, e);
    }
  }

  /** Returns the error for a file that could not be written. */
  public static IOException unwritten(Path file, Throwable cause) {
    String reason =
        switch (cause) {
          case FileSystemException e when e.getReason() != null -> e.getReason();
          case NoSuchFileException _ -> "there is no such folder";
          case AccessDeniedException _ -> "permission denied";
          case IOException e when e.getMessage() != null -> e.getMessage();
          default -> cause.toString();
        };
    return new IOException("cannot write " + file + ": " + reason, cause);
  }

  private static void replace(Path file, Content content) throws IOException {
    boolean exists = Files.exists(file);
    if (exists && !Files.isRegularFile(file)) {
      try (OutputStream out = Files.newOutputStream(file)) {
        content.writeTo(out);
      }
      return;
    }
    if (exists && !Files.isWritable(file)) {
      throw new AccessDeniedException(file.toString());
    }
    Path target = exists ? file.toRealPath() : file;
    Path draft =
        target.resolveSibling(".heddle-%x.part".formatted(ThreadLocalRandom.current().nextLong()));
    Thread onShutdown = new Thread(() -> discard(draft), "heddle-discard-draft");
    changeHooks(() -> Runtime.getRuntime().addShutdownHook(onShutdown));
    try (NamelessFile nameless = NamelessFile.in(draft.toAbsolutePath().resolveSibling(""))) {
      Path growing = nameless == null ? Files.createFile(draft) : nameless.path();
      try (OutputStream out = Files.newOutputStream(growing, StandardOpenOption.WRITE)) {
        var old = Files.getFileAttributeView(target, PosixFileAttributeView.class);
        if (exists && old != null) {
          Files.setPosixFilePermissions(growing, old.readAttributes().permissions());
        }
        content.writeTo(out);
      }
      try (FileChannel channel = FileChannel.open(growing, StandardOpenOption.WRITE)) {
        channel.force(true);
      }
      if (nameless != null) {
        nameless.name(draft);
      }
      Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      discard(draft);
      changeHooks(() -> Runtime.getRuntime().removeShutdownHook(onShutdown));
    }
  }

  /** Like {@link #write}, through gzip if the file's name ends in {@code .gz}. */
  public static void writeOrGzip(Path file, Content content) throws IOException {
    boolean compress = file.toString().endsWith(".gz");
    write(
        file,
        out -> {
          try (OutputStream target = compress ? new GZIPOutputStream(out, 1 << 16) : out) {
            content.writeTo(target);
          }
        });
  }

  /** Adds or removes a shutdown hook, unless it is too late for that. */
  public static void changeHooks(Runnable change) {
    try {
      change.run();
    } catch (IllegalStateException shuttingDown) {
      // Hooks are frozen by now. A program may still save a file from a hook of its own.
    }
  }

  private static void discard(Path draft) {
    try {
      Files.deleteIfExists(draft);
    } catch (IOException e) {
      System.getLogger(WholeFile.class.getName())
          .log(System.Logger.Level.DEBUG, "cannot delete " + draft, e);
    }
  }
}

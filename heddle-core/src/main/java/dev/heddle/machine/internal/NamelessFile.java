package dev.heddle.machine.internal;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.jspecify.annotations.Nullable;

/** A file that no folder lists yet, and that therefore vanishes if the process is killed. */
final class NamelessFile implements Closeable {
  private final long descriptor;

  private NamelessFile(long descriptor) {
    this.descriptor = descriptor;
  }

  /** Returns a new file on a folder's file system, or null where there are none, as on NFS. */
  static @Nullable NamelessFile in(Path folder) throws IOException {
    NamelessFile file;
    try {
      file = new NamelessFile(Linux.openNameless(folder));
    } catch (SystemCallException unsupported) {
      return null;
    }
    if (Files.isWritable(file.path())) {
      return file;
    }
    file.close();
    return null;
  }

  /** Returns the path by which this process alone reaches it. */
  Path path() {
    return Path.of("/proc/self/fd/" + descriptor);
  }

  /** Gives the contents a name that must be free. */
  void name(Path name) throws IOException {
    try {
      Linux.link(path(), name);
    } catch (SystemCallException noLinksHere) {
      Files.copy(path(), name, StandardCopyOption.COPY_ATTRIBUTES);
    }
  }

  @Override
  public void close() throws IOException {
    try {
      Linux.close(descriptor);
    } catch (SystemCallException e) {
      throw new IOException(e.getMessage(), e);
    }
  }
}

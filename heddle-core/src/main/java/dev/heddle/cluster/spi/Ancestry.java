package dev.heddle.cluster.spi;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Tells a rank's child from a rank, whose variables are the same, by the processes between it and
 * the launcher. Above a rank there are only wrappers, such as a shell; above a child there is a
 * process that runs MPI. In doubt this says no, since a child that tries to join fails aloud, but
 * ranks that are taken for children would each run the whole program.
 */
final class Ancestry {
  /** A launcher that a rank has started has that rank's variables too. */
  private static final Pattern LAUNCHER =
      Pattern.compile("mpiexec|mpirun|mpispawn|hydra|pmi_proxy|orte|prte|flux");

  private Ancestry() {}

  /** Tells whether a process that runs MPI handed a variable down, given as name=value. */
  static boolean hasRankWith(String variable) {
    try {
      Optional<ProcessHandle> ancestor = ProcessHandle.current().parent();
      for (; ancestor.isPresent(); ancestor = ancestor.get().parent()) {
        Path process = Path.of("/proc", Long.toString(ancestor.get().pid()));
        List<String> environment = List.of(read(process, "environ").split("\0"));
        if (!environment.contains(variable)
            || LAUNCHER.matcher(read(process, "comm")).lookingAt()) {
          return false;
        }
        if (runsMpi(process, environment)) {
          return true;
        }
      }
      return false;
    } catch (IOException unreadable) {
      return false;
    }
  }

  /** A preloaded tool may bring the library into a wrapper too, but starts no MPI there. */
  private static boolean runsMpi(Path process, List<String> environment) throws IOException {
    return read(process, "maps").contains("/libmpi")
        && !read(process, "status").contains("\nThreads:\t1\n")
        && environment.stream().noneMatch(variable -> variable.matches("LD_PRELOAD=.*libmpi.*"));
  }

  private static String read(Path process, String file) throws IOException {
    return Files.readString(process.resolve(file), ISO_8859_1);
  }
}

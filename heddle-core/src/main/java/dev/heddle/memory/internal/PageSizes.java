package dev.heddle.memory.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.heddle.machine.internal.Linux;
import dev.heddle.machine.internal.SystemCallException;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The sizes of this machine's pages, which on AArch64 depend on how the kernel was built. */
public final class PageSizes {
  static final long USUAL_HUGE_BYTES = 2 << 20;
  static final long USUAL_SMALL_BYTES = 4096;

  private static final String TRANSPARENT_FOLDER = "/sys/kernel/mm/transparent_hugepage/";
  private static final long TRANSPARENT = number(TRANSPARENT_FOLDER + "hpage_pmd_size", "(\\d+)");

  /** Apart, because asking links a native call. */
  private static final class Small {
    static final long BYTES = ask();

    private static long ask() {
      try {
        return Linux.pageBytes();
      } catch (SystemCallException e) {
        return USUAL_SMALL_BYTES;
      }
    }
  }

  private PageSizes() {}

  /** Returns the size of an ordinary page. */
  public static long small() {
    return Small.BYTES;
  }

  /** Reads the size of an ordinary page from Linux's files, which needs no native access. */
  static long smallFromProc() throws IOException {
    try (BufferedReader lines = Files.newBufferedReader(Path.of("/proc/self/smaps"), ISO_8859_1)) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        if (line.startsWith("KernelPageSize:")) {
          return Long.parseLong(line.replaceAll("\\D", "")) << 10;
        }
      }
    }
    throw new IOException("/proc/self/smaps gives no page size");
  }

  /** Returns {@code bytes} rounded up to a multiple of a power of two. */
  public static long roundUp(long bytes, long powerOfTwo) {
    return (bytes + powerOfTwo - 1) & -powerOfTwo;
  }

  static long transparent() {
    return TRANSPARENT > 0 ? TRANSPARENT : USUAL_HUGE_BYTES;
  }

  static boolean transparentEnabled() {
    String modes = read(TRANSPARENT_FOLDER + "enabled");
    return !modes.isEmpty() && !modes.contains("[never]");
  }

  static long defaultHugeTlb() {
    long kibibytes = number("/proc/meminfo", "Hugepagesize:\\s*(\\d+) kB");
    return kibibytes > 0 ? kibibytes << 10 : USUAL_HUGE_BYTES;
  }

  private static long number(String file, String pattern) {
    Matcher matcher = Pattern.compile(pattern).matcher(read(file));
    return matcher.find() ? Long.parseLong(matcher.group(1)) : 0;
  }

  private static String read(String file) {
    try {
      return Files.readString(Path.of(file));
    } catch (IOException e) {
      return "";
    }
  }
}

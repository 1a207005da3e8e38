package dev.heddle.graph;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.invoke.MethodHandle;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * What this process holds beyond what it held at first, by the accounts of Linux, glibc and the
 * JVM, and none of Heddle's. The JVM needs {@link #FLAG}.
 */
@SuppressWarnings("restricted")
final class Leaks {
  static final String FLAG = "-XX:NativeMemoryTracking=summary";

  /** Threads that the JVM starts and ends as it sees fit. Linux keeps 15 characters of a name. */
  private static final Pattern OF_THE_JVM =
      Pattern.compile(
          "(C[12] Compiler|GC Thread|G1 |ForkJoinPool|VirtualThread-|process reaper).*");

  private static final Pattern VIRTUAL = Pattern.compile("(?m)^#\\d+ \"(.*)\" virtual ");
  private static final Pattern MALLOC_TOTAL = Pattern.compile("malloc: (\\d+) #(\\d+)");
  private static final Pattern OTHER = Pattern.compile("Other \\(reserved=(\\d+)");

  /** What glibc adds to a block on average: its length, and rounding to 16 bytes. */
  private static final int MALLOC_OVERHEAD_BYTES = 12;

  /** {@code struct mallinfo2} has ten counts, of which these two are the bytes in use. */
  private static final int HBLKHD = 4;

  private static final int UORDBLKS = 7;
  private static final MethodHandle MALLINFO2 =
      Linker.nativeLinker()
          .downcallHandle(
              Linker.nativeLinker().defaultLookup().findOrThrow("mallinfo2"),
              FunctionDescriptor.of(
                  MemoryLayout.structLayout(MemoryLayout.sequenceLayout(10, JAVA_LONG))));

  /** The kinds of memory. The last two also hold the caches of compilers, drivers and the JDK. */
  enum Bytes {
    ARENAS("in arenas", 0),
    MAPPINGS("in mappings of the pool", 0),
    LIBRARIES("that native libraries took from malloc", 16 << 20),
    HEAP("on the Java heap", 16 << 20);

    final String where;
    final long allowance;

    Bytes(String where, long allowance) {
      this.where = where;
      this.allowance = allowance;
    }
  }

  private record Holdings(List<String> threads, List<String> descriptors, Map<Bytes, Long> bytes) {}

  private final Holdings first;
  private Holdings last;

  /** Starts from what the process holds once that has stopped changing. */
  Leaks() throws Exception {
    Holdings before;
    last = measure();
    do {
      Thread.sleep(20);
      before = last;
      last = measure();
    } while (!last.threads.equals(before.threads)
        || !last.bytes.get(Bytes.ARENAS).equals(before.bytes.get(Bytes.ARENAS)));
    first = last;
  }

  /**
   * Returns a line for each kind of leak. Threads need a moment to end and automatic arenas to be
   * freed, so it looks again, up to so many times, while there is one.
   */
  List<String> find(int looks) throws Exception {
    List<String> leaks = look();
    for (int look = 1; look < looks && !leaks.isEmpty(); look++) {
      Thread.sleep(10L * look);
      leaks = look();
    }
    return leaks;
  }

  /** Leaves out what native libraries have taken since the last look. */
  void excuseLibraries() throws Exception {
    long taken = measure().bytes.get(Bytes.LIBRARIES) - last.bytes.get(Bytes.LIBRARIES);
    first.bytes.merge(Bytes.LIBRARIES, taken, Long::sum);
  }

  /** Says how each kind of memory had changed at the last look. */
  String growth() {
    return Stream.of(Bytes.values())
        .map(kind -> "%+,d %s".formatted(growth(kind), kind.where))
        .collect(Collectors.joining("; "));
  }

  private long growth(Bytes kind) {
    return last.bytes.get(kind) - first.bytes.get(kind);
  }

  private List<String> look() throws Exception {
    last = measure();
    List<String> leaks = new ArrayList<>();
    addNew(leaks, "threads", first.threads, last.threads);
    addNew(leaks, "descriptors", first.descriptors, last.descriptors);
    for (Bytes kind : Bytes.values()) {
      if (growth(kind) > kind.allowance) {
        leaks.add("%d bytes %s".formatted(growth(kind), kind.where));
      }
    }
    return leaks;
  }

  private static void addNew(List<String> leaks, String what, List<String> old, List<String> now) {
    List<String> added = new ArrayList<>(now);
    old.forEach(added::remove);
    if (!added.isEmpty()) {
      leaks.add(what + " " + added);
    }
  }

  private static Holdings measure() throws Exception {
    System.gc();
    Map<Bytes, Long> bytes = new EnumMap<>(Bytes.class);
    bytes.put(Bytes.HEAP, ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
    List<String> threads =
        each("/proc/self/task", task -> Files.readString(task.resolve("comm")).strip());
    threads.removeIf(OF_THE_JVM.asMatchPredicate());
    VIRTUAL.matcher(stacks()).results().forEach(found -> threads.add("virtual " + found.group(1)));
    List<String> descriptors = each("/proc/self/fd", fd -> Files.readSymbolicLink(fd).toString());
    bytes.put(Bytes.MAPPINGS, bytesAdvisedHuge());
    String tracked = nativeMemorySummary();
    Matcher other = OTHER.matcher(tracked);
    bytes.put(Bytes.ARENAS, other.find() ? Long.parseLong(other.group(1)) : 0);
    Matcher total = MALLOC_TOTAL.matcher(tracked);
    if (!total.find()) {
      throw new IllegalStateException("The JVM needs " + FLAG + ": " + tracked);
    }
    long ofTheJvm =
        Long.parseLong(total.group(1)) + MALLOC_OVERHEAD_BYTES * Long.parseLong(total.group(2));
    bytes.put(Bytes.LIBRARIES, bytesFromMalloc() - ofTheJvm);
    return new Holdings(threads, descriptors, bytes);
  }

  /** Returns the stacks of all threads, virtual ones too. */
  static String stacks() throws IOException {
    Path folder = Files.createTempDirectory("heddle-stacks");
    Path file = folder.resolve("stacks.txt").toAbsolutePath();
    try {
      ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
          .dumpThreads(file.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
      return Files.readString(file);
    } finally {
      Files.deleteIfExists(file);
      Files.delete(folder);
    }
  }

  private interface Reader {
    String read(Path entry) throws IOException;
  }

  private static List<String> each(String folder, Reader reader) throws IOException {
    List<Path> entries;
    try (Stream<Path> listing = Files.list(Path.of(folder))) {
      entries = listing.toList();
    }
    List<String> found = new ArrayList<>();
    for (Path entry : entries) {
      try {
        found.add(reader.read(entry));
      } catch (IOException gone) {
        // A thread has ended, or this was the listing's own descriptor.
      }
    }
    return found;
  }

  /** The pool asks for transparent huge pages, and nothing else in the process does. */
  private static long bytesAdvisedHuge() throws IOException {
    long kibibytes = 0;
    String size = "";
    for (String line : Files.readAllLines(Path.of("/proc/self/smaps"))) {
      if (line.startsWith("Size:")) {
        size = line;
      } else if (line.startsWith("VmFlags:") && line.contains(" hg")) {
        kibibytes += Long.parseLong(size.replaceAll("\\D", ""));
      }
    }
    return kibibytes << 10;
  }

  private static String nativeMemorySummary() throws JMException {
    return (String)
        ManagementFactory.getPlatformMBeanServer()
            .invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"),
                "vmNativeMemory",
                new Object[] {new String[] {"summary", "scale=b"}},
                new String[] {String[].class.getName()});
  }

  private static long bytesFromMalloc() {
    try (Arena arena = Arena.ofConfined()) {
      var counts = (MemorySegment) MALLINFO2.invokeExact((SegmentAllocator) arena);
      return counts.getAtIndex(JAVA_LONG, HBLKHD) + counts.getAtIndex(JAVA_LONG, UORDBLKS);
    } catch (Throwable e) {
      throw new AssertionError("mallinfo2 cannot throw", e);
    }
  }
}

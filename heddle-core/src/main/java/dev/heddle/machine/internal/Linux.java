package dev.heddle.machine.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;

/**
 * The Linux system calls for affinity, placement and nameless files. Each throws {@link
 * SystemCallException} where {@link NativeSupport} says no, before any restricted method is
 * reached.
 *
 * <p>The C library has no wrappers for the NUMA calls, so most go through its variadic {@code
 * syscall}. Whatever maps, unmaps or discards pages is a {@link Function} instead. On x86-64 and
 * AArch64 Linux every argument takes one 64-bit slot, variadic or not, so one handle serves all.
 * That keeps start-up short: every further signature is linked at a price.
 */
@SuppressWarnings("restricted")
public final class Linux {
  /** The thread id that stands for the caller. */
  public static final long CALLING_THREAD = 0;

  private static final int PROT_READ_WRITE = 0x3;
  private static final int MAP_PRIVATE_ANONYMOUS = 0x22;
  private static final int MAP_HUGETLB = 0x40000;
  private static final int MAP_HUGE_SHIFT = 26;
  private static final int MADV_DONTNEED = 4;
  private static final int MADV_HUGEPAGE = 14;
  private static final int MADV_NOHUGEPAGE = 15;
  private static final long RTLD_DEFAULT = 0;
  private static final int MPOL_F_ADDR = 2;
  private static final int AT_FDCWD = -100;
  private static final int AT_SYMLINK_FOLLOW = 0x400;
  private static final int O_WRONLY_CLOEXEC = 0x80001;
  private static final int O_TMPFILE =
      NativeSupport.ARCHITECTURE.equals("aarch64") ? 0x404000 : 0x410000;
  private static final int READ_WRITE_FOR_ALL = 0b110_110_110;

  /** The size of the C library's {@code cpu_set_t}, and the most nodes that a kernel can have. */
  private static final int USUAL_MASK_BITS = 1024;

  private enum Call {
    CLOSE(3, 57),
    OPENAT(257, 56),
    LINKAT(265, 37),
    MLOCK(149, 228),
    GETPID(39, 172),
    GETCPU(309, 168),
    SCHED_SETAFFINITY(203, 122),
    SCHED_GETAFFINITY(204, 123),
    MBIND(237, 235),
    SET_MEMPOLICY(238, 237),
    GET_MEMPOLICY(239, 236),
    MOVE_PAGES(279, 239);

    final long number;

    Call(int onX64, int onArm64) {
      number = NativeSupport.ARCHITECTURE.equals("aarch64") ? onArm64 : onX64;
    }
  }

  /**
   * What must go through the C library's own functions. An MPI keeps pages registered with the
   * network until its hooks in these tell it otherwise, and would go on sending the old pages.
   */
  private enum Function {
    MMAP,
    MUNMAP,
    MADVISE
  }

  /** Linked on the first call. */
  private static final class Libc {
    static final MemoryLayout STATE = Linker.Option.captureStateLayout();
    static final long ERRNO = STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));
    static final MethodHandle WORDS =
        Linker.nativeLinker()
            .downcallHandle(
                FunctionDescriptor.of(
                    JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG,
                    JAVA_LONG),
                Linker.Option.firstVariadicArg(1),
                Linker.Option.captureCallState("errno"));
    static final MemorySegment SYSCALL = inLibc("syscall");
    static final Map<Function, MemorySegment> FUNCTIONS = new EnumMap<>(Function.class);

    static {
      for (Function function : Function.values()) {
        FUNCTIONS.put(function, inProcess(nameOf(function)));
      }
    }

    private static MemorySegment inLibc(String name) {
      return Linker.nativeLinker().defaultLookup().findOrThrow(name);
    }

    /** Finds what a C program would call, which may be in a preloaded library. */
    private static MemorySegment inProcess(String name) {
      try (Arena arena = Arena.ofConfined()) {
        long text = arena.allocateFrom(name).address();
        return MemorySegment.ofAddress(
            invoke(inLibc("dlsym"), arena.allocate(STATE), RTLD_DEFAULT, text));
      }
    }
  }

  private Linux() {}

  /** Returns the id of the process, which is also that of its first thread. */
  public static long processId() throws SystemCallException {
    return call(Call.GETPID);
  }

  /** Returns the CPUs on which a thread may run. */
  public static BitSet affinity(long thread) throws SystemCallException {
    // The kernel refuses a mask shorter than its own, whose length it does not tell.
    for (int bits = USUAL_MASK_BITS; ; bits *= 2) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment mask = arena.allocate(JAVA_LONG, bits / Long.SIZE);
        call(Call.SCHED_GETAFFINITY, thread, mask.byteSize(), mask.address());
        return BitSet.valueOf(mask.toArray(JAVA_LONG));
      } catch (SystemCallException e) {
        if (e.errno() != SystemCallException.EINVAL || bits >= Ids.LIMIT) {
          throw e;
        }
      }
    }
  }

  /** Confines the calling thread to {@code cpus}. */
  public static void setAffinity(BitSet cpus) throws SystemCallException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment mask = mask(arena, cpus);
      call(Call.SCHED_SETAFFINITY, CALLING_THREAD, mask.byteSize(), mask.address());
    }
  }

  /** Returns the calling thread's memory policy. */
  public static MemoryPolicy threadPolicy() throws SystemCallException {
    return policy(0, 0);
  }

  /** Returns the policy of the mapping that holds {@code address}. */
  public static MemoryPolicy policyAt(long address) throws SystemCallException {
    return policy(address, MPOL_F_ADDR);
  }

  private static MemoryPolicy policy(long address, int flags) throws SystemCallException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment mode = arena.allocate(JAVA_INT);
      MemorySegment mask = arena.allocate(JAVA_LONG, USUAL_MASK_BITS / Long.SIZE);
      call(Call.GET_MEMPOLICY, mode.address(), mask.address(), maxNode(mask), address, flags);
      BitSet nodes = BitSet.valueOf(mask.toArray(JAVA_LONG));
      return new MemoryPolicy(mode.get(JAVA_INT, 0), Ids.toList(nodes));
    }
  }

  /** Sets the calling thread's memory policy. */
  public static void setThreadPolicy(MemoryPolicy policy) throws SystemCallException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment mask = mask(arena, Ids.of(policy.nodes()));
      call(Call.SET_MEMPOLICY, policy.mode(), mask.address(), maxNode(mask));
    }
  }

  /** Sets the policy for the untouched pages of {@code pages}. */
  public static void bind(MemorySegment pages, MemoryPolicy policy) throws SystemCallException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment mask = mask(arena, Ids.of(policy.nodes()));
      long start = pages.address();
      call(Call.MBIND, start, pages.byteSize(), policy.mode(), mask.address(), maxNode(mask), 0);
    }
  }

  /**
   * Returns the node of each of {@code count} pages, or a negative number for one that has none.
   */
  public static int[] nodesOfPages(long address, long strideBytes, int count)
      throws SystemCallException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment pages = arena.allocate(JAVA_LONG, count);
      MemorySegment status = arena.allocate(JAVA_INT, count);
      for (int i = 0; i < count; i++) {
        pages.setAtIndex(JAVA_LONG, i, address + i * strideBytes);
      }
      call(Call.MOVE_PAGES, CALLING_THREAD, count, pages.address(), 0, status.address(), 0);
      return status.toArray(JAVA_INT);
    }
  }

  /**
   * Maps zeroed memory. The caller must {@link #unmap} it or {@link #handOver hand it over}.
   *
   * @param hugeTlbPageBytes the size of the HugeTLB pages to use, or 0 for ordinary pages
   */
  public static MemorySegment map(long bytes, long hugeTlbPageBytes) throws SystemCallException {
    long flags = MAP_PRIVATE_ANONYMOUS;
    if (hugeTlbPageBytes != 0) {
      flags |=
          MAP_HUGETLB | ((long) Long.numberOfTrailingZeros(hugeTlbPageBytes) << MAP_HUGE_SHIFT);
    }
    long address = call(Function.MMAP, 0, bytes, PROT_READ_WRITE, flags, -1, 0);
    return MemorySegment.ofAddress(address).reinterpret(bytes);
  }

  /** Returns a mapping as a segment of {@code owner}, which unmaps it when it closes. */
  public static MemorySegment handOver(MemorySegment mapping, Arena owner) {
    return mapping.reinterpret(owner, Linux::unmap);
  }

  /** Returns pages as a segment of {@code borrower}. They must stay mapped until it closes. */
  public static MemorySegment lend(MemorySegment pages, Arena borrower) {
    return pages.reinterpret(borrower, null);
  }

  /** Gives pages back to the system. They stay mapped, and read as zeros. */
  public static void discard(MemorySegment pages) throws SystemCallException {
    call(Function.MADVISE, pages.address(), pages.byteSize(), MADV_DONTNEED);
  }

  /** Removes a mapping. */
  public static void unmap(MemorySegment mapping) {
    try {
      call(Function.MUNMAP, mapping.address(), mapping.byteSize());
    } catch (SystemCallException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  /**
   * Faults in the unused page at {@code offset}. The kernel does the first write, so a page that
   * cannot be had gives EFAULT, where a write from Java would get SIGBUS.
   */
  public static void faultIn(MemorySegment pages, long offset) throws SystemCallException {
    call(Call.GETCPU, pages.address() + offset);
    pages.set(JAVA_INT, offset, 0);
  }

  /** Returns the size of an ordinary page. */
  public static int pageBytes() throws SystemCallException {
    requireSupport();
    Linker linker = Linker.nativeLinker();
    MethodHandle getpagesize =
        linker.downcallHandle(
            linker.defaultLookup().findOrThrow("getpagesize"), FunctionDescriptor.of(JAVA_INT));
    try {
      return (int) getpagesize.invokeExact();
    } catch (Throwable e) {
      throw new AssertionError("getpagesize cannot fail", e);
    }
  }

  /** Asks for transparent huge pages, or forbids them. */
  public static void adviseHugePages(MemorySegment pages, boolean huge) throws SystemCallException {
    call(
        Function.MADVISE,
        pages.address(),
        pages.byteSize(),
        huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  }

  /** Faults {@code pages} in and keeps them in memory. */
  public static void lock(MemorySegment pages) throws SystemCallException {
    call(Call.MLOCK, pages.address(), pages.byteSize());
  }

  /** Creates a file without a name on a folder's file system, and returns its descriptor. */
  public static long openNameless(Path folder) throws SystemCallException {
    try (Arena arena = Arena.ofConfined()) {
      int flags = O_TMPFILE | O_WRONLY_CLOEXEC;
      return call(Call.OPENAT, AT_FDCWD, address(arena, folder), flags, READ_WRITE_FOR_ALL);
    }
  }

  /** Gives the file that {@code link} leads to one more name. */
  public static void link(Path link, Path name) throws SystemCallException {
    try (Arena arena = Arena.ofConfined()) {
      long from = address(arena, link);
      call(Call.LINKAT, AT_FDCWD, from, AT_FDCWD, address(arena, name), AT_SYMLINK_FOLLOW);
    }
  }

  /** Closes a descriptor. */
  public static void close(long descriptor) throws SystemCallException {
    call(Call.CLOSE, descriptor);
  }

  private static long address(Arena arena, Path path) {
    Charset names = Charset.forName(System.getProperty("native.encoding"), UTF_8);
    return arena.allocateFrom(JAVA_BYTE, (path.toAbsolutePath() + "\0").getBytes(names)).address();
  }

  private static MemorySegment mask(Arena arena, BitSet ids) {
    long[] words = ids.toLongArray();
    return arena.allocateFrom(JAVA_LONG, Arrays.copyOf(words, Math.max(1, words.length)));
  }

  /** The kernel reads one bit fewer than it is told to. */
  private static long maxNode(MemorySegment mask) {
    return mask.byteSize() * Byte.SIZE + 1;
  }

  private static void requireSupport() throws SystemCallException {
    NativeSupport.Obstacle obstacle = NativeSupport.obstacle();
    if (obstacle != null) {
      throw new SystemCallException(obstacle);
    }
  }

  private static long call(Call call, long... arguments) throws SystemCallException {
    requireSupport();
    long[] words = new long[1 + arguments.length];
    words[0] = call.number;
    System.arraycopy(arguments, 0, words, 1, arguments.length);
    return check(call, arguments, Libc.SYSCALL, words);
  }

  private static long call(Function function, long... arguments) throws SystemCallException {
    requireSupport();
    return check(
        function, arguments, Objects.requireNonNull(Libc.FUNCTIONS.get(function)), arguments);
  }

  private static long check(Enum<?> call, long[] arguments, MemorySegment code, long[] words)
      throws SystemCallException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = arena.allocate(Libc.STATE);
      long result = invoke(code, state, words);
      // An int fills only half of the result, and no page, descriptor or id ends in 32 ones.
      if ((int) result == -1) {
        throw new SystemCallException(describe(call, arguments), state.get(JAVA_INT, Libc.ERRNO));
      }
      return result;
    }
  }

  private static long invoke(MemorySegment code, MemorySegment state, long... words) {
    long[] in = Arrays.copyOf(words, 7);
    try {
      return (long)
          Libc.WORDS.invokeExact(code, state, in[0], in[1], in[2], in[3], in[4], in[5], in[6]);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new AssertionError("A downcall throws no checked exception", e);
    }
  }

  private static String nameOf(Enum<?> call) {
    return call.name().toLowerCase(Locale.ROOT);
  }

  private static String describe(Enum<?> call, long[] arguments) {
    StringJoiner text = new StringJoiner(", ", nameOf(call) + "(", ")");
    for (long argument : arguments) {
      boolean looksLikeAddress = argument >= 1L << 44;
      text.add(looksLikeAddress ? "0x" + Long.toHexString(argument) : Long.toString(argument));
    }
    return text.toString();
  }
}

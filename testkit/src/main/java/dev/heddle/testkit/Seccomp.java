package dev.heddle.testkit;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Makes the kernel refuse system calls, as a container's default profile does. */
@SuppressWarnings("restricted")
public final class Seccomp {
  private static final int PR_SET_SECCOMP = 22;
  private static final int PR_SET_NO_NEW_PRIVS = 38;
  private static final int SECCOMP_MODE_FILTER = 2;
  private static final int BPF_LOAD_WORD = 0x20;
  private static final int BPF_JUMP_IF_EQUAL = 0x15;
  private static final int BPF_JUMP_IF_ABOVE = 0x25;
  private static final int BPF_JUMP_IF_AT_LEAST = 0x35;
  private static final int BPF_RETURN = 0x06;
  private static final long RETURN_EPERM = 0x0005_0001;
  private static final long RETURN_ENOMEM = 0x0005_000c;
  private static final long RETURN_ALLOW = 0x7fff_0000;
  private static final int SECOND_ARGUMENT_OFFSET = 24;
  private static final boolean ARM = "aarch64".equals(System.getProperty("os.arch"));

  private Seccomp() {}

  /**
   * Makes mbind, set_mempolicy and get_mempolicy fail with EPERM, for good, on the calling thread
   * and on the threads that it starts.
   */
  public static void refuseMemoryPolicies() {
    int mbind = ARM ? 235 : 237;
    install(
        instruction(BPF_LOAD_WORD, 0, 0, 0),
        instruction(BPF_JUMP_IF_AT_LEAST, 0, 2, mbind),
        instruction(BPF_JUMP_IF_ABOVE, 1, 0, mbind + 2),
        instruction(BPF_RETURN, 0, 0, RETURN_EPERM),
        instruction(BPF_RETURN, 0, 0, RETURN_ALLOW));
  }

  /** Likewise makes an mmap of exactly this length fail with ENOMEM, and so spares the JVM's. */
  public static void refuseMappings(int bytes) {
    install(
        instruction(BPF_LOAD_WORD, 0, 0, 0),
        instruction(BPF_JUMP_IF_EQUAL, 0, 3, ARM ? 222 : 9),
        instruction(BPF_LOAD_WORD, 0, 0, SECOND_ARGUMENT_OFFSET),
        instruction(BPF_JUMP_IF_EQUAL, 0, 1, bytes),
        instruction(BPF_RETURN, 0, 0, RETURN_ENOMEM),
        instruction(BPF_RETURN, 0, 0, RETURN_ALLOW));
  }

  private static void install(long... instructions) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment filter = arena.allocateFrom(JAVA_LONG, instructions);
      MemorySegment program =
          arena.allocateFrom(JAVA_LONG, filter.byteSize() / Long.BYTES, filter.address());
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0);
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program.address());
    }
  }

  private static long instruction(int code, int skipIfTrue, int skipIfFalse, long operand) {
    return code | ((long) skipIfTrue << 16) | ((long) skipIfFalse << 24) | (operand << 32);
  }

  private static void prctl(int option, long first, long second) {
    Linker linker = Linker.nativeLinker();
    MethodHandle prctl =
        linker.downcallHandle(
            linker.defaultLookup().findOrThrow("prctl"),
            FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
            Linker.Option.firstVariadicArg(1));
    int result;
    try {
      result = (int) prctl.invokeExact(option, first, second, 0L, 0L);
    } catch (Throwable e) {
      throw new AssertionError("prctl cannot be called", e);
    }
    Requires.component(result == 0, "a kernel with seccomp filters");
  }
}

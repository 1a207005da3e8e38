package dev.heddle.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.device.DeviceException;
import dev.heddle.machine.internal.SignalGuard;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * One of NVIDIA's libraries, loaded for the life of the process.
 *
 * <p>Every {@link Call} takes only integers and pointers, and returns a status. Linux on x86-64 and
 * AArch64 passes each such argument in a 64-bit register or stack slot, so one constant handle for
 * each number of arguments serves them all.
 */
@SuppressWarnings("restricted")
final class Library {
  private static final MethodHandle ONE = handle(1);
  private static final MethodHandle TWO = handle(2);
  private static final MethodHandle THREE = handle(3);
  private static final MethodHandle FOUR = handle(4);
  private static final MethodHandle FIVE = handle(5);
  private static final MethodHandle SIX = handle(6);
  private static final MethodHandle TEN = handle(10);
  private static final MethodHandle ELEVEN = handle(11);

  private final String name;
  private final Map<Call, MemorySegment> functions = new EnumMap<>(Call.class);

  private Library(String name, SymbolLookup symbols) {
    this.name = name;
    for (Call call : Call.values()) {
      find(symbols, call).ifPresent(function -> functions.put(call, function));
    }
  }

  /** Loads a file, or a bare name from the loader's path; empty if the loader cannot. */
  static Optional<Library> load(String name) {
    try {
      return Optional.of(
          new Library(
              name, SignalGuard.around(() -> SymbolLookup.libraryLookup(name, Arena.global()))));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  String name() {
    return name;
  }

  boolean has(Call call) {
    return functions.containsKey(call);
  }

  /** Returns the call's status. */
  int invoke(Call call, long... a) {
    if (a.length != call.arity) {
      throw new AssertionError(describe(call, a) + " needs " + call.arity + " arguments");
    }
    MemorySegment f = functions.get(call);
    if (f == null) {
      throw new DeviceException(
          name + " has no " + call.symbol + ": it is older than CUDA 12, or another library.");
    }
    try {
      return switch (a.length) {
        case 1 -> (int) ONE.invokeExact(f, a[0]);
        case 2 -> (int) TWO.invokeExact(f, a[0], a[1]);
        case 3 -> (int) THREE.invokeExact(f, a[0], a[1], a[2]);
        case 4 -> (int) FOUR.invokeExact(f, a[0], a[1], a[2], a[3]);
        case 5 -> (int) FIVE.invokeExact(f, a[0], a[1], a[2], a[3], a[4]);
        case 6 -> (int) SIX.invokeExact(f, a[0], a[1], a[2], a[3], a[4], a[5]);
        case 10 ->
            (int) TEN.invokeExact(f, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
        default ->
            (int)
                ELEVEN.invokeExact(
                    f, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
      };
    } catch (Throwable e) {
      throw new AssertionError(call.symbol + " cannot throw", e);
    }
  }

  /** Returns the call as C would spell it, with addresses in hexadecimal. */
  static String describe(Call call, long... arguments) {
    return Arrays.stream(arguments)
        .mapToObj(word -> word >>> 40 == 0 ? Long.toString(word) : "0x" + Long.toHexString(word))
        .collect(Collectors.joining(", ", call.documentedName() + "(", ")"));
  }

  /** Returns native memory that a library owns. */
  static MemorySegment view(long address, long bytes) {
    return MemorySegment.ofAddress(address).reinterpret(bytes);
  }

  /** Sets a variable of the C environment, unless it has a value; returns whether that worked. */
  static boolean setDefault(String variable, String value) {
    MemorySegment setenv = Linker.nativeLinker().defaultLookup().findOrThrow("setenv");
    try (Arena arena = Arena.ofConfined()) {
      long key = arena.allocateFrom(variable).address();
      return (int) THREE.invokeExact(setenv, key, arena.allocateFrom(value).address(), 0L) == 0;
    } catch (Throwable e) {
      throw new AssertionError("setenv cannot throw", e);
    }
  }

  private static Optional<MemorySegment> find(SymbolLookup symbols, Call call) {
    return symbols
        .find(call.symbol)
        .or(
            () ->
                call == Call.EVENT_ELAPSED
                    ? symbols.find(call.documentedName())
                    : Optional.empty());
  }

  private static MethodHandle handle(int arity) {
    MemoryLayout[] words = Collections.nCopies(arity, JAVA_LONG).toArray(MemoryLayout[]::new);
    return Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_INT, words));
  }
}

package dev.heddle.mpi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.cluster.ClusterException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A loaded MPI library. Every parameter used here is an integer or a pointer, and on x86-64 and
 * AArch64 Linux takes one 64-bit register or stack slot, so one handle serves all functions of both
 * ABIs. Open MPI's handles are the addresses of its symbols, and MPICH's are 32-bit constants.
 */
@SuppressWarnings("restricted")
final class Mpi {
  static final int THREAD_MULTIPLE = 3;

  /** Room for any text that MPI returns. */
  static final int TEXT_BYTES = 8192;

  private static final MethodHandle WORDS =
      Linker.nativeLinker()
          .downcallHandle(
              FunctionDescriptor.of(
                  JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG,
                  JAVA_LONG, JAVA_LONG));

  enum Call {
    CANCEL,
    COMM_CREATE_GROUP,
    COMM_FREE,
    COMM_GROUP,
    COMM_IDUP,
    COMM_RANK,
    COMM_SET_ERRHANDLER,
    COMM_SIZE,
    ERROR_STRING,
    FINALIZE,
    GET_COUNT,
    GET_LIBRARY_VERSION,
    GET_PROCESSOR_NAME,
    GROUP_FREE,
    GROUP_INCL,
    IALLGATHER,
    IALLREDUCE,
    IALLTOALL,
    IBARRIER,
    IBCAST,
    INIT_THREAD,
    INITIALIZED,
    IRECV,
    IREDUCE,
    ISEND,
    LOOKUP_NAME,
    PUBLISH_NAME,
    QUERY_THREAD,
    TEST,
    TESTSOME;

    String symbol() {
      return "MPI_" + name().charAt(0) + name().substring(1).toLowerCase(Locale.ROOT);
    }
  }

  /** What differs between the ABIs. In a status, the error lies 8 bytes after the source. */
  record Abi(
      long world,
      long bytes,
      long errorsReturn,
      int anySource,
      int handleBytes,
      int statusBytes,
      int sourceOffset,
      int errorInStatus) {}

  /** The handles that reductions use, by Open MPI's symbol and MPICH's constant. */
  enum Constant {
    INT("ompi_mpi_int32_t", 0x4c000439),
    LONG("ompi_mpi_int64_t", 0x4c00083a),
    MAX("ompi_mpi_op_max", 0x58000001),
    MIN("ompi_mpi_op_min", 0x58000002),
    SUM("ompi_mpi_op_sum", 0x58000003),
    PRODUCT("ompi_mpi_op_prod", 0x58000004);

    private final String symbol;
    private final int number;

    Constant(String symbol, int number) {
      this.symbol = symbol;
      this.number = number;
    }
  }

  final String name;
  final Flavour flavour;
  final Abi abi;
  private final Map<Call, MemorySegment> functions = new EnumMap<>(Call.class);

  private final SymbolLookup library;

  private Mpi(String name, SymbolLookup library) {
    this.name = name;
    this.library = library;
    for (Call call : Call.values()) {
      functions.put(call, symbol(call.symbol()));
    }
    flavour = library.find("ompi_mpi_comm_world").isPresent() ? Flavour.OPENMPI : Flavour.MPICH;
    abi =
        flavour == Flavour.OPENMPI
            ? new Abi(
                symbol("ompi_mpi_comm_world").address(),
                symbol("ompi_mpi_byte").address(),
                symbol("ompi_mpi_errors_return").address(),
                -1,
                8,
                24,
                0,
                18)
            : new Abi(0x44000000, 0x4c00010d, 0x54000001, -2, 4, 20, 8, 17);
  }

  /** Loads the first library that exists. The caller guards the signal handlers. */
  static Mpi load(List<String> names) {
    for (String name : names) {
      try {
        return new Mpi(name, SymbolLookup.libraryLookup(name, Arena.global()));
      } catch (IllegalArgumentException _) {
        // Not installed.
      }
    }
    throw new ClusterException(
        "None of %s can be loaded: install Open MPI or MPICH, set LD_LIBRARY_PATH, or give the library's path in the setting %s"
            .formatted(names, Flavour.LIBRARY_SETTING));
  }

  private MemorySegment symbol(String symbol) {
    return library
        .find(symbol)
        .orElseThrow(
            () ->
                new ClusterException(
                    name + " is no MPI library that Heddle knows: it lacks " + symbol));
  }

  long handleOf(Constant constant) {
    return abi.handleBytes == Long.BYTES ? symbol(constant.symbol).address() : constant.number;
  }

  /** Reads the handle that MPI wrote at the start of a segment. */
  long handleIn(MemorySegment segment) {
    return abi.handleBytes == Long.BYTES ? segment.get(JAVA_LONG, 0) : segment.get(JAVA_INT, 0);
  }

  /** Calls a function, and throws unless it succeeds. */
  void run(Call call, long... arguments) {
    int code = code(call, arguments);
    if (code != 0) {
      throw error(call.symbol() + Arrays.toString(arguments), code);
    }
  }

  /** Calls a function, and returns its code for the caller to look at. */
  int code(Call call, long... arguments) {
    MemorySegment function = functions.get(call);
    try {
      return (int)
          WORDS.invokeExact(
              function,
              at(arguments, 0),
              at(arguments, 1),
              at(arguments, 2),
              at(arguments, 3),
              at(arguments, 4),
              at(arguments, 5),
              at(arguments, 6),
              at(arguments, 7));
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new AssertionError(call.symbol() + " threw a checked exception", e);
    }
  }

  private static long at(long[] arguments, int index) {
    return index < arguments.length ? arguments[index] : 0;
  }

  ClusterException error(String what, int code) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocate(TEXT_BYTES);
      boolean known =
          code(Call.ERROR_STRING, code, text.address(), arena.allocate(JAVA_INT).address()) == 0;
      return new ClusterException(
          what + " failed: " + (known ? text.getString(0) : "code " + code));
    }
  }
}

package dev.heddle.testkit.device;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.machine.Settings;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A CUDA driver without a card, built from {@code testkit-device/src/main/cpp}. It interprets what
 * the real NVRTC compiles. Each instance is a copy of the library, with a state of its own; closing
 * it fails the test if the driver was misused.
 */
@SuppressWarnings("restricted")
public final class CudaStandIn implements AutoCloseable {
  private final Path folder;
  private final Path library;
  private final SymbolLookup symbols;

  /** Starts with one card of compute capability 9.0, with 4 multiprocessors and 256 MiB. */
  public CudaStandIn() {
    try {
      Path built = build();
      folder = Files.createTempDirectory(Files.createDirectories(Path.of("target")), "stand-in");
      library = Files.copy(built, folder.resolve("libcuda.so")).toAbsolutePath();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    symbols = SymbolLookup.libraryLookup(library, Arena.global());
  }

  /** Returns settings that lead to this driver, the toolkit's NVRTC and an empty kernel cache. */
  public Settings settings() {
    return CudaToolkit.settings()
        .with("cuda-driver", library.toString())
        .with("kernel-cache", folder.resolve("kernels").toAbsolutePath().toString());
  }

  /**
   * Sets {@code devices}, {@code memory}, {@code peers}, {@code version} or {@code attribute N}; or
   * makes the next call of the function with this symbol return {@code value}.
   */
  public CudaStandIn set(String knob, long value) {
    try (Arena arena = Arena.ofConfined()) {
      var shape = FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG);
      var _ = call("standInSet", shape, arena.allocateFrom(knob), value);
    }
    return this;
  }

  /**
   * Takes back the failure that {@link #set} has planned for a function, if it is still to come.
   */
  public void withdraw(String function) {
    // A call with a planned failure looks at none of its arguments.
    set(function, 1);
    var _ = call(function, FunctionDescriptor.ofVoid());
  }

  /**
   * Returns the number of {@code cubins loaded}, {@code PTX modules loaded}, {@code persistent
   * kernels}, {@code cooperative launches}, or {@code blocking copies} of memory that was not
   * pinned.
   */
  public long count(String what) {
    try (Arena arena = Arena.ofConfined()) {
      var shape = FunctionDescriptor.of(JAVA_LONG, ADDRESS);
      return call("standInGet", shape, arena.allocateFrom(what)) instanceof Long count ? count : -1;
    }
  }

  /** Returns, and forgets, the misuse so far: a line for each kind. */
  public String takeComplaints() {
    return call("standInComplaints", FunctionDescriptor.of(ADDRESS)) instanceof MemorySegment text
        ? text.reinterpret(Long.MAX_VALUE).getString(0)
        : "no answer";
  }

  @Override
  public void close() {
    assertThat(takeComplaints()).as("the driver's complaints").isEmpty();
  }

  private @Nullable Object call(String name, FunctionDescriptor shape, Object... arguments) {
    try {
      return Linker.nativeLinker()
          .downcallHandle(symbols.findOrThrow(name), shape)
          .invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new AssertionError(name + " cannot throw", e);
    }
  }

  /** Compiles the sources as one unit, unless a library of the same text is there. */
  private static synchronized Path build() throws IOException {
    Path sources = Requires.checkout().resolve("testkit-device/src/main/cpp");
    StringBuilder unit = new StringBuilder();
    StringBuilder text = new StringBuilder();
    try (Stream<Path> files = Files.list(sources)) {
      for (Path file : files.sorted().toList()) {
        unit.append("#include \"").append(file.getFileName()).append("\"\n");
        text.append(Files.readString(file));
      }
    }
    Path built =
        CudaToolkit.home().resolve("stand-in-%08x.so".formatted(text.toString().hashCode()));
    if (!Files.exists(built)) {
      Path partial = Path.of(built + "." + ProcessHandle.current().pid());
      CudaToolkit.compile(
          unit.toString(),
          "-I" + sources,
          "-O1",
          "-Wall",
          "-shared",
          "-fPIC",
          // These two keep one copy of the library from binding to another's variables.
          "-fno-gnu-unique",
          "-Wl,-Bsymbolic",
          "-o" + partial);
      Files.move(partial, built, StandardCopyOption.ATOMIC_MOVE);
    }
    return built;
  }
}

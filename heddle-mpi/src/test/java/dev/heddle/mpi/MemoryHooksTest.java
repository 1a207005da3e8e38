package dev.heddle.mpi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.machine.internal.SignalGuard;
import dev.heddle.memory.NumaArena;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * An MPI keeps pages registered with the network until it hears that they are unmapped. It listens
 * by patching the C library's functions, or by being preloaded in front of them.
 */
class MemoryHooksTest {
  /** In C, because any thread of the JVM may unmap, and not all of them can run Java. */
  private static final String WITNESS =
      """
      #include <stddef.h>
      char *watched;
      int heard;
      static void note(char *start, size_t bytes) {
        if (start <= watched && watched < start + bytes) heard = 1;
      }
      """;

  private static final String UCX_HANDLER =
      """
      #include <ucm/api/ucm.h>
      static void handle(ucm_event_type_t type, ucm_event_t *event, void *unused) {
        note(event->vm_unmapped.address, event->vm_unmapped.size);
      }
      __attribute__((constructor)) static void install(void) {
        ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, handle, NULL);
      }
      """;

  private static final String INTERPOSER =
      """
      #include <sys/syscall.h>
      #include <unistd.h>
      int munmap(void *start, size_t bytes) {
        note(start, bytes);
        return syscall(SYS_munmap, start, bytes);
      }
      """;

  @TempDir Path folder;

  /** Says whether the witness in the library of the argument hears of an arena's end. */
  @SuppressWarnings("restricted")
  static final class Unmapper {
    private Unmapper() {}

    public static void main(String[] arguments) {
      // MPI may be loaded long after the first mapping.
      try (Arena arena = NumaArena.builder().openConfined()) {
        long address = arena.allocate(1 << 20).address();
        witness(arguments[0], "watched").set(JAVA_LONG, 0, address);
      }
      System.out.println("heard " + witness(arguments[0], "heard").get(JAVA_INT, 0));
    }

    private static MemorySegment witness(String library, String variable) {
      return SignalGuard.around(() -> SymbolLookup.libraryLookup(Path.of(library), Arena.global()))
          .findOrThrow(variable)
          .reinterpret(Long.BYTES);
    }
  }

  @Test
  void ucxHearsOfUnmapping() throws Exception {
    Requires.component(
        Files.exists(Path.of("/usr/include/ucm/api/ucm.h")), "UCX's headers (Debian: libucx-dev)");
    assertHeard(List.of(), compile(UCX_HANDLER, "-lucs -lucm"));
  }

  @Test
  void aPreloadedLibraryHearsOfUnmapping() throws Exception {
    Path library = compile(INTERPOSER, "-lc");
    assertHeard(List.of("env", "LD_PRELOAD=" + library), library);
  }

  private Path compile(String hook, String libraries) throws Exception {
    Path compiler = Requires.program("gcc", "a C compiler (Debian: gcc)");
    Files.writeString(folder.resolve("witness.c"), WITNESS + hook);
    String command = compiler + " -shared -fPIC -o witness.so witness.c -Wl,--no-as-needed ";
    Process process =
        new ProcessBuilder((command + libraries).split(" "))
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .start();
    String output = process.inputReader().readAllAsString();
    assertThat(process.waitFor()).as(output).isZero();
    return folder.resolve("witness.so");
  }

  private static void assertHeard(List<String> wrapper, Path library) throws Exception {
    ChildJvm child =
        ChildJvm.runUnder(
            wrapper,
            Duration.ofSeconds(100),
            MpiLauncher.JVM_FLAGS,
            Unmapper.class,
            library.toString());
    assertThat(child.output()).contains("heard 1");
  }
}

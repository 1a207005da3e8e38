package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.io.FileInputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A taste of the {@link Soak}, and proof that its checks can fail. */
class SoakTest {
  private static ChildJvm run(Class<?> main, String... arguments) throws Exception {
    Requires.component(
        Files.exists(Path.of("/sys/kernel/mm/transparent_hugepage")),
        "Linux with transparent huge pages");
    List<String> flags = new ArrayList<>(MpiLauncher.JVM_FLAGS);
    flags.addAll(Soak.JVM_FLAGS);
    ChildJvm child = ChildJvm.run(Duration.ofSeconds(110), flags, main, arguments);
    assertThat(child.status()).as("%s", child.output()).isZero();
    return child;
  }

  @Test
  void passesItsFirstRounds() throws Exception {
    String seed = String.valueOf(Seeds.seed("the soak"));
    ChildJvm soak = run(Soak.class, "0", "--seed", seed, "--kinds", "threads,ranks");
    assertThat(soak.output()).containsPattern("(?s)threads: .*tasks=.*ranks: .*tasks=.*Passed");
  }

  @ParameterizedTest
  @ValueSource(strings = {"full-heap", "stack-end"})
  void exhaustionEndsTrials(String fault) throws Exception {
    Requires.fullCheck();
    ChildJvm soak =
        run(Soak.class, "0", "--seed", "1", "--kinds", "threads,ranks", "--fault", fault);
    assertThat(soak.output()).contains("ended-by-" + fault, "Passed");
  }

  @Test
  void aHangIsReportedWithItsRoundTheStacksAndTheSnapshot() {
    var never = new CompletableFuture<Void>();
    var watch = new HangWatch(Duration.ofMillis(200));
    var round = SoakRound.parse("threads:42");
    try (Heddle heddle = Heddle.builder().device("none").threads(1).start()) {
      watch.add(heddle);
      Graph graph = heddle.graph();
      graph.task("forgotten").after(never).run(() -> {});
      CompletableFuture<Void> done = graph.future();
      assertThatThrownBy(() -> Soak.blame(round, () -> watch.run(done::get)))
          .hasMessageContaining("--round threads:42")
          .cause()
          .hasMessageContainingAll(
              "A hang", "OpenGraph.await", "forgotten waits for a CompletionStage");
      never.complete(null);
      done.join();
      graph.close();
    }
  }

  @Test
  void eachKindOfLeakIsFound() throws Exception {
    Requires.fullCheck();
    assertThat(run(Leaker.class).output())
        .contains("nothing: []")
        .containsPattern("thread: .*threads \\[lost")
        .containsPattern("virtual thread: .*virtual lost")
        .containsPattern("descriptor: .*descriptors \\[/dev/null]")
        .containsPattern("arena: .*\\b8 bytes in arenas")
        .containsPattern("runtime: .*heddle-worker.* bytes in mappings of the pool")
        .containsPattern("malloc: .* bytes that native libraries took")
        .containsPattern("heap: .* bytes on the Java heap");
  }

  /** Leaks one thing after another, and prints what is found. */
  static final class Leaker {
    private static final int MUCH = 32 << 20;
    private static final List<Object> KEPT = new ArrayList<>();

    private Leaker() {}

    @SuppressWarnings({"restricted", "MustBeClosedChecker"})
    public static void main(String[] arguments) throws Throwable {
      Runnable forever = new CompletableFuture<Void>()::join;
      // The first virtual thread opens the JDK's descriptors for polling.
      Thread.startVirtualThread(() -> {}).join();
      Leaks leaks = new Leaks();
      System.out.println("nothing: " + leaks.find(10));
      Thread.ofPlatform().name("lost").daemon().start(forever);
      System.out.println("thread: " + leaks.find(1));
      Thread.ofVirtual().name("lost").start(forever);
      System.out.println("virtual thread: " + leaks.find(1));
      KEPT.add(new FileInputStream("/dev/null"));
      System.out.println("descriptor: " + leaks.find(1));
      KEPT.add(Arena.ofShared().allocate(8));
      System.out.println("arena: " + leaks.find(1));
      Heddle heddle = Heddle.builder().device("none").threads(2).start();
      var large = heddle.parcel("large", Layout.bytes(1 << 20));
      heddle.run(graph -> graph.task("fill").run(Use.write(large), _ -> {}));
      System.out.println("runtime: " + leaks.find(1));
      Linker linker = Linker.nativeLinker();
      var malloc = FunctionDescriptor.of(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG);
      linker.downcallHandle(linker.defaultLookup().findOrThrow("malloc"), malloc).invoke(MUCH);
      System.out.println("malloc: " + leaks.find(1));
      KEPT.add(new byte[MUCH]);
      System.out.println("heap: " + leaks.find(1));
    }
  }
}

package dev.heddle;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.internal.Codecs;
import dev.heddle.cluster.internal.Transports;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.GraphMismatchException;
import dev.heddle.machine.Settings;
import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.Host;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.trace.internal.Part;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** One run of a program on ranks that are threads of this process. */
final class InProcessJob<T extends @Nullable Object> {
  /** Long enough for ranks to end of the failure itself, which says more than an interrupt. */
  private static final Duration GRACE = Duration.ofSeconds(1);

  private final Settings settings;
  private final Codecs codecs;
  private final Heddle.RankProgram<T> program;
  private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
  private final List<TraceFiles> traceFiles = new CopyOnWriteArrayList<>();
  private final List<Part> traceParts = new CopyOnWriteArrayList<>();
  private final CompletableFuture<ClusterException> aborted = new CompletableFuture<>();

  InProcessJob(Settings settings, Codecs codecs, Heddle.RankProgram<T> program) {
    this.settings = settings;
    this.codecs = codecs;
    this.program = program;
  }

  List<T> run(int ranks) {
    int seed = SettingValues.count(settings, "message-seed").orElse(0);
    Duration delay = SettingValues.duration(settings, "message-delay").orElse(Duration.ZERO);
    List<T> results =
        Collections.synchronizedList(new ArrayList<>(Collections.nCopies(ranks, null)));
    List<Thread> threads = new ArrayList<>();
    try {
      for (Transport transport : Transports.inProcess(ranks, seed, delay)) {
        Thread.Builder builder =
            Thread.ofPlatform().daemon().name("heddle-rank-" + transport.rank());
        threads.add(builder.start(() -> runRank(transport, results)));
      }
    } catch (OutOfMemoryError noThread) {
      fail("rank " + threads.size(), noThread);
    }
    join(threads);
    try {
      traceFiles.forEach(TraceFiles::writeShared);
    } catch (UncheckedIOException unwritten) {
      failures.add(unwritten);
    }
    if (!failures.isEmpty()) {
      throw rootCause();
    }
    return Collections.unmodifiableList(new ArrayList<>(results));
  }

  private void runRank(Transport transport, List<T> results) {
    String who = "rank " + transport.rank();
    Topology share = Host.topology().share(transport.rank(), transport.size());
    Settings own = withDefault(settings, "affinity", "none");
    if (transport.size() > Host.topology().allowedCpus().size()) {
      own = withDefault(own, "busy-wait", "0");
    }
    try (LocalRuntime runtime = LocalRuntime.start(own, codecs, share, transport)) {
      runtime.traceFiles.share(traceParts);
      traceFiles.add(runtime.traceFiles);
      var _ = aborted.thenAccept(runtime::abort);
      try {
        results.set(transport.rank(), program.run(runtime));
      } catch (Throwable thrown) {
        // Before the close, which would otherwise wait for the other ranks.
        fail(who, thrown);
      }
    } catch (Throwable thrown) {
      if (!aborted.isDone() || !(thrown instanceof ClusterException)) {
        fail(who, thrown);
      }
    }
  }

  private static Settings withDefault(Settings settings, String name, String value) {
    return settings.get(name).isPresent() ? settings : settings.with(name, value);
  }

  private void fail(String who, Throwable thrown) {
    failures.add(thrown);
    aborted.complete(new ClusterException(who + " ended with " + thrown));
  }

  private void join(List<Thread> threads) {
    boolean interrupted = false;
    for (Thread thread : threads) {
      while (thread.isAlive()) {
        try {
          boolean overdue = aborted.isDone();
          if (!thread.join(GRACE) && overdue) {
            threads.forEach(Thread::interrupt);
          }
        } catch (InterruptedException e) {
          interrupted = true;
          fail("the wait for the ranks", e);
        }
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * Returns or throws the first failure that is no echo of another. An echo can come first, since a
   * rank's exception closes its graphs on its way out of the program.
   */
  private RuntimeException rootCause() {
    Throwable root = Collections.min(failures, Comparator.comparing(InProcessJob::isEcho));
    Throwable thrown =
        root instanceof RuntimeException || root instanceof Error
            ? root
            : new CompletionException(root);
    failures.stream()
        .distinct()
        .filter(other -> !other.equals(root))
        .forEach(thrown::addSuppressed);
    if (thrown instanceof Error error) {
      throw error;
    }
    return (RuntimeException) thrown;
  }

  private static boolean isEcho(Throwable failure) {
    return failure instanceof ClusterException
        || failure instanceof GraphCancelledException
        || failure instanceof GraphMismatchException
        || failure.getCause() instanceof ClusterException;
  }
}

package dev.heddle.graph.internal;

import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.data.internal.Slot;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Recording;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a recording's {@link Schedule} on its graph. Every call claims the shared parcels that it
 * needs, ends with no task of the graph unfinished on this rank, and gives the claims back. So
 * recorded tasks and ordinary ones never run side by side, and need no order between them.
 */
public final class Replayer implements Recording {
  private final RecordedGraph graph;
  private final Schedule schedule;

  /** Those of the parcels that the recorded calls use. */
  private final Boundary<?>[] boundaries;

  private Replayer(RecordedGraph graph, Schedule schedule) {
    this.graph = graph;
    this.schedule = schedule;
    graph.parcels.wrapped.endRound();
    this.boundaries = graph.boundaries.values().toArray(Boundary<?>[]::new);
  }

  /** Records the calls that a builder makes on a new graph. */
  public static Recording record(Engine engine, Consumer<? super Graph> builder) {
    Objects.requireNonNull(builder, "builder");
    RecordedGraph graph = engine.open(() -> new RecordedGraph(engine));
    try {
      return new Replayer(graph, graph.record(builder));
    } catch (Throwable thrown) {
      graph.cancel();
      close(graph);
      throw thrown;
    }
  }

  @Override
  public void replay() {
    replayWithin(null);
  }

  @Override
  public void replay(Duration timeout) {
    replayWithin(Objects.requireNonNull(timeout, "timeout"));
  }

  private void replayWithin(@Nullable Duration timeout) {
    begin("replay a recording");
    try {
      graph.deadline.start(timeout);
      claimAll();
      long startNanos = System.nanoTime();
      start();
      graph.await();
      schedule.replayed(graph, System.nanoTime() - startNanos);
    } finally {
      graph.deadline.start(null);
      endCall();
      for (Boundary<?> boundary : boundaries) {
        giveBack(boundary);
      }
    }
  }

  private void claimAll() {
    try {
      for (Boundary<?> boundary : boundaries) {
        boundary.claim();
      }
    } catch (IllegalStateException conflict) {
      if (graph.exchange != null) {
        // The other ranks may have found none, and started.
        graph.broke(conflict);
      }
      throw conflict;
    }
  }

  private void start() {
    try {
      if (graph.exchange != null) {
        supplyAll(graph.exchange.router);
      }
      boolean hadFailures = graph.failures.isTainted();
      graph.failures.untaint();
      boolean allAtHand = true;
      for (Boundary<?> boundary : boundaries) {
        boundary.enter();
        allAtHand &= boundary.chain.slot.isAtHand();
      }
      if (hadFailures) {
        schedule.forgetFailures();
      }
      graph.replays++;
      graph.engine.pool.donorActive();
      schedule.start(graph, allAtHand);
    } catch (RuntimeException | Error halfStarted) {
      graph.broke(halfStarted);
      throw halfStarted;
    }
  }

  private void supplyAll(Router router) {
    router.call("replay", null, 0);
    for (Boundary<?> boundary : boundaries) {
      boundary.supply(router);
    }
    router.callEnds();
    graph.waits.awaitOwnTasks();
  }

  private void begin(String what) {
    Runner.checkMayWait(what);
    graph.checkCaller();
    graph.replayerCalls = true;
    try {
      graph.checkMaySubmit();
      graph.settled = false;
    } catch (RuntimeException refused) {
      graph.replayerCalls = false;
      throw refused;
    }
  }

  private void endCall() {
    graph.replayerCalls = false;
    if (!graph.hasEnded()) {
      graph.parcels.wrapped.endRound();
    }
  }

  private void giveBack(Boundary<?> boundary) {
    if (graph.hasEnded() && !graph.settled) {
      boundary.cutShort();
    } else {
      boundary.release();
    }
  }

  @Override
  public <T> void set(Parcel<T> parcel, T value) {
    var _ =
        between(
            List.of(parcel),
            () -> {
              graph.set(parcel, value);
              return true;
            });
  }

  @Override
  public void set(TiledArray array, MemorySegment source) {
    var _ =
        between(
            tilesOf(array),
            () -> {
              graph.set(array, source);
              return true;
            });
  }

  @Override
  public <T> T get(Parcel<T> parcel) {
    return between(List.of(parcel), () -> graph.get(parcel));
  }

  @Override
  public long get(Parcel<MemorySegment> parcel, MemorySegment target) {
    return between(List.of(parcel), () -> graph.get(parcel, target));
  }

  @Override
  public void get(TiledArray array, MemorySegment target) {
    var _ =
        between(
            tilesOf(array),
            () -> {
              graph.get(array, target);
              return true;
            });
  }

  private static List<Parcel<MemorySegment>> tilesOf(TiledArray array) {
    return array.boxes().stream().map(array::at).toList();
  }

  /** Makes an ordinary call on the graph, which uses these parcels. */
  private <R> R between(List<? extends Parcel<?>> parcels, Supplier<R> call) {
    begin("call get or set on a recording");
    try {
      forEachKnown(parcels, Boundary::claimToRead);
      try {
        R result = call.get();
        graph.settled = graph.exchange == null;
        return result;
      } finally {
        settle();
      }
    } finally {
      endCall();
      forEachKnown(parcels, this::giveBack);
    }
  }

  private void forEachKnown(List<? extends Parcel<?>> parcels, Consumer<Boundary<?>> action) {
    for (Parcel<?> parcel : parcels) {
      Boundary<?> known = graph.boundaries.get(Slot.of(parcel));
      if (known != null) {
        action.accept(known);
      }
    }
  }

  /** Waits for a call's transfers, and for all ranks if they must agree on where a parcel is. */
  private void settle() {
    if (graph.exchange != null && !graph.hasEnded()) {
      if (graph.exchange.router.confirmStays()) {
        graph.waits.awaitOwnTasks();
      } else {
        graph.await();
      }
    }
  }

  @Override
  public void cancel() {
    graph.cancel();
  }

  @Override
  public void close() {
    close(graph);
  }

  private static void close(RecordedGraph graph) {
    graph.checkMayClose();
    graph.boundaries.values().forEach(Boundary::close);
    graph.boundaries.clear();
    graph.replayerCalls = true;
    graph.close();
  }
}

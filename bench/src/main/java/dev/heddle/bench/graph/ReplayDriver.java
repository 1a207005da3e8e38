package dev.heddle.bench.graph;

import dev.heddle.Heddle;
import dev.heddle.graph.Recording;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Replays a recording of the ordered tasks. Like the peer's graph of counters, it is built before
 * the clock starts; unlike that, it serves every trial of a pattern.
 */
final class ReplayDriver implements Driver, AutoCloseable {
  private final Heddle heddle;
  private @Nullable Recording recording;

  /** Set between replays. */
  private @Nullable Trial current;

  ReplayDriver(Heddle heddle) {
    this.heddle = heddle;
  }

  @Override
  public double run(Trial trial) throws Exception {
    Recording recorded = recording;
    if (recorded == null || !current().pattern().equals(trial.pattern())) {
      close();
      recorded =
          heddle.record(
              graph -> HeddleDrivers.submitInOrder(graph, trial.pattern(), this::current));
      recording = recorded;
    }
    current = trial;
    Recording replayed = recorded;
    return Driver.timing(_ -> replayed.replay()).run(trial);
  }

  private Trial current() {
    return Objects.requireNonNull(current);
  }

  @Override
  public void close() {
    if (recording != null) {
      recording.close();
      recording = null;
    }
  }
}

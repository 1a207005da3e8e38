package dev.heddle.graph;

import dev.heddle.Heddle;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import java.util.function.Consumer;

/** The ways of running tasks on the host, which must all give one result. */
enum Arrangement {
  GRAPH(1, false),
  CHECKING(1, false),
  RANKS(3, false),
  REPLAY(1, true),
  FIXED_ORDER(1, true),
  REPLAY_ON_RANKS(2, true);

  private final int ranks;
  private final boolean recorded;

  Arrangement(int ranks, boolean recorded) {
    this.ranks = ranks;
    this.recorded = recorded;
  }

  /** Runs a test on every rank. */
  void with(Consumer<Heddle> test) {
    if (ranks > 1) {
      InProcess.options()
          .runOnRanks(
              ranks,
              heddle -> {
                test.accept(heddle);
                return 0;
              });
      return;
    }
    Settings settings = Settings.load();
    try (Heddle heddle =
        Heddle.builder()
            .settings(this == FIXED_ORDER ? settings.with("replay-order", "fixed") : settings)
            .device("none")
            .threads(2)
            .checking(this == CHECKING)
            .start()) {
      test.accept(heddle);
    }
  }

  /** Makes the calls some times over, as graphs or as replays. */
  void run(Heddle heddle, int times, Consumer<Graph> calls) {
    if (!recorded) {
      for (int i = 0; i < times; i++) {
        heddle.run(calls);
      }
      return;
    }
    try (Recording recording = heddle.record(calls)) {
      for (int i = 0; i < times; i++) {
        recording.replay();
      }
    }
  }

  static Place rank(Heddle heddle, long number) {
    return Place.rank((int) (number % heddle.ranks()));
  }
}

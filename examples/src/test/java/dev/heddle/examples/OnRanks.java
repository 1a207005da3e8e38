package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Seeds;
import java.util.List;
import java.util.function.Consumer;

/** Runs an example on in-process ranks whose messages overtake each other. */
final class OnRanks {
  private OnRanks() {}

  /** Runs the program on every rank, and asserts that each did a part of the work. */
  static void share(Settings settings, int ranks, Consumer<Heddle> program) {
    String seed = Long.toString(Seeds.seed(ranks + " ranks") & Integer.MAX_VALUE);
    List<Long> tasks =
        Heddle.builder()
            .settings(settings.with("message-delay", "100us").with("message-seed", seed))
            .runOnRanks(
                ranks,
                heddle -> {
                  program.accept(heddle);
                  return heddle.statistics().tasks();
                });
    long all = tasks.stream().mapToLong(Long::longValue).sum();
    assertThat(tasks).allSatisfy(own -> assertThat(own).isGreaterThan(all / ranks / 3));
  }
}

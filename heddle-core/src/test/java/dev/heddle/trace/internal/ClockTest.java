package dev.heddle.trace.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.heddle.testkit.Seeds;
import java.util.SplittableRandom;
import java.util.function.LongUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClockTest {
  private static final long MINUTE = 60_000_000_000L;

  private final SplittableRandom random = Seeds.random("ClockTest");

  /** Returns what round trips with uneven delays show of a clock. */
  private Clock.Bounds survey(LongUnaryOperator common, long from) {
    Clock.Bounds bounds = null;
    long now = from;
    for (int trip = 0; trip < 12; trip++) {
      long answered = now + random.nextLong(2_000, 50_000);
      long heard = answered + random.nextLong(2_000, 50_000);
      Clock.Bounds one = Clock.Bounds.of(now, common.applyAsLong(answered), heard);
      bounds = bounds == null ? one : bounds.and(one);
      now = heard;
    }
    return bounds;
  }

  @ParameterizedTest
  @CsvSource({"5000000000000, 0", "-5000000000000, 0", "70000000, 0.00005", "0, -0.00005"})
  void aClockThatIsOffOrDriftsIsCorrectedWithinTheStatedError(long offset, double drift) {
    LongUnaryOperator common = nanos -> nanos + offset + Math.round(drift * nanos);
    Clock clock = Clock.fit(survey(common, 0), survey(common, MINUTE));
    assertThat(clock.errorNanos()).isBetween(1L, 50_000L);
    for (long nanos = 0; nanos <= MINUTE; nanos += MINUTE / 4) {
      // The clocks also drift during a survey.
      assertThat(clock.toCommon(nanos))
          .isCloseTo(common.applyAsLong(nanos), within(clock.errorNanos() + 200));
    }
  }

  @Test
  void aSharedClockIsLeftAlone() {
    assertThat(Clock.fit(survey(nanos -> nanos, 0), survey(nanos -> nanos, MINUTE)))
        .isEqualTo(Clock.SAME);
  }
}

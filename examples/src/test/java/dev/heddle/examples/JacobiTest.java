package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Seeds;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JacobiTest {
  private static final int SIDE = 19;
  private static final double TOLERANCE = 1e-4;

  @ParameterizedTest
  @CsvSource({"1, 8", "2, 19", "3, 6"})
  void stopsAtTheSameSweepWithTheSameBitsAsAPlainLoop(int workers, int tileSide) {
    double[] plate = Seeds.random("JacobiTest").doubles(SIDE * SIDE).toArray();
    double[] expected = plate.clone();
    int sweeps = 1;
    while (sweepPlainly(expected) > TOLERANCE) {
      sweeps++;
    }
    try (Heddle heddle = Heddle.builder().threads(workers).start()) {
      assertThat(Jacobi.solve(heddle, plate, SIDE, tileSide, TOLERANCE)).isEqualTo(sweeps);
    }
    assertThat(plate).isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void everyRankGetsThoseBits(int ranks) {
    double[] start = Seeds.random("JacobiTest").doubles(SIDE * SIDE).toArray();
    double tolerance = 3e-3;
    double[] expected = start.clone();
    int sweeps = 1;
    while (sweepPlainly(expected) > tolerance) {
      sweeps++;
    }
    int plainSweeps = sweeps;
    OnRanks.share(
        Settings.empty(),
        ranks,
        heddle -> {
          double[] plate = start.clone();
          assertThat(Jacobi.solve(heddle, plate, SIDE, 5, tolerance)).isEqualTo(plainSweeps);
          assertThat(plate).isEqualTo(expected);
        });
  }

  private static double sweepPlainly(double[] plate) {
    double[] old = plate.clone();
    double residual = 0;
    for (int row = 1; row < SIDE - 1; row++) {
      for (int at = row * SIDE + 1; at < (row + 1) * SIDE - 1; at++) {
        plate[at] = ((old[at - SIDE] + old[at + SIDE]) + (old[at - 1] + old[at + 1])) / 4;
        residual = Math.max(residual, Math.abs(plate[at] - old[at]));
      }
    }
    return residual;
  }
}

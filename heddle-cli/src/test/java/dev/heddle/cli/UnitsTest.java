package dev.heddle.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UnitsTest {
  @ParameterizedTest
  @CsvSource({
    "0, 0.0",
    "1.5, 1.5",
    "1.501, 1.50",
    "-12.345, -12.3",
    "100, 100",
    "999.7, 1000",
    "123456789, 123000000",
    "0.0005, 0.000500",
    "0.000012345, 0.0000123",
    "NaN, NaN",
    "Infinity, Infinity"
  })
  void aFigureHasAtMostThreeSignificantDigitsAndNoExponent(double value, String shown) {
    assertThat(Units.figure(value)).isEqualTo(shown);
  }
}

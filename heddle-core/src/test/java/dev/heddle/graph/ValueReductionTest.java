package dev.heddle.graph;

import static dev.heddle.graph.Use.reduce;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.Parcel;
import dev.heddle.machine.Place;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(60)
class ValueReductionTest {
  private static final int VALUES = 20;

  /** Were each use a group of its own, the sums and products would round differently. */
  @ParameterizedTest
  @EnumSource
  void anOperatorGivesTheBitsOfOneMergeFunctionOnAnyRanks(Reduction operator) {
    DoubleBinaryOperator plain =
        switch (operator) {
          case SUM -> Double::sum;
          case PRODUCT -> (a, b) -> a * b;
          case MIN -> Math::min;
          case MAX -> Math::max;
        };
    BinaryOperator<MemorySegment> merge =
        (a, b) -> {
          for (long at = 0; at < a.byteSize(); at += Double.BYTES) {
            a.set(
                JAVA_DOUBLE,
                at,
                plain.applyAsDouble(a.get(JAVA_DOUBLE, at), b.get(JAVA_DOUBLE, at)));
          }
          return a;
        };
    var random = Seeds.random("ValueReductionTest");
    double[][] parts =
        Stream.generate(() -> random.doubles(VALUES, 0.5, 2).toArray())
            .limit(37)
            .toArray(double[][]::new);

    double[] expected;
    try (Heddle heddle = Heddle.start()) {
      expected = total(heddle, parts, parcel -> reduce(parcel, merge));
      assertThat(total(heddle, parts, parcel -> reduce(parcel, operator))).isEqualTo(expected);
    }
    assertThat(
            Heddle.builder()
                .runOnRanks(2, heddle -> total(heddle, parts, parcel -> reduce(parcel, operator))))
        .containsOnly(expected);
  }

  @Test
  void valuesWithoutArithmeticAreRefusedAtOnce() {
    try (Heddle heddle = Heddle.start()) {
      var bytes = heddle.parcel("bytes", Layout.bytes(8));
      assertThatIllegalArgumentException().isThrownBy(() -> reduce(bytes, Reduction.SUM));
    }
  }

  private static double[] total(
      Heddle heddle, double[][] parts, Function<Parcel<MemorySegment>, Use<MemorySegment>> use) {
    try (Graph graph = heddle.graph()) {
      var total = graph.parcel("total", Layout.doubles(VALUES));
      for (int i = 0; i < parts.length; i++) {
        MemorySegment part = MemorySegment.ofArray(parts[i]);
        graph
            .task("part", i)
            .at(Place.rank(i % heddle.ranks()))
            .run(use.apply(total), own -> own.copyFrom(part));
      }
      return graph.get(total).toArray(JAVA_DOUBLE);
    }
  }
}

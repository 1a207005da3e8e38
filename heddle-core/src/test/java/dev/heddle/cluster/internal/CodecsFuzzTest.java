package dev.heddle.cluster.internal;

import static dev.heddle.cluster.internal.CodecsTest.area;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.internal.CodecsTest.Shape;
import dev.heddle.testkit.Fuzz;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.Stream;

/** Decodes a value that has every kind of codec. What is taken must encode and decode alike. */
@SuppressWarnings("ArrayRecordComponent") // Users have such records.
class CodecsFuzzTest extends Fuzz {
  record Sample(CodecsTest.Key key, List<Shape> shapes, double[][] rows) {}

  private static final WireCodec<Sample> CODEC =
      Codecs.standard().with(ZoneId.class, CodecsTest.ZONES).of(Sample.class);

  @Override
  protected List<byte[]> samples() {
    return Stream.of(
            ZoneOffset.UTC,
            "x",
            "Ж",
            7L,
            'c',
            new boolean[3],
            new short[2],
            new char[1],
            new long[1])
        .map(tag -> List.of(new CodecsTest.Dot(), area(tag), CodecsTest.Unknown.LARGE))
        .map(shapes -> new Sample(CodecsTest.KEY, List.copyOf(shapes), new double[][] {{1}, {}}))
        .map(CODEC::toBytes)
        .toList();
  }

  @Override
  protected long allowedBytes(byte[] input) {
    return (1 << 20) + 200L * input.length;
  }

  @Override
  protected boolean accepts(byte[] input) {
    Sample value;
    try {
      value = CODEC.fromBytes(input);
    } catch (ClusterException refusal) {
      assertThat(refusal.getMessage()).isNotBlank();
      // Anything else that a component's codec throws would be blamed on the record.
      assertThat(refusal.getMessage()).doesNotContain("refuses its components");
      return false;
    }
    byte[] again = CODEC.toBytes(value);
    assertThat(CODEC.toBytes(CODEC.fromBytes(again))).isEqualTo(again);
    return true;
  }
}

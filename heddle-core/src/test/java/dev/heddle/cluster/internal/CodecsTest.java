package dev.heddle.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.Codec;
import dev.heddle.copy.Box;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

@SuppressWarnings("ArrayRecordComponent") // Users have such records.
class CodecsTest {
  record Tile(int row, long column, char mark, double weight, boolean open) {}

  record Key(Tile tile, String name, DayOfWeek day, List<String> words, Float absent) {}

  record Timed(Duration limit) {}

  record Chain(Chain next) {}

  static final Key KEY =
      new Key(
          new Tile(-1, 1L << 40, 'Ж', -0.0, true),
          "é",
          DayOfWeek.FRIDAY,
          List.of("", "a\ud800"),
          null);
  private final Codecs codecs = Codecs.standard();

  private <T> T copy(Class<T> type, T value) {
    return codecs.of(type).fromBytes(codecs.of(type).toBytes(value));
  }

  @Test
  void recordsAndArraysCrossUnasked() {
    assertThat(copy(Key.class, KEY)).isEqualTo(KEY);
    assertThat(copy(double[].class, new double[] {1.5, -2})).containsExactly(1.5, -2);
    assertThat(copy(boolean[].class, new boolean[] {true, false})).containsExactly(true, false);
  }

  @Test
  void wrongLengthsAreRefused() {
    WireCodec<Key> codec = codecs.of(Key.class);
    byte[] whole = codec.toBytes(KEY);
    for (int length = 0; length <= whole.length + 1; length++) {
      byte[] bytes = Arrays.copyOf(whole, length);
      if (length != whole.length) {
        assertThatThrownBy(() -> codec.fromBytes(bytes)).isInstanceOf(ClusterException.class);
      }
    }
    byte[] huge = codecs.of(Integer.class).toBytes(Integer.MAX_VALUE);
    assertThatThrownBy(() -> codecs.of(long[].class).fromBytes(huge))
        .hasMessageContaining("0 remain");
    assertThatThrownBy(() -> codecs.of(DayOfWeek.class).fromBytes(huge))
        .hasMessageContaining("DayOfWeek");
  }

  sealed interface Shape {}

  record Dot() implements Shape {}

  record Area(Box box, String[] labels, Object tag) implements Shape {}

  enum Unknown implements Shape {
    SMALL,
    LARGE {}
  }

  static final Codec<ZoneId> ZONES =
      new Codec<>() {
        @Override
        public void write(ZoneId zone, DataOutput out) throws IOException {
          out.writeUTF(zone.getId());
        }

        @Override
        public ZoneId read(DataInput in) throws IOException {
          return ZoneId.of(in.readUTF());
        }
      };

  static Area area(Object tag) {
    return new Area(Box.range(-3, 4).by(0, 1L << 40), new String[] {"a", null}, tag);
  }

  @Test
  void aSealedInterfaceCrossesAsTheCaseThatItIs() {
    for (Shape shape : List.of(new Dot(), Unknown.LARGE, area(7L), area(new int[] {1}))) {
      assertThat(copy(Shape.class, shape)).usingRecursiveComparison().isEqualTo(shape);
    }
  }

  @Test
  void aRegisteredCodecServesSubtypesAndObject() {
    Codecs zoned = codecs.with(ZoneId.class, ZONES);
    WireCodec<ZoneOffset> offsets = zoned.of(ZoneOffset.class);
    assertThat(offsets.fromBytes(offsets.toBytes(ZoneOffset.MAX))).isEqualTo(ZoneOffset.MAX);
    assertThatThrownBy(() -> offsets.fromBytes(zoned.of(ZoneId.class).toBytes(ZoneId.of("GMT"))))
        .hasMessageContaining("for a java.time.ZoneOffset");

    byte[] any = zoned.of(Object.class).toBytes(ZoneOffset.UTC);
    assertThat(zoned.of(Object.class).fromBytes(any)).isEqualTo(ZoneOffset.UTC);
    assertThatThrownBy(() -> codecs.of(Object.class).fromBytes(any))
        .hasMessageContaining("the same codecs");
    assertThatThrownBy(() -> codecs.of(Object.class).toBytes(ZoneOffset.UTC))
        .hasMessageContainingAll("ZoneOffset", "register a codec");
  }

  @Test
  void otherTypesNeedACodecEvenIfSerializable() {
    assertThatThrownBy(() -> codecs.of(Timed.class)).hasMessageContaining("Timed.limit");
    assertThatThrownBy(() -> codecs.of(Chain.class)).hasMessageContaining("Chain.next");
    WireCodec<Duration> nanos =
        WireCodec.of(
            (out, time) -> out.writeLong(time.toNanos()), in -> Duration.ofNanos(in.readLong()));
    WireCodec<Timed> codec = codecs.with(Duration.class, nanos).of(Timed.class);
    Timed timed = new Timed(Duration.ofDays(1));
    assertThat(codec.fromBytes(codec.toBytes(timed))).isEqualTo(timed);
  }
}

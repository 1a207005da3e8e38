package dev.heddle.copy;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.Collections;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AccessorTest {
  private static final long[] EXTENTS = {3, 4, 5};
  private static final Object[] POINT = {1L, 2L, 3L};

  /** The place of the point in row-major order, by the number of dimensions. */
  private static final long[] POSITIONS = {0, 1, 6, 33};

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void everyTypeReadsAndWritesItsOwnPoint(int dimensions) throws Throwable {
    check(dimensions, JAVA_BYTE, Accessor::asByte, (byte) -7);
    check(dimensions, JAVA_SHORT, Accessor::asShort, (short) -700);
    check(dimensions, JAVA_INT, Accessor::asInt, -70_000);
    check(dimensions, JAVA_LONG, Accessor::asLong, -7L << 40);
    check(dimensions, JAVA_FLOAT, Accessor::asFloat, 0.7f);
    check(dimensions, JAVA_DOUBLE, Accessor::asDouble, 0.7);
  }

  private static void check(
      int dimensions, ValueLayout type, Function<Accessor, Accessor> typed, Object value)
      throws Throwable {
    Layout layout =
        Layout.structOfArrays(Fields.of(type), Box.of(Arrays.copyOf(EXTENTS, dimensions)));
    MemorySegment expected = layout.allocate(Arena.ofAuto());
    type.varHandle().set(expected, POSITIONS[dimensions] * type.byteSize(), value);
    Accessor accessor = typed.apply(layout.field(0));
    MethodType get =
        MethodType.methodType(type.carrier(), MemorySegment.class)
            .appendParameterTypes(Collections.nCopies(dimensions, long.class));
    MethodType set = get.changeReturnType(void.class).appendParameterTypes(type.carrier());
    MemorySegment written = layout.allocate(Arena.ofAuto());

    atPoint(accessor, "set", set, dimensions).invoke(written, value);

    assertThat(written.mismatch(expected)).as("%s", type).isEqualTo(-1);
    assertThat((Object) atPoint(accessor, "get", get, dimensions).invoke(expected))
        .isEqualTo(value);
  }

  private static MethodHandle atPoint(
      Accessor accessor, String name, MethodType type, int dimensions) throws Exception {
    return MethodHandles.insertArguments(
        MethodHandles.lookup().bind(accessor, name, type), 1, Arrays.copyOf(POINT, dimensions));
  }

  @Test
  void thePlainLayoutsAreOneFieldOverABox() {
    assertThat(Layout.bytes(3, 4, 5)).isEqualTo(plain(JAVA_BYTE, 3, 4, 5));
    assertThat(Layout.ints(3, 4, 5)).isEqualTo(plain(JAVA_INT, 3, 4, 5));
    assertThat(Layout.doubles(3, 4, 5)).isEqualTo(plain(JAVA_DOUBLE, 3, 4, 5));
    assertThat(Layout.floats(3)).isEqualTo(plain(JAVA_FLOAT, 3));
    assertThat(Layout.floats(3, 4)).isEqualTo(plain(JAVA_FLOAT, 3, 4));
  }

  private static Layout plain(ValueLayout type, long... extents) {
    return Layout.structOfArrays(Fields.of(type), Box.of(extents));
  }

  @Test
  void aSelectedFieldKeepsItsIdAndName() {
    Fields some = Fields.of(JAVA_INT, JAVA_LONG.withName("mass"), JAVA_BYTE).select(2, 1);

    assertThat(some.byName("mass")).isEqualTo(some.byId(1)).isEqualTo(some.get(1));
    assertThat(some.byId(2).name()).isEqualTo("2");
  }
}

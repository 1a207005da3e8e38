package dev.heddle.copy;

import static java.lang.foreign.MemorySegment.ofArray;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_CHAR;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

/** Copies between fields, and Java arrays, of different types and byte orders. */
class ConversionTest {
  private static Layout one(MemoryLayout type) {
    return Layout.structOfArrays(Fields.of(type), Box.of(1));
  }

  private static void convert(Layout from, MemorySegment source, Layout to, MemorySegment target) {
    CopyPlan.builder(from, to).convert().build().run(source, target);
  }

  @Test
  void differentTypesAreRefusedUnlessThePlanSaysHow() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CopyPlan.of(Layout.floats(2), Layout.ints(2)))
        .withMessageContainingAll("float", "int", "convert", "copyBits");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CopyPlan.builder(Layout.floats(2), Layout.longs(2)).copyBits().build())
        .withMessageContaining("4 bytes");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CopyPlan.builder(one(JAVA_BOOLEAN), one(JAVA_INT)).convert().build())
        .withMessageContaining("boolean");
  }

  @Test
  void aCopyConvertsByteOrderAndOpaqueBytesMatchAnything() {
    byte[] bytes = new byte[4];
    Layout big = one(JAVA_INT).withOrder(BIG_ENDIAN);
    CopyPlan.of(Layout.ints(1), big).run(ofArray(new int[] {0x01020304}), ofArray(bytes));
    assertThat(bytes).containsExactly(1, 2, 3, 4);

    byte[] raw = new byte[4];
    CopyPlan.of(big, one(MemoryLayout.sequenceLayout(4, JAVA_BYTE)))
        .run(ofArray(bytes), ofArray(raw));
    assertThat(raw).isEqualTo(bytes);
  }

  @Test
  void copyingBitsKeepsEveryBitOfAValue() {
    byte[] signallingNan = {0x7f, (byte) 0x80, 0, 1};
    byte[] result = new byte[4];
    CopyPlan.builder(one(JAVA_FLOAT.withOrder(BIG_ENDIAN)), one(JAVA_INT.withOrder(LITTLE_ENDIAN)))
        .copyBits()
        .build()
        .run(ofArray(signallingNan), ofArray(result));
    assertThat(result).containsExactly(1, 0, 0x80, 0x7f);
  }

  @Test
  void convertingIsJavasCast() {
    double[] reals = {Double.NaN, -1.9, 1e10, 1e30, 70_000.5};
    int[] ints = new int[5];
    short[] shorts = new short[5];
    convert(Layout.doubles(5), ofArray(reals), Layout.ints(5), ofArray(ints));
    Layout ofShorts = Layout.structOfArrays(Fields.of(JAVA_SHORT), Box.of(5));
    convert(Layout.doubles(5), ofArray(reals), ofShorts, ofArray(shorts));
    assertThat(ints).containsExactly(0, -1, Integer.MAX_VALUE, Integer.MAX_VALUE, 70_000);
    assertThat(shorts).containsExactly(0, -1, -1, -1, 70_000 - 65_536);

    // Rounding to a double first would give the float below.
    long awkward = (1L << 60) + (1L << 36) + 1;
    float[] rounded = new float[1];
    convert(Layout.longs(1), ofArray(new long[] {awkward}), Layout.floats(1), ofArray(rounded));
    assertThat(rounded).containsExactly((float) awkward);

    convert(one(JAVA_CHAR), ofArray(new char[] {0xffff}), Layout.ints(1), ofArray(ints));
    assertThat(ints[0]).isEqualTo(0xffff);
  }

  @Test
  void aPlanAndAnAccessorRefuseAnArrayThatTheLayoutDoesNotDescribe() {
    Layout ints = Layout.ints(1);
    CopyPlan plan = CopyPlan.of(ints, ints);
    MemorySegment floats = ofArray(new float[] {1});
    MemorySegment right = ofArray(new int[1]);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> plan.run(floats, right))
        .withMessageContainingAll("source", "float[]", "int");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> plan.cursor(right, floats))
        .withMessageContaining("target");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> FillPlan.builder(ints).set(ints.fields(), 1).build().run(floats))
        .withMessageContaining("float[]");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ints.field(0).asInt().set(floats, 0, 1))
        .withMessageContaining("float[]");
    assertThat(floats.get(JAVA_FLOAT, 0)).isEqualTo(1);

    Layout swapped = ints.withOrder(JAVA_INT.order() == BIG_ENDIAN ? LITTLE_ENDIAN : BIG_ENDIAN);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CopyPlan.of(ints, swapped).run(right, ofArray(new int[1])))
        .withMessageContaining("endian");
  }
}

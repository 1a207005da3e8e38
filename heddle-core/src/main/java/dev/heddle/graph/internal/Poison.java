package dev.heddle.graph.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heddle.copy.Field;
import dev.heddle.copy.FillPlan;
import dev.heddle.copy.Layout;
import dev.heddle.data.internal.Start;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * What an {@code overwrite} starts with in checking mode, by which an unwritten value is known.
 *
 * <p>No value is reserved, so the bytes are random, and a task writes the same ones only by chance.
 * Among n values, a run of b bits that are unchanged has a chance of about n / 2^b, so it counts as
 * b - log2(n) bits of evidence. Floating-point values start as NaNs that no arithmetic gives, so
 * one of those is proof by itself.
 */
final class Poison {
  /** The evidence that fails a task: a correct one reaches it about once in a million times. */
  private static final int FAILURE_BITS = 20;

  private static final int WARNING_BITS = 8;

  // What a byte is part of, in the map of a layout. A byte between the points is 0.
  private static final byte VALUE = 1;
  private static final byte VALUE_END = 2;
  private static final byte NAN_FIRST = 4;
  private static final byte NAN_SECOND = 8;

  private Poison() {}

  static MemorySegment make(Arena arena, Layout layout, SplittableRandom random) {
    MemorySegment poison = map(arena, layout);
    for (long at = 0; at < poison.byteSize(); at++) {
      byte role = poison.get(JAVA_BYTE, at);
      int bits =
          (role & NAN_FIRST) != 0 ? 0x7F : (role & NAN_SECOND) != 0 ? 0xF4 : random.nextInt();
      poison.set(JAVA_BYTE, at, (byte) bits);
    }
    return poison;
  }

  private static MemorySegment map(Arena arena, Layout layout) {
    FillPlan.Builder roles = FillPlan.builder(layout);
    for (Field field : layout.fields()) {
      roles.set(layout.fields().select(field.id()), rolesOf(field));
    }
    MemorySegment map = arena.allocate(layout.byteSize());
    roles.build().run(map);
    return map;
  }

  private static byte[] rolesOf(Field field) {
    byte[] roles = new byte[Math.toIntExact(field.byteSize())];
    int last = roles.length - 1;
    Arrays.fill(roles, VALUE);
    roles[last] |= VALUE_END;
    if (field.type() instanceof ValueLayout type
        && (type.carrier() == float.class || type.carrier() == double.class)) {
      boolean bigEndian = type.order() == ByteOrder.BIG_ENDIAN;
      roles[bigEndian ? 0 : last] |= NAN_FIRST;
      roles[bigEndian ? 1 : last - 1] |= NAN_SECOND;
    }
    return roles;
  }

  /** Returns whether the binding is native data that the task must fill. */
  static boolean mustBeWritten(Binding<?> binding) {
    return binding.start() == Start.ANYTHING;
  }

  /** Throws or warns if a value of an output, after any trimming, is as it was {@code before}. */
  static void checkWritten(
      Checking checking, Binding<?> output, MemorySegment before, MemorySegment after) {
    Evidence found;
    try (Arena arena = Arena.ofConfined()) {
      found = weigh(output.layout(), map(arena, output.layout()), before, after);
    }
    if (found.bits < WARNING_BITS) {
      return;
    }
    String finding =
        "%s declares an overwrite of %s, but %s the value at byte %d unwritten"
            .formatted(
                output.task,
                output.describe(),
                found.bits < FAILURE_BITS ? "seems to have left" : "left",
                found.firstByte);
    if (found.bits >= FAILURE_BITS) {
      throw checking.caught(finding + ". Fill it all, or declare a write");
    }
    checking.warn("unwritten " + output.task.name, finding);
  }

  private record Evidence(long bits, long firstByte) {}

  private static Evidence weigh(
      Layout layout, MemorySegment map, MemorySegment before, MemorySegment after) {
    long values = layout.bounds().volume() * layout.fields().size();
    int chanceBits = Long.SIZE - Long.numberOfLeadingZeros(values - 1);
    long total = 0;
    long firstByte = 0;
    long runStart = 0;
    long runBits = 0;
    long valueBytes = 0;
    boolean unchanged = true;
    boolean floating = false;
    for (long at = 0; at < after.byteSize(); at++) {
      byte role = map.get(JAVA_BYTE, at);
      if (role != 0) {
        valueBytes++;
        unchanged &= before.get(JAVA_BYTE, at) == after.get(JAVA_BYTE, at);
        floating |= (role & NAN_FIRST) != 0;
      }
      if ((role & VALUE_END) != 0) {
        long counted = Math.max(runBits, chanceBits);
        runStart = runBits == 0 ? at + 1 - valueBytes : runStart;
        runBits = unchanged ? runBits + (floating ? Long.SIZE : Byte.SIZE * valueBytes) : 0;
        firstByte = total == 0 ? runStart : firstByte;
        total += Math.max(0, runBits - counted);
        valueBytes = 0;
        unchanged = true;
        floating = false;
      }
    }
    return new Evidence(total, firstByte);
  }
}

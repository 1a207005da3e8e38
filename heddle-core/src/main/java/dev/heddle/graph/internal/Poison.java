package dev.heddle.graph.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.heddle.copy.Field;
import dev.heddle.copy.Layout;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.SplittableRandom;

/**
 * What an output starts with in checking mode, by which one that was never written is known.
 *
 * <p>No value is reserved, so the pattern is drawn anew for every output, and a task hits it only
 * by chance. The chance is negligible for a value of four bytes or more. It isn't where a task may
 * write a single byte, and so there the finding is only a warning.
 */
final class Poison {
  /** A NaN, both as a float and as the high half of a double. */
  private static final int NAN = 0x7FF4_0000;

  private static final int RANDOM_BITS = 18;

  private Poison() {}

  static MemorySegment make(Arena arena, long bytes, SplittableRandom random) {
    int even = NAN | random.nextInt(1 << RANDOM_BITS);
    int odd = NAN | random.nextInt(1 << RANDOM_BITS);
    long words = Math.ceilDiv(bytes, Integer.BYTES);
    MemorySegment poison = arena.allocate(JAVA_INT_UNALIGNED, words);
    for (long word = 0; word < words; word++) {
      poison.setAtIndex(JAVA_INT_UNALIGNED, word, (word & 1) == 0 ? even : odd);
    }
    return poison.asSlice(0, bytes);
  }

  /** Returns whether the binding is native data that the task must fill. */
  static boolean mustBeWritten(Binding<?> binding) {
    return binding instanceof Output<?> output && !output.keepsContents;
  }

  /** Throws or warns if an output, after any trimming, still is as it was {@code before}. */
  static void checkWritten(
      Checking checking, Binding<?> output, MemorySegment before, MemorySegment after) {
    long bytes = after.byteSize();
    Layout layout = output.layout();
    if (bytes == 0 || layout.bounds().isEmpty() || before.asSlice(0, bytes).mismatch(after) >= 0) {
      return;
    }
    long narrowest = bytes;
    for (Field field : layout.fields()) {
      MemoryLayout type = field.type();
      narrowest =
          Math.min(narrowest, type instanceof ValueLayout ? type.byteSize() : type.byteAlignment());
    }
    String finding = output.task + " declares a write of " + output.describe();
    if (narrowest >= Integer.BYTES) {
      throw checking.caught(finding + ", but never wrote it");
    }
    checking.warn("unwritten " + output.task.name, finding + ", but seems not to have written it");
  }
}

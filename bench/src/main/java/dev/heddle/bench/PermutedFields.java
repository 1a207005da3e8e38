package dev.heddle.bench;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** A struct of arrays copied to another with its fields shuffled. */
final class PermutedFields {
  private final int[] sourceOf;
  private final long fieldBytes;

  PermutedFields(int fields, long fieldBytes) {
    this.fieldBytes = fieldBytes;
    List<Integer> order = new ArrayList<>(IntStream.range(0, fields).boxed().toList());
    var random = new SplittableRandom(fields);
    // Neighbours that stayed together would merge, and so be fewer fields than the row says.
    do {
      Collections.shuffle(order, random);
    } while (IntStream.range(1, fields).anyMatch(f -> order.get(f) == order.get(f - 1) + 1));
    sourceOf = order.stream().mapToInt(Integer::intValue).toArray();
  }

  long bytes() {
    return sourceOf.length * fieldBytes;
  }

  /** Returns the layout of so many fields of this size. */
  Layout layout(int fields) {
    return Layout.structOfArrays(
        Fields.uniform(fields, JAVA_LONG), Box.of(fieldBytes / Long.BYTES));
  }

  CopyPlan plan() {
    return planFrom(layout(sourceOf.length));
  }

  /** Plans the copy from a source that may have more fields, after the ones that it takes. */
  CopyPlan planFrom(Layout source) {
    return CopyPlan.builder(source, layout(sourceOf.length))
        .fields(sourceOf, IntStream.range(0, sourceOf.length).toArray())
        .build();
  }

  /** Does the same copy as a programmer would by hand. */
  void loop(MemorySegment source, MemorySegment target) {
    for (int f = 0; f < sourceOf.length; f++) {
      MemorySegment.copy(source, sourceOf[f] * fieldBytes, target, f * fieldBytes, fieldBytes);
    }
  }

  /** Returns the word of the source that belongs in a word of the target. */
  long origin(long word) {
    long words = fieldBytes / Long.BYTES;
    return sourceOf[(int) (word / words)] * words + word % words;
  }
}

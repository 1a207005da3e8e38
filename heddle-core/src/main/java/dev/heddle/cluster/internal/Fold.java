package dev.heddle.cluster.internal;

import dev.heddle.copy.Reduction;
import dev.heddle.copy.internal.Kernel;
import dev.heddle.copy.internal.Reducer;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;

/** How a reduction combines values of a primitive type. */
record Fold(Class<?> type, Reduction operator) {
  static Fold of(MemoryLayout type, Reduction operator) {
    Objects.requireNonNull(type, "type");
    Objects.requireNonNull(operator, "operator");
    if (type instanceof ValueLayout value
        && value.order() == ByteOrder.nativeOrder()
        && Reducer.of(operator, value.carrier()) != null) {
      return new Fold(value.carrier(), operator);
    }
    throw new IllegalArgumentException(
        "A team reduces int, long, float or double in native byte order, not " + type);
  }

  int valueBytes() {
    return kernel().grainBytes();
  }

  /** Tells whether the result is the same in any order. */
  boolean isExact() {
    return type == int.class || type == long.class;
  }

  /** Writes the total of equally long parts, taken in order, to the start of a segment. */
  void into(MemorySegment total, List<MemorySegment> parts) {
    total.copyFrom(parts.getFirst());
    for (MemorySegment part : parts.subList(1, parts.size())) {
      kernel().runs(part, 0, 0, total, 0, 0, part.byteSize(), 1);
    }
  }

  private Kernel kernel() {
    return Objects.requireNonNull(Reducer.of(operator, type));
  }
}

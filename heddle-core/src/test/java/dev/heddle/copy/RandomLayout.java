package dev.heddle.copy;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * A random layout beside its own model of where each value lies. The model counts points one by one
 * and shares no arithmetic with the product.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record RandomLayout(Layout layout, Map<List<Long>, Long> slots, long[] offsets, long[] strides) {
  static final List<MemoryLayout> NUMBERS =
      List.of(
          ValueLayout.JAVA_INT,
          ValueLayout.JAVA_LONG,
          ValueLayout.JAVA_FLOAT,
          ValueLayout.JAVA_DOUBLE);

  static MemoryLayout anyType(SplittableRandom random) {
    return switch (random.nextInt(8)) {
      case 0 -> ValueLayout.JAVA_BYTE;
      case 1 -> ValueLayout.JAVA_SHORT;
      case 2 -> MemoryLayout.sequenceLayout(random.nextInt(1, 150), ValueLayout.JAVA_BYTE);
      case 3 -> MemoryLayout.sequenceLayout(random.nextInt(1, 6), ValueLayout.JAVA_LONG);
      default -> NUMBERS.get(random.nextInt(NUMBERS.size()));
    };
  }

  /** Returns a non-empty box with one axis that may be longer than a tile. */
  static Box anyBox(SplittableRandom random) {
    int rank = random.nextInt(1, 4);
    int longAxis = random.nextInt(rank);
    int longest = random.nextInt(2 * rank * rank + 2) == 0 ? 700 : 30;
    Box box = null;
    for (int axis = 0; axis < rank; axis++) {
      long lower = random.nextInt(-5, 6);
      long upper = lower + random.nextInt(1, axis == longAxis ? longest : 5);
      box = box == null ? Box.range(lower, upper) : box.by(lower, upper);
    }
    return box;
  }

  static Box boxWithin(SplittableRandom random, Box bounds) {
    Box box = null;
    for (int axis = 0; axis < bounds.dimensions(); axis++) {
      long lower = bounds.lower(axis);
      long upper = bounds.upper(axis);
      if (random.nextBoolean() && lower < upper) {
        lower = random.nextLong(lower, upper);
        upper = random.nextLong(lower, upper) + 1;
      }
      box = box == null ? Box.range(lower, upper) : box.by(lower, upper);
    }
    return box;
  }

  static RandomLayout over(SplittableRandom random, Fields fields, Box bounds) {
    List<Box> boxes = new ArrayList<>(List.of(bounds));
    if (random.nextInt(4) == 0) {
      boxes.clear();
      for (int attempt = 0; attempt < 12; attempt++) {
        Box box = boxWithin(random, boxWithin(random, bounds));
        if (boxes.stream().noneMatch(box::overlaps)) {
          boxes.add(box);
        }
      }
    }
    int padding = random.nextInt(3) == 0 ? random.nextInt(1, 4) : 0;
    Map<List<Long>, Long> slots = new HashMap<>();
    long slotCount = 0;
    for (Box box : boxes) {
      for (List<Long> point : points(box)) {
        slots.put(point, slotCount++);
        slotCount += point.getLast() == box.upper(box.dimensions() - 1) - 1 ? padding : 0;
      }
    }

    boolean interleaved = random.nextBoolean();
    boolean gaps = random.nextInt(3) == 0;
    long[] offsets = new long[fields.size()];
    long[] strides = new long[fields.size()];
    long end = 0;
    for (int f : order(random, fields.size())) {
      offsets[f] = end + (gaps ? random.nextInt(9) : 0);
      strides[f] = fields.get(f).byteSize();
      end = offsets[f] + strides[f] * (interleaved ? 1 : slotCount);
    }
    Layout.Builder builder = Layout.builder(fields, boxes).rowPadding(padding).offsets(offsets);
    if (interleaved) {
      long recordBytes = end + (gaps ? random.nextInt(9) : 0);
      builder.arrayOfStructs(recordBytes);
      Arrays.fill(strides, recordBytes);
    }
    return new RandomLayout(builder.build(), slots, offsets, strides);
  }

  /** Returns 0 to count - 1, shuffled half of the time so that neighbours can also merge. */
  static List<Integer> order(SplittableRandom random, int count) {
    List<Integer> order = new ArrayList<>(IntStream.range(0, count).boxed().toList());
    if (random.nextBoolean()) {
      Collections.shuffle(order, random);
    }
    return order;
  }

  static List<List<Long>> points(Box box) {
    List<List<Long>> points = List.of(List.of());
    for (int axis = 0; axis < box.dimensions(); axis++) {
      List<List<Long>> longer = new ArrayList<>();
      for (List<Long> prefix : points) {
        for (long x = box.lower(axis); x < box.upper(axis); x++) {
          List<Long> point = new ArrayList<>(prefix);
          point.add(x);
          longer.add(point);
        }
      }
      points = longer;
    }
    return points;
  }

  boolean has(List<Long> point) {
    return slots.containsKey(point);
  }

  long offset(int field, List<Long> point) {
    return offsets[field] + slots.get(point) * strides[field];
  }
}

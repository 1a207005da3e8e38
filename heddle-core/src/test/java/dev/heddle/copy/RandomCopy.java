package dev.heddle.copy;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;

/** A random copy or reduction, and the element-by-element loop that says what it should do. */
public final class RandomCopy {
  /** One value that moves. */
  record Element(long sourceOffset, long targetOffset, Field read, Field field) {}

  private static final List<Reduction> OPERATORS =
      List.of(Reduction.SUM, Reduction.PRODUCT, Reduction.MIN, Reduction.MAX);

  final RandomLayout from;
  final RandomLayout to;
  final List<Element> elements = new ArrayList<>();
  private final Reduction reduction;
  private final CopyPlan plan;

  /** Makes a plain copy if {@code reduction} is null. */
  public RandomCopy(SplittableRandom random, Reduction reduction) {
    this(random, reduction, false);
  }

  /** If {@code converts}, the target's numbers have other types and byte orders. */
  RandomCopy(SplittableRandom random, Reduction reduction, boolean converts) {
    this.reduction = reduction;
    List<MemoryLayout> palette = new ArrayList<>();
    for (int i = random.nextInt(1, 5); i > 0; i--) {
      palette.add(
          reduction == null
              ? RandomLayout.anyType(random)
              : RandomLayout.NUMBERS.get(random.nextInt(4)));
    }
    List<MemoryLayout> types = new ArrayList<>();
    for (int i = random.nextInt(1, random.nextBoolean() ? 5 : 24); i > 0; i--) {
      types.add(palette.get(random.nextInt(palette.size())));
    }
    Map<MemoryLayout, MemoryLayout> converted = new HashMap<>();
    for (MemoryLayout type : palette) {
      converted.put(type, converts && type instanceof ValueLayout ? anyNumber(random) : type);
    }
    types.replaceAll(type -> converts ? inAnyOrder(random, type, converted) : type);
    Fields fields = Fields.of(types);
    Fields written = Fields.of(types.stream().map(converted::get).toList());
    Box bounds = RandomLayout.anyBox(random);
    from = RandomLayout.over(random, fields, bounds);
    to = RandomLayout.over(random, written, random.nextBoolean() ? bounds : bounds.grow(1));
    Box common = from.layout().bounds().intersect(to.layout().bounds());
    Box box = RandomLayout.boxWithin(random, common);

    int count = random.nextBoolean() ? types.size() : random.nextInt(types.size() + 1);
    int[] writes =
        RandomLayout.order(random, types.size()).stream().limit(count).mapToInt(f -> f).toArray();
    int[] reads = writes.clone();
    for (int i = random.nextBoolean() ? 0 : 4 * count; i > 0; i--) {
      int pair = random.nextInt(count);
      int other = random.nextInt(types.size());
      reads[pair] = types.get(other).equals(types.get(writes[pair])) ? other : reads[pair];
    }
    var builder = CopyPlan.builder(from.layout(), to.layout()).box(box).fields(reads, writes);
    builder = converts ? builder.convert() : builder;
    plan = (reduction == null ? builder : builder.reduce(reduction)).build();

    for (List<Long> point : RandomLayout.points(box)) {
      for (int i = 0; i < count && from.has(point) && to.has(point); i++) {
        elements.add(
            new Element(
                from.offset(reads[i], point),
                to.offset(writes[i], point),
                fields.get(reads[i]),
                written.get(writes[i])));
      }
    }
  }

  private static MemoryLayout anyNumber(SplittableRandom random) {
    MemoryLayout type = RandomLayout.anyType(random);
    return type instanceof ValueLayout value
        ? value.withOrder(random.nextBoolean() ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN)
        : anyNumber(random);
  }

  private static MemoryLayout inAnyOrder(
      SplittableRandom random, MemoryLayout type, Map<MemoryLayout, MemoryLayout> converted) {
    if (!(type instanceof ValueLayout value) || random.nextInt(3) > 0) {
      return type;
    }
    ValueLayout big = value.withOrder(ByteOrder.BIG_ENDIAN);
    converted.put(big, converted.get(type));
    return big;
  }

  /** Makes a reduction one time in four, and else a copy, which converts one time in three. */
  public static RandomCopy any(SplittableRandom random) {
    return random.nextInt(4) == 0
        ? new RandomCopy(random, OPERATORS.get(random.nextInt(4)))
        : new RandomCopy(random, null, random.nextInt(3) == 0);
  }

  /** Returns random bytes, none of which make an infinity or a NaN at any offset. */
  static MemorySegment noise(SplittableRandom random, long bytes, Arena arena) {
    byte[] values = new byte[(int) bytes];
    random.nextBytes(values);
    for (int i = 0; i < values.length; i++) {
      values[i] &= ~4;
    }
    return arena.allocateFrom(JAVA_BYTE, values);
  }

  public CopyPlan plan() {
    return plan;
  }

  public MemorySegment source(SplittableRandom random, Arena arena) {
    return noise(random, from.layout().byteSize(), arena);
  }

  /** Returns a target with spare bytes at its end, which must stay as they are. */
  public MemorySegment target(SplittableRandom random, Arena arena) {
    return noise(random, to.layout().byteSize() + 16, arena);
  }

  /** Returns what every byte of the target should be afterwards. */
  public MemorySegment expected(MemorySegment source, MemorySegment target, Arena arena) {
    MemorySegment result = arena.allocate(target.byteSize()).copyFrom(target);
    for (Element element : elements) {
      long bytes = element.field.byteSize();
      MemorySegment value = source.asSlice(element.sourceOffset, element.read.byteSize());
      MemorySegment place = result.asSlice(element.targetOffset, bytes);
      if (element.read.type() instanceof ValueLayout read && !read.equals(element.field.type())) {
        cast(read, value, (ValueLayout) element.field.type(), place);
      } else if (reduction == null) {
        place.copyFrom(value);
      } else {
        reduce(element.field.type(), value, place);
      }
    }
    return result;
  }

  private static void cast(
      ValueLayout from, MemorySegment value, ValueLayout to, MemorySegment place) {
    var number = (Number) from.withByteAlignment(1).varHandle().get(value, 0L);
    switch (to.withByteAlignment(1)) {
      case ValueLayout.OfByte type -> place.set(type, 0, number.byteValue());
      case ValueLayout.OfShort type -> place.set(type, 0, number.shortValue());
      case ValueLayout.OfInt type -> place.set(type, 0, number.intValue());
      case ValueLayout.OfLong type -> place.set(type, 0, number.longValue());
      case ValueLayout.OfFloat type -> place.set(type, 0, number.floatValue());
      case ValueLayout.OfDouble type -> place.set(type, 0, number.doubleValue());
      default -> throw new AssertionError(to);
    }
  }

  private void reduce(MemoryLayout type, MemorySegment value, MemorySegment place) {
    LongBinaryOperator whole =
        List.<LongBinaryOperator>of(Long::sum, (a, b) -> a * b, Math::min, Math::max)
            .get(OPERATORS.indexOf(reduction));
    DoubleBinaryOperator real =
        List.<DoubleBinaryOperator>of(Double::sum, (a, b) -> a * b, Math::min, Math::max)
            .get(OPERATORS.indexOf(reduction));
    switch (type) {
      case ValueLayout.OfInt _ ->
          place.set(
              JAVA_INT_UNALIGNED,
              0,
              (int)
                  whole.applyAsLong(
                      place.get(JAVA_INT_UNALIGNED, 0), value.get(JAVA_INT_UNALIGNED, 0)));
      case ValueLayout.OfLong _ ->
          place.set(
              JAVA_LONG_UNALIGNED,
              0,
              whole.applyAsLong(
                  place.get(JAVA_LONG_UNALIGNED, 0), value.get(JAVA_LONG_UNALIGNED, 0)));
      case ValueLayout.OfFloat _ ->
          place.set(
              JAVA_FLOAT_UNALIGNED,
              0,
              (float)
                  real.applyAsDouble(
                      place.get(JAVA_FLOAT_UNALIGNED, 0), value.get(JAVA_FLOAT_UNALIGNED, 0)));
      default ->
          place.set(
              JAVA_DOUBLE_UNALIGNED,
              0,
              real.applyAsDouble(
                  place.get(JAVA_DOUBLE_UNALIGNED, 0), value.get(JAVA_DOUBLE_UNALIGNED, 0)));
    }
  }

  @Override
  public String toString() {
    return from.layout()
        + " to "
        + to.layout()
        + ", reduction "
        + reduction
        + "\n"
        + plan.explain();
  }
}

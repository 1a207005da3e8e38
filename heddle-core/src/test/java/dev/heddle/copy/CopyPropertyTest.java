package dev.heddle.copy;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.heddle.copy.internal.Packing;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** Holds random layouts, boxes, field lists and step budgets against a plain loop. */
class CopyPropertyTest {
  private static final int CASES = Integer.getInteger("heddle.test.cases", 600);

  @Test
  void aCopyWritesExactlyTheBytesThatAPlainLoopWrites() {
    SplittableRandom random = Seeds.random("copy");
    for (int i = 0; i < CASES; i++) {
      try (Arena arena = Arena.ofConfined()) {
        RandomCopy copy = RandomCopy.any(random);
        MemorySegment source = onHeapSometimes(random, copy.source(random, arena)).asReadOnly();
        MemorySegment target = onHeapSometimes(random, copy.target(random, arena));
        MemorySegment expected = copy.expected(source, target, arena);

        copy.plan().run(source, target);

        assertThat(target.mismatch(expected)).as("%s", copy).isEqualTo(-1);
        assertThat(copy.plan().byteCount())
            .isEqualTo(copy.elements.stream().mapToLong(e -> e.field().byteSize()).sum());
      }
    }
  }

  @Test
  void packingAndUnpackingWriteWhatTheCopyWrites() {
    SplittableRandom random = Seeds.random("packing");
    for (int i = 0; i < CASES / 2; i++) {
      try (Arena arena = Arena.ofConfined()) {
        RandomCopy copy = RandomCopy.any(random);
        MemorySegment source = copy.source(random, arena).asReadOnly();
        MemorySegment target = copy.target(random, arena);
        MemorySegment expected = copy.expected(source, target, arena);
        Packing packing = Packing.of(copy.plan());
        MemorySegment buffer = onHeapSometimes(random, arena.allocate(copy.plan().byteCount()));

        packing.pack(source, buffer);
        packing.unpack(buffer, target);

        assertThat(target.mismatch(expected)).as("%s", copy).isEqualTo(-1);
        assertThat(packing.bytes()).isEqualTo(buffer.byteSize());
      }
    }
  }

  @Test
  void aCursorResumesAfterStepsOfAnyBudget() {
    SplittableRandom random = Seeds.random("cursor");
    for (int i = 0; i < CASES; i++) {
      try (Arena arena = Arena.ofConfined()) {
        boolean reduces = random.nextInt(4) == 0;
        boolean converts = !reduces && random.nextInt(3) == 0;
        var copy = new RandomCopy(random, reduces ? Reduction.SUM : null, converts);
        MemorySegment source = copy.source(random, arena);
        MemorySegment target = copy.target(random, arena);
        MemorySegment expected = copy.expected(source, target, arena);

        CopyCursor cursor = copy.plan().cursor(source, target);
        int largest = 2 << random.nextInt(14);
        while (!cursor.isDone()) {
          long budget = random.nextInt(1, largest);
          long moved = cursor.step(budget);
          if (moved < 1 || moved > (reduces || converts ? Math.max(budget, 8) : budget)) {
            throw new AssertionError("Moved " + moved + " for a budget of " + budget + ": " + copy);
          }
        }

        assertThat(target.mismatch(expected)).as("%s", copy).isEqualTo(-1);
        assertThat(cursor.step()).isZero();
      }
    }
  }

  @Test
  void withinOneSegmentACopyIsRefusedExactlyWhenItWouldWriteAByteThatItReads() {
    SplittableRandom random = Seeds.random("overlap");
    for (int i = 0; i < CASES; i++) {
      try (Arena arena = Arena.ofConfined()) {
        var copy = new RandomCopy(random, null, random.nextInt(3) == 0);
        long sourceBytes = copy.from.layout().byteSize();
        long targetBytes = copy.to.layout().byteSize();
        long sourceAt = random.nextLong(targetBytes + 1);
        long targetAt = random.nextLong(sourceBytes + 1);
        MemorySegment whole = RandomCopy.noise(random, sourceBytes + targetBytes, arena);
        MemorySegment source = whole.asSlice(sourceAt);
        MemorySegment target = whole.asSlice(targetAt);
        var read = new BitSet();
        var written = new BitSet();
        for (RandomCopy.Element element : copy.elements) {
          int bytes = (int) element.field().byteSize();
          int from = (int) (sourceAt + element.sourceOffset());
          int to = (int) (targetAt + element.targetOffset());
          read.set(from, from + (int) element.read().byteSize());
          written.set(to, to + bytes);
        }

        MemorySegment expected;
        if (read.intersects(written)) {
          expected = arena.allocate(target.byteSize()).copyFrom(target);
          assertThatIllegalArgumentException()
              .as("%s", copy)
              .isThrownBy(() -> copy.plan().run(source, target))
              .withMessageContaining("overlap");
        } else {
          expected = copy.expected(source, target, arena);
          copy.plan().run(source, target);
        }
        assertThat(target.mismatch(expected)).as("%s", copy).isEqualTo(-1);
      }
    }
  }

  @Test
  void anAccessorFindsEveryValueWhereTheModelDoes() {
    SplittableRandom random = Seeds.random("accessor");
    for (int i = 0; i < CASES; i++) {
      Fields fields = Fields.of(RandomLayout.anyType(random), RandomLayout.anyType(random));
      RandomLayout model = RandomLayout.over(random, fields, RandomLayout.anyBox(random));
      Box box = RandomLayout.boxWithin(random, model.layout().bounds());
      Accessor accessor = model.layout().view(box).field(1);
      List<List<Long>> points = RandomLayout.points(box).stream().filter(model::has).toList();

      assertThat(points.stream().map(point -> offset(accessor, point)).toList())
          .isEqualTo(points.stream().map(point -> model.offset(1, point)).toList());
    }
  }

  private static long offset(Accessor accessor, List<Long> point) {
    return switch (point.size()) {
      case 1 -> accessor.offset(point.get(0));
      case 2 -> accessor.offset(point.get(0), point.get(1));
      default -> accessor.offset(point.get(0), point.get(1), point.get(2));
    };
  }

  private static MemorySegment onHeapSometimes(SplittableRandom random, MemorySegment segment) {
    return random.nextInt(8) == 0 ? MemorySegment.ofArray(segment.toArray(JAVA_BYTE)) : segment;
  }
}

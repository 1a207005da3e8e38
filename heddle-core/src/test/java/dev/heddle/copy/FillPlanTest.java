package dev.heddle.copy;

import static dev.heddle.copy.LayoutTest.assertRefused;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.queue.WorkQueue;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FillPlanTest {
  @Test
  void aFillWritesExactlyTheBytesThatAPlainLoopWrites() {
    SplittableRandom random = Seeds.random("fill");
    for (int i = 0; i < 400; i++) {
      try (Arena arena = Arena.ofConfined()) {
        Fields fields =
            Fields.of(
                Stream.generate(() -> RandomLayout.anyType(random))
                    .limit(random.nextInt(1, 12))
                    .toList());
        RandomLayout model = RandomLayout.over(random, fields, RandomLayout.anyBox(random));
        Box box = RandomLayout.boxWithin(random, model.layout().bounds());
        List<List<Long>> points = RandomLayout.points(box).stream().filter(model::has).toList();
        MemorySegment target = RandomCopy.noise(random, model.layout().byteSize(), arena);
        MemorySegment expected = arena.allocate(target.byteSize()).copyFrom(target);
        FillPlan.Builder builder = FillPlan.builder(model.layout()).box(box);
        for (Field field : fields) {
          if (random.nextInt(5) > 0) {
            MemorySegment value = RandomCopy.noise(random, field.byteSize(), arena);
            if (random.nextInt(4) == 0) {
              value.fill((byte) random.nextInt(256));
            }
            builder.set(fields.select(field.id()), value.toArray(JAVA_BYTE));
            points.forEach(
                point -> expected.asSlice(model.offset(field.id(), point)).copyFrom(value));
          }
        }

        int largest = 16 << random.nextInt(14);
        for (CopyCursor cursor = builder.build().cursor(target); !cursor.isDone(); ) {
          cursor.step(random.nextInt(1, largest));
        }

        assertThat(target.mismatch(expected)).as("%s", model.layout()).isEqualTo(-1);
      }
    }
  }

  @Test
  void aNumberTakesEachFieldsTypeAndByteOrder() {
    Fields fields =
        Fields.of(
            JAVA_BYTE,
            JAVA_SHORT,
            JAVA_INT.withOrder(ByteOrder.BIG_ENDIAN),
            JAVA_LONG,
            JAVA_FLOAT,
            JAVA_DOUBLE);
    Layout layout = Layout.arrayOfStructs(fields, Box.of(1));
    MemorySegment record = layout.allocate(Arena.ofAuto()).fill((byte) 9);

    FillPlan.builder(layout)
        .set(fields.select(0, 1, 2, 4), -2)
        .zero(fields.select(3))
        .set(fields.select(5), 0.25)
        .build()
        .run(record);

    assertThat(record.get(JAVA_BYTE, 0)).isEqualTo((byte) -2);
    assertThat(record.get(JAVA_BYTE, 1)).as("padding").isEqualTo((byte) 9);
    assertThat(record.get(JAVA_SHORT, 2)).isEqualTo((short) -2);
    assertThat(record.asSlice(4, 4).toArray(JAVA_BYTE)).containsExactly(-1, -1, -1, -2);
    assertThat(record.get(JAVA_LONG, 8)).isZero();
    assertThat(record.get(JAVA_FLOAT, 16)).isEqualTo(-2f);
    assertThat(record.get(JAVA_DOUBLE, 24)).isEqualTo(0.25);
  }

  @Test
  void aLargeFillOnWorkersReachesEveryPoint() throws InterruptedException {
    Layout layout = Layout.doubles(300_001);
    try (Arena arena = Arena.ofShared();
        WorkQueue queue = WorkQueue.builder().threads(2).start()) {
      MemorySegment target = layout.allocate(arena);

      FillPlan.builder(layout).set(layout.fields(), 1.5).build().runAsync(queue, target).await();

      assertThat(Arrays.stream(target.toArray(JAVA_DOUBLE)).distinct()).containsExactly(1.5);
    }
  }

  @Test
  void aValueThatAFieldCannotHoldIsRefused() {
    Layout bytes = Layout.bytes(4);
    Fields only = bytes.fields();
    assertRefused(() -> FillPlan.builder(bytes).set(only, 128), "cannot hold 128");
    assertRefused(() -> FillPlan.builder(bytes).set(only, 0.5), "cannot hold 0.5");
    assertRefused(() -> FillPlan.builder(bytes).set(only, new byte[2]), "cannot hold 2 bytes");
    assertRefused(() -> FillPlan.builder(bytes).zero(only).set(only, 1), "repeated");
    assertRefused(() -> FillPlan.builder(bytes).box(Box.of(5)).build(), "outside");
  }

  @Test
  void aCursorCountsDownFromThePlansBytes() {
    Layout layout = Layout.longs(100);
    FillPlan plan = FillPlan.builder(layout).box(Box.range(10, 20)).set(layout.fields(), 7).build();
    CopyCursor cursor = plan.cursor(MemorySegment.ofArray(new long[100]));

    assertThat(cursor.remainingBytes()).isEqualTo(plan.byteCount()).isEqualTo(80);
    assertThat(cursor.step(24)).isEqualTo(24);
    assertThat(cursor.remainingBytes()).isEqualTo(56);
    assertThat(cursor.step()).isEqualTo(56);
    assertThat(cursor.remainingBytes()).isZero();
  }
}

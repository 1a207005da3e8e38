package dev.heddle.graph;

import static dev.heddle.graph.Fixture.ONE_LONG;
import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A parcel with enough readers that their count is spread out. */
class ManyReadersTest {
  private static final int READERS = 700;

  private static Heddle start() {
    return Heddle.builder().device("none").threads(4).start();
  }

  /** One reader is slow, so that a writer which overlooks it is seen. */
  private static void readSlowly(MemorySegment number, boolean slow, LongAdder sum) {
    LockSupport.parkNanos(slow ? 2_000_000 : 0);
    sum.add(load(number));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theNextWriterWaitsForEveryReader(boolean recorded) {
    SplittableRandom random = Seeds.random("many ordered readers");
    try (Heddle heddle = start()) {
      for (int round = 0; round < 20; round++) {
        int slow = READERS - 1 - random.nextInt(20);
        LongAdder sum = new LongAdder();
        Consumer<Graph> program =
            graph -> {
              var shared = graph.parcel("shared", ONE_LONG);
              graph.task("before").run(update(shared), n -> store(n, 1));
              for (int i = 0; i < READERS; i++) {
                boolean isSlow = i == slow;
                graph.task("read", i).run(read(shared), n -> readSlowly(n, isSlow, sum));
              }
              graph.task("after").run(update(shared), n -> store(n, 1000));
            };
        if (recorded) {
          try (Recording recording = heddle.record(program)) {
            recording.replay();
          }
        } else {
          heddle.run(program);
        }
        assertThat(sum.sum()).isEqualTo(READERS);
      }
    }
  }

  @Test
  void tasksOfASpaceSeeItAsDefinedWhileAWriterOvertakesThem() {
    SplittableRandom random = Seeds.random("many keyed readers");
    try (Heddle heddle = start()) {
      for (int round = 0; round < 60; round++) {
        int slow = random.nextInt(READERS);
        LongAdder sum = new LongAdder();
        heddle.run(
            graph -> {
              var shared = graph.parcel("shared", ONE_LONG);
              graph.task("before").run(update(shared), n -> store(n, 1));
              TaskSpace<Integer> readers = graph.taskSpace("read", Integer.class);
              readers.define((i, t) -> t.run(read(shared), n -> readSlowly(n, i == slow, sum)));
              readers.createAll(IntStream.range(0, READERS)::iterator);
              graph.task("after").run(update(shared), n -> store(n, 1000));
            });
        assertThat(sum.sum()).isEqualTo(READERS);
      }
    }
  }
}

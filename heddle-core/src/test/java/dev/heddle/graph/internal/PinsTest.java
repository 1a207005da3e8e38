package dev.heddle.graph.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.WorkQueue;
import dev.heddle.testkit.Seeds;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PinsTest {
  @Test
  void exactlyOneCallerLearnsThatTheLastReaderHasGone() throws Exception {
    SplittableRandom random = Seeds.random("pins");
    try (WorkQueue queue = WorkQueue.builder().threads(3).start()) {
      for (int round = 0; round < 200; round++) {
        Pins pins = new Pins();
        AtomicInteger inside = new AtomicInteger();
        List<Integer> insideAtTheEnd = new CopyOnWriteArrayList<>();
        Runnable reader =
            () -> {
              for (AtomicInteger pin = pins.pin(); pin != null; pin = pins.pin()) {
                inside.incrementAndGet();
                inside.decrementAndGet();
                if (pins.unpin(pin)) {
                  insideAtTheEnd.add(inside.get());
                }
              }
            };
        var readers = IntStream.range(0, 3).mapToObj(i -> queue.submitOn(i, () -> run(reader)));
        AsyncValue<?> all = AsyncValue.allOf(readers.toList());
        LockSupport.parkNanos(random.nextInt(200_000));
        if (pins.bar()) {
          insideAtTheEnd.add(inside.get());
        }
        all.await();
        assertThat(insideAtTheEnd).containsExactly(0);
      }
    }
  }

  private static boolean run(Runnable action) {
    action.run();
    return true;
  }
}

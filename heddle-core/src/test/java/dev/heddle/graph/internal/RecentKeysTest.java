package dev.heddle.graph.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.data.internal.Places;
import java.lang.ref.WeakReference;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class RecentKeysTest {
  /** Many have the same hash. */
  private record Cell(int row, int column) {
    static Cell numbered(int n) {
      return new Cell(n / 300, n % 300);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3, 200, 20_000})
  void theOldestOfTheLast65536IsKnownAtEveryTimeAndNoNewKeyIs(int workers) {
    var keys = new RecentKeys(workers);
    for (int n = 0; n < 200_000; n++) {
      // Every worker takes room now and then, and leaves most of it unused.
      int worker = n % 7 == 0 ? n / 7 % (workers + 1) - 1 : 0;
      if (!keys.add(Cell.numbered(n), worker)) {
        throw new AssertionError("False alarm at " + n);
      }
      // Each round adds two.
      int oldest = Math.max(0, n - 65_535 / 2);
      if (keys.add(Cell.numbered(oldest), 0)) {
        throw new AssertionError(oldest + " is forgotten at " + n);
      }
    }
    assertThat(keys.add(Cell.numbered(-1), 0)).isTrue();
  }

  @Test
  void keysWhoseHashesAreCloseOrAlikeFindRoom() {
    var keys = new RecentKeys(2);
    for (boolean isNew : new boolean[] {true, false}) {
      // A long's hash is the same for all whose halves are equal.
      assertThat(LongStream.range(0, 300).filter(n -> keys.add(n << 32 | n, 0) != isNew)).isEmpty();
      assertThat(IntStream.range(-9000, 9000).filter(n -> keys.add(n, 1) != isNew)).isEmpty();
    }
  }

  @Test
  void ofThreadsThatAddOneKeyAtMostOneSucceeds() {
    for (int round = 0; round < 20; round++) {
      var keys = new RecentKeys(2);
      var wins = new AtomicIntegerArray(10_000);
      var start = new CyclicBarrier(3);
      try (var threads = Executors.newFixedThreadPool(3)) {
        for (int worker : new int[] {Places.ANY, 0, 1}) {
          var _ =
              threads.submit(
                  () -> {
                    start.await();
                    for (int n = 0; n < wins.length(); n++) {
                      wins.addAndGet(n, keys.add(n, worker) ? 1 : 0);
                    }
                    return null;
                  });
        }
      }
      assertThat(IntStream.range(0, wins.length()).map(wins::get).max()).hasValue(1);
    }
  }

  @Test
  void oldKeysAreLetGo() {
    var keys = new RecentKeys(1);
    var first = new WeakReference<>(addNew(keys));
    IntStream.range(0, 150_000).forEach(n -> keys.add(n, 0));
    System.gc();
    assertThat(first.get()).isNull();
    assertThat(keys.add(149_999, 0)).isFalse();
  }

  private static Object addNew(RecentKeys keys) {
    Object key = new Object();
    keys.add(key, 0);
    return key;
  }
}

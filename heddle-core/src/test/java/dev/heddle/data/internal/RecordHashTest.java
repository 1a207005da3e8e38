package dev.heddle.data.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.WorkQueue;
import dev.heddle.testkit.Seeds;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RecordHashTest {
  private record Cell(int row, long column, String layer) {}

  private record Mirrored(int one, int other) {
    @Override
    @SuppressWarnings("FinalMethodInFinalClass") // as the compiler declares its own
    public final boolean equals(Object that) {
      return that instanceof Mirrored it && it.one + it.other == one + other;
    }

    @Override
    public final int hashCode() {
      return (one + other) % 4;
    }
  }

  @Test
  void theKeysOfAGridGetDifferentHashes() {
    RecordHash hash = RecordHash.of(Cell.class);
    long distinct =
        IntStream.range(0, 90_000)
            .map(i -> hash.hash(new Cell(i / 300, i % 300, "u")))
            .distinct()
            .count();
    assertThat(distinct).isGreaterThan(89_900);
  }

  @Test
  void aRecordWithItsOwnEqualityKeepsIt() {
    try (Heddle heddle = Heddle.builder().threads(1).start()) {
      var space = heddle.objectSpace("sums", Mirrored.class, String.class);
      for (int sum = 0; sum < 100; sum++) {
        assertThat(space.at(new Mirrored(sum, 0))).isSameAs(space.at(new Mirrored(0, sum)));
      }
    }
  }

  @Test
  void threadsAgreeOnEveryParcelWhileTheTableChangesItsHash() throws Exception {
    long seed = Seeds.seed("rehashing");
    try (Heddle heddle = Heddle.builder().threads(1).start();
        WorkQueue queue = WorkQueue.builder().threads(3).start()) {
      for (int round = 0; round < 30; round++) {
        var space = heddle.objectSpace("cells", Cell.class, String.class);
        // All of one diagonal have the same hash of their own.
        List<Cell> keys =
            new SplittableRandom(seed + round)
                .ints(500, 0, 2000)
                .mapToObj(i -> new Cell(i % 40, i / 40 - 31L * (i % 40) + 2000, "u"))
                .toList();
        var lookUps =
            IntStream.range(0, 3)
                .mapToObj(i -> queue.submitOn(i, () -> keys.stream().map(space::at).toList()));
        assertThat(AsyncValue.allOf(lookUps.toList()).await())
            .containsOnly(keys.stream().map(space::at).toList());
      }
    }
  }
}

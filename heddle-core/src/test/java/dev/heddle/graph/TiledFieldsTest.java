package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.data.TiledArray;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class TiledFieldsTest {
  private static final Fields PAIR = Fields.of(JAVA_LONG.withName("u"), JAVA_LONG.withName("v"));

  @Test
  void aRecordingReadsOneFieldOfABoxAcrossTilesFromEachNewArray() {
    try (Heddle heddle = Heddle.builder().threads(2).start()) {
      TiledArray pairs = heddle.tiles("pairs", Layout.arrayOfStructs(PAIR, Box.of(4)), 2);
      var middle = heddle.parcel("middle", Layout.longs(2));
      Use<MemorySegment> someV = read(pairs, Box.range(1, 3), PAIR.select("v"));
      try (Recording pick =
          heddle.record(
              graph -> graph.task("pick").run(someV, write(middle), (v, out) -> out.copyFrom(v)))) {
        for (long n = 1; n <= 2; n++) {
          long[] given = {1, 10 * n, 2, 20 * n, 3, 30 * n, 4, 40 * n};
          long[] picked = new long[2];
          long[] all = new long[given.length];

          pick.set(pairs, MemorySegment.ofArray(given));
          pick.replay();
          pick.get(pairs, MemorySegment.ofArray(all));

          assertThat(pick.get(middle, MemorySegment.ofArray(picked))).isEqualTo(16);
          assertThat(picked).containsExactly(20 * n, 30 * n);
          assertThat(all).isEqualTo(given);
        }
      }
    }
  }
}

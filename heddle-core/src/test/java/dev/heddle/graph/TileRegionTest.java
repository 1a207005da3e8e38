package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.TiledArray;
import org.junit.jupiter.api.Test;

class TileRegionTest {
  @Test
  void aBoxGrowsOrShrinksAlongOneAxis() {
    Box box = Box.range(4, 8).by(0, 3);
    assertThat(box.growAlong(1, 2)).isEqualTo(Box.range(4, 8).by(-2, 5));
    assertThat(box.growAlong(0, -1)).isEqualTo(Box.range(5, 7).by(0, 3));
    assertThat(box.growAlong(1, -2).isEmpty()).isTrue();
    assertThatIndexOutOfBoundsException().isThrownBy(() -> box.growAlong(2, 1));
    assertThatIllegalArgumentException().isThrownBy(() -> box.growAlong(0, Long.MAX_VALUE));
  }

  @Test
  void aRegionListsTheWholeTilesThatItTouches() {
    try (Heddle heddle = Heddle.start()) {
      TiledArray array = heddle.tiles("array", Layout.ints(10, 7), 4, 3);
      assertThat(array.boxes(Box.range(7, 99).by(-5, 1)))
          .containsExactly(Box.range(4, 8).by(0, 3), Box.range(8, 10).by(0, 3));
      assertThat(array.boxes(Box.range(10, 12).by(0, 7))).isEmpty();
      assertThatIllegalArgumentException().isThrownBy(() -> array.boxes(Box.of(3)));
    }
  }
}

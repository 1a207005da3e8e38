package dev.heddle.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.heddle.copy.Box;
import dev.heddle.machine.Place;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OwnersTest {
  record Tile(int row, int column) {}

  private static List<Integer> ranks(int from, int to, Function<? super Integer, Place> owner) {
    return IntStream.range(from, to)
        .mapToObj(key -> owner.apply(key).rankId().orElseThrow())
        .toList();
  }

  @Test
  void blocksDifferByAtMostOne() {
    assertThat(ranks(0, 8, Owners.block(8, 3))).containsExactly(0, 0, 0, 1, 1, 1, 2, 2);
    assertThat(ranks(0, 2, Owners.block(2, 5))).containsExactly(0, 1);
    assertThat(Owners.block(Long.MAX_VALUE, 7).apply(Long.MAX_VALUE - 1)).isEqualTo(Place.rank(6));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Owners.block(8, 3, Tile::row).apply(new Tile(8, 0)))
        .withMessageContaining("Tile[row=8, column=0] has the index 8");
  }

  @Test
  void aCycleGoesOnBelowZero() {
    assertThat(ranks(-2, 4, Owners.cyclic(3))).containsExactly(1, 2, 0, 1, 2, 0);
    assertThatIllegalArgumentException().isThrownBy(() -> Owners.cyclic(0));
  }

  @Test
  void theGridIsAsSquareAsItCanBe() {
    Function<Tile, Place> tiles = Owners.blockCyclic(6, Tile::row, Tile::column);
    Function<Box, Place> boxes = Owners.blockCyclic(6, 10, 20);
    List<Integer> threeRowsOfFour = List.of(0, 1, 2, 0, 3, 4, 5, 3, 0, 1, 2, 0);
    assertThat(ranks(0, 12, n -> tiles.apply(new Tile(n / 4, n % 4)))).isEqualTo(threeRowsOfFour);
    assertThat(ranks(0, 12, n -> boxes.apply(Box.of(10, 20).shift(10L * (n / 4), 20L * (n % 4)))))
        .isEqualTo(threeRowsOfFour);
  }

  @Test
  void aPlaceKeepsItsPartOnAnotherRank() {
    assertThat(Place.device(1).onRank(2))
        .hasToString("device 1 of rank 2")
        .isNotEqualTo(Place.device(1));
    assertThat(Place.host().onRank(0)).hasToString("host of rank 0").isNotEqualTo(Place.rank(0));
    assertThat(Place.rank(0).onRank(3)).isEqualTo(Place.rank(3)).hasToString("rank 3");
    assertThat(Place.node(0).rankId()).isEmpty();
  }
}

package dev.heddle.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;

class GridTest {
  @Test
  void coveringRoundsUpAndHasAtLeastOneBlock() {
    assertThat(Grid.covering(129, 64)).isEqualTo(Grid.blocks(3).threads(64));
    assertThat(Grid.covering(128, 64)).hasSameHashCodeAs(Grid.of(2, 64));
    assertThat(Grid.covering(0, 64)).isEqualTo(Grid.of(1, 64));
    assertThat(Grid.blocks(2, 3, 4).threads(5, 6)).hasToString("2x3x4 blocks of 5x6 threads");
    assertThat(Grid.blocks(2, 3).threads(4, 1, 5)).hasToString("2x3 blocks of 4x1x5 threads");
  }

  @Test
  void emptyAndOverflowingGridsAreRefused() {
    assertThatIllegalArgumentException().isThrownBy(() -> Grid.of(0, 1));
    assertThatIllegalArgumentException().isThrownBy(() -> Grid.covering(5, 0));
    assertThatIllegalArgumentException().isThrownBy(() -> Grid.covering(-1, 1));
    assertThatIllegalArgumentException().isThrownBy(() -> Grid.covering(1L << 40, 1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Grid.blocks(65536, 65536))
        .withMessageContaining("65536x65536");
  }
}

package dev.heddle.linalg;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class TileKernelsTest {
  private final TileKernels kernels = TileKernels.of(Blas.AUTO);

  private static MemorySegment tile(double... columnMajor) {
    return Arena.ofAuto().allocateFrom(JAVA_DOUBLE, columnMajor);
  }

  @Test
  void eachKernelDoesWhatItsNameSays() {
    MemorySegment l = tile(4, 2, 99, 17);
    kernels.potrf(2, l);
    assertThat(l.toArray(JAVA_DOUBLE)).containsExactly(2, 1, 99, 4);

    MemorySegment b = tile(6, 11);
    kernels.trsm(1, 2, l.asReadOnly(), b);
    assertThat(b.toArray(JAVA_DOUBLE)).containsExactly(3, 2);

    MemorySegment c = tile(10, 10, 10, 10);
    kernels.syrk(2, 1, b, c);
    assertThat(c.toArray(JAVA_DOUBLE)).containsExactly(1, 4, 10, 6);

    kernels.gemm(2, 2, 1, b, tile(1, -1), c);
    assertThat(c.toArray(JAVA_DOUBLE)).containsExactly(-2, 2, 13, 8);
  }

  @Test
  void anIndefiniteTileNamesItsColumn() {
    assertThatExceptionOfType(NotPositiveDefiniteException.class)
        .isThrownBy(() -> kernels.potrf(2, tile(1, 2, 0, 1)))
        .matches(failure -> failure.column() == 1)
        .withMessageContaining("column 2 (counting from 1)");
  }

  @Test
  void unsuitableSegmentsAreRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> kernels.gemm(2, 2, 2, tile(1, 2, 3, 4), tile(1), tile(1, 2, 3, 4)))
        .withMessage("tile B has 8 bytes and cannot hold 2 x 2 doubles");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> kernels.potrf(1, tile(1).asReadOnly()))
        .withMessageContaining("read-only");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> kernels.potrf(1, MemorySegment.ofArray(new double[] {1})))
        .withMessageContaining("heap");
  }

  @Test
  void anOutputMayFollowAnInputButNotOverlapIt() {
    TileKernels kernels = TileKernels.of(Blas.AUTO);
    MemorySegment both = tile(3, 10);
    kernels.syrk(1, 1, both, both.asSlice(Double.BYTES));
    assertThat(both.toArray(JAVA_DOUBLE)).containsExactly(3, 1);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> kernels.gemm(1, 1, 2, tile(1, 1), both, both.asSlice(Double.BYTES)))
        .withMessage("tile C is written, but overlaps tile B");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> kernels.trsm(1, 1, both, both))
        .withMessageContaining("overlaps");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> kernels.syrk(1, 1, both, both))
        .withMessageContaining("overlaps");
  }
}

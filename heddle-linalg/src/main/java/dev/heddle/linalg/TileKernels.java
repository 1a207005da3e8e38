package dev.heddle.linalg;

import dev.heddle.linalg.kernel.Kernels;
import dev.heddle.linalg.kernel.View;
import java.lang.foreign.MemorySegment;

/**
 * The four dense kernels of a tiled Cholesky factorisation, for use as task bodies. Any number of
 * threads may call them at once, and each call runs on its caller alone.
 *
 * <p>A tile is a native segment of doubles, column after column without gaps. The output comes
 * last. A tile that is too small or on the heap, and an output that is read-only or overlaps an
 * input, get an {@link IllegalArgumentException}.
 */
public final class TileKernels {
  private final Kernels kernels;

  private TileKernels(Kernels kernels) {
    this.kernels = kernels;
  }

  /**
   * Returns kernels of the given kind.
   *
   * @throws UnsupportedOperationException if that kind {@linkplain Blas#whyUnavailable is missing}
   */
  public static TileKernels of(Blas blas) {
    return new TileKernels(blas.kernels());
  }

  /** Returns the kind in use, which is never {@link Blas#AUTO}. */
  public Blas blas() {
    return Blas.of(kernels);
  }

  /** Returns one line for people: what does the arithmetic and, for a fallback, why. */
  public String description() {
    return kernels.description();
  }

  /**
   * Overwrites the lower triangle of A (n × n) with L, where A = L Lᵀ. The upper triangle is
   * ignored and kept.
   *
   * @throws NotPositiveDefiniteException with the column within this tile
   */
  public void potrf(int n, MemorySegment a) {
    int failed = kernels.factor(output("A", a, n, n));
    if (failed >= 0) {
      throw new NotPositiveDefiniteException(failed);
    }
  }

  /** B ← B L⁻ᵀ, where B is m × n and L is the lower triangle of an n × n tile. */
  public void trsm(int m, int n, MemorySegment l, MemorySegment b) {
    checkApart("B", b, (long) m * n, "L", l, (long) n * n);
    kernels.solve(output("B", b, m, n), input("L", l, n, n));
  }

  /** C ← C − A Aᵀ on the lower triangle of C (n × n), where A is n × k. */
  public void syrk(int n, int k, MemorySegment a, MemorySegment c) {
    View operand = input("A", a, n, k);
    checkApart("C", c, (long) n * n, "A", a, (long) n * k);
    kernels.update(output("C", c, n, n), operand, operand, true);
  }

  /** C ← C − A Bᵀ, where C is m × n, A is m × k and B is n × k. */
  public void gemm(int m, int n, int k, MemorySegment a, MemorySegment b, MemorySegment c) {
    checkApart("C", c, (long) m * n, "A", a, (long) m * k);
    checkApart("C", c, (long) m * n, "B", b, (long) n * k);
    kernels.update(output("C", c, m, n), input("A", a, m, k), input("B", b, n, k), false);
  }

  /** Compares only the doubles that are used, so tiles may be tails of one segment. */
  private static void checkApart(
      String outputName,
      MemorySegment output,
      long written,
      String inputName,
      MemorySegment input,
      long read) {
    long start = Math.max(output.address(), input.address());
    long end = Math.min(endOf(output, written), endOf(input, read));
    if (output.isNative() && input.isNative() && start < end) {
      throw new IllegalArgumentException(
          "tile %s is written, but overlaps tile %s".formatted(outputName, inputName));
    }
  }

  private static long endOf(MemorySegment tile, long doubles) {
    return tile.address() + Math.min(doubles, tile.byteSize() / Double.BYTES) * Double.BYTES;
  }

  private static View output(String name, MemorySegment tile, int rows, int columns) {
    if (tile.isReadOnly()) {
      throw new IllegalArgumentException("tile " + name + " is written, but is read-only");
    }
    return input(name, tile, rows, columns);
  }

  private static View input(String name, MemorySegment tile, int rows, int columns) {
    if (!tile.isNative()) {
      throw new IllegalArgumentException("tile " + name + " is on the heap; it must be native");
    }
    if (rows < 0 || columns < 0 || (long) rows * columns > tile.byteSize() / Double.BYTES) {
      throw new IllegalArgumentException(
          "tile %s has %d bytes and cannot hold %d x %d doubles"
              .formatted(name, tile.byteSize(), rows, columns));
    }
    return View.dense(tile, 0, rows, columns);
  }

  @Override
  public String toString() {
    return "TileKernels[" + kernels.description() + "]";
  }
}

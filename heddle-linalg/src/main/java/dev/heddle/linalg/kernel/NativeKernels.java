package dev.heddle.linalg.kernel;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;

import java.lang.foreign.MemorySegment;

/**
 * Kernels on OpenBLAS. Products too small to repay a native call, and operands with steps that BLAS
 * cannot express, go to the Java kernels; the choice depends only on shapes.
 */
final class NativeKernels extends Kernels {
  static final NativeKernels INSTANCE = new NativeKernels();

  private static final long LEAST_MULTIPLIES = 20_000;

  /** OpenBLAS solves at half the speed it multiplies, so larger triangles are split. */
  private static final int SMALL_SOLVE = 32;

  /** Up to this size the vector kernels, which pack X only once, beat splitting the triangle. */
  private static final int VECTOR_SOLVE = 96;

  private static final TieredKernels JAVA = TieredKernels.INSTANCE;

  private NativeKernels() {}

  @Override
  public String description() {
    return OpenBlas.status();
  }

  @Override
  public void expectLargeJob() {
    JAVA.expectLargeJob();
  }

  private static boolean suits(View a, View b) {
    return a.rows() > 1
        && (long) a.rows() * b.rows() * a.columns() >= LEAST_MULTIPLIES
        && isColumnMajor(a)
        && isColumnMajor(b);
  }

  private static boolean isColumnMajor(View view) {
    return view.rowStep() == 1 && view.columnStep() >= view.rows();
  }

  @Override
  public void update(View c, View a, View b, boolean lower) {
    if (suits(a, b) && isColumnMajor(c)) {
      multiply(a, b, lower, true, c);
    } else {
      JAVA.update(c, a, b, lower);
    }
  }

  private static void multiply(View a, View b, boolean lower, boolean subtract, View c) {
    int square = lower ? b.rows() : 0;
    if (lower) {
      OpenBlas.syrk(b, subtract, c.rowRange(0, square));
    }
    int rest = a.rows() - square;
    if (rest > 0) {
      OpenBlas.gemm(a.rowRange(square, rest), b, subtract, c.rowRange(square, rest));
    }
  }

  @Override
  public void scatter(View c, int[] rows, int[] columns, View a, View b, boolean lower) {
    int height = a.rows();
    if (!suits(a, b) || (long) height * b.rows() > Workspace.NATIVE_PRODUCT) {
      JAVA.scatter(c, rows, columns, a, b, lower);
      return;
    }
    Workspace work = Workspace.current();
    MemorySegment buffer = work.nativeProduct();
    View product = View.dense(buffer, 0, height, b.rows());
    multiply(a, b, lower, false, product);
    Movers movers = JAVA.tier(a, b).movers;
    var target = new Target(c, rows, columns, lower);
    for (int left = 0; left < b.rows(); left += Microkernel.WIDTH) {
      int right = Math.min(left + Microkernel.WIDTH, b.rows());
      long offset = product.byteOffset(0, left);
      MemorySegment.copy(
          buffer, JAVA_DOUBLE_UNALIGNED, offset, work.right, 0, (right - left) * height);
      movers.subtract(target, 0, height, left, right, work.right, height);
    }
  }

  @Override
  boolean solveWhole(View x, View l) {
    if (!suits(x, l) || (VectorSupport.USABLE && l.rows() <= VECTOR_SOLVE)) {
      return JAVA.solveWhole(x, l);
    }
    if (l.rows() > SMALL_SOLVE) {
      return false;
    }
    OpenBlas.trsm(l, x);
    return true;
  }
}

package dev.heddle.linalg.kernel;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One thread's packing buffers, about 2 MB, and 2 more for OpenBLAS. They go when the thread does.
 */
final class Workspace {
  /** Rows of A packed at a time; at full depth they fill about half of a 512 kB cache. */
  static final int HEIGHT = 96;

  /** Rows of B packed at a time. */
  static final int WIDTH = 520;

  /** Columns of A and B packed at a time; a strip of B then stays in the first-level cache. */
  static final int DEPTH = 320;

  /** Doubles in {@link #nativeProduct()}: room for any tile of the default size. */
  static final int NATIVE_PRODUCT = 256 * 1024;

  /** Holds them in the threads' place, which would keep this class's loader alive. */
  private static final Map<Thread, Workspace> ALL =
      Collections.synchronizedMap(new WeakHashMap<>());

  private static final ThreadLocal<WeakReference<Workspace>> CURRENT =
      ThreadLocal.withInitial(
          () ->
              new WeakReference<>(
                  ALL.computeIfAbsent(Thread.currentThread(), _ -> new Workspace())));

  final double[] left = new double[HEIGHT * Microkernel.stripLength(1, DEPTH)];
  final double[] right = new double[WIDTH * Microkernel.stripLength(1, DEPTH)];

  /** A strip of the product, {@link #HEIGHT} doubles to a column. */
  final double[] product = new double[HEIGHT * Microkernel.WIDTH];

  private @Nullable MemorySegment nativeProduct;
  private int[] counting = {};

  static Workspace current() {
    return Objects.requireNonNull(CURRENT.get().get());
  }

  /** Returns 0, 1, 2 and so on, at least {@code length} of them. */
  int[] counting(int length) {
    if (counting.length < length) {
      counting = new int[Math.max(length, WIDTH)];
      Arrays.setAll(counting, i -> i);
    }
    return counting;
  }

  /** Returns room for a product that OpenBLAS writes. */
  MemorySegment nativeProduct() {
    if (nativeProduct == null) {
      nativeProduct = Arena.ofAuto().allocate((long) NATIVE_PRODUCT * Double.BYTES, 64);
    }
    return nativeProduct;
  }
}

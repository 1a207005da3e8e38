package dev.heddle.copy.internal;

import java.io.IOException;
import java.io.InputStream;
import java.lang.constant.ConstantDescs;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Specialises {@link ShortRuns} by making a hidden copy of that class for each size of run and each
 * pair of kinds of memory, on first use.
 *
 * <p>In a copy the size is a constant, which makes its loops two to three times faster. It also has
 * its own JIT profile, so a plan over heap or mapped segments does not slow one over native memory.
 */
final class KernelClones {
  /** The longest run that a clone moves. Beyond it a bulk copy repays its fixed cost. */
  static final int LONGEST_RUN = 128;

  private static final int WIDEST_CHUNK = 32;
  private static final int MEMORY_KINDS = 3;

  /** By the kinds of memory and then by the bytes that a run's chunks add up to. */
  private static final AtomicReferenceArray<Kernel> CLONES =
      new AtomicReferenceArray<>(MEMORY_KINDS * MEMORY_KINDS * 2 * LONGEST_RUN);

  private KernelClones() {}

  static Kernel forShortRuns(MemorySegment source, MemorySegment target, int runBytes) {
    int chunkBytes = Integer.highestOneBit(Math.min(runBytes, WIDEST_CHUNK));
    int covered = (runBytes + chunkBytes - 1) & -chunkBytes;
    int shape = covered - 1 + (covered == chunkBytes ? 0 : LONGEST_RUN);
    int index = (kind(source) * MEMORY_KINDS + kind(target)) * 2 * LONGEST_RUN + shape;
    Kernel kernel = CLONES.getAcquire(index);
    if (kernel == null) {
      CLONES.compareAndSet(index, null, define(chunkBytes, covered / chunkBytes));
      kernel = CLONES.get(index);
    }
    return kernel;
  }

  /** Gives a clone, as it initialises, one of the constants that it was defined with. */
  static int constant(MethodHandles.Lookup clone, int index) {
    try {
      return MethodHandles.classDataAt(clone, ConstantDescs.DEFAULT_NAME, int.class, index);
    } catch (IllegalAccessException e) {
      throw new LinkageError("A kernel cannot read its own class data", e);
    }
  }

  private static int kind(MemorySegment segment) {
    return !segment.isNative() ? 2 : segment.isMapped() ? 1 : 0;
  }

  private static Kernel define(int chunkBytes, int chunks) {
    try (InputStream file = ShortRuns.class.getResourceAsStream("ShortRuns.class")) {
      if (file == null) {
        throw new IOException("The class file of the copy loops cannot be read");
      }
      Class<?> clone =
          MethodHandles.lookup()
              .defineHiddenClassWithClassData(
                  file.readAllBytes(), List.of(chunkBytes, chunks), true)
              .lookupClass();
      return new SeparateKernel(
          clone.asSubclass(Kernel.class).getDeclaredConstructor().newInstance());
    } catch (IOException | ReflectiveOperationException | UnsupportedOperationException e) {
      System.getLogger(KernelClones.class.getName())
          .log(System.Logger.Level.DEBUG, "Short runs go by bulk copies", e);
      return BulkRuns.KERNEL;
    }
  }
}

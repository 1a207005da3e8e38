package dev.heddle.copy.internal;

import java.lang.foreign.MemorySegment;

/** The innermost loops of a copy, a conversion or a reduction. Stateless. */
public interface Kernel {
  /** Returns the size of the values that must not be split between steps. */
  default int grainBytes() {
    return 1;
  }

  /** Returns how much of the source makes this many bytes of the target. */
  default long sourceBytes(long targetBytes) {
    return targetBytes;
  }

  /** Moves {@code count} runs of {@code bytes} bytes, which lie the given strides apart. */
  void runs(
      MemorySegment source,
      long sourceAt,
      long sourceStride,
      MemorySegment target,
      long targetAt,
      long targetStride,
      long bytes,
      long count);

  /** Moves all the runs of each of a block's fields from {@code first} up to {@code end}. */
  default void fields(
      MemorySegment source,
      long sourceAt,
      MemorySegment target,
      long targetAt,
      FieldBlock block,
      Runs runs,
      int first,
      int end) {
    for (int f = first; f < end; f++) {
      runs(
          source,
          sourceAt + block.sourceOffsets[f],
          runs.sourceStride,
          target,
          targetAt + block.targetOffsets[f],
          runs.targetStride,
          runs.partBytes,
          runs.count);
    }
  }
}

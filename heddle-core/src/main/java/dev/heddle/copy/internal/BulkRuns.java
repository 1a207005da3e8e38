package dev.heddle.copy.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/** Copies each run with one bulk copy. */
final class BulkRuns implements Kernel {
  static final Kernel KERNEL = new BulkRuns();

  private BulkRuns() {}

  @Override
  public void runs(
      MemorySegment source,
      long sourceAt,
      long sourceStride,
      MemorySegment target,
      long targetAt,
      long targetStride,
      long bytes,
      long count) {
    for (long i = 0; i < count; i++) {
      copy(source, sourceAt + i * sourceStride, target, targetAt + i * targetStride, bytes);
    }
  }

  @Override
  public void fields(
      MemorySegment source,
      long sourceAt,
      MemorySegment target,
      long targetAt,
      FieldBlock block,
      Runs runs,
      int first,
      int end) {
    if (runs.count > 1) {
      Kernel.super.fields(source, sourceAt, target, targetAt, block, runs, first, end);
      return;
    }
    long bytes = runs.partBytes;
    long[] from = block.sourceOffsets;
    long[] to = block.targetOffsets;
    for (int f = first; f < end; f++) {
      copy(source, sourceAt + from[f], target, targetAt + to[f], bytes);
    }
  }

  /**
   * The overload without layouts has a second path, for a few bytes. Once anything in the process
   * has taken that, the JIT compiles it into these loops too, which halves their speed on runs of
   * 256 bytes.
   */
  private static void copy(
      MemorySegment source, long from, MemorySegment target, long to, long bytes) {
    MemorySegment.copy(source, JAVA_BYTE, from, target, JAVA_BYTE, to, bytes);
  }
}

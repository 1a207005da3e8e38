package dev.heddle.copy.internal;

import java.lang.foreign.MemorySegment;
import java.util.function.UnaryOperator;

/** Evenly spaced runs of consecutive bytes: the leaf of every loop. */
final class Runs extends UniformLoop {
  final long sourceStride;
  final long targetStride;
  final Kernel kernel;

  Runs(long count, long sourceStride, long targetStride, long runBytes, Kernel kernel) {
    super(count, runBytes);
    this.sourceStride = sourceStride;
    this.targetStride = targetStride;
    this.kernel = kernel;
  }

  @Override
  void moveWhole(
      MemorySegment source,
      long sourceAt,
      MemorySegment target,
      long targetAt,
      long first,
      long end) {
    kernel.runs(
        source,
        sourceAt + first * sourceStride,
        sourceStride,
        target,
        targetAt + first * targetStride,
        targetStride,
        partBytes,
        end - first);
  }

  @Override
  void moveWithin(
      MemorySegment source,
      long sourceAt,
      MemorySegment target,
      long targetAt,
      long part,
      long from,
      long to) {
    long sourceStart = sourceAt + part * sourceStride + kernel.sourceBytes(from);
    long targetStart = targetAt + part * targetStride + from;
    kernel.runs(source, sourceStart, 0, target, targetStart, 0, to - from, 1);
  }

  @Override
  long boundaryWithin(long position, boolean up) {
    int grain = kernel.grainBytes();
    return (up ? position + grain - 1 : position) & -grain;
  }

  @Override
  public Loop packed(Side side) {
    boolean converts = kernel instanceof Converter;
    return side == Side.SOURCE
        ? new Runs(count, partBytes, targetStride, partBytes, converts ? Copier.KERNEL : kernel)
        : new Runs(count, sourceStride, partBytes, partBytes, converts ? kernel : Copier.KERNEL);
  }

  @Override
  Loop withKernels(UnaryOperator<Kernel> replacement) {
    return new Runs(count, sourceStride, targetStride, partBytes, replacement.apply(kernel));
  }
}

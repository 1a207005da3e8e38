package dev.heddle.copy.internal;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Calls a kernel in a way that C2 cannot inline, so that its loops are compiled by themselves.
 *
 * <p>In a program with only one plan, C2 would inline all the way from the plan's caller, and reach
 * its limit of depth in the middle of a segment access. The loops then call and allocate for every
 * value, and are 70 times slower. A method handle that is not a constant ends inlining.
 */
final class SeparateKernel implements Kernel {
  private static final MethodType OF_RUNS =
      MethodType.methodType(void.class, MemorySegment.class, long.class, long.class)
          .appendParameterTypes(MemorySegment.class, long.class, long.class)
          .appendParameterTypes(long.class, long.class);
  private static final MethodType OF_FIELDS =
      MethodType.methodType(void.class, MemorySegment.class, long.class)
          .appendParameterTypes(MemorySegment.class, long.class)
          .appendParameterTypes(FieldBlock.class, Runs.class, int.class, int.class);

  private final int grainBytes;
  private final MethodHandle runs;
  private final MethodHandle fields;

  SeparateKernel(Kernel kernel) {
    grainBytes = kernel.grainBytes();
    runs = bind(kernel, "runs", OF_RUNS);
    fields = bind(kernel, "fields", OF_FIELDS);
  }

  private static MethodHandle bind(Kernel kernel, String name, MethodType type) {
    try {
      return MethodHandles.lookup().bind(kernel, name, type);
    } catch (ReflectiveOperationException cause) {
      throw new LinkageError(name, cause);
    }
  }

  @Override
  public int grainBytes() {
    return grainBytes;
  }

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
    try {
      runs.invokeExact(
          source, sourceAt, sourceStride, target, targetAt, targetStride, bytes, count);
    } catch (Throwable cause) {
      throw unchecked(cause);
    }
  }

  @Override
  public void fields(
      MemorySegment source,
      long sourceAt,
      MemorySegment target,
      long targetAt,
      FieldBlock block,
      Runs walk,
      int first,
      int end) {
    try {
      fields.invokeExact(source, sourceAt, target, targetAt, block, walk, first, end);
    } catch (Throwable cause) {
      throw unchecked(cause);
    }
  }

  /** Kernels declare no checked exceptions. */
  private static RuntimeException unchecked(Throwable cause) {
    if (cause instanceof Error error) {
      throw error;
    }
    return (RuntimeException) cause;
  }
}

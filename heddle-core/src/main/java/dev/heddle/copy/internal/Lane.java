package dev.heddle.copy.internal;

/**
 * One pair of fields: for each point, the value at {@code sourceOffset + slot * sourceStride}
 * becomes {@code bytes} bytes at the like place in the target.
 */
public record Lane(
    long sourceOffset,
    long sourceStride,
    long targetOffset,
    long targetStride,
    long bytes,
    Kernel kernel) {

  long sourceBytes() {
    return kernel.sourceBytes(bytes);
  }

  /** Returns whether consecutive slots are consecutive bytes on both sides. */
  boolean isContiguous() {
    return sourceStride == sourceBytes() && targetStride == bytes;
  }

  /** Returns whether other fields or padding lie between this one's values on some side. */
  boolean isInterleaved() {
    return sourceStride > sourceBytes() || targetStride > bytes;
  }

  /** Returns whether {@code next} starts where this one ends, at every point and on both sides. */
  boolean isFollowedBy(Lane next) {
    return sourceOffset + sourceBytes() == next.sourceOffset
        && targetOffset + bytes == next.targetOffset
        && movesLike(next);
  }

  boolean hasShapeOf(Lane other) {
    return bytes == other.bytes && movesLike(other);
  }

  private boolean movesLike(Lane other) {
    return sourceStride == other.sourceStride
        && targetStride == other.targetStride
        && kernel.equals(other.kernel);
  }

  Lane widen(long moreBytes) {
    return new Lane(
        sourceOffset, sourceStride, targetOffset, targetStride, bytes + moreBytes, kernel);
  }

  /** Returns this lane without its offsets, which is what the lanes of a field block share. */
  Lane shape() {
    return new Lane(0, sourceStride, 0, targetStride, bytes, kernel);
  }
}

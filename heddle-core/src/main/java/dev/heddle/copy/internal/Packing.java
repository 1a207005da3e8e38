package dev.heddle.copy.internal;

import dev.heddle.copy.CopyPlan;
import java.lang.foreign.MemorySegment;

/**
 * A plan cut in two, for a source and a target that share no memory: one half gathers the plan's
 * bytes into a dense buffer, all fields together, and the other scatters or reduces them into the
 * target. Equal plans order the buffer alike in every process. Thread-safe.
 */
public final class Packing {
  private final Transfer transfer;

  private Packing(Transfer transfer) {
    this.transfer = transfer;
  }

  /** Returns a plan's packing. The plan keeps what is costly to make. */
  public static Packing of(CopyPlan plan) {
    return new Packing(Transfer.of(plan));
  }

  /** Returns the size of the buffer. */
  public long bytes() {
    return transfer.loop().bytes();
  }

  /**
   * Fills the start of {@code buffer} from {@code source}, on the calling thread.
   *
   * @throws IllegalArgumentException if a segment is too small, or the buffer is read-only
   */
  public void pack(MemorySegment source, MemorySegment buffer) {
    transfer.checkSize(Side.SOURCE, source.byteSize());
    checkBuffer(buffer);
    transfer.packed(Side.TARGET).moveAll(source, buffer);
  }

  /**
   * Does to {@code target} what the plan would have done from the source that was packed.
   *
   * @throws IllegalArgumentException if a segment is too small, or the target is read-only
   */
  public void unpack(MemorySegment buffer, MemorySegment target) {
    checkBuffer(buffer);
    transfer.checkSize(Side.TARGET, target.byteSize());
    transfer.packed(Side.SOURCE).moveAll(buffer, target);
  }

  private void checkBuffer(MemorySegment buffer) {
    if (buffer.byteSize() < bytes()) {
      throw new IllegalArgumentException(
          "The buffer has " + buffer.byteSize() + " bytes but the plan moves " + bytes());
    }
  }
}

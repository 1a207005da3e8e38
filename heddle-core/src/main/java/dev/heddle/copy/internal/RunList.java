package dev.heddle.copy.internal;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Lists what a loop would copy, for channels that hand the work to a device. */
public final class RunList implements Kernel {
  /** {@code count} runs of {@code bytes} bytes, which lie the given strides apart. */
  public record Entry(
      long sourceAt, long sourceStride, long targetAt, long targetStride, long bytes, long count) {}

  private final List<Entry> entries = new ArrayList<>();

  // Whether the loop does more than copy.
  private boolean computes;

  private RunList() {}

  /**
   * Returns the runs of a move, joined where they are adjacent or evenly spaced.
   *
   * @throws IllegalArgumentException if the move reduces or converts
   */
  public static List<Entry> of(Channel.Move move) {
    RunList list = list(move.loop(), move.sourceAt(), move.targetAt(), move.from(), move.to());
    if (list.computes) {
      throw new IllegalArgumentException("A device's copy engine can neither reduce nor convert");
    }
    return list.entries;
  }

  /** Returns the runs of a whole loop, or none if it is empty or does more than copy. */
  public static List<Entry> of(Loop loop) {
    return loop.bytes == 0 ? List.of() : list(loop, 0, 0, 0, loop.bytes).entries;
  }

  private static RunList list(Loop loop, long sourceAt, long targetAt, long from, long to) {
    RunList list = new RunList();
    Loop listing =
        loop.withKernels(
            kernel -> {
              list.computes |= !(kernel instanceof Copier);
              return list;
            });
    if (!list.computes) {
      listing.move(MemorySegment.NULL, sourceAt, MemorySegment.NULL, targetAt, from, to);
    }
    return list;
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
    if (count > 1 && (sourceStride != bytes || targetStride != bytes)) {
      entries.add(new Entry(sourceAt, sourceStride, targetAt, targetStride, bytes, count));
    } else if (entries.isEmpty() || !extendLast(sourceAt, targetAt, bytes * count)) {
      long all = bytes * count;
      entries.add(new Entry(sourceAt, all, targetAt, all, all, 1));
    }
  }

  private boolean extendLast(long sourceAt, long targetAt, long bytes) {
    Entry last = entries.getLast();
    long sourceGap = sourceAt - last.sourceAt;
    long targetGap = targetAt - last.targetAt;
    Entry joined;
    if (last.count == 1 && sourceGap == last.bytes && targetGap == last.bytes) {
      long all = last.bytes + bytes;
      joined = new Entry(last.sourceAt, all, last.targetAt, all, all, 1);
    } else if (bytes != last.bytes) {
      return false;
    } else if (last.count == 1 && sourceGap >= bytes && targetGap >= bytes) {
      joined = new Entry(last.sourceAt, sourceGap, last.targetAt, targetGap, bytes, 2);
    } else if (sourceGap == last.count * last.sourceStride
        && targetGap == last.count * last.targetStride) {
      joined =
          new Entry(
              last.sourceAt,
              last.sourceStride,
              last.targetAt,
              last.targetStride,
              bytes,
              last.count + 1);
    } else {
      return false;
    }
    entries.set(entries.size() - 1, joined);
    return true;
  }
}

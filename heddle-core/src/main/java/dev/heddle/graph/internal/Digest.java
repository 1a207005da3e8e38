package dev.heddle.graph.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Slot;
import dev.heddle.graph.GraphMismatchException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;

/**
 * The hash of this rank's own contents of a parcel, and the tasks that make it and hold it against
 * another rank's. Being tasks, they keep their place among the parcel's writers, and a recording
 * repeats them.
 */
final class Digest {
  /** About how much of a layout with gaps is packed at a time. */
  private static final long SLAB_BYTES = 1 << 20;

  private final OpenGraph graph;
  private final Slot<?> slot;
  private final long sequence;

  /** Once this has run, the value is there and equals that of the parcel's home. */
  TaskNode last;

  /** Published by the end of the task that makes it. */
  long value;

  /** Submits the task that makes the hash, from a read that is not yet added to it. */
  Digest(Runner runner, Chain<?> chain, long sequence, Function<TaskNode, Input<?>> contents) {
    this.graph = runner.graph;
    this.slot = chain.slot;
    this.sequence = sequence;
    this.last = TaskNode.errand(graph, "digest", slot, sequence);
    Input<?> input = last.add(contents.apply(last));
    // An object parcel may be blank, and then cannot be opened.
    input.opens = slot instanceof NativeSlot;
    // Only a graph can change the runtime's own memory, and each that does drops the kept hash.
    boolean lasts = input.opens && !slot.isWrapped() && !chain.whereabouts().written;
    last.body = () -> value = lasts ? keptOrNew(input) : of(input);
    last.link(runner);
  }

  private long keptOrNew(Input<?> input) {
    Long kept = slot.scope().registry().digestOf(slot);
    if (kept == null) {
      kept = of(input);
      slot.scope().registry().keepDigest(slot, kept);
    }
    return kept;
  }

  private long of(Input<?> input) {
    if (!input.opens) {
      Object contents = input.source.isBlank() ? null : input.source.openRead(null);
      return contents == null ? 0 : Fingerprint.ofContents(graph.exchange().cluster, contents);
    }
    MemorySegment bytes = (MemorySegment) Objects.requireNonNull(input.value);
    Layout layout = slot.layout();
    return bytes.byteSize() == layout.byteSize() && NativeSlot.hasGaps(layout)
        ? ofPoints(bytes, layout)
        : Fingerprint.ofBytes(bytes);
  }

  /** Leaves out the gaps, which hold the user's other data or whatever was there before. */
  private static long ofPoints(MemorySegment bytes, Layout layout) {
    long hash = 0;
    for (Box box : layout.boxes()) {
      long rowBytes = box.isEmpty() ? 0 : layout.dense(box).byteSize() / box.extent(0);
      long rows = Math.max(1, SLAB_BYTES / Math.max(1, rowBytes));
      for (long row = box.lower(0); rowBytes > 0 && row < box.upper(0); row += rows) {
        Box slab = Box.range(row, Math.min(row + rows, box.upper(0)));
        for (int axis = 1; axis < box.dimensions(); axis++) {
          slab = slab.by(box.lower(axis), box.upper(axis));
        }
        Layout dense = layout.dense(slab);
        MemorySegment packed = MemorySegment.ofArray(new byte[Math.toIntExact(dense.byteSize())]);
        CopyPlan.of(layout, dense, slab).run(bytes, packed);
        hash = Program.mix(hash, Fingerprint.ofBytes(packed));
      }
    }
    return hash;
  }

  boolean hasSucceeded() {
    Version end = last.completion();
    return end.isProduced() && end.failure == null;
  }

  /** Submits the task that ends the graph unless a note has the same hash. */
  void compareWith(Runner runner, Arrival word) {
    TaskNode task = TaskNode.errand(graph, "compare", slot, sequence);
    task.add(new Event.AfterTask(task, last));
    task.add(new Event.AfterTask(task, last)).version = word;
    task.body =
        () -> {
          if (((Notes.Data) Objects.requireNonNull(word.note)).digest() != value) {
            throw differs();
          }
        };
    last = task;
    task.link(runner);
  }

  private GraphMismatchException differs() {
    String report =
        "The contents of %s differ between ranks %d and %d. Give every rank the same, or set a parcel that has an owner, whose value then counts"
            .formatted(slot, OnceTraffic.homeOf(slot), graph.exchange().rank);
    graph.exchange().endEverywhere(Ending.Kind.MISMATCHED, report, List.of());
    return new GraphMismatchException(report);
  }
}

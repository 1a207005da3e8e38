package dev.heddle.graph.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.NativeSlot;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Memory that lives only while its task runs: scratch, unless a subclass fills it. */
class Temporary extends Binding<MemorySegment> {
  private final Layout layout;

  Temporary(TaskNode task, Layout layout) {
    super(task);
    this.layout = layout;
    task.mayNeed(layout.byteSize());
  }

  @Override
  final int link(Runner runner) {
    return 0;
  }

  @Override
  final long bytesNeeded() {
    return layout.byteSize();
  }

  @Override
  final void open() {
    value = fill(NativeSlot.slice(buffer, layout.byteSize()));
  }

  MemorySegment fill(MemorySegment memory) {
    return memory;
  }

  @Override
  final void finish(Runner runner, @Nullable Failure failure) {}

  @Override
  String describe() {
    return "its scratch memory";
  }

  @Override
  public final Layout layout() {
    return layout;
  }

  /** A box or some fields, packed from the parcels that hold them. */
  static final class Gather extends Temporary {
    final List<Input<MemorySegment>> parts;
    private boolean packedElsewhere;

    Gather(TaskNode task, Layout layout, List<Input<MemorySegment>> parts) {
      super(task, layout);
      this.parts = parts;
    }

    boolean hasBlankPart() {
      return parts.stream().anyMatch(part -> part.source.isBlank());
    }

    private Box boxFrom(NativeSlot source) {
      return layout().bounds().intersect(source.layout().bounds());
    }

    /** Returns a dense layout of what it takes from one part. */
    Layout layoutOfPart(NativeSlot source) {
      return parts.size() == 1 ? layout() : layout().dense(boxFrom(source));
    }

    /** Returns about how many of its bytes come from one part. */
    long bytesFrom(NativeSlot source) {
      return layout().byteSize()
          / Math.max(1, layout().bounds().volume())
          * boxFrom(source).volume();
    }

    /** Returns the reserved memory, for a caller that will copy the parts that aren't blank. */
    MemorySegment packElsewhere() {
      packedElsewhere = true;
      MemorySegment memory = NativeSlot.slice(buffer, layout().byteSize());
      return hasBlankPart() ? memory.fill((byte) 0) : memory;
    }

    @Override
    MemorySegment fill(MemorySegment memory) {
      if (!packedElsewhere) {
        MemorySegment target = packElsewhere();
        for (Input<MemorySegment> part : parts) {
          NativeSlot source = NativeSlot.of(part.source);
          if (!source.isBlank()) {
            source.copyTo(boxFrom(source), layout(), target);
          }
        }
      }
      return memory.asReadOnly();
    }

    @Override
    String describe() {
      return "the box " + layout().bounds();
    }
  }
}

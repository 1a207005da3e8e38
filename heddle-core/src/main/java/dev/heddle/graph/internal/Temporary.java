package dev.heddle.graph.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Start;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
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

  @Override
  Start start() {
    return Start.ZEROS;
  }

  MemorySegment fill(MemorySegment memory) {
    return Objects.requireNonNull(buffer).isPristine() ? memory : memory.fill((byte) 0);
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

    /** By part, as the task found it: its own output may give one memory before it is packed. */
    private final boolean[] blank;

    /** By part, kept from one replay to the next. */
    private final @Nullable CopyPlan[] plans;

    Gather(TaskNode task, Layout layout, List<Input<MemorySegment>> parts) {
      super(task, layout);
      this.parts = parts;
      this.blank = new boolean[parts.size()];
      this.plans = new CopyPlan[parts.size()];
    }

    @Override
    Start start() {
      return Start.CONTENTS;
    }

    @Override
    @Nullable Failure resolve() {
      for (int i = 0; i < blank.length; i++) {
        Input<MemorySegment> part = parts.get(i);
        if (part.resolve() == null) {
          blank[i] = part.source.isBlank();
          if (part.source.isFreed()) {
            return readOfFreed(part.source);
          }
        }
      }
      return null;
    }

    boolean isBlank(int part) {
      return blank[part];
    }

    boolean hasBlankPart() {
      for (boolean one : blank) {
        if (one) {
          return true;
        }
      }
      return false;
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
        for (int i = 0; i < plans.length; i++) {
          NativeSlot source = NativeSlot.of(parts.get(i).source);
          if (!blank[i]) {
            source.copyTo(planOf(i, source), target);
          }
        }
      }
      return Objects.requireNonNull(buffer).readOnlyPrefix(memory.byteSize());
    }

    private CopyPlan planOf(int part, NativeSlot source) {
      CopyPlan known = plans[part];
      if (known == null) {
        known = source.planTo(boxFrom(source), layout());
        plans[part] = known;
      }
      return known;
    }

    @Override
    void rearm() {
      packedElsewhere = false;
    }

    @Override
    String describe() {
      return "the box " + layout().bounds();
    }
  }
}

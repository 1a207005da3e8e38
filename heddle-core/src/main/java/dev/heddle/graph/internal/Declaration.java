package dev.heddle.graph.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Start;
import dev.heddle.graph.Access;
import dev.heddle.graph.Use;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** A use that belongs to no task yet, and the rules for which task may make it. */
public abstract non-sealed class Declaration<T> implements Use<T> {
  private Declaration() {}

  /** Returns the binding through which the task's body reaches the data, not yet added to it. */
  abstract Binding<T> bind(TaskNode task);

  @Override
  public final Use<Access<T>> access() {
    Declaration<T> inner = this;
    return new Declaration<>() {
      @Override
      Binding<Access<T>> bind(TaskNode task) {
        return new Handle<>(task, task.add(inner.bind(task)));
      }
    };
  }

  @SuppressWarnings("unchecked") // a slot's use has the slot's type
  public static <T> Use<T> read(Parcel<T> parcel) {
    Slot<T> slot = (Slot<T>) Objects.requireNonNull(parcel, "parcel");
    if (slot.isOnce()) {
      return newRead(slot);
    }
    Object known = slot.readUse;
    if (known == null) {
      known = newRead(slot);
      slot.readUse = known;
    }
    return (Use<T>) known;
  }

  private static <T> Use<T> newRead(Parcel<T> parcel) {
    return new Declaration<>() {
      @Override
      Binding<T> bind(TaskNode task) {
        return Input.of(task, Slot.of(parcel));
      }
    };
  }

  public static <T> Use<T> write(Parcel<T> parcel, Start start) {
    return new Declaration<>() {
      @Override
      Binding<T> bind(TaskNode task) {
        Slot<T> slot = Slot.of(parcel);
        return slot.isOnce()
            ? new Output.OfOnce<>(task, writtenHere(task, slot), start)
            : new Output.InOrder<>(task, rewritable(task, slot, "write"), start);
      }
    };
  }

  public static <T> Use<T> update(Parcel<T> parcel) {
    return new Declaration<>() {
      @Override
      Binding<T> bind(TaskNode task) {
        return new Output.InOrder<>(
            task, rewritable(task, Slot.of(parcel), "update"), Start.CONTENTS);
      }
    };
  }

  public static <T> Use<T> commute(Parcel<T> parcel) {
    return new Declaration<>() {
      @Override
      Binding<T> bind(TaskNode task) {
        return new Commutation.Member<>(task, rewritable(task, Slot.of(parcel), "commute on"));
      }
    };
  }

  public static <T> Use<T> reduce(Parcel<T> parcel, BinaryOperator<T> merge) {
    Objects.requireNonNull(merge, "merge");
    return new Declaration<>() {
      @Override
      Binding<T> bind(TaskNode task) {
        Chain<T> chain = rewritable(task, Slot.of(parcel), "reduce into");
        return task.graph.exchange == null
            ? new Reduction.Member<>(task, chain, merge)
            : new RankReduction.Contribution<>(task, chain, merge);
      }
    };
  }

  public static Use<MemorySegment> reduceValues(
      Parcel<MemorySegment> parcel, dev.heddle.copy.Reduction operator) {
    Layout layout = Objects.requireNonNull(parcel, "parcel").layout();
    return reduce(parcel, new ValueMerge(layout, Objects.requireNonNull(operator, "operator")));
  }

  public static <T> Use<T> take(Parcel<T> from, Parcel<T> to) {
    return new Declaration<>() {
      @Override
      Binding<T> bind(TaskNode task) {
        Slot<T> source = Slot.of(from);
        Slot<T> target = Slot.of(to);
        String problem = obstacleToTaking(source, target);
        if (problem != null) {
          throw new IllegalArgumentException(
              "%s cannot take %s over as %s: %s".formatted(task, source, target, problem));
        }
        return new Output.Take<>(task, source, writtenHere(task, target));
      }
    };
  }

  private static @Nullable String obstacleToTaking(Slot<?> from, Slot<?> to) {
    if (!from.isOnce() || !to.isOnce()) {
      return "both must be once parcels";
    } else if (Objects.equals(from.space(), to.space()) && Objects.equals(from.key(), to.key())) {
      return "they are the same parcel";
    } else if (from.readers() == Slot.KEPT) {
      return "the first is kept";
    } else if (from.getClass() != to.getClass()) {
      return "only one is a native parcel";
    } else if (from instanceof NativeSlot && from.layout().byteSize() != to.layout().byteSize()) {
      return "they have " + from.layout().byteSize() + " and " + to.layout().byteSize() + " bytes";
    }
    return null;
  }

  public static Use<MemorySegment> scratch(Layout layout) {
    Objects.requireNonNull(layout, "layout");
    return new Declaration<>() {
      @Override
      Binding<MemorySegment> bind(TaskNode task) {
        return new Temporary(task, layout);
      }
    };
  }

  public static Use<MemorySegment> gather(Parcel<MemorySegment> parcel, Fields fields) {
    Layout whole = parcel.layout();
    Layout packed = whole.dense(whole.bounds(), fields);
    List<Box> boxes = whole.boxes();
    if (boxes.size() > 1) {
      Layout.Builder sparse = Layout.builder(packed.fields(), boxes);
      return gather(sparse.build(), List.of(parcel));
    }
    return gather(packed, List.of(parcel));
  }

  public static Use<MemorySegment> gather(TiledArray array, Box box, @Nullable Fields fields) {
    Layout whole = array.layout();
    Box inside = box.intersect(whole.bounds());
    List<Box> boxes = array.boxes(inside);
    if (fields == null && boxes.size() == 1 && boxes.getFirst().equals(inside)) {
      return wholeTile(array.at(inside));
    }
    Layout packed = fields == null ? whole.dense(inside) : whole.dense(inside, fields);
    return gather(packed, boxes.stream().map(array::at).toList());
  }

  private static Use<MemorySegment> wholeTile(Parcel<MemorySegment> tile) {
    return new Declaration<>() {
      @Override
      Binding<MemorySegment> bind(TaskNode task) {
        return task.noteBox(Input.of(task, Slot.of(tile)));
      }
    };
  }

  private static Use<MemorySegment> gather(Layout packed, List<Parcel<MemorySegment>> sources) {
    return new Declaration<>() {
      @Override
      Binding<MemorySegment> bind(TaskNode task) {
        List<Input<MemorySegment>> parts = new ArrayList<>(sources.size());
        for (Parcel<MemorySegment> source : sources) {
          parts.add(task.dependOn(source));
        }
        return task.noteBox(new Temporary.Gather(task, packed, parts));
      }
    };
  }

  private static <T> Slot<T> writtenHere(TaskNode task, Slot<T> once) {
    return once.isElsewhere() ? task.graph.exchange().once.standInFor(task, once) : once;
  }

  private static <T> Chain<T> rewritable(TaskNode task, Slot<T> slot, String verb) {
    if (slot.isOnce()) {
      throw new IllegalArgumentException(
          "%s cannot %s %s, which is a once parcel: write it or take it"
              .formatted(task, verb, slot));
    }
    if (task.isKeyed()) {
      throw new IllegalArgumentException(
          "%s cannot %s %s: a task space writes only once parcels".formatted(task, verb, slot));
    }
    return task.graph.parcels.chainToWrite(slot, task.name);
  }
}

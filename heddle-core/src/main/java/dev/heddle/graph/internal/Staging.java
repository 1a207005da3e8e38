package dev.heddle.graph.internal;

import dev.heddle.copy.Field;
import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.HostRegion;
import dev.heddle.copy.internal.Region;
import dev.heddle.data.internal.DeviceData;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Need;
import dev.heddle.data.internal.Need.Kind;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Start;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.queue.AsyncValue;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongUnaryOperator;

/** What each kind of binding means for a task whose data is, or must be, on a device. */
final class Staging {
  private static final AsyncValue<?> NOTHING = AsyncValue.of(List.of());

  private Staging() {}

  /** Returns a value that ends once all the copies have, at no cost if there are none. */
  static AsyncValue<?> all(List<AsyncValue<?>> copies) {
    return copies.isEmpty() ? NOTHING : AsyncValue.allOf(copies);
  }

  /** Returns whether the binding is native data that a task on a device gets a buffer for. */
  static boolean takesDeviceBuffer(Binding<?> binding) {
    return switch (binding) {
      case Input<?> input -> input.opens && input.source instanceof NativeSlot;
      case Temporary _ -> true;
      default -> binding.slot() instanceof NativeSlot;
    };
  }

  /** Returns whether the task may not change the binding's native data. */
  static boolean isReadOnly(Binding<?> binding) {
    return binding instanceof Input<?> || binding instanceof Temporary.Gather;
  }

  /** Returns the device memory that the task needs, with each size rounded by {@code charge}. */
  static long deviceBytes(TaskNode task, LongUnaryOperator charge) {
    long total = 0;
    Set<Slot<?>> counted = new HashSet<>();
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (takesDeviceBuffer(binding)
          && !(binding instanceof Input<?> input
              && !input.source.isBlank()
              && !counted.add(input.source))) {
        long sum = total + charge.applyAsLong(binding.layout().byteSize());
        total = sum < 0 ? Long.MAX_VALUE : sum;
      }
    }
    return total;
  }

  /**
   * Returns the host memory for a binding of a task on a device: the room that results return to.
   */
  static long hostBytes(Binding<?> binding) {
    boolean returns =
        binding instanceof Reduction.Member<?>
            || (binding instanceof Output<?> output && output.target.keepsBuffer());
    return returns ? binding.bytesNeeded() : Slot.NO_BUFFER;
  }

  /** Readies the host's side of a binding that takes a device buffer, and returns its need. */
  static Need open(Binding<?> binding) {
    long bytes = binding.layout().byteSize();
    if (binding instanceof Input<?> input && input.source instanceof NativeSlot slot) {
      input.checkReadable();
      return slot.isBlank() ? new Need(Kind.ZEROS, bytes) : new Need(Kind.READ, slot);
    }
    if (binding instanceof Temporary.Gather gather) {
      boolean partly = gather.hasBlankPart() || isPadded(gather.layout());
      return new Need(partly ? Kind.PARTLY_PACKED : Kind.PACKED, bytes);
    }
    Kind kind =
        switch (binding.start()) {
          case CONTENTS ->
              Objects.requireNonNull(binding.slot()).isBlank() ? Kind.ZEROS : Kind.UPDATE;
          case ZEROS -> Kind.ZEROS;
          case IDENTITY -> Kind.PACKED;
          case ANYTHING -> Kind.ANYTHING;
        };
    if (binding instanceof Reduction.Member<?> || binding.start() == Start.IDENTITY) {
      binding.open();
    }
    if (binding instanceof Output<?> output && output.target instanceof NativeSlot slot) {
      slot.openForDevice(output.buffer, output.keepsContents());
      output.buffer = null;
      return new Need(kind, slot);
    }
    return new Need(kind, bytes);
  }

  private static boolean isPadded(Layout dense) {
    long pointBytes = 0;
    for (Field field : dense.fields()) {
      pointBytes += field.byteSize();
    }
    return pointBytes * dense.bounds().volume() < dense.byteSize();
  }

  /** Adds to a list that is empty and immutable for most tasks. */
  static List<DeviceBuffer> plus(List<DeviceBuffer> some, DeviceBuffer another) {
    List<DeviceBuffer> more = some.isEmpty() ? new ArrayList<>(2) : some;
    more.add(another);
    return more;
  }

  /** Packs a box or some fields into a region, moving only those bytes. */
  static AsyncValue<?> gather(DeviceData data, Temporary.Gather gather, Region target, int device) {
    List<AsyncValue<?>> copies = new ArrayList<>();
    for (int i = 0; i < gather.parts.size(); i++) {
      if (!gather.isBlank(i)) {
        NativeSlot part = NativeSlot.of(gather.parts.get(i).source);
        copies.add(data.gather(part, gather.layout(), target, device));
      }
    }
    return all(copies);
  }

  /** Brings to the host what a task that runs there needs, and ends when its body may run. */
  static AsyncValue<?> toHost(DeviceData data, TaskNode task) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (hasBeenOnDevice(binding)) {
        return data.breakdown().guardUnlessBroken(() -> fetch(data, task));
      }
    }
    return NOTHING;
  }

  private static boolean hasBeenOnDevice(Binding<?> binding) {
    return binding instanceof Temporary.Gather gather
        ? gather.parts.stream().anyMatch(part -> NativeSlot.of(part.source).hasBeenOnDevice())
        : binding.slot() instanceof NativeSlot slot && slot.hasBeenOnDevice();
  }

  private static AsyncValue<?> fetch(DeviceData data, TaskNode task) {
    List<AsyncValue<?>> moves = new ArrayList<>();
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Temporary.Gather gather) {
        if (data.breakdown().hasHappened()) {
          gather.parts.forEach(
              part -> moves.add(data.toHost(NativeSlot.of(part.source), true, false)));
        } else if (hasBeenOnDevice(gather)) {
          moves.add(gather(data, gather, new HostRegion(gather.packElsewhere(), Places.ANY), -1));
        }
      } else if (binding.slot() instanceof NativeSlot slot && slot.hasBeenOnDevice()) {
        boolean writes = binding.writes() && !(binding instanceof Output.Barrier<?>);
        if (writes || binding.readsContents()) {
          moves.add(data.toHost(slot, binding.readsContents(), writes));
        }
      }
    }
    return all(moves);
  }
}

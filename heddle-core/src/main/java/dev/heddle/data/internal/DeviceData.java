package dev.heddle.data.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.HostRegion;
import dev.heddle.copy.internal.Memory;
import dev.heddle.copy.internal.Region;
import dev.heddle.copy.internal.Transfer;
import dev.heddle.data.internal.Copies.Replica;
import dev.heddle.device.DeviceException;
import dev.heddle.device.internal.Breakdown;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.device.internal.Devices;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps parcels coherent between the host and a runtime's devices.
 *
 * <p>The graph's dependencies already give a parcel to one writer or to many readers. What remains
 * is where its contents are. A reader gets a copy from wherever they are whole, and readers at one
 * place share that copy. A writer's place ends up with the only one. Nothing goes back to the host
 * until the host reads it or the device needs the room.
 *
 * <p>One monitor guards every {@link Copies} and {@link DeviceShelf}. Copies are started, and
 * values completed, only after leaving it, because either may run the next step on the same thread.
 */
public final class DeviceData {
  private static final AsyncValue<@Nullable Void> DONE = AsyncValue.<@Nullable Void>of(null);

  private static final long LOOK_MILLIS = 100;

  private final Devices devices;
  private final Breakdown breakdown;
  private final List<DeviceShelf> shelves = new ArrayList<>();
  private long evictions;
  private boolean closing;

  public DeviceData(Devices devices) {
    this.devices = devices;
    this.breakdown = devices.breakdown();
    for (DeviceContext context : devices.all()) {
      shelves.add(new DeviceShelf(this, context, shelves.size()));
    }
  }

  public Devices devices() {
    return devices;
  }

  public Breakdown breakdown() {
    return breakdown;
  }

  /** Hears of an error that may have swallowed the news that a kernel or copy has ended. */
  public void lostNews(VirtualMachineError error) {
    if (breakdown.hasWaits() || hasCopies()) {
      breakdown.note(error);
    }
  }

  private synchronized boolean hasCopies() {
    for (int i = 0; i < shelves.size(); i++) {
      if (shelves.get(i).copyPins > 0) {
        return true;
      }
    }
    return false;
  }

  public synchronized long evictions() {
    return evictions;
  }

  void countEviction(Replica victim) {
    evictions++;
    devices.traceEviction(victim.device, victim.buffer.byteSize());
  }

  /**
   * Makes a change under the monitor, lets waiting reservations go on, and does what is left. After
   * a {@link Breakdown} it does nothing.
   */
  void change(Consumer<List<Runnable>> change) {
    int strays = breakdown.strays();
    try {
      List<Runnable> afterwards = new ArrayList<>(2);
      apply(change, afterwards);
      for (int i = 0; i < afterwards.size() && !breakdown.hasHappened(); i++) {
        afterwards.get(i).run();
      }
    } catch (VirtualMachineError error) {
      breakdown.note(error);
    }
    breakdown.noteStraysSince(strays);
  }

  private synchronized void apply(Consumer<List<Runnable>> change, List<Runnable> afterwards) {
    if (breakdown.hasHappened()) {
      return;
    }
    try {
      change.accept(afterwards);
      for (DeviceShelf shelf : shelves) {
        shelf.advance(afterwards);
      }
    } catch (VirtualMachineError error) {
      // Before the monitor is left, so that nobody builds on half a change.
      breakdown.note(error);
    }
    if (closing) {
      notifyAll();
    }
  }

  Copies copiesOf(NativeSlot slot) {
    Copies copies = slot.copies;
    if (copies == null) {
      copies = new Copies(slot, shelves.size());
      slot.copies = copies;
    }
    return copies;
  }

  /** Asks for a task's buffers. Once granted, they are held until {@link #end}. */
  public void reserve(Reservation reservation) {
    change(_ -> shelves.get(reservation.device()).enqueue(reservation));
  }

  /** Adds a parcel to a granted reservation if it is whole on that device, or returns null. */
  public synchronized @Nullable Need extend(Reservation reservation, NativeSlot slot) {
    Copies copies = slot.copies;
    Replica replica = copies == null ? null : copies.replicas[reservation.device()];
    if (replica == null || !replica.isWhole()) {
      return null;
    }
    Need need = new Need(Need.Kind.READ, slot);
    shelves.get(reservation.device()).pinExisting(need);
    reservation.needs().add(need);
    return need;
  }

  /** Fails the reservations of an owner that have not been granted. */
  public void withdraw(Store owner, Supplier<? extends Throwable> reason) {
    if (!breakdown.hasWaits()) {
      return;
    }
    List<Reservation> withdrawn = new ArrayList<>(0);
    change(_ -> shelves.forEach(shelf -> shelf.withdraw(owner, withdrawn)));
    if (!withdrawn.isEmpty()) {
      try {
        Throwable cause = reason.get();
        withdrawn.forEach(reservation -> reservation.granted().fail(cause));
      } catch (VirtualMachineError error) {
        breakdown.note(error);
      }
    }
  }

  /** Brings the parcels of a granted reservation to its device, and readies it for packing. */
  public AsyncValue<?> fill(Reservation reservation) {
    DeviceContext context = shelves.get(reservation.device()).context;
    List<AsyncValue<?>> fills = new ArrayList<>();
    change(
        afterwards -> {
          for (Need need : reservation.needs()) {
            DeviceBuffer buffer = need.buffer();
            switch (need.kind) {
              case READ, UPDATE ->
                  fills.add(fill(Objects.requireNonNull(need.replica), afterwards));
              case PARTLY_PACKED -> fills.add(later(() -> context.zero(buffer), afterwards));
              case ZEROS, ANYTHING, PACKED -> {}
            }
          }
        });
    return fills.size() == 1 ? fills.getFirst() : AsyncValue.allOf(fills);
  }

  private AsyncValue<@Nullable Void> fill(Replica replica, List<Runnable> afterwards) {
    AsyncValue<@Nullable Void> filled = replica.filled;
    if (filled == null || filled.failure().isPresent()) {
      Copies copies = replica.of;
      filled =
          copies.hostIsCurrent
              ? later(() -> fillFromHost(replica), afterwards)
              : copyFrom(copies.whole(-1), wholeCopy(replica.buffer), replica.buffer, afterwards);
      replica.filled = filled;
    }
    return filled;
  }

  private AsyncValue<@Nullable Void> fillFromHost(Replica replica) {
    Copies copies = replica.of;
    // A tile of wrapped memory is copied point by point, which leaves out its records' padding.
    boolean padded = copies.upload.loop().bytes() < replica.buffer.byteSize();
    AsyncValue<@Nullable Void> cleared =
        padded ? shelves.get(replica.device).context.zero(replica.buffer) : DONE;
    return cleared.<@Nullable Void>flatMap(
        _ -> devices.copy(copies.upload, copies.host, replica.buffer));
  }

  private static Transfer wholeCopy(DeviceBuffer buffer) {
    return Transfer.of(NativeSlot.planBytes(buffer.byteSize()));
  }

  /** Ends a granted reservation. If the task succeeded, its outputs are now on its device alone. */
  public void end(Reservation reservation, boolean succeeded) {
    change(
        _ -> {
          for (Need need : reservation.needs()) {
            Replica replica = need.replica;
            if (succeeded && replica != null && need.writes()) {
              dropReplicas(replica.of, replica);
              replica.filled = DONE;
              replica.of.hostIsCurrent = false;
              replica.of.generation++;
            }
          }
          shelves.get(reservation.device()).end(reservation);
        });
  }

  private void dropReplicas(Copies copies, @Nullable Replica spared) {
    for (int device = 0; device < shelves.size(); device++) {
      Replica replica = copies.replicas[device];
      if (replica != null && (spared == null || spared.device != device)) {
        shelves.get(device).drop(replica);
      }
    }
  }

  /**
   * Readies the host's memory of a parcel.
   *
   * @param contents whether the host needs the current contents
   * @param writes whether it is going to change them, so that no replica is of use afterwards
   */
  public AsyncValue<@Nullable Void> toHost(NativeSlot slot, boolean contents, boolean writes) {
    Copies copies = slot.copies;
    if (copies == null) {
      return DONE;
    }
    List<AsyncValue<@Nullable Void>> obstacle = new ArrayList<>(1);
    change(
        afterwards -> {
          if (copies.writeBack != null || (contents && !copies.hostIsCurrent)) {
            obstacle.add(writeBack(copies, afterwards));
          } else if (writes) {
            dropReplicas(copies, null);
            copies.hostIsCurrent = true;
          }
        });
    if (breakdown.hasHappened()) {
      return salvage(copies, contents, writes);
    }
    // The write-back that was under way may be of an older generation, so ask again after it.
    return obstacle.isEmpty()
        ? DONE
        : obstacle.getFirst().<@Nullable Void>flatMap(_ -> toHost(slot, contents, writes));
  }

  /** Like {@link #toHost} after a breakdown, when only what the host has is left. */
  private synchronized AsyncValue<@Nullable Void> salvage(
      Copies copies, boolean contents, boolean writes) {
    if (isBeingWrittenBack(copies) || (contents && !copies.hostIsCurrent)) {
      return AsyncValue.<@Nullable Void>failed(breakdown.failure());
    }
    copies.hostIsCurrent |= writes;
    return DONE;
  }

  private boolean isBeingWrittenBack(Copies copies) {
    return copies.writeBack != null && !breakdown.drained().isDone();
  }

  /** Returns the write-back of a parcel, and starts one if none is under way. */
  AsyncValue<@Nullable Void> writeBack(Copies copies, List<Runnable> afterwards) {
    AsyncValue<@Nullable Void> underWay = copies.writeBack;
    if (underWay != null) {
      return underWay;
    }
    AsyncValue<@Nullable Void> written = AsyncValue.<@Nullable Void>pending();
    copies.writeBack = written;
    long generation = copies.generation;
    AsyncValue<@Nullable Void> copied =
        copyFrom(copies.whole(-1), copies.download, copies.host, afterwards);
    copied.whenDone(
        (_, failure) -> {
          change(
              _ -> {
                copies.writeBack = null;
                copies.hostIsCurrent |= failure == null && copies.generation == generation;
              });
          settle(written, failure);
        });
    return written;
  }

  /**
   * Copies the fields and points of {@code layout} that a parcel has into a region with that
   * layout, from the nearest place where the parcel is whole. The parcel must not be blank.
   *
   * @param device the device that has the region, or -1 for the host
   */
  public AsyncValue<@Nullable Void> gather(
      NativeSlot slot, Layout layout, Region target, int device) {
    Box box = layout.bounds().intersect(slot.layout().bounds());
    List<AsyncValue<@Nullable Void>> copied = new ArrayList<>(1);
    Transfer packed = Transfer.of(CopyPlan.of(slot.layout(), layout, box));
    change(
        afterwards -> {
          Copies copies = slot.copies;
          Replica replica = copies == null ? null : copies.whole(device);
          if (copies != null
              && replica != null
              && (replica.device == device || !copies.hostIsCurrent)) {
            copied.add(copyFrom(replica, packed, target, afterwards));
          } else {
            copied.add(later(() -> gatherFromHost(slot, box, layout, target), afterwards));
          }
        });
    return copied.isEmpty()
        ? AsyncValue.<@Nullable Void>failed(breakdown.failure())
        : copied.getFirst();
  }

  private AsyncValue<@Nullable Void> gatherFromHost(
      NativeSlot slot, Box box, Layout layout, Region target) {
    Transfer transfer = Transfer.of(CopyPlan.of(slot.hostLayout(), layout, box));
    return devices.copy(transfer, slot.hostRegion(), target);
  }

  /** Copies a whole buffer of a device to a segment of the same size. */
  public AsyncValue<@Nullable Void> download(DeviceBuffer buffer, MemorySegment target) {
    return devices.copy(wholeCopy(buffer), buffer, new HostRegion(target, Memory.ANY_NODE));
  }

  /** The reverse of {@link #download}. */
  public AsyncValue<@Nullable Void> upload(MemorySegment source, DeviceBuffer buffer) {
    return devices.copy(wholeCopy(buffer), new HostRegion(source, Memory.ANY_NODE), buffer);
  }

  /** Copies from a replica, which stays pinned until the copy has ended. */
  private AsyncValue<@Nullable Void> copyFrom(
      @Nullable Replica source, Transfer transfer, Region target, List<Runnable> afterwards) {
    Replica replica = Objects.requireNonNull(source, "A parcel is whole nowhere");
    DeviceShelf shelf = shelves.get(replica.device);
    shelf.pin(replica);
    shelf.copyPins++;
    AsyncValue<@Nullable Void> copied =
        later(() -> devices.copy(transfer, replica.buffer, target), afterwards);
    copied.whenDone(
        (_, _) ->
            change(
                _ -> {
                  shelf.copyPins--;
                  shelf.unpin(replica);
                }));
    return copied;
  }

  /** Returns a value that ends as the work does, which starts after the monitor is left. */
  private AsyncValue<@Nullable Void> later(
      Supplier<AsyncValue<@Nullable Void>> work, List<Runnable> afterwards) {
    AsyncValue<@Nullable Void> result = AsyncValue.<@Nullable Void>pending();
    afterwards.add(
        () -> {
          try {
            work.get().whenDone((_, failure) -> settle(result, failure));
          } catch (RuntimeException | Error refused) {
            settle(result, refused);
          }
        });
    return result;
  }

  private void settle(AsyncValue<@Nullable Void> value, @Nullable Throwable failure) {
    breakdown.note(failure);
    var _ = failure == null ? value.complete(null) : value.fail(failure);
  }

  /** Drops a parcel's replicas with its contents, and says when the host's memory is unused. */
  AsyncValue<?> discard(Copies copies) {
    try {
      change(
          _ -> {
            dropReplicas(copies, null);
            copies.hostIsCurrent = true;
          });
      AsyncValue<?> underWay;
      synchronized (this) {
        underWay = copies.writeBack;
      }
      return underWay == null ? DONE : breakdown.guard(() -> underWay);
    } catch (DeviceException | VirtualMachineError broken) {
      breakdown.note(broken);
      return breakdown.drained();
    }
  }

  /** Estimates the time that moving a parcel's contents to a device, or to the host (-1), takes. */
  public synchronized double fetchNanos(NativeSlot slot, long bytes, int device) {
    Copies copies = slot.copies;
    boolean onHost = copies == null || copies.hostIsCurrent;
    if (device < 0 ? onHost : copies != null && copies.replicas[device] != null) {
      return 0;
    }
    Replica source = copies == null || onHost ? null : copies.whole(device);
    return devices.copyNanos(
        memoryOf(source == null ? -1 : source.device), memoryOf(device), bytes);
  }

  private Memory memoryOf(int device) {
    return device < 0 ? Memory.host(Memory.ANY_NODE) : shelves.get(device).context.memory();
  }

  /** Waits for the write-backs that outlive their graphs, and closes the devices. */
  public void close() {
    boolean interrupted = false;
    synchronized (this) {
      closing = true;
      while (hasCopies() && !breakdown.hasHappened()) {
        try {
          wait(LOOK_MILLIS);
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    }
    devices.close();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}

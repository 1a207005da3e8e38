package dev.heddle.graph.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.Packing;
import dev.heddle.copy.internal.Side;
import dev.heddle.copy.internal.Transfer;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.data.internal.DeviceData;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.graph.Access;
import dev.heddle.graph.Task;
import dev.heddle.graph.Use;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Moves data between the submitter and parcels. Each move is a task, so it takes its place in
 * program order; one that touches the caller's memory runs on the caller, and so needs no free
 * worker.
 */
final class Transfers {
  private static final String NO_NULL = "A parcel cannot hold null";

  /** A larger copy goes in steps over all workers, so that it holds none of them up. */
  private static final long LARGE_COPY_BYTES = 1 << 20;

  private final OpenGraph graph;

  Transfers(OpenGraph graph) {
    this.graph = graph;
  }

  @SuppressWarnings("unchecked") // T is MemorySegment for a native slot
  <T> T get(Parcel<T> parcel) {
    if (!(parcel instanceof NativeSlot slot)) {
      List<T> result = new ArrayList<>(1);
      runInline("get", parcel, task -> task.use(Use.read(parcel)), in -> result.add(in.get()));
      return result.getFirst();
    }
    MemorySegment copy = CallerSegments.onHeap(slot.layout().byteSize(), parcel);
    return (T) copy.asSlice(0, get(slot, copy));
  }

  long get(Parcel<MemorySegment> parcel, MemorySegment target) {
    long[] copied = {parcel.layout().byteSize()};
    CallerSegments.checkSize("target", target, parcel, parcel.layout());
    Layout inTarget = CallerSegments.layoutIn("target", target, parcel, parcel.layout());
    runInline(
        "get",
        parcel,
        task -> {
          Input<MemorySegment> in = task.dependOn(parcel);
          in.readsUnopened = true;
          return in;
        },
        in -> {
          if (in.source.isBlank()) {
            target.asSlice(0, copied[0]).fill((byte) 0);
          } else {
            copied[0] = NativeSlot.of(in.source).copyAllTo(target);
          }
        });
    if (!inTarget.equals(parcel.layout())) {
      MemorySegment contents = target.asSlice(0, copied[0]);
      contents.copyFrom(CallerSegments.reordered(contents, parcel.layout(), inTarget));
    }
    return copied[0];
  }

  void get(TiledArray array, MemorySegment target) {
    CallerSegments.checkSize("target", target, array, array.layout());
    Layout inTarget = CallerSegments.layoutIn("target", target, array, array.layout());
    for (Box box : array.boxes()) {
      Parcel<MemorySegment> tile = array.at(box);
      CopyPlan plan = CopyPlan.of(tile.layout(), inTarget, box);
      runInline("get", tile, task -> task.use(Use.read(tile)), in -> plan.run(in.get(), target));
    }
  }

  <T> void set(Parcel<T> parcel, T value) {
    Objects.requireNonNull(value, NO_NULL);
    Slot<T> slot = Slot.of(parcel);
    if (slot instanceof NativeSlot bytes) {
      MemorySegment source = keptIfRecording(fitted((MemorySegment) value, bytes));
      setBytes(bytes, () -> source);
      return;
    }
    slot.checkReplacement(null, value);
    if (graph.isRecording()) {
      T kept = Mutability.copyArrays(value);
      setObject(slot, () -> Mutability.copyArrays(kept));
    } else {
      setObject(slot, () -> value);
    }
  }

  /** Records a set whose value each replay asks for. */
  <T> void setEachTime(Parcel<T> parcel, Supplier<? extends T> supplier) {
    Supplier<T> value = () -> Objects.requireNonNull(supplier.get(), NO_NULL);
    if (Slot.of(parcel) instanceof NativeSlot bytes) {
      setBytes(bytes, () -> fitted((MemorySegment) value.get(), bytes));
    } else {
      setObject(parcel, value);
    }
  }

  private <T> void setObject(Parcel<T> parcel, Supplier<T> value) {
    if (graph.isBetweenReplays()) {
      runInline("set", parcel, task -> task.use(Use.write(parcel)), out -> out.set(value.get()));
      return;
    }
    TaskNode task = onEveryRank("set", parcel);
    Access<T> out = task.use(Use.write(parcel));
    task.run(() -> out.set(value.get()));
  }

  private void setBytes(Parcel<MemorySegment> parcel, Supplier<MemorySegment> bytes) {
    runInline(
        "set",
        parcel,
        task -> task.use(Use.overwrite(parcel)),
        out -> {
          MemorySegment source = bytes.get();
          if (out.get().copyFrom(source).byteSize() != source.byteSize()) {
            out.set(out.get().asSlice(0, source.byteSize()));
          }
        });
  }

  /** Returns the bytes that a parcel is to get from a source, or throws if it cannot hold them. */
  private static MemorySegment fitted(MemorySegment source, Parcel<?> parcel) {
    Layout layout = parcel.layout();
    if (source.byteSize() > layout.byteSize()) {
      throw new IllegalArgumentException(
          "%s has room for %d bytes, not %d"
              .formatted(parcel, layout.byteSize(), source.byteSize()));
    }
    Layout inSource = CallerSegments.layoutIn("source", source, parcel, layout);
    return CallerSegments.reordered(source, inSource, layout);
  }

  private MemorySegment keptIfRecording(MemorySegment source) {
    return graph.isRecording()
        ? CallerSegments.onHeap(source.byteSize(), source).copyFrom(source)
        : source;
  }

  void set(TiledArray array, MemorySegment source) {
    CallerSegments.checkSize("source", source, array, array.layout());
    Layout inSource = CallerSegments.layoutIn("source", source, array, array.layout());
    MemorySegment kept = keptIfRecording(source);
    for (Box box : array.boxes()) {
      Parcel<MemorySegment> tile = array.at(box);
      CopyPlan plan = CopyPlan.of(inSource, tile.layout(), box);
      runInline(
          "set", tile, task -> task.use(Use.overwrite(tile)), out -> plan.run(kept, out.get()));
    }
  }

  void dropReplicas(Parcel<?> parcel) {
    Slot<?> slot = Slot.of(parcel);
    if (graph.exchange != null && !slot.isOnce()) {
      graph.exchange.router.dropReplicas(graph.parcels.chainOf(slot));
    }
  }

  Task copy(Parcel<MemorySegment> from, Parcel<MemorySegment> to, CopyPlan plan) {
    Transfer transfer = Transfer.of(Objects.requireNonNull(plan, "plan"));
    if (from instanceof NativeSlot && to instanceof NativeSlot) {
      transfer.checkFields(Side.SOURCE, from.layout().fields(), from);
      transfer.checkFields(Side.TARGET, to.layout().fields(), to);
    }
    if (graph.exchange != null) {
      graph.exchange.program.addToNext(graph.exchange.cluster.fingerprintOf(transfer));
    }
    Use<MemorySegment> change = changeBy(transfer, to);
    if (graph.exchange != null && crossesInPart(Slot.of(from), Slot.of(to), plan)) {
      return copyPacked(NativeSlot.of(Slot.of(from)), to, change, Packing.of(plan));
    }
    if (plan.byteCount() > LARGE_COPY_BYTES) {
      TaskNode task = describeCopy(to, plan.byteCount());
      task.extras().waitsForWorkers = true;
      return task.blocking()
          .run(Use.read(from), change, (source, target) -> spread(plan, source, target));
    }
    return describeCopy(to, plan.byteCount()).run(Use.read(from), change, plan::run);
  }

  private static Use<MemorySegment> changeBy(Transfer transfer, Parcel<MemorySegment> to) {
    if (to instanceof NativeSlot && transfer.replaces(to.layout().byteSize())) {
      return Use.overwrite(to);
    }
    return Slot.of(to).isOnce() ? Use.write(to) : Use.update(to);
  }

  /** Returns whether a copy goes to another rank, and leaves out enough to be worth packing. */
  private boolean crossesInPart(Slot<MemorySegment> from, Slot<MemorySegment> to, CopyPlan plan) {
    if (from.isOnce() || plan.byteCount() > from.layout().byteSize() / 4 * 3) {
      return false;
    }
    int target = to.ownerRank();
    if (target == Places.ANY && !to.isOnce()) {
      target = graph.parcels.chainOf(to).whereabouts().holder();
    }
    Whereabouts<?> source = graph.parcels.chainOf(from).whereabouts();
    return target >= 0 && !source.isHeldBy(target) && !source.hasReplicaOn(target);
  }

  /** Packs the plan's bytes where they are, so that they alone cross, in one message. */
  private Task copyPacked(
      NativeSlot from, Parcel<MemorySegment> to, Use<MemorySegment> change, Packing packing) {
    Slot<MemorySegment> packed = from.twinIn(graph, Layout.bytes(packing.bytes()));
    TaskNode pack = TaskNode.chore(graph, "pack", from);
    pack.extras().rank = graph.parcels.chainOf(from).whereabouts().holder();
    pack.run(Use.read(from), Use.overwrite(packed), packing::pack);
    try {
      return describeCopy(to, packing.bytes()).run(Use.read(packed), change, packing::unpack);
    } finally {
      graph.exchange().router.discard(graph.parcels.chainOf(packed));
    }
  }

  private TaskNode describeCopy(Parcel<MemorySegment> to, long bytes) {
    TaskNode task = (TaskNode) graph.task("copy", to);
    task.noteCopy(bytes);
    return task;
  }

  private void spread(CopyPlan plan, MemorySegment source, MemorySegment target) {
    AsyncValue<@Nullable Void> copied;
    try {
      copied = plan.runAsync(graph.engine.queue, source, target);
    } catch (OutOfMemoryError full) {
      // The copy may have begun, so the graph must not use its buffers again.
      throw graph.brokeInCall(full);
    }
    var _ = Transit.awaitOutcome(graph, copied);
    copied.resultNow();
  }

  /**
   * Makes wrapped memory current, and forgets its replicas, since the user may change it next.
   * Nothing of the graph may be running.
   *
   * @param lost hears of each parcel whose contents could not be fetched, and which is now failed
   */
  void handBackWrapped(Failures lost) {
    if (graph.wrappedOnDevices.isEmpty()) {
      return;
    }
    DeviceData data = graph.engine.places.deviceData();
    Map<NativeSlot, AsyncValue<?>> copies = new LinkedHashMap<>();
    for (NativeSlot slot : graph.wrappedOnDevices) {
      copies.put(slot, data.breakdown().guardUnlessBroken(() -> data.toHost(slot, true, true)));
    }
    graph.wrappedOnDevices.clear();
    copies.forEach(
        (slot, copy) -> {
          Throwable thrown = Transit.awaitOutcome(graph, copy);
          if (thrown != null) {
            slot.discard(Places.ANY);
            Failure failure = new Failure("write-back", slot, Long.MAX_VALUE, thrown);
            Version current = graph.parcels.chainOf(slot).current;
            graph.failures.taint();
            current.failure = Objects.requireNonNullElse(current.failure, failure);
            lost.add(failure);
          }
        });
  }

  private TaskNode onEveryRank(String name, Object key) {
    TaskNode task = TaskNode.chore(graph, name, key);
    task.extras().rank = Whereabouts.EVERY_RANK;
    return task;
  }

  /**
   * Submits a task with one access, waits until it is ready, and runs it on this thread. A
   * recording keeps it as a task like any other.
   */
  private <A> void runInline(
      String name, Object key, Function<TaskNode, A> declare, Consumer<A> body) {
    Runner.checkMayWait("call " + name + " on a graph");
    TaskNode task = onEveryRank(name, key);
    if (graph.isRecording()) {
      A recorded = declare.apply(task);
      task.run(() -> body.accept(recorded));
      return;
    }
    // Before the declaration, where the lane makes all ranks' gets one read of a once parcel.
    task.extras().lane = TaskNode.Lane.INLINE;
    A access = declare.apply(task);
    Version outcome = task.completion();
    task.body = () -> body.accept(access);
    boolean unawaited = graph.submitter.unawaited;
    graph.submitter.submit(task);
    graph.submitter.unawaited = unawaited;
    while (!outcome.isProduced()) {
      graph.waits.awaitInlineTask();
      Runner runner = new Runner(graph, null);
      graph.activity.attach();
      try {
        graph.throwIfEnded();
        runner.queued--;
        Execution.execute(runner, task);
      } finally {
        graph.activity.detach(runner);
      }
    }
    Failure failure = outcome.failure;
    if (failure != null) {
      boolean own =
          failure.rank() == Places.ANY
              && failure.taskName().equals(name)
              && failure.sequence() == task.sequence;
      throw own && failure.cause() instanceof RuntimeException refused
          ? refused
          : graph.failures.exception(failure);
    }
  }
}

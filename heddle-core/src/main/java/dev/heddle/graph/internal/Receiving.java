package dev.heddle.graph.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.ObjectSlot;
import dev.heddle.data.internal.Slot;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Moves the payload of an arrival into a task's output, once that has memory. */
final class Receiving<T> extends Binding<Void> {
  final Arrival arrival;
  private final Output<T> output;
  private byte @Nullable [] encoded;

  private Receiving(TaskNode task, Arrival arrival, Output<T> output) {
    super(task);
    this.arrival = arrival;
    this.output = output;
  }

  /** Starts describing a task that receives a parcel. */
  static TaskNode start(OpenGraph graph, Slot<?> parcel, long sequence) {
    return TaskNode.errand(graph, "receive", parcel, sequence);
  }

  /** Ends the description. */
  static <T> void into(TaskNode task, Arrival arrival, Output<T> output) {
    Receiving<T> receiving = task.add(new Receiving<>(task, arrival, output));
    task.add(output);
    task.body = receiving::move;
  }

  @Override
  int link(Runner runner) {
    return arrival.await(task);
  }

  @Override
  @Nullable Failure resolve() {
    return arrival.failure;
  }

  @SuppressWarnings("unchecked") // T is MemorySegment for a native slot
  private void move() {
    long bytes = arrival.payload.byteSize();
    MemorySegment target;
    if (output.target.isSignal()) {
      return;
    } else if (output.target instanceof NativeSlot slot) {
      if (bytes > slot.layout().byteSize()) {
        throw new ClusterException(
            "Rank %d sends %d bytes for %s, which has %d here"
                .formatted(arrival.source, bytes, slot, slot.layout().byteSize()));
      }
      target = (MemorySegment) Objects.requireNonNull(output.value);
      if (bytes != target.byteSize()) {
        target = target.asSlice(0, bytes);
        output.value = (T) target;
      }
    } else {
      encoded = new byte[Math.toIntExact(bytes)];
      target = MemorySegment.ofArray(encoded);
    }
    if (bytes > 0) {
      task.graph.exchange().move(task, arrival.payload, target);
    }
    arrival.payload = Arrival.NO_PAYLOAD;
  }

  @Override
  void commit(Runner runner) {
    if (encoded != null && output.target instanceof ObjectSlot<T> slot) {
      output.value = task.graph.exchange().cluster.codecOf(slot.wireType()).fromBytes(encoded);
    }
  }

  @Override
  void finish(Runner runner, @Nullable Failure failure) {
    task.graph.exchange().discard(arrival.payload);
  }

  @Override
  void rearm() {
    encoded = null;
  }

  @Override
  @Nullable String lack() {
    return arrival.isProduced() ? null : output.target + " from rank " + arrival.source;
  }
}

package dev.heddle.graph.internal;

import dev.heddle.data.internal.DenseSlot;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.ObjectSlot;
import dev.heddle.data.internal.Slot;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sends what an earlier binding of its task reads, or else the failure that prevents that. The task
 * ends when the memory is free again, and until then keeps its place in the window.
 */
final class Sending<T> extends Binding<Void> {
  /** Goes with a note that has no contents, so that it too is under flow control. */
  private static final MemorySegment TOKEN = Arena.global().allocate(1).asReadOnly();

  private final Binding<T> source;
  final int target;
  private final Function<@Nullable RemoteFailure, Notes.Note> note;
  private boolean sent;

  /**
   * The size of the copy that goes in place of wrapped memory, or {@link Slot#NO_BUFFER}. A
   * transport works on a bare address, and would not notice that the user's arena has closed.
   */
  private final long copiedBytes;

  private Sending(
      Binding<T> source, int target, Function<@Nullable RemoteFailure, Notes.Note> note) {
    super(source.task);
    this.source = source;
    this.target = target;
    this.note = note;
    copiedBytes =
        source.slot() instanceof DenseSlot slot && slot.isWrapped()
            ? slot.layout().byteSize()
            : Slot.NO_BUFFER;
    task.mayNeed(copiedBytes);
  }

  /** Starts describing a task that sends something. */
  static TaskNode start(OpenGraph graph, Object what, long sequence) {
    return TaskNode.errand(graph, "send", what, sequence);
  }

  /** Adds the source to its task, and submits that. */
  static <T> void submit(
      Runner runner,
      Binding<T> source,
      int target,
      Function<@Nullable RemoteFailure, Notes.Note> note) {
    TaskNode task = source.task;
    task.add(source);
    task.add(new Sending<>(source, target, note));
    task.link(runner);
  }

  @Override
  int link(Runner runner) {
    return 0;
  }

  @Override
  long bytesNeeded() {
    return copiedBytes;
  }

  @Override
  void open() {
    Exchange exchange = task.graph.exchange();
    T contents = source.value;
    MemorySegment payload;
    if (contents == null) {
      payload = TOKEN;
    } else if (source.slot() instanceof ObjectSlot<T> slot) {
      payload = MemorySegment.ofArray(encode(exchange.cluster, slot, contents));
    } else {
      payload = (MemorySegment) contents;
      if (buffer != null) {
        payload = buffer.prefix(payload.byteSize()).copyFrom(payload);
      }
    }
    Notes.Note news = note.apply(null);
    task.noteSend(target, news, payload.byteSize());
    exchange.send(task, target, news, payload);
    sent = true;
  }

  private static <T> byte[] encode(Cluster cluster, ObjectSlot<T> slot, T value) {
    if (!slot.wireType().isInstance(value)) {
      throw new IllegalArgumentException(
          "%s crosses ranks as a %s, but holds a %s. Use an objectSpace of a type that covers both"
              .formatted(slot, slot.wireType().getName(), value.getClass().getName()));
    }
    return cluster.codecOf(slot.wireType()).toBytes(value);
  }

  @Override
  void rearm() {
    sent = false;
  }

  @Override
  void finish(Runner runner, @Nullable Failure failure) {
    if (!sent && failure != null && !task.graph.hasEnded()) {
      Exchange exchange = task.graph.exchange();
      exchange.send(null, target, note.apply(RemoteFailure.of(failure, exchange.rank)), TOKEN);
    }
  }
}

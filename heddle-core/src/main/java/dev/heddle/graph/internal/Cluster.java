package dev.heddle.graph.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.internal.MessageType;
import dev.heddle.cluster.internal.Messenger;
import dev.heddle.cluster.internal.Payload;
import dev.heddle.cluster.internal.Ranks;
import dev.heddle.cluster.internal.Teams;
import dev.heddle.cluster.internal.WireCodec;
import dev.heddle.copy.Box;
import dev.heddle.copy.Field;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.Transfer;
import dev.heddle.data.internal.ObjectSlot;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.queue.internal.HeapReserve;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What the graphs of one of several ranks share. It passes each note to its graph's {@link
 * Exchange}, and keeps the notes of a graph that this rank has yet to open.
 */
final class Cluster implements Teams.Ledger {
  /** How many children a rank has in the tree that control notes follow. */
  private static final int CHILDREN = 4;

  /** Leaves room in a message for a {@link RemoteFailure}. */
  private static final int MAX_KEY_BYTES = 2048;

  /** Tells whether two ranks are in the same JVM. */
  static final long PROCESS = Program.mix(new Random().nextLong(), ProcessHandle.current().pid());

  private static final List<Class<? extends Record>> NOTES =
      List.of(
          Notes.Data.class,
          Notes.Fetch.class,
          Notes.Compare.class,
          Notes.Create.class,
          Notes.Once.class,
          Notes.Tally.class,
          Notes.Verdict.class,
          Notes.Calls.class,
          Notes.Agreed.class,
          Notes.Prod.class,
          Notes.Complaint.class,
          Notes.Question.class,
          Notes.Account.class,
          Notes.End.class,
          Notes.Leaving.class);

  private static final ClassValue<MessageType<?>> TYPES =
      new ClassValue<>() {
        @Override
        protected MessageType<?> computeValue(Class<?> type) {
          return MessageType.of(type.asSubclass(Record.class));
        }
      };

  /** Announces a note that may be too long for a message, and so is the payload. */
  record Letter(int kind) {}

  private static final MessageType<Letter> LETTER = MessageType.of(Letter.class);

  private record Early(int source, Notes.Note note, Payload payload) {}

  final int rank;
  final int size;
  final Directory directory = new Directory();
  final LongAdder messages = new LongAdder();
  final LongAdder sentBytes = new LongAdder();

  private final Ranks ranks;
  private final Messenger messenger;
  private final Map<Class<?>, WireCodec<?>> codecs = new ConcurrentHashMap<>();
  private final Map<Class<?>, Shape> shapes = new ConcurrentHashMap<>();
  private final Map<Transfer, Long> planHashes = Collections.synchronizedMap(new WeakHashMap<>());
  private final Map<Fields, Long> fieldHashes = Collections.synchronizedMap(new WeakHashMap<>());

  // Written under this monitor.
  private final Map<Long, Exchange> open = new ConcurrentHashMap<>();
  private final Map<Long, List<Early>> early = new HashMap<>();
  private final Map<Long, Long> earlyBallots = new HashMap<>();
  private long opened;
  private boolean leaving;
  private @Nullable ClusterException failure;

  /** The first graph that some rank will never open, and that rank. */
  private long abandonedFrom = Long.MAX_VALUE;

  private int abandonedBy;

  Cluster(Ranks ranks) {
    this.ranks = ranks;
    this.messenger = ranks.messenger();
    this.rank = ranks.rank();
    this.size = ranks.size();
    for (Class<?> kind : NOTES) {
      messenger.on(typeOf(kind), this::deliver);
    }
    messenger.on(LETTER, this::readLetter);
    var _ = messenger.failure().thenAccept(this::failed);
  }

  @SuppressWarnings("unchecked") // each of NOTES is a note, and is used for its own instances only
  private static MessageType<Notes.Note> typeOf(Class<?> kind) {
    return (MessageType<Notes.Note>) TYPES.get(kind);
  }

  /** Returns the parent in the tree, of any rank but 0. */
  int parent() {
    return (rank - 1) / CHILDREN;
  }

  int[] children() {
    long first = (long) CHILDREN * rank + 1;
    return IntStream.range((int) Math.min(size, first), (int) Math.min(size, first + CHILDREN))
        .toArray();
  }

  /**
   * Returns the codec for keys or objects.
   *
   * @throws IllegalArgumentException if there is none
   */
  @SuppressWarnings("unchecked") // kept under its own class
  <T> WireCodec<T> codecOf(Class<T> type) {
    WireCodec<?> codec = codecs.get(type);
    return (WireCodec<T>)
        (codec != null ? codec : codecs.computeIfAbsent(type, ranks.codecs()::of));
  }

  /**
   * Returns the bytes of a key that is to go in a note.
   *
   * @throws IllegalArgumentException if it has no codec, or is too long
   */
  <K> byte[] encodeKey(Class<K> type, Object key) {
    byte[] bytes = codecOf(type).toBytes(type.cast(key));
    if (bytes.length > MAX_KEY_BYTES) {
      throw new IllegalArgumentException(
          "A key that crosses ranks may take %d bytes, but this %s takes %d"
              .formatted(MAX_KEY_BYTES, type.getSimpleName(), bytes.length));
    }
    return bytes;
  }

  Shape shapeOf(Class<?> type) {
    Shape shape = shapes.get(type);
    return shape != null
        ? shape
        : shapes.computeIfAbsent(type, _ -> Shape.of(type, ranks.codecs()));
  }

  /** Returns a hash of what a parcel's bytes mean, which their sender and receiver must share. */
  long formOf(Slot<?> slot) {
    return slot instanceof ObjectSlot<?> objects
        ? objects.wireType().getName().hashCode()
        : fingerprintOf(slot.layout());
  }

  long fingerprintOf(Layout layout) {
    Fields fields = layout.fields();
    long hash =
        Program.mix(fieldHashes.computeIfAbsent(fields, Cluster::hashOf), layout.byteSize());
    for (Box box : layout.boxes()) {
      hash = Program.mix(hash, Fingerprint.ofBox(box));
    }
    // The text says how the fields are arranged.
    return fields.size() == 1 ? hash : Program.mix(hash, Fingerprint.ofText(layout.toString()));
  }

  long fingerprintOf(Transfer plan) {
    return planHashes.computeIfAbsent(plan, _ -> Fingerprint.ofContents(this, plan.outline()));
  }

  private static long hashOf(Fields fields) {
    long hash = 0;
    for (Field field : fields) {
      hash = Program.mix(hash, Fingerprint.ofText(field.name() + ":" + field.type()));
    }
    return hash;
  }

  Messenger.Expectation expect() {
    return messenger.expect();
  }

  /** Sends a short note; the result completes when the payload is free again. */
  CompletableFuture<Void> send(int target, Notes.Note note, MemorySegment payload) {
    CompletableFuture<Void> sent = messenger.send(target, typeOf(note.getClass()), note, payload);
    messages.increment();
    sentBytes.add(payload.byteSize());
    return sent;
  }

  /** Sends a note of any length. */
  void post(int target, Notes.Note note) {
    byte[] bytes = typeOf(note.getClass()).codec().toBytes(note);
    messages.increment();
    var _ =
        messenger.send(
            target,
            LETTER,
            new Letter(NOTES.indexOf(note.getClass())),
            MemorySegment.ofArray(bytes));
  }

  private void readLetter(int source, Letter letter, Payload payload) {
    if (letter.kind() < 0 || letter.kind() >= NOTES.size()) {
      throw new ClusterException("there is no note of kind " + letter.kind());
    }
    WireCodec<Notes.Note> codec = typeOf(NOTES.get(letter.kind())).codec();
    var _ =
        payload
            .toArray()
            .thenAccept(bytes -> deliver(source, codec.fromBytes(bytes), Arrival.NO_PAYLOAD))
            .exceptionally(
                thrown -> {
                  messenger.fail(thrown);
                  return null;
                });
  }

  private void deliver(int source, Notes.Note note, Payload payload) {
    if (note instanceof Notes.Leaving) {
      abandon(note.graph(), source);
      return;
    }
    Exchange exchange = open.get(note.graph());
    if (exchange == null) {
      exchange = findOrKeep(new Early(source, note, payload));
    }
    if (exchange != null) {
      exchange.accept(source, note, payload);
    }
  }

  private @Nullable Exchange findOrKeep(Early arrival) {
    long graph = arrival.note.graph();
    List<Early> useless = List.of(arrival);
    synchronized (this) {
      if (open.containsKey(graph)) {
        return open.get(graph);
      }
      if (graph >= opened && !leaving) {
        List<Early> kept = early.computeIfAbsent(graph, _ -> new ArrayList<>());
        boolean ended = !kept.isEmpty() && kept.getFirst().note instanceof Notes.End;
        if (!ended) {
          // The senders cannot close a graph that has ended until their payloads are given up.
          useless = arrival.note instanceof Notes.End ? takeAll(kept) : List.of();
          kept.add(arrival);
        }
      }
    }
    useless.forEach(note -> Arrival.discard(note.payload));
    return null;
  }

  private static List<Early> takeAll(List<Early> notes) {
    List<Early> taken = List.copyOf(notes);
    notes.clear();
    return taken;
  }

  /** Numbers a new graph, and gives it what has already happened to it. */
  void open(Exchange exchange) {
    List<Early> waiting;
    ClusterException broken;
    int absent;
    synchronized (this) {
      exchange.id = opened++;
      open.put(exchange.id, exchange);
      waiting = Objects.requireNonNullElse(early.remove(exchange.id), List.of());
      exchange.ended.addAndGet(Objects.requireNonNullElse(earlyBallots.remove(exchange.id), 0L));
      broken = failure;
      absent = exchange.id >= abandonedFrom ? abandonedBy : Places.ANY;
    }
    if (broken != null) {
      exchange.lose(broken);
    }
    waiting.forEach(note -> exchange.accept(note.source, note.note, note.payload));
    if (absent != Places.ANY) {
      exchange.abandonedBy(absent);
    }
  }

  @Override
  public synchronized void sent(long graph) {
    Exchange exchange = open.get(graph);
    if (exchange != null) {
      exchange.begun.incrementAndGet();
    } else if (graph >= opened) {
      earlyBallots.merge(graph, -1L, Long::sum);
    }
  }

  @Override
  public synchronized void handled(long graph) {
    Exchange exchange = open.get(graph);
    if (exchange != null) {
      exchange.ended.incrementAndGet();
    } else if (graph >= opened) {
      earlyBallots.merge(graph, 1L, Long::sum);
    }
  }

  void closed(Exchange exchange) {
    open.remove(exchange.id);
    directory.forgetClosedScopes();
  }

  private void failed(ClusterException cause) {
    synchronized (this) {
      failure = cause;
    }
    for (long start = System.nanoTime(); ; ) {
      try {
        open.values().forEach(exchange -> exchange.lose(cause));
        return;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  /** Ends messaging on all ranks, any of which might wait for a note or payload that was lost. */
  void sever(OutOfMemoryError cause) {
    messenger.fail(cause);
  }

  private void abandon(long firstGraph, int source) {
    synchronized (this) {
      if (firstGraph < abandonedFrom) {
        abandonedFrom = firstGraph;
        abandonedBy = source;
      }
    }
    open.values().stream()
        .filter(exchange -> exchange.id >= firstGraph)
        .forEach(exchange -> exchange.abandonedBy(source));
  }

  /** Tells the neighbours in the tree, which end any further graph for all, that no more come. */
  void leave() {
    List<Early> useless = new ArrayList<>();
    Notes.Leaving note;
    synchronized (this) {
      if (leaving) {
        return;
      }
      leaving = true;
      note = new Notes.Leaving(opened);
      early.values().forEach(useless::addAll);
      early.clear();
    }
    useless.forEach(kept -> Arrival.discard(kept.payload));
    IntStream.concat(
            rank == 0 ? IntStream.empty() : IntStream.of(parent()), IntStream.of(children()))
        .forEach(neighbour -> post(neighbour, note));
  }
}

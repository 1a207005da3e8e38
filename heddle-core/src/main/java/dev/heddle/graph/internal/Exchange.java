package dev.heddle.graph.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.internal.Messenger;
import dev.heddle.cluster.internal.Payload;
import dev.heddle.data.internal.DenseSlot;
import dev.heddle.data.internal.SlotSpace;
import dev.heddle.graph.GraphException;
import dev.heddle.graph.GraphMismatchException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One graph's traffic with its other ranks: who handles which note, what is held for whom, and how
 * an early end spreads.
 *
 * <p>A note that can start a task is counted, for {@link Termination}, and handled by an attached
 * {@link Runner}, so that neither quiet nor a close can overlap it. After the graph has ended,
 * every payload is given up, because its sender cannot close before that.
 */
final class Exchange {
  private record Deferred(long call, int source, Notes.Note note, Payload payload) {}

  final Cluster cluster;
  final int rank;
  final Program program = new Program();
  final Router router;
  final OnceTraffic once;
  final Fetches fetches;
  final Comparisons comparisons;
  final Agreement agreement;
  final Arrivals arrivals;
  final Termination termination;
  final Prodding prodding;
  final Inquiry inquiry;

  /** Set by the cluster before any note comes. */
  long id;

  /** The counted notes that were sent, and the sends that did not end at once. */
  final AtomicLong begun = new AtomicLong();

  /** Those of them that ended here. */
  final AtomicLong ended = new AtomicLong();

  private final OpenGraph graph;
  private final Messenger.Expectation polling;
  private final List<KeyedTasks<?>> taskSpaces = new CopyOnWriteArrayList<>();

  /** How many calls of the program have taken effect here. */
  private volatile long reached;

  /** The call that the first deferred note waits for; written under this monitor. */
  private volatile long nextDue = Long.MAX_VALUE;

  // Guarded by this monitor.
  private final PriorityQueue<Deferred> deferred =
      new PriorityQueue<>(Comparator.comparingLong(Deferred::call));
  private final Set<Payload> held = Collections.newSetFromMap(new IdentityHashMap<>());
  private int heldOffers;
  private boolean over;

  /** What ends each wait for the network, if the network is lost. */
  private final Set<Runnable> underWay = new HashSet<>();

  private boolean lost;

  Exchange(OpenGraph graph, Cluster cluster) {
    this.graph = graph;
    this.cluster = cluster;
    this.rank = cluster.rank;
    this.router = new Router(graph, this);
    this.once = new OnceTraffic(graph, this);
    this.fetches = new Fetches(graph, this);
    this.comparisons = new Comparisons(graph, this);
    this.agreement = new Agreement(graph, this);
    this.arrivals = new Arrivals(this);
    this.termination = new Termination(graph, this);
    this.prodding = new Prodding(graph, this);
    this.inquiry = new Inquiry(graph, this);
    this.polling = cluster.expect();
  }

  /** Lists a task space, and returns the number by which all ranks know it. */
  long add(KeyedTasks<?> space) {
    taskSpaces.add(space);
    return SlotSpace.id(taskSpaces.size() - 1, space.toString());
  }

  long reached() {
    return reached;
  }

  /** Sends a counted note. */
  void send(int target, Notes.Note note) {
    send(null, target, note, MemorySegment.NULL);
  }

  /** Sends a counted note of any length. */
  void post(int target, Notes.Note note) {
    cluster.post(target, note);
    begun.incrementAndGet();
  }

  /** Sends a counted note with a payload, which {@code task}, if any, may not outlive. */
  void send(@Nullable TaskNode task, int target, Notes.Note note, MemorySegment payload) {
    CompletableFuture<Void> sent = cluster.send(target, note, payload);
    begun.incrementAndGet();
    if (sent.isDone() || payload.byteSize() == 0) {
      return;
    }
    // The receiver may put this off for good, so the graph must be able to be quiet meanwhile.
    begun.incrementAndGet();
    if (task == null) {
      whenDone(sent, _ -> Runner.react(graph, _ -> ended.incrementAndGet()), () -> {});
    } else {
      putOff(task, sent, false);
    }
  }

  /** Leaves a task's memory to a transfer that may never end, rather than recycle it. */
  private static void abandonMemory(TaskNode task) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      binding.buffer = null;
      if (binding.slot() instanceof DenseSlot slot) {
        slot.abandon();
      }
    }
  }

  /** Moves a held payload for a task, which ends no sooner. */
  void move(TaskNode task, Payload payload, MemorySegment target) {
    if (!take(payload)) {
      throw graph.whyEnded();
    }
    CompletableFuture<Void> moved = payload.moveTo(target);
    if (moved.isDone()) {
      moved.join();
      return;
    }
    putOff(task, moved, true);
  }

  /** Has a task end only with a transfer that uses its memory. */
  private void putOff(TaskNode task, CompletableFuture<Void> transfer, boolean incoming) {
    try {
      task.extras().putOff = () -> endWith(task, transfer, incoming);
    } catch (OutOfMemoryError full) {
      throw loseTrack(task, full);
    }
  }

  private void endWith(TaskNode task, CompletableFuture<Void> transfer, boolean incoming) {
    try {
      Runnable ifLost = () -> abandonMemory(task);
      if (!incoming) {
        whenDone(transfer, thrown -> resume(task, thrown, _ -> ended.incrementAndGet()), ifLost);
        return;
      }
      Runner standIn = new Runner(graph, null);
      Consumer<@Nullable Throwable> action =
          thrown -> {
            try {
              resume(task, thrown, _ -> {});
            } finally {
              graph.activity.detach(standIn);
            }
          };
      graph.activity.attach();
      whenDone(transfer, action, ifLost);
    } catch (OutOfMemoryError full) {
      throw loseTrack(task, full);
    }
  }

  /** Gives up on hearing when a task's transfer ends. */
  private OutOfMemoryError loseTrack(TaskNode task, OutOfMemoryError full) {
    abandonMemory(task);
    graph.broke(full);
    return full;
  }

  private void resume(TaskNode task, @Nullable Throwable thrown, Consumer<Runner> first) {
    graph.away.remove(task);
    Runner.react(
        graph,
        runner -> {
          first.accept(runner);
          Execution.conclude(runner, task, thrown);
        });
  }

  /** Runs an action once: when the transfer ends, or after {@code ifLost} if it never may. */
  private void whenDone(
      CompletableFuture<Void> transfer, Consumer<@Nullable Throwable> action, Runnable ifLost) {
    AtomicBoolean pending = new AtomicBoolean(true);
    class Wait implements Runnable {
      @Override
      public void run() {
        end(graph.whyEnded(), ifLost);
      }

      void end(@Nullable Throwable thrown, Runnable before) {
        if (pending.getAndSet(false)) {
          try {
            before.run();
            action.accept(thrown);
          } finally {
            synchronized (Exchange.this) {
              underWay.remove(this);
              Exchange.this.notifyAll();
            }
          }
        }
      }
    }
    Wait wait = new Wait();
    boolean hopeless;
    synchronized (this) {
      underWay.add(wait);
      hopeless = lost;
    }
    if (hopeless) {
      wait.run();
    }
    var _ = transfer.whenComplete((_, thrown) -> wait.end(thrown, () -> {}));
  }

  void discard(Payload payload) {
    if (take(payload)) {
      payload.discard();
    }
  }

  private boolean take(Payload payload) {
    if (payload.byteSize() == 0) {
      return false;
    }
    synchronized (this) {
      boolean wasHeld = held.remove(payload);
      heldOffers -= wasHeld && payload.isOffered() ? 1 : 0;
      return wasHeld;
    }
  }

  /** Returns how many sends of other ranks cannot end until this rank acts. */
  synchronized int heldOffers() {
    return heldOffers;
  }

  void accept(int source, Notes.Note note, Payload payload) {
    switch (note) {
      case Notes.Tally tally -> termination.accept(tally);
      case Notes.Verdict verdict -> termination.accept(verdict);
      case Notes.End end -> termination.accept(end);
      case Notes.Prod prod -> prodding.accept(prod);
      case Notes.Complaint _ -> inquiry.begin(false);
      case Notes.Question question -> inquiry.answer(question);
      case Notes.Account account -> inquiry.accept(source, account);
      default ->
          Runner.react(
              graph,
              runner -> {
                ended.incrementAndGet();
                if (admit(source, note, payload)) {
                  handle(runner, source, note, payload);
                }
              });
    }
  }

  /** Holds a note's payload, and says whether the note is to be handled now. */
  private boolean admit(int source, Notes.Note note, Payload payload) {
    long call = note.sequence() >> Program.SEQUENCE_SHIFT;
    if (payload.byteSize() == 0 && call <= reached) {
      return true;
    }
    synchronized (this) {
      if (!over) {
        if (payload.byteSize() > 0) {
          held.add(payload);
          heldOffers += payload.isOffered() ? 1 : 0;
        }
        if (call <= reached) {
          return true;
        }
        // Pairs with reach, which writes its count and then reads this.
        nextDue = Math.min(nextDue, call);
        if (call <= reached) {
          return true;
        }
        deferred.add(new Deferred(call, source, note, payload));
        return false;
      }
    }
    Arrival.discard(payload);
    return false;
  }

  /** Notes that the program's calls so far have taken effect, and handles what waited for them. */
  void reach(Runner submitter) {
    long call = program.calls();
    reached = call;
    if (nextDue <= call) {
      List<Deferred> due = new ArrayList<>();
      synchronized (this) {
        while (!deferred.isEmpty() && deferred.element().call <= call) {
          due.add(deferred.remove());
        }
        nextDue = deferred.isEmpty() ? Long.MAX_VALUE : deferred.element().call;
      }
      Runner.react(
          graph,
          runner -> due.forEach(next -> handle(runner, next.source, next.note, next.payload)));
    }
    submitter.runErrandsAttached();
  }

  private void handle(Runner runner, int source, Notes.Note note, Payload payload) {
    if (graph.hasEnded()) {
      return;
    }
    switch (note) {
      case Notes.Data data -> arrivals.arrive(runner, source, data, payload);
      case Notes.Once step -> once.accept(runner, source, step, payload);
      case Notes.Fetch fetch -> fetches.serve(runner, source, fetch);
      case Notes.Create create -> taskSpace(create.space(), source).create(runner, create);
      case Notes.Compare request -> comparisons.serve(runner, source, request);
      case Notes.Calls calls -> agreement.accept(runner, source, calls);
      case Notes.Agreed news -> agreement.accept(runner, news);
      default -> throw new ClusterException("Rank " + source + " sends a stray " + note);
    }
  }

  private KeyedTasks<?> taskSpace(long space, int source) {
    return taskSpaces.stream()
        .filter(known -> known.id == space)
        .findFirst()
        .orElseThrow(() -> unknown("task space", source));
  }

  GraphMismatchException unknown(String what, int source) {
    return new GraphMismatchException(
        "Rank %d uses a %s that rank %d does not have. All ranks must make the same ones, in the same order"
            .formatted(source, what, rank));
  }

  /** Follows a wait for everything that has succeeded. */
  void awaited() {
    fetches.clear();
    comparisons.clear();
    router.unsettled = false;
    router.confirmMoves();
    termination.awaited();
  }

  void beginClosing() {
    router.call("close", null, 0);
    router.callEnds();
    termination.closeWhen(agreement.begin(router.bodies()));
  }

  /** Tells the other ranks why this one has ended the graph. */
  void announce(GraphException reason) {
    announce(Ending.kindOf(reason), reason.getMessage() + " (on rank " + rank + ")", List.of());
  }

  /** Ends the graph on the other ranks, and returns the note that does so. */
  Notes.End announce(Ending.Kind kind, String message, List<RemoteFailure> failures) {
    Notes.End end = new Notes.End(id, termination.awaits(), kind, message, failures);
    for (int other = 0; other < cluster.size; other++) {
      if (other != rank) {
        cluster.post(other, end);
      }
    }
    return end;
  }

  void abandonedBy(int absent) {
    String report =
        "Rank %d closed its runtime after %d graph(s), while other ranks opened another"
            .formatted(absent, id);
    endEverywhere(Ending.Kind.MISMATCHED, report, List.of());
  }

  /** Ends the graph with the very same report on every rank. */
  void endEverywhere(Ending.Kind kind, String report, List<RemoteFailure> failures) {
    if (!graph.hasEnded()) {
      graph.endHere(Ending.reason(announce(kind, report, failures), graph.failures));
    }
  }

  /** Ends the graph because messaging has failed, which every rank learns by itself. */
  void lose(ClusterException cause) {
    graph.endHere(
        () -> {
          GraphException broken = new GraphException("The ranks lost touch. " + cause.getMessage());
          broken.initCause(cause);
          return broken;
        });
    List<Runnable> waits;
    synchronized (this) {
      lost = true;
      waits = List.copyOf(underWay);
    }
    waits.forEach(Runnable::run);
  }

  /** Gives up every payload of a graph that has ended. */
  void giveUp() {
    List<Payload> payloads;
    synchronized (this) {
      over = true;
      payloads = List.copyOf(held);
      held.clear();
      deferred.clear();
    }
    payloads.forEach(Payload::discard);
  }

  /** Waits, whatever interrupts come, until the network has let go of an ended graph's memory. */
  void awaitTransfers() {
    boolean interrupted = false;
    synchronized (this) {
      while (!underWay.isEmpty()) {
        graph.engine.pool.summonStandIn();
        try {
          wait();
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  void close() {
    termination.close();
    polling.close();
    cluster.closed(this);
  }
}

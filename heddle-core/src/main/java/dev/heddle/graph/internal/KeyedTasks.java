package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.graph.GraphMismatchException;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskSpace;
import dev.heddle.machine.Place;
import dev.heddle.queue.internal.StackRoom;
import java.util.Iterator;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A task space. It keeps only the keys of its latest tasks, to notice one that is created twice.
 *
 * <p>Among ranks, a task that is placed comes to one rank however often it is created, and is
 * noticed there. One that stays with its creator is also reported to rank 0, where the roots of
 * such tasks run.
 */
public final class KeyedTasks<K> implements TaskSpace<K> {
  private record Definition<K>(
      BiConsumer<? super K, Task> describe,
      @Nullable Function<? super K, Place> owner,
      int epoch,
      long sequence) {}

  /** How a key came to this rank. */
  enum Origin {
    /** Every rank creates it. */
    ROOT,
    TASK,
    /** Another rank has found that this one owns it. */
    OWNED,
    /** Another rank has found that the task runs here. */
    SETTLED,
    /** Another rank runs the task, which is not placed, and reports its key. */
    REPORTED
  }

  /** What the ranks call this space. */
  final long id;

  private final OpenGraph graph;
  private final String name;
  private final Class<K> keyType;
  private @Nullable Function<? super K, Place> owner;
  private volatile @Nullable Definition<K> definition;

  private final RecentKeys created;

  /** Set once a key has had no codec, after which none is reported. */
  private volatile boolean keysStayHere;

  KeyedTasks(OpenGraph graph, String name, Class<K> keyType) {
    this.graph = graph;
    this.name = name;
    this.keyType = keyType;
    this.created = new RecentKeys(graph.engine.pool.workers());
    this.id = graph.exchange == null ? 0 : graph.exchange.add(this);
  }

  @Override
  public TaskSpace<K> owner(Function<? super K, Place> owner) {
    checkUndefined();
    this.owner = Objects.requireNonNull(owner, "owner");
    return this;
  }

  @Override
  public TaskSpace<K> define(BiConsumer<? super K, Task> describe) {
    Objects.requireNonNull(describe, "definition");
    checkUndefined();
    int epoch = graph.parcels.endEpoch();
    // The other ranks must have come to this call before they hear of the space's tasks.
    long sequence =
        graph.exchange == null ? 0 : (graph.exchange.program.calls() + 1) << Program.SEQUENCE_SHIFT;
    definition = new Definition<>(describe, owner, epoch, sequence);
    announce("define", null);
    return this;
  }

  /** Counts a call that all ranks must make. */
  private void announce(String call, @Nullable Object key) {
    if (graph.exchange != null) {
      graph.exchange.router.unsettled = true;
      graph.exchange.router.call(call, name, graph.exchange.router.hashOf(key));
      graph.exchange.router.callEnds();
    }
  }

  private void checkUndefined() {
    graph.checkMaySubmit();
    if (definition != null) {
      throw new IllegalStateException("The task space " + name + " is already defined");
    }
  }

  private Definition<K> definition() {
    Definition<K> defined = definition;
    if (defined == null) {
      throw new IllegalStateException("Define the task space " + name + " before creating tasks");
    }
    return defined;
  }

  @Override
  public void create(K key) {
    StackRoom.check();
    Runner runner = ThreadState.runner();
    if (runner == null || runner.graph != graph) {
      beginRoots(key);
      createRoot(key, graph.submitter.nextSequence());
      graph.submitter.runner.runErrandsAttached();
    } else if (runner.inBlockingBody()) {
      graph.activity.attach();
      try {
        create(runner, key);
      } finally {
        graph.activity.detach(runner);
      }
    } else {
      create(runner, key);
    }
  }

  @Override
  public void createAll(Iterable<? extends K> keys) {
    Runner runner = ThreadState.runner();
    if (runner != null && runner.graph == graph) {
      keys.forEach(this::create);
      return;
    }
    beginRoots(null);
    Iterator<? extends K> rest = keys.iterator();
    LongSupplier sequences = graph.submitter.rootSequences();
    graph.submitter.addRoots(
        () -> {
          try {
            boolean more = rest.hasNext();
            if (more) {
              createRoot(rest.next(), sequences.getAsLong());
            }
            return more;
          } catch (RuntimeException thrown) {
            graph.failures.add(new Failure(name, null, graph.submitter.nextSequence(), thrown));
            return false;
          }
        });
  }

  private void beginRoots(@Nullable K only) {
    graph.checkMaySubmit();
    var _ = definition();
    graph.parcels.spacesActive = true;
    graph.submitter.unawaited = true;
    announce("create", only);
  }

  private void createRoot(K key, long sequence) {
    boolean wasReentered = graph.reentered;
    graph.submitter.runner.enter();
    graph.reentered = true;
    try {
      create(graph.submitter.runner, key, sequence, Origin.ROOT);
    } finally {
      graph.reentered = wasReentered;
      graph.submitter.runner.exit();
    }
  }

  private void create(Runner runner, K key) {
    TaskNode creator = runner.running;
    create(
        runner,
        key,
        creator != null ? creator.sequence : graph.submitter.nextSequence(),
        Origin.TASK);
  }

  /** Creates a task that another rank has sent here. */
  void create(Runner runner, Notes.Create note) {
    K key = graph.exchange().cluster.codecOf(keyType).fromBytes(note.key());
    if (note.origin() == Origin.REPORTED) {
      if (!created.add(key, runner.workerId)) {
        TaskNode task = TaskNode.chore(graph, name, key, note.sequence());
        graph.failures.add(task.failure(createdTwice(task)));
      }
      return;
    }
    // Whatever the definition creates takes its number from this.
    runner.running = TaskNode.chore(graph, name, key, note.sequence());
    create(runner, key, note.sequence(), note.origin());
    runner.running = null;
  }

  private void create(Runner runner, K key, long sequence, Origin origin) {
    Definition<K> defined = definition();
    TaskNode task = graph.newTask(name, keyType.cast(Objects.requireNonNull(key, "key")));
    if (graph.hasEnded()) {
      return;
    }
    task.space = this;
    task.sequence = Math.max(sequence, defined.sequence);
    task.home = Locality.homeOfNewTask(runner);
    boolean mayLeave = graph.exchange != null && origin != Origin.SETTLED;
    try {
      if (defined.owner != null) {
        task.at(defined.owner.apply(key));
      }
      boolean owned = mayLeave && task.rank() != Places.ANY;
      if (origin == Origin.OWNED && task.rank() != graph.exchange().rank) {
        graph.broke(new GraphMismatchException("The ranks give " + task + " different owners"));
        return;
      }
      if (owned && leaves(task, task.rank(), origin != Origin.ROOT, Origin.OWNED)) {
        return;
      }
      defined.describe.accept(key, task);
      if (!task.submitted) {
        throw new IllegalStateException("The definition of " + task + " did not call run");
      }
      if (mayLeave) {
        boolean onEveryRank = origin == Origin.ROOT && !owned;
        int asked = Router.askedRank(task);
        if (leaves(task, onEveryRank ? Math.max(0, asked) : asked, !onEveryRank, Origin.SETTLED)) {
          return;
        }
      }
      if (!created.add(key, runner.workerId)) {
        throw createdTwice(task);
      }
      if (mayLeave && graph.exchange().rank != 0 && Router.askedRank(task) == Places.ANY) {
        report(task);
      }
      if (graph.exchange != null) {
        graph.exchange.comparisons.precede(task, defined.epoch);
      }
      task.check();
    } catch (Throwable thrown) {
      graph.failures.add(task.failure(thrown));
      return;
    }
    task.link(runner);
  }

  /** Returns whether the task belongs to another rank, which is told if it does not know. */
  private boolean leaves(TaskNode task, int rank, boolean tell, Origin there) {
    Exchange exchange = graph.exchange();
    if (!tell) {
      exchange.router.root(id, Objects.requireNonNull(task.key), rank);
    }
    if (rank == Places.ANY || rank == exchange.rank) {
      return false;
    }
    if (tell) {
      exchange.send(rank, noteOf(task, there));
    }
    return true;
  }

  private void report(TaskNode task) {
    if (keysStayHere) {
      return;
    }
    try {
      graph.exchange().send(0, noteOf(task, Origin.REPORTED));
    } catch (IllegalArgumentException cannotCross) {
      // A task that never leaves its rank needs no codec.
      keysStayHere = true;
    }
  }

  private Notes.Create noteOf(TaskNode task, Origin there) {
    Exchange exchange = graph.exchange();
    byte[] key = exchange.cluster.encodeKey(keyType, Objects.requireNonNull(task.key));
    return new Notes.Create(exchange.id, task.sequence, id, key, there);
  }

  private static IllegalStateException createdTwice(TaskNode task) {
    return new IllegalStateException(task + " was created twice");
  }

  /** Returns the epoch that its {@code define} ended. */
  int epoch() {
    return definition().epoch;
  }

  @Override
  public String toString() {
    return name;
  }
}

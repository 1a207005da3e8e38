package dev.heddle.graph;

import dev.heddle.cluster.Team;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Reduction;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.data.TiledArray;
import dev.heddle.graph.internal.Collectives;
import dev.heddle.graph.internal.Movements;
import dev.heddle.graph.internal.OpenGraph;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/**
 * Tasks that run as their data becomes ready, and a scope for that data. Tasks start as soon as
 * they are submitted.
 *
 * <p>The thread that opened a graph submits to it, waits for it and closes it; from another, those
 * calls throw {@link WrongThreadException}. Any thread may {@link #cancel}. A body that isn't
 * {@link Task#blocking} must not wait for any graph, and gets an {@link IllegalStateException}.
 *
 * <p>After a {@link TaskFailedException} the graph goes on, and only the failed task's dependants
 * are lost, unless other tasks are left waiting for tasks that it was to create. That, and any
 * other {@link GraphException} ends it: every later submission or wait throws the same.
 * Interrupting a waiting thread cancels the graph and leaves the thread's interrupt set.
 *
 * <p>On several ranks, every rank makes the same calls on a graph in the same order, {@link #close}
 * included, and each task runs on one of them. Ranks that don't get a {@link
 * GraphMismatchException}, as do ranks that read different contents of a value, a {@code set} or
 * wrapped memory. A {@code get} may therefore wait for the other ranks to reach it. Only {@link
 * #cancel} may come from one rank alone.
 */
public sealed interface Graph extends Scope permits OpenGraph {
  /** Starts describing an ordered task, whose dependencies follow from when it is submitted. */
  Task task(String name);

  /** Like {@link #task(String)}, with a key that tells tasks of one name apart in messages. */
  Task task(String name, Object key);

  /**
   * Returns a new, undefined class of tasks.
   *
   * @throws IllegalArgumentException if the keys are arrays
   */
  <K> TaskSpace<K> taskSpace(String name, Class<K> keyType);

  /**
   * Submits a task that copies between two parcels with the layouts of the plan. It overwrites the
   * target if the plan replaces all its bytes, and otherwise updates it.
   *
   * @throws IllegalArgumentException if the plan moves a type that a parcel's fields do not have
   */
  Task copy(Parcel<MemorySegment> from, Parcel<MemorySegment> to, CopyPlan plan);

  /**
   * Submits an ordered task for each member of a team, of which all run at the same time or none
   * does. Their kernels may therefore wait for each other.
   *
   * <p>A member's task runs on that member, and has a kernel, a launch or a host body. The members
   * start once all of them have their data and memory, and the earlier collectives of the team and
   * its devices have ended. If one has a failed input, too large a grid or any other obstacle, all
   * fail with a {@link dev.heddle.cluster.ClusterException} that names it. A kernel that fails, and
   * the end of the graph, abort the other members' kernels.
   *
   * @param definition is called for every member, on every rank. It describes that member's task
   *     and ends with {@code run}; the tasks are submitted when all are described.
   * @return the tasks, by member, which is also their key
   * @throws IllegalArgumentException if one member changes a parcel that another uses, or the team
   *     has members on ranks that this graph does not span
   * @throws IllegalStateException if a task is not run, is placed, blocking or resident, or has two
   *     forms; if the team is closed; or if it spans ranks, and another thread has unfinished
   *     collectives on it or its devices
   */
  default List<Task> collective(String name, Team team, BiConsumer<Integer, Task> definition) {
    return Collectives.of(this).submit(name, team, definition);
  }

  /**
   * Submits a {@link #collective} that updates a parcel of each member without changing it. No
   * later task on any of those parcels starts before the earlier tasks on all of them have
   * finished.
   */
  default List<Task> barrier(Team team, IntFunction<? extends Parcel<?>> parcelOf) {
    return collective(
        "barrier", team, (member, task) -> task.run(Use.update(parcelOf.apply(member)), _ -> {}));
  }

  /**
   * Submits a {@link #collective} that copies the parcel of the member {@code root} over every
   * other member's. Here and in the collectives below, the members' parcels have the same size and
   * fields, and are moved between the hosts as {@link Team}'s own calls move segments.
   *
   * @throws IllegalArgumentException also if the parcels differ, or there is no such member
   */
  default List<Task> broadcast(Team team, int root, IntFunction<Parcel<MemorySegment>> parcelOf) {
    return new Movements(this, team, parcelOf).broadcast(root);
  }

  /**
   * Submits a {@link #collective} that combines the members' parcels, value by value and in the
   * members' order, into that of the member {@code root}.
   *
   * @throws IllegalArgumentException also unless all fields have one type that a team can reduce
   */
  default List<Task> reduce(
      Team team, int root, IntFunction<Parcel<MemorySegment>> parcelOf, Reduction operator) {
    return new Movements(this, team, parcelOf).reduce(root, operator);
  }

  /** Like {@link #reduce}, with the result in every member's parcel. */
  default List<Task> allReduce(
      Team team, IntFunction<Parcel<MemorySegment>> parcelOf, Reduction operator) {
    return new Movements(this, team, parcelOf).allReduce(operator);
  }

  /**
   * Submits a {@link #collective} that writes the bytes of all members' own parcels, in order, to a
   * second parcel of each member.
   *
   * @throws IllegalArgumentException also unless that has exactly their size, and their types or
   *     bytes
   */
  default List<Task> allGather(
      Team team,
      IntFunction<Parcel<MemorySegment>> ownOf,
      IntFunction<Parcel<MemorySegment>> allOf) {
    return new Movements(this, team, ownOf).allGather(allOf);
  }

  /**
   * Waits for the tasks so far that write a parcel, and for no others, and returns its contents:
   * the object itself, or a copy of a segment on the Java heap.
   *
   * @throws GraphException if the parcel has failed or can never be written
   */
  <T> T get(Parcel<T> parcel);

  /**
   * Like {@link #get(Parcel)}, but copies into the start of {@code target}, which may be {@code
   * MemorySegment.ofArray(array)}. Here and in {@link #set}, a Java array has the type of every
   * field, and its values are converted to or from the fields' byte order. Bytes match anything.
   *
   * @return the number of bytes copied, fewer than the layout's if the parcel was trimmed
   * @throws IllegalArgumentException if the target is smaller than the parcel's layout, or an array
   *     of another type
   */
  long get(Parcel<MemorySegment> parcel, MemorySegment target);

  /** Copies a whole tiled array into a segment that has the array's layout. */
  void get(TiledArray array, MemorySegment target);

  /**
   * Writes a parcel, in program order. A segment, which may be on the heap, is copied before this
   * returns, after waiting for the parcel's earlier tasks; a shorter one trims the parcel.
   *
   * <p>In a {@link Recording}, each replay gets its own copy of an array. Recording fails with an
   * {@link IllegalStateException} if a task updates, commutes on or reduces into any other mutable
   * object that is set; use {@link #setFrom} for those.
   *
   * @throws IllegalArgumentException if a segment is larger than the parcel's layout, or an array
   *     of another type
   */
  <T> void set(Parcel<T> parcel, T value);

  /**
   * Like {@link #set(Parcel, Object)} with what a supplier gives. In a {@link Recording}, every
   * replay calls the supplier anew, on any thread, so that each can start from a fresh object.
   */
  default <T> void setFrom(Parcel<T> parcel, Supplier<? extends T> supplier) {
    set(parcel, supplier.get());
  }

  /** Writes every tile of an array from a segment that has the array's layout. */
  void set(TiledArray array, MemorySegment source);

  /**
   * Frees a parcel once the tasks submitted so far are done with it, without waiting. From here on
   * a task that reads or updates it fails, and {@code get} throws an {@link IllegalStateException},
   * until it is written or reduced into. A data space knows this of the last 65,536 keys that it
   * freed; an older key names a new parcel.
   *
   * @throws IllegalArgumentException for a {@code once} parcel or wrapped memory
   */
  void free(Parcel<?> parcel);

  /**
   * Frees the copies of a parcel that ranks have fetched to read it, each once the tasks submitted
   * so far are done with it, without waiting. The rank that last wrote it keeps its own, and a
   * later reader fetches it again. Otherwise such copies stay until the parcel is written or freed,
   * or the graph closes. This does nothing on one rank, or for a {@code once} parcel.
   */
  void dropReplicas(Parcel<?> parcel);

  /**
   * Waits until every task so far has finished. More may be submitted afterwards.
   *
   * @throws TaskFailedException if a task failed or was skipped since the last call
   * @throws GraphException if the graph ended early. Bodies may then be running until it is closed.
   * @throws IllegalStateException if a task was described but never submitted
   */
  void await();

  /**
   * Ends submission, and returns a future that completes as {@link #await} would return or throw.
   * Cancelling the future cancels the graph. From here on any thread may call {@code get}, {@code
   * await} and {@code close}; the first two wait for the future. Closing cancels what is unfinished
   * and then throws, so close when the future is done.
   */
  CompletableFuture<Void> future();

  /**
   * Tells a listener once each period how many of the tasks from here on have finished on this
   * rank, and a last time before {@link #close} returns. The calls come one after another, on a
   * thread of their own, and may {@link #cancel}. A listener that throws is logged and dropped.
   *
   * @throws IllegalArgumentException if the period isn't positive
   * @throws IllegalStateException if the graph already has a listener
   */
  void onProgress(Duration period, Consumer<? super Progress> listener);

  /**
   * Ends the graph early: tasks that haven't started never will, blocking ones are interrupted, and
   * waits throw {@link GraphCancelledException}. Shared parcels with unfinished writes fail.
   */
  void cancel();

  /**
   * Frees the graph's data. After a {@code get} that succeeded, it first finishes the remaining
   * tasks. Otherwise it cancels them and waits for running bodies. It then throws for any task or
   * failure that it has dropped, unless {@link #cancel} was called or a wait has said that the
   * graph had ended. Closing again does nothing.
   *
   * @throws IllegalStateException if tasks were never submitted or not waited for, or a {@code
   *     once} parcel had fewer readers than it declared * @throws TaskFailedException if a task
   *     failed and no wait has said so; or, however the graph ended, if results could not be
   *     brought back from a device to wrapped memory
   * @throws GraphException if the graph ended early, as at its deadline, and no wait has said so
   */
  @Override
  void close();
}

package dev.heddle.graph;

import dev.heddle.copy.CopyPlan;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.data.TiledArray;
import dev.heddle.graph.internal.OpenGraph;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;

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
 * GraphMismatchException}. Only {@link #cancel} may come from one rank alone.
 */
public sealed interface Graph extends Scope permits OpenGraph {
  /** Starts describing an ordered task, whose dependencies follow from when it is submitted. */
  Task task(String name);

  /** Like {@link #task(String)}, with a key that tells tasks of one name apart in messages. */
  Task task(String name, Object key);

  /** Returns a new, undefined class of tasks. */
  <K> TaskSpace<K> taskSpace(String name, Class<K> keyType);

  /** Submits a task that copies between two parcels with the layouts of the plan. */
  Task copy(Parcel<MemorySegment> from, Parcel<MemorySegment> to, CopyPlan plan);

  /**
   * Waits for the tasks so far that write a parcel, and for no others, and returns its contents:
   * the object itself, or a copy of a segment on the Java heap.
   *
   * @throws GraphException if the parcel has failed or can never be written
   */
  <T> T get(Parcel<T> parcel);

  /**
   * Like {@link #get(Parcel)}, but copies into the start of {@code target}, which may be {@code
   * MemorySegment.ofArray(array)}.
   *
   * @return the number of bytes copied, fewer than the layout's if the parcel was trimmed
   * @throws IllegalArgumentException if the target is smaller than the parcel's layout
   */
  long get(Parcel<MemorySegment> parcel, MemorySegment target);

  /** Copies a whole tiled array into a segment that has the array's layout. */
  void get(TiledArray array, MemorySegment target);

  /**
   * Writes a parcel, in program order. A segment, which may be on the heap, is copied before this
   * returns, after waiting for the parcel's earlier tasks; a shorter one trims the parcel.
   *
   * @throws IllegalArgumentException if a segment is larger than the parcel's layout
   */
  <T> void set(Parcel<T> parcel, T value);

  /** Writes every tile of an array from a segment that has the array's layout. */
  void set(TiledArray array, MemorySegment source);

  /**
   * Frees a parcel once the tasks submitted so far are done with it, without waiting. From here on
   * it is as if it had never been written.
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
   * await} and {@code close}; the first two wait for the future. Closing cancels what is
   * unfinished, so close when the future is done.
   */
  CompletableFuture<Void> future();

  /**
   * Ends the graph early: tasks that haven't started never will, blocking ones are interrupted, and
   * waits throw {@link GraphCancelledException}. Shared parcels with unfinished writes fail.
   */
  void cancel();

  /**
   * Cancels what is unfinished, waits for running bodies, and frees the graph's data. Closing again
   * does nothing. Unless the graph had ended early or its last wait threw, closing then reports
   * what would otherwise go unnoticed.
   *
   * @throws IllegalStateException if tasks were never submitted or not waited for, or a {@code
   *     once} parcel had fewer readers than it declared
   * @throws TaskFailedException if a task failed and no wait has said so; or, however the graph
   *     ended, if results could not be brought back from a device to wrapped memory
   */
  @Override
  void close();
}

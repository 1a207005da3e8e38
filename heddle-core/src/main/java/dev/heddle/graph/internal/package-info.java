/**
 * The engine. Both styles of task lower to a {@link dev.heddle.graph.internal.TaskNode} with one
 * {@link dev.heddle.graph.internal.Binding} for each thing it uses. A task passes these stages:
 *
 * <ol>
 *   <li><b>Link.</b> Each binding waits on a {@code Version}: a reader for its production, a writer
 *       for its readers to finish. A {@code Chain} orders the versions of a rewritable parcel, and
 *       an {@code OnceCell} is the only version of a single-assignment one.
 *   <li><b>Queue.</b> Whoever ends its last wait hands it to a {@code Runner}, which runs it next,
 *       pushes it for stealing, or puts it in the graph's {@code Backlog}.
 *   <li><b>Admit.</b> It passes its gates ({@code Commutation}, {@code Reduction}) and reserves all
 *       its memory, or is parked by the gate or the {@code MemoryQueue}, which queues it again.
 *   <li><b>Run</b>, unless an input has failed; then <b>finish</b>, which produces its outputs and
 *       releases its inputs.
 * </ol>
 *
 * <p>{@code Execution} takes those last steps for any task, and {@code ShortPath} for the usual
 * one. A recording replaces the versions by counts ({@code Schedule}), and for very short tasks the
 * counts by a fixed order ({@code Timetable}).
 *
 * <p>{@code Activity} knows when nothing of a graph is queued or running. The waiting submitter
 * then decides, in {@code Waits}, whether the graph is done, needs a bound relaxed, or has stalled.
 * A {@code Survey} says what a graph is doing meanwhile. In checking mode, a {@code Shuffle} comes
 * before the queue.
 *
 * <p>A graph of several ranks has an {@code Exchange}. Its {@code Router} lowers the ordered calls
 * to this rank's tasks and transfers, {@code OnceTraffic} and {@code Fetches} serve task spaces,
 * and {@code Termination} decides for all ranks what {@code Waits} decides for one. The ranks hold
 * their calls against each other in an {@code Agreement}, and the contents that each has of its own
 * by a {@code Digest}.
 */
@NullMarked
package dev.heddle.graph.internal;

import org.jspecify.annotations.NullMarked;

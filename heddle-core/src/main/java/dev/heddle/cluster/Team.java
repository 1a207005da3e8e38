package dev.heddle.cluster;

import dev.heddle.cluster.internal.OpenTeam;
import dev.heddle.copy.Reduction;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * An ordered group of members that call collectives together. A member is a rank with its device,
 * or one particular device, and is known by its position. Any thread may call any method, and none
 * waits.
 *
 * {@snippet :
 * double[] sum = {localSum};
 * heddle.world().allReduce(MemorySegment.ofArray(sum), JAVA_DOUBLE, Reduction.SUM).await();
 * }
 *
 * <h2>Calls</h2>
 *
 * <p>Every rank that has a member makes the same calls in the same order. A rank with several
 * members calls once for all of them, and its data is theirs, one after another in equal parts.
 * Segments may be on the heap, must not be confined to a thread, and belong to the call until its
 * value ends. A Java array must have the type of the values, and of the other members' arrays,
 * unless it is a {@code byte[]}.
 *
 * <p>A team has one collective in flight. A call throws {@link IllegalStateException} if the value
 * of the one before has not ended, the team is closed, or this rank has no member. It queues up
 * behind the team's collectives in graphs. Different teams are independent.
 *
 * <p>Before any data moves, the members compare their calls. If they differ, or a rank has not
 * called when it closes the team or its runtime or the setting {@code collective-timeout} runs out,
 * the value fails on every member with one {@link ClusterException} that names them. The members
 * are then out of step, so later calls fail with the same report. A rank that makes no further call
 * gets it when it closes its runtime.
 *
 * <h2>Reductions</h2>
 *
 * <p>The values are {@code int}, {@code long}, {@code float} or {@code double} in native byte
 * order, and the arithmetic is Java's. Floating-point values are combined in the members' order, so
 * the result has the bits of a sequential loop over the members: on every member, in every run, and
 * wherever the members are.
 */
public sealed interface Team extends AutoCloseable permits OpenTeam {
  /** Returns the members' places, each of which names its rank. */
  List<Place> members();

  /** Returns the number of members. */
  default int size() {
    return members().size();
  }

  /** Returns the positions of this rank's members in ascending order, which may be none. */
  List<Integer> localMembers();

  /**
   * Makes a team of the members of each colour, in their order here, as {@code Heddle.team} does.
   * Every rank gets all of the teams, and so can name any of them in a graph.
   *
   * @param colourOf gives a member's colour from its position, alike on every rank
   * @return the teams by ascending colour
   */
  Map<Integer, Team> split(IntUnaryOperator colourOf);

  /** Returns what ends once every member has called this. */
  AsyncValue<@Nullable Void> barrier();

  /**
   * Copies the data of the member {@code root} over every other member's.
   *
   * @throws IllegalArgumentException if there is no such member, or the segment is unfit
   */
  AsyncValue<@Nullable Void> broadcast(int root, MemorySegment data);

  /**
   * Combines the members' values, index by index, into the data of the member {@code root}. The
   * others' stay as they are.
   *
   * @throws IllegalArgumentException if there is no such member, or the segment or type is unfit
   */
  AsyncValue<@Nullable Void> reduce(
      int root, MemorySegment data, ValueLayout type, Reduction operator);

  /**
   * Combines the members' values, index by index, into every member's data.
   *
   * @throws IllegalArgumentException if the segment or type is unfit
   */
  AsyncValue<@Nullable Void> allReduce(MemorySegment data, ValueLayout type, Reduction operator);

  /**
   * Collects every member's data, in order, in {@code all}.
   *
   * @param own may be this rank's own place in {@code all}
   * @throws IllegalArgumentException unless {@code all} is {@link #size} times one member's data,
   *     or if {@code own} overlaps it anywhere else
   */
  AsyncValue<@Nullable Void> allGather(MemorySegment own, MemorySegment all);

  /**
   * Finds the largest block that every member's device can run a kernel with, and for that size the
   * {@linkplain #largestGrid(Kernel, int) largest grid}.
   */
  AsyncValue<Grid> largestGrid(Kernel kernel);

  /**
   * Finds the most blocks of a given size that run at the same time on every member's device, which
   * is the largest grid of a collective task. It is a collective, and its value fails with a {@link
   * ClusterException} if some member cannot run even one block.
   *
   * @throws IllegalArgumentException if {@code threadsPerBlock} isn't positive
   */
  AsyncValue<Grid> largestGrid(Kernel kernel, int threadsPerBlock);

  /**
   * Leaves the team once the collectives called so far have ended, and frees its communicator.
   * Closing again, or closing the world, does nothing. Closing the runtime closes its teams.
   */
  @Override
  void close();
}

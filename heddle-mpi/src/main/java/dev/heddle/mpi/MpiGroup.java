package dev.heddle.mpi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Group;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.copy.Reduction;
import dev.heddle.mpi.Mpi.Call;
import dev.heddle.mpi.Mpi.Constant;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A communicator, with at most one of MPI's nonblocking collectives under way. */
final class MpiGroup implements Group {
  /** Keeps the collector from freeing memory that MPI may still use. */
  private static final Queue<MpiGroup> ABANDONED = new ConcurrentLinkedQueue<>();

  /** The tags that forming uses lie above those of messages, and below any library's bound. */
  private static final int FORMING_TAGS = 1 << 18;

  private final Mpi mpi;
  private final long bytes;
  private final int size;
  private final CompletableFuture<Long> communicator;
  private final boolean owned;

  // Owned by the thread that is using the group.
  private final MemorySegment word = Arena.ofAuto().allocate(JAVA_LONG);
  private final MemorySegment request = Arena.ofAuto().allocate(JAVA_LONG);
  private final MemorySegment status = Arena.ofAuto().allocate(JAVA_LONG, 4);

  /** The segments of the operation under way, or none. */
  private List<MemorySegment> held = List.of();

  private MpiGroup(Mpi mpi, int size, CompletableFuture<Long> communicator, boolean owned) {
    this.mpi = mpi;
    this.bytes = mpi.abi.bytes();
    this.size = size;
    this.communicator = communicator;
    this.owned = owned;
  }

  /** Borrows a communicator, whose messages and collectives do not meet. */
  static Group of(Mpi mpi, long communicator, int size) {
    return new MpiGroup(mpi, size, CompletableFuture.completedFuture(communicator), false);
  }

  /**
   * Makes a communicator of some ranks. MPI has no nonblocking call for that, so it gets a thread
   * of its own, which waits only for ranks that are known to be on their way.
   */
  static Group form(Mpi mpi, long parent, List<Integer> ranks, int key) {
    int tag = Transport.MAX_TAG + 1 + Math.floorMod(key, FORMING_TAGS);
    CompletableFuture<Long> formed =
        CompletableFuture.supplyAsync(
            () -> create(mpi, parent, ranks, tag),
            Thread.ofPlatform().name("heddle-mpi-team").daemon().stackSize(8 << 20)::start);
    return new MpiGroup(mpi, ranks.size(), formed, true);
  }

  private static long create(Mpi mpi, long parent, List<Integer> ranks, int tag) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment all = arena.allocate(JAVA_LONG);
      MemorySegment some = arena.allocate(JAVA_LONG);
      MemorySegment made = arena.allocate(JAVA_LONG);
      MemorySegment chosen =
          arena.allocateFrom(JAVA_INT, ranks.stream().mapToInt(Integer::intValue).toArray());
      mpi.run(Call.COMM_GROUP, parent, all.address());
      mpi.run(Call.GROUP_INCL, mpi.handleIn(all), ranks.size(), chosen.address(), some.address());
      mpi.run(Call.COMM_CREATE_GROUP, parent, mpi.handleIn(some), tag, made.address());
      mpi.run(Call.GROUP_FREE, all.address());
      mpi.run(Call.GROUP_FREE, some.address());
      mpi.run(Call.COMM_SET_ERRHANDLER, mpi.handleIn(made), mpi.abi.errorsReturn());
      return mpi.handleIn(made);
    }
  }

  @Override
  public void barrier() {
    start(Call.IBARRIER, List.of(MemorySegment.NULL));
  }

  @Override
  public void broadcast(int root, MemorySegment data) {
    start(Call.IBCAST, List.of(data), data.address(), data.byteSize(), bytes, root);
  }

  @Override
  public void allGather(MemorySegment block, MemorySegment blocks) {
    deal(Call.IALLGATHER, block, blocks);
  }

  @Override
  public void allToAll(MemorySegment sent, MemorySegment received) {
    deal(Call.IALLTOALL, sent, received);
  }

  private void deal(Call call, MemorySegment from, MemorySegment to) {
    long each = to.byteSize() / size;
    start(call, List.of(from, to), from.address(), each, bytes, to.address(), each, bytes);
  }

  @Override
  public void reduce(
      int root, MemorySegment own, MemorySegment total, Class<?> type, Reduction operator) {
    long count = own.byteSize() / (type == int.class ? Integer.BYTES : Long.BYTES);
    long element = mpi.handleOf(type == int.class ? Constant.INT : Constant.LONG);
    long operation = mpi.handleOf(Constant.valueOf(operator.name()));
    List<MemorySegment> both = List.of(own, total);
    if (root == EVERY_RANK) {
      start(Call.IALLREDUCE, both, own.address(), total.address(), count, element, operation);
    } else {
      start(Call.IREDUCE, both, own.address(), total.address(), count, element, operation, root);
    }
  }

  /** Takes the arguments that come before the communicator and the request. */
  private void start(Call call, List<MemorySegment> segments, long... leading) {
    if (!poll()) {
      throw new IllegalStateException("A group runs one operation at a time");
    }
    held = segments;
    long[] arguments = Arrays.copyOf(leading, leading.length + 2);
    arguments[leading.length] = communicator.resultNow();
    arguments[leading.length + 1] = request.address();
    mpi.run(call, arguments);
  }

  @Override
  public boolean poll() {
    if (communicator.isCompletedExceptionally()) {
      Throwable cause = communicator.exceptionNow();
      throw new ClusterException("A team got no communicator: " + cause.getMessage(), cause);
    }
    if (!held.isEmpty()) {
      mpi.run(Call.TEST, request.address(), word.address(), status.address());
      held = word.get(JAVA_INT, 0) != 0 ? List.of() : held;
    }
    return held.isEmpty() && communicator.isDone();
  }

  @Override
  public void close() {
    if (!held.isEmpty()) {
      ABANDONED.add(this);
    } else if (owned && communicator.state() == CompletableFuture.State.SUCCESS) {
      word.set(JAVA_LONG, 0, communicator.resultNow());
      mpi.run(Call.COMM_FREE, word.address());
    }
  }
}

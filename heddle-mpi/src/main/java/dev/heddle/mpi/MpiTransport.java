package dev.heddle.mpi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Group;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.mpi.Mpi.Call;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A communicator, with its incomplete requests in one dense array for {@code MPI_Testsome}. */
final class MpiTransport implements Transport {
  /** Keeps the collector from freeing memory that MPI may still use. */
  private static final Queue<MpiTransport> ABANDONED = new ConcurrentLinkedQueue<>();

  /** A send or a receive, and once it is complete, how it went. */
  private static final class Operation {
    final MemorySegment segment;
    final boolean sending;
    final Receipt receipt;
    boolean complete;
    int source;
    int bytes;
    @Nullable ClusterException error;

    Operation(MemorySegment segment, boolean sending, Receipt receipt) {
      this.segment = segment;
      this.sending = sending;
      this.receipt = receipt;
    }

    void tell() {
      if (error != null) {
        throw error;
      }
      receipt.received(source, bytes);
    }
  }

  private final World world;
  private final Mpi mpi;
  private final Mpi.Abi abi;
  private final long communicator;
  private final List<Integer> hostRanks;
  private final Duration patience;
  private final Runnable whenClosed;

  // Owned by the thread that is using the transport. Operation n has request n.
  private final List<Operation> operations = new ArrayList<>();
  private final Queue<Operation> ended = new ArrayDeque<>();
  private final MemorySegment word = Arena.ofAuto().allocate(JAVA_LONG);
  private MemorySegment requests = MemorySegment.NULL;
  private MemorySegment indices = MemorySegment.NULL;
  private MemorySegment statuses = MemorySegment.NULL;
  private boolean closed;

  MpiTransport(
      World world,
      long communicator,
      List<Integer> hostRanks,
      Duration patience,
      Runnable whenClosed) {
    this.whenClosed = whenClosed;
    this.patience = patience;
    this.world = world;
    this.communicator = communicator;
    this.hostRanks = hostRanks;
    mpi = world.mpi;
    abi = mpi.abi;
  }

  @Override
  public int rank() {
    return world.rank;
  }

  @Override
  public int size() {
    return world.size;
  }

  @Override
  public List<Integer> hostRanks() {
    return hostRanks;
  }

  @Override
  public void send(int target, int tag, MemorySegment data, Runnable sent) {
    checkOperation(target, tag, data);
    begin(Call.ISEND, target, tag, new Operation(data, true, (_, _) -> sent.run()));
  }

  @Override
  public void receive(int source, int tag, MemorySegment into, Receipt receipt) {
    boolean any = source == ANY_RANK;
    checkOperation(any ? rank() : source, tag, into);
    if (into.isReadOnly()) {
      throw new IllegalArgumentException("MPI cannot receive into a read-only segment");
    }
    begin(Call.IRECV, any ? abi.anySource() : source, tag, new Operation(into, false, receipt));
  }

  private void begin(Call call, int peer, int tag, Operation operation) {
    requireOpen();
    long offset = offsetOf(operations.size());
    if (offset == requests.byteSize()) {
      int capacity = Math.max(32, 2 * operations.size());
      Arena arena = Arena.ofAuto();
      requests = arena.allocate(offsetOf(capacity), Long.BYTES).copyFrom(requests);
      indices = arena.allocate(JAVA_INT, capacity);
      statuses = arena.allocate((long) capacity * abi.statusBytes(), Long.BYTES);
    }
    MemorySegment data = operation.segment;
    mpi.run(
        call,
        data.address(),
        data.byteSize(),
        abi.bytes(),
        peer,
        tag,
        communicator,
        requests.address() + offset);
    operations.add(operation);
  }

  private long offsetOf(int request) {
    return (long) request * abi.handleBytes();
  }

  @Override
  public boolean poll() {
    requireOpen();
    int count = collect();
    for (int n = 0; n < count; n++) {
      ended.remove().tell();
    }
    return count > 0;
  }

  /** Moves the operations that have completed to {@link #ended}, and returns how many there are. */
  private int collect() {
    if (operations.isEmpty()) {
      return ended.size();
    }
    int code =
        mpi.code(
            Call.TESTSOME,
            operations.size(),
            requests.address(),
            word.address(),
            indices.address(),
            statuses.address());
    if (code != 0 && code != abi.errorInStatus()) {
      throw mpi.error("MPI_Testsome", code);
    }
    int count = word.get(JAVA_INT, 0);
    for (int n = 0; n < count; n++) {
      long status = (long) n * abi.statusBytes();
      Operation operation = operations.get(indices.getAtIndex(JAVA_INT, n));
      operation.complete = true;
      int error = code == 0 ? 0 : statuses.get(JAVA_INT, status + abi.sourceOffset() + 8);
      if (error != 0) {
        operation.error = mpi.error(operation.sending ? "A send" : "A receive", error);
      } else if (!operation.sending) {
        mpi.run(Call.GET_COUNT, statuses.address() + status, abi.bytes(), word.address());
        operation.source = statuses.get(JAVA_INT, status + abi.sourceOffset());
        operation.bytes = word.get(JAVA_INT, 0);
      }
      ended.add(operation);
    }
    for (int index = operations.size() - 1; count > 0; index--) {
      if (operations.get(index).complete) {
        int last = operations.size() - 1;
        MemorySegment.copy(requests, offsetOf(last), requests, offsetOf(index), abi.handleBytes());
        operations.set(index, operations.get(last));
        operations.removeLast();
        count--;
      }
    }
    return ended.size();
  }

  @Override
  public void close() {
    if (closed || operations.stream().anyMatch(operation -> operation.sending)) {
      abandon();
      return;
    }
    closed = true;
    for (int request = 0; request < operations.size(); request++) {
      mpi.run(Call.CANCEL, requests.address() + offsetOf(request));
    }
    if (!Naps.until(this::isWithdrawn, patience)) {
      ABANDONED.add(this);
      throw new ClusterException(
          "MPI has not withdrawn %d receive(s) within %d ms: a message is still under way"
              .formatted(operations.size(), patience.toMillis()));
    }
    word.set(JAVA_LONG, 0, communicator);
    mpi.run(Call.COMM_FREE, word.address());
    whenClosed.run();
  }

  private boolean isWithdrawn() {
    collect();
    return operations.isEmpty();
  }

  /** Keeps the communicator, since a later one could inherit its stray messages. */
  @Override
  public void abandon() {
    if (!closed) {
      closed = true;
      ABANDONED.add(this);
    }
  }

  @Override
  public Group everyone() {
    return MpiGroup.of(mpi, communicator, size());
  }

  @Override
  public Group group(List<Integer> ranks, int key) {
    return MpiGroup.form(mpi, communicator, ranks, key);
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("The MPI transport is closed");
    }
  }
}

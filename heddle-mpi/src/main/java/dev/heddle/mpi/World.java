package dev.heddle.mpi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.machine.ThreadBinding;
import dev.heddle.machine.internal.SignalGuard;
import dev.heddle.mpi.Mpi.Call;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * MPI in this process, which can start only once and ends with the JVM.
 *
 * <p>One thread both starts and finalizes it, as the standard asks. Finalizing waits for all ranks,
 * so it is left out unless every transport was closed in order; the launcher then takes the exit
 * for a failure and ends the job. An MPI that the application started is the application's to end.
 */
final class World {
  private static final int LINE_BYTES = 256;

  /** The time limit at exit of a process that has never connected. */
  private static final Duration FIRST_PATIENCE = Duration.ofMinutes(1);

  // Guarded by the class's lock.
  private static @Nullable CompletableFuture<World> started;

  final Mpi mpi;
  final int rank;
  final int size;

  /** Transports that are connecting, open or abandoned. */
  private final AtomicInteger unclosed = new AtomicInteger();

  // Guarded by this object's lock. MPI may write to the scratch memory even after a time-out.
  private final MemorySegment word = Arena.global().allocate(JAVA_LONG);
  private final MemorySegment request = Arena.global().allocate(JAVA_LONG);
  private final MemorySegment status = Arena.global().allocate(JAVA_LONG, 4);
  private final MemorySegment duplicate = Arena.global().allocate(JAVA_LONG);
  private List<Integer> hostRanks = List.of();
  private boolean broken;

  private final boolean startedHere;
  private final ScheduledExecutorService mainThread;

  // Written under the lock, and read at exit.
  private volatile Duration latestPatience = FIRST_PATIENCE;
  private volatile @Nullable Departure departure;
  private volatile @Nullable Lobby lobby;

  private World(Launch launch, List<String> libraries, ScheduledExecutorService mainThread) {
    this.mainThread = mainThread;
    mpi = Mpi.load(libraries);
    mpi.run(Call.INITIALIZED, word.address());
    startedHere = word.get(JAVA_INT, 0) == 0;
    if (startedHere) {
      requireLaunchersSocket();
      mpi.run(Call.INIT_THREAD, 0, 0, Mpi.THREAD_MULTIPLE, word.address());
      mpi.run(Call.COMM_SET_ERRHANDLER, mpi.abi.world(), mpi.abi.errorsReturn());
      Runtime.getRuntime().addShutdownHook(new Thread(this::end, "heddle-mpi-exit"));
    }
    mpi.run(Call.QUERY_THREAD, word.address());
    if (word.get(JAVA_INT, 0) != Mpi.THREAD_MULTIPLE) {
      throw new ClusterException(mpi.name + " does not provide MPI_THREAD_MULTIPLE");
    }
    mpi.run(Call.COMM_RANK, mpi.abi.world(), word.address());
    rank = word.get(JAVA_INT, 0);
    mpi.run(Call.COMM_SIZE, mpi.abi.world(), word.address());
    size = word.get(JAVA_INT, 0);
    if (size == 1 && launch.leastSize() > 1) {
      String reason =
          mpi.name
              + " finds this process alone: the launcher belongs to another MPI. Use this library's"
              + " mpirun, put the launcher's library on LD_LIBRARY_PATH, correct the settings mpi"
              + " and mpi-library, or give srun the matching --mpi option";
      throw launch.isSizeKnown()
          ? new ClusterException(reason, new ForeignLauncherException())
          : new ClusterException(reason);
    }
  }

  /** MPICH would write to whichever of the JVM's files has the socket's number. */
  private void requireLaunchersSocket() {
    String descriptor = System.getenv("PMI_FD");
    if (mpi.flavour == Flavour.MPICH && descriptor != null && !isSocket(descriptor)) {
      throw new ClusterException(
          "The launcher's socket (PMI_FD=%s) was closed by a program between it and this one. Have that program pass its descriptors on"
              .formatted(descriptor));
    }
  }

  private static boolean isSocket(String descriptor) {
    try {
      Path target = Files.readSymbolicLink(Path.of("/proc/self/fd", descriptor));
      return target.toString().startsWith("socket:");
    } catch (IOException closed) {
      return false;
    }
  }

  /** Starts MPI from the first of the libraries that exists, or repeats the first outcome. */
  static synchronized World join(Launch launch, List<String> libraries) {
    if (started == null) {
      ScheduledExecutorService mainThread =
          Executors.newSingleThreadScheduledExecutor(
              Thread.ofPlatform().name("heddle-mpi").daemon().stackSize(8 << 20).factory());
      started =
          CompletableFuture.supplyAsync(
              () -> {
                // MPI's own threads inherit this one's CPUs.
                try (ThreadBinding _ = ThreadBinding.toAllCpus()) {
                  return SignalGuard.around(() -> new World(launch, libraries, mainThread));
                }
              },
              mainThread);
    }
    try {
      return started.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof ClusterException cause ? cause : e;
    }
  }

  /** Runs in a shutdown hook, during which the JVM ignores every signal to end. */
  private void end() {
    if (unclosed.get() != 0) {
      return;
    }
    Duration patience = latestPatience;
    CompletableFuture.runAsync(this::meetAtExit, mainThread).join();
    var finalized = CompletableFuture.runAsync(() -> mpi.run(Call.FINALIZE), mainThread);
    if (Naps.until(finalized::isDone, patience)) {
      finalized.join();
    } else {
      Departure.complain(
          rank,
          "exits, although MPI_Finalize of %s has not returned within %d ms (rank-timeout)"
              .formatted(mpi.name, patience.toMillis()));
    }
  }

  void meetAtExit() {
    Lobby open = lobby;
    if (open != null) {
      open.close();
    }
    Departure planned = departure;
    if (planned != null) {
      planned.meet(latestPatience);
    }
  }

  synchronized Transport connect(Duration patience, String version) {
    if (broken) {
      throw new ClusterException("The ranks failed to connect earlier");
    }
    unclosed.incrementAndGet();
    broken = true;
    latestPatience = patience;
    long communicator = duplicateWorld(patience);
    if (hostRanks.isEmpty()) {
      requireOneVersion(communicator, patience, version);
      hostRanks = findHostRanks(communicator, patience);
      if (startedHere && size > 1) {
        departure = new Departure(mpi, duplicateWorld(patience), rank, size);
        Lobby made =
            new Lobby(
                new MpiTransport(this, duplicateWorld(patience), hostRanks, patience, () -> {}));
        lobby = made;
        keepServing(made);
      }
    }
    broken = false;
    return new MpiTransport(this, communicator, hostRanks, patience, unclosed::decrementAndGet);
  }

  private void keepServing(Lobby served) {
    Runnable round =
        () -> {
          if (served.serve()) {
            keepServing(served);
          }
        };
    var _ =
        mainThread.schedule(round, latestPatience.toNanos() / Lobby.ROUNDS, TimeUnit.NANOSECONDS);
  }

  private long duplicateWorld(Duration patience) {
    mpi.run(Call.COMM_IDUP, mpi.abi.world(), duplicate.address(), request.address());
    await(patience);
    long communicator = mpi.handleIn(duplicate);
    mpi.run(Call.COMM_SET_ERRHANDLER, communicator, mpi.abi.errorsReturn());
    return communicator;
  }

  /** All versions begin with this exchange, so that any two can tell that they differ. */
  private void requireOneVersion(long communicator, Duration patience, String version) {
    MemorySegment own = Arena.global().allocate(Mpi.TEXT_BYTES);
    own.setString(0, version);
    List<String> versions = gather(own, communicator, patience);
    for (int other = 1; other < size; other++) {
      if (!versions.get(other).equals(versions.getFirst())) {
        throw new ClusterException(
            "Rank 0 runs Heddle %s, but rank %d runs %s. Give every rank the same jars"
                .formatted(versions.getFirst(), other, versions.get(other)));
      }
    }
  }

  /**
   * Compares names: MPI's split by shared memory parts a host's ranks when it is set to use TCP.
   */
  private List<Integer> findHostRanks(long communicator, Duration patience) {
    MemorySegment own = Arena.global().allocate(Mpi.TEXT_BYTES);
    mpi.run(Call.GET_PROCESSOR_NAME, own.address(), word.address());
    List<String> hosts = gather(own, communicator, patience);
    return IntStream.range(0, size)
        .filter(other -> hosts.get(other).equals(hosts.get(rank)))
        .boxed()
        .toList();
  }

  /** Returns every rank's line of text. */
  private List<String> gather(MemorySegment own, long communicator, Duration patience) {
    MemorySegment all = Arena.global().allocate((long) size * LINE_BYTES + 1);
    long bytes = mpi.abi.bytes();
    mpi.run(
        Call.IALLGATHER,
        own.address(),
        LINE_BYTES,
        bytes,
        all.address(),
        LINE_BYTES,
        bytes,
        communicator,
        request.address());
    await(patience);
    return IntStream.range(0, size)
        .mapToObj(other -> all.getString((long) other * LINE_BYTES))
        .toList();
  }

  private void await(Duration patience) {
    BooleanSupplier complete =
        () -> {
          mpi.run(Call.TEST, request.address(), word.address(), status.address());
          return word.get(JAVA_INT, 0) != 0;
        };
    // At the first connection, MPI's start has just brought the ranks together.
    Lobby open = lobby;
    if (open != null) {
      open.await(complete, patience);
    } else if (!Naps.until(complete, patience)) {
      throw new ClusterException(
          "Not all of " + size + " ranks connected within " + patience.toMillis() + " ms");
    }
  }
}

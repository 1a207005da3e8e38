package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.Ids;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Divides a host's CPUs among its ranks, before their workers start. Each rank tells the host's
 * first which CPUs it may use, and hears its number among the ranks that may use just the same. So
 * ranks that the launcher bound apart keep what they have, and those bound to one socket divide it.
 */
public final class Neighbours {
  private static final int MASK_TAG = Transport.MAX_TAG;
  private static final int SHARE_TAG = Transport.MAX_TAG - 1;

  /** Linux has at most 8,192 CPUs. */
  private static final int MASK_BYTES = 1024;

  private static final long NAP_NANOS = 100_000;

  private final Transport transport;
  private final Duration patience;
  private final long startNanos = System.nanoTime();
  private final Arena arena = Arena.ofAuto();

  /** The rank at the other end of each incomplete operation. */
  private final Collection<Integer> awaited = new ArrayList<>();

  private Neighbours(Transport transport, Duration patience) {
    this.transport = transport;
    this.patience = patience;
  }

  /**
   * Returns this rank's share of the machine. Every rank calls this, as its transport's first use.
   *
   * @throws ClusterException if a rank of this host does not; the transport is then abandoned
   */
  public static Topology divide(Topology machine, Transport transport, Duration patience) {
    try {
      int[] share = new Neighbours(transport, patience).agree(Ids.of(machine.allowedCpus()));
      if (share[0] < 0 || share[0] >= share[1]) {
        throw new ClusterException("This rank is given share " + share[0] + " of " + share[1]);
      }
      return machine.share(share[0], share[1]);
    } catch (RuntimeException e) {
      transport.abandon();
      throw e;
    }
  }

  /** Returns the share's index and the count of shares. */
  private int[] agree(BitSet cpus) {
    List<Integer> ranks = transport.hostRanks();
    MemorySegment answer = arena.allocate(ValueLayout.JAVA_INT, 2);
    receive(ranks.getFirst(), SHARE_TAG, answer);
    send(ranks.getFirst(), MASK_TAG, arena.allocateFrom(ValueLayout.JAVA_BYTE, cpus.toByteArray()));
    if (transport.rank() == ranks.getFirst()) {
      answerAll(ranks);
    }
    awaitAllBut(0);
    return answer.toArray(ValueLayout.JAVA_INT);
  }

  private void answerAll(List<Integer> ranks) {
    List<MemorySegment> masks = new ArrayList<>();
    for (int rank : ranks) {
      masks.add(arena.allocate(MASK_BYTES));
      receive(rank, MASK_TAG, masks.getLast());
    }
    awaitAllBut(1); // This rank's own answer.
    List<BitSet> sets = masks.stream().map(mask -> BitSet.valueOf(mask.asByteBuffer())).toList();
    for (int at = 0; at < sets.size(); at++) {
      int index = Collections.frequency(sets.subList(0, at), sets.get(at));
      int count = Collections.frequency(sets, sets.get(at));
      send(ranks.get(at), SHARE_TAG, arena.allocateFrom(ValueLayout.JAVA_INT, index, count));
    }
  }

  private void send(Integer rank, int tag, MemorySegment data) {
    awaited.add(rank);
    transport.send(rank, tag, data, () -> awaited.remove(rank));
  }

  private void receive(Integer rank, int tag, MemorySegment into) {
    awaited.add(rank);
    transport.receive(rank, tag, into, (_, _) -> awaited.remove(rank));
  }

  private void awaitAllBut(int left) {
    while (awaited.size() > left) {
      if (!transport.poll()) {
        if (System.nanoTime() - startNanos > patience.toNanos()) {
          throw new ClusterException(
              "Rank "
                  + Collections.max(awaited)
                  + " did not start within "
                  + patience.toMillis()
                  + " ms");
        }
        LockSupport.parkNanos(this, NAP_NANOS);
      }
    }
  }
}

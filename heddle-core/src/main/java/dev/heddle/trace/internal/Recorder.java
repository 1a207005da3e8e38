package dev.heddle.trace.internal;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Takes one rank's events, with no lock, string or allocation for each. Times are {@link
 * System#nanoTime}s. A {@code worker} is the one that the caller holds, or {@link #NONE}; each has
 * a log to itself, and all other threads share one.
 *
 * <p>Once one log is refused memory, every later event is only counted, so the trace is whole up to
 * that moment.
 */
public final class Recorder {
  /** No worker, or no device and so the host. */
  public static final int NONE = -1;

  /** Stands for a task that the trace doesn't have. */
  public static final int UNKNOWN = Uses.ID_MASK;

  // The flags of a task.
  public static final int CHORE = 1;
  public static final int FAILED = 2;
  public static final int SKIPPED = 4;
  public static final int ON_DEVICE = 8;

  /** The submitter waited for it, and ran it. */
  public static final int INLINE = 16;

  /** It was ready, and had to wait for memory. */
  public static final int STARVED = 32;

  /** It waited for something that the trace doesn't know of. */
  public static final int EXTERNAL = 64;

  /** Its work is to move data. */
  public static final int MOVES = 128;

  /** The places whose memory is traced. */
  public interface Places {
    /** Returns the names of the devices that are open. */
    List<String> devices();

    /** Returns the bytes in use on the host, and then on each open device. */
    long[] usedBytes();
  }

  /** Parcels keep their ids from one trace to the next, so all recorders draw from this. */
  private static final AtomicInteger IDS = new AtomicInteger();

  private static final int IDS_PER_BLOCK = 256;

  /** Memory is read no more often than this, nor than this share of the time so far. */
  private static final long READING_NANOS = 100_000;

  private static final int READINGS_PER_RUN = 1000;

  // Each worker's own words, two cache lines from the next one's.
  private static final int STRIDE = 16;
  private static final int LAST_ID = 0;
  private static final int AWAKE_SINCE = 1;
  private final long[] own;

  final long limitBytes;
  final Log[] logs;
  final Places places;
  private final long startNanos = System.nanoTime();
  private final AtomicLong takenBytes = new AtomicLong();
  private final AtomicLong nextReadingNanos = new AtomicLong(startNanos);

  /** When memory ran out; written before {@link #full}. */
  volatile long fullNanos;

  volatile boolean full;

  public Recorder(int workers, long limitBytes, Places places) {
    this.limitBytes = limitBytes;
    this.places = places;
    this.logs = new Log[workers + 1];
    Arrays.setAll(logs, _ -> new Log(() -> takenBytes.addAndGet(Log.CHUNK_BYTES) <= limitBytes));
    this.own = new long[(workers + 2) * STRIDE];
    for (int worker = 0; worker < workers; worker++) {
      own[ownWord(worker, AWAKE_SINCE)] = startNanos;
    }
  }

  private static int ownWord(int worker, int word) {
    return (worker + 1) * STRIDE + word;
  }

  /** Returns an id for a task or a parcel, which is never 0. Ids repeat after about a billion. */
  public int nextId(int worker) {
    int id;
    if (worker == NONE) {
      id = IDS.incrementAndGet();
    } else {
      int at = ownWord(worker, LAST_ID);
      if ((own[at] >>> 32) == 0) {
        own[at] = (long) IDS_PER_BLOCK << 32 | Integer.toUnsignedLong(takeIdBlock());
      }
      // The high half counts down the ids left, and the low half counts up.
      own[at] += 1 - (1L << 32);
      id = (int) own[at];
    }
    id &= Uses.ID_MASK;
    return id != 0 && id != UNKNOWN ? id : nextId(worker);
  }

  private static int takeIdBlock() {
    return IDS.getAndAdd(IDS_PER_BLOCK) & Uses.ID_MASK;
  }

  /** Returns one word for a graph and the calling thread, which submits to it. */
  public static long origin(int graph) {
    return (long) graph << 32 | (Thread.currentThread().threadId() & 0xFFFF_FFFFL);
  }

  /**
   * Records a task that has ended.
   *
   * @param lane its device if it ran on one, and else the worker
   * @param creator the id of the task that created it, {@link #UNKNOWN}, or 0 for a submitter
   * @param uses two {@link Uses}, or zeros
   */
  public void task(
      int worker,
      int id,
      int lane,
      int flags,
      String name,
      @Nullable Object key,
      long submitted,
      long start,
      long end,
      long origin,
      int creator,
      long uses,
      long moreUses) {
    long header = header(id, lane, flags);
    add(
        worker, Kind.TASK, header, start, end, submitted, origin, creator, uses, moreUses, name,
        key);
    long due = nextReadingNanos.get();
    if (end - due >= 0) {
      long next = end + Math.max(READING_NANOS, (end - startNanos) / READINGS_PER_RUN);
      if (nextReadingNanos.compareAndSet(due, next)) {
        readMemory(worker);
      }
    }
  }

  /** Records four uses of a task, ahead of the task. */
  public void uses(int worker, int id, long end, long uses, long moreUses) {
    add(worker, Kind.USES, header(id, NONE, 0), end, end, 0, 0, 0, uses, moreUses, null, null);
  }

  /**
   * Records, ahead of a task, that it is one end of a transfer between ranks.
   *
   * @param target the rank that the task sends to, or {@link #NONE} if it receives
   * @param transfer the same at both ends, and unlike any other to the same rank
   */
  public void transfer(int worker, int id, int target, long transfer, long bytes) {
    long now = System.nanoTime();
    add(
        worker,
        Kind.TRANSFER,
        header(id, NONE, 0),
        now,
        now,
        transfer,
        target,
        bytes,
        0,
        0,
        null,
        null);
  }

  /** Notes that a worker becomes idle, or stops being so. */
  public void idle(int worker, boolean idle) {
    if (idle) {
      span(worker, Kind.AWAKE, worker, own[ownWord(worker, AWAKE_SINCE)], 0, 0, null);
    } else {
      own[ownWord(worker, AWAKE_SINCE)] = System.nanoTime();
    }
  }

  /** Records a submitter's wait, which ends now. */
  public void waited(String what, boolean forAll, long origin, long start) {
    span(NONE, Kind.WAIT, NONE, start, forAll ? 1 : 0, origin, what);
  }

  /** Records a copy from one device, or the host, to another, which ends now. */
  public void copied(int from, int to, long bytes, long start) {
    span(NONE, Kind.COPY, from, start, to, bytes, null);
  }

  public void sent(String type, int target, long bytes) {
    span(NONE, Kind.MESSAGE, NONE, System.nanoTime(), target, bytes, type);
  }

  public void evicted(int device, long bytes) {
    span(NONE, Kind.EVICTION, device, System.nanoTime(), 0, bytes, null);
  }

  /** Records how much memory is in use now. */
  public void readMemory(int worker) {
    long now = System.nanoTime();
    long[] used = places.usedBytes();
    for (int place = 0; place < used.length; place++) {
      span(worker, Kind.MEMORY, place - 1, now, 0, used[place], null);
    }
  }

  private void span(
      int worker, Kind kind, int lane, long start, long a, long b, @Nullable String name) {
    add(worker, kind, header(0, lane, 0), start, System.nanoTime(), a, b, 0, 0, 0, name, null);
  }

  private static long header(int id, int lane, int flags) {
    return (long) id << 32 | (lane & 0xFFFFL) << 16 | (long) flags << 8;
  }

  private void add(
      int worker,
      Kind kind,
      long header,
      long start,
      long end,
      long a,
      long b,
      long c,
      long d,
      long e,
      @Nullable String name,
      @Nullable Object key) {
    Log log = logs[worker + 1];
    if (!full) {
      if (log.add(header | kind.code, start, end, a, b, c, d, e, name, key)) {
        return;
      }
      fullNanos = end;
      full = true;
    }
    log.countDropped(kind);
  }

  /**
   * Returns the events that ended at or after a time, as the bytes of a {@link Part}. This calls
   * the keys' {@code toString}. Recording may go on meanwhile.
   */
  public byte[] since(long fromNanos) {
    return PartWriter.write(this, fromNanos);
  }
}

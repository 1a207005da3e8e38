package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Group;
import dev.heddle.cluster.spi.Transport;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;

/**
 * A transport among threads, as awkward as the contract allows: it buffers nothing, so a send ends
 * only when the target has polled and copied it, and it delays messages at random.
 */
final class InProcessTransport implements Transport {
  private record Letter(int source, int tag, MemorySegment data, Runnable sent, long dueNanos) {}

  private record Posted(int source, int tag, MemorySegment into, Receipt receipt) {
    boolean matches(Letter letter) {
      return tag == letter.tag && (source == ANY_RANK || source == letter.source);
    }
  }

  /** The part of a rank that other ranks' threads add to. */
  private static final class Mailbox {
    final Queue<Letter> letters = new ConcurrentLinkedQueue<>();
    final Queue<Runnable> copied = new ConcurrentLinkedQueue<>();
    volatile Runnable bell = () -> {};
  }

  private final List<Mailbox> mailboxes;
  private final InProcessGroup.Meetings meetings;
  private final int rank;
  private final long longestDelayNanos;

  // Owned by the thread that is using the transport.
  private final SplittableRandom random;
  private final PriorityQueue<Letter> delayed =
      new PriorityQueue<>((a, b) -> Long.signum(a.dueNanos - b.dueNanos));
  private final List<Letter> unmatched = new ArrayList<>();
  private final List<Posted> posted = new ArrayList<>();
  private boolean closed;

  private InProcessTransport(
      List<Mailbox> mailboxes,
      InProcessGroup.Meetings meetings,
      int rank,
      SplittableRandom random,
      long longestDelayNanos) {
    this.mailboxes = mailboxes;
    this.meetings = meetings;
    this.rank = rank;
    this.random = random;
    this.longestDelayNanos = longestDelayNanos;
  }

  static List<Transport> network(int ranks, long seed, long longestDelayNanos) {
    if (ranks < 1 || longestDelayNanos < 0) {
      throw new IllegalArgumentException(
          "No network has " + ranks + " ranks and delays of up to " + longestDelayNanos + " ns");
    }
    List<Mailbox> mailboxes = IntStream.range(0, ranks).mapToObj(_ -> new Mailbox()).toList();
    SplittableRandom random = new SplittableRandom(seed);
    var meetings = new InProcessGroup.Meetings(random.nextLong(), longestDelayNanos);
    return IntStream.range(0, ranks)
        .<Transport>mapToObj(
            rank ->
                new InProcessTransport(
                    mailboxes, meetings, rank, random.split(), longestDelayNanos))
        .toList();
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return mailboxes.size();
  }

  @Override
  public List<Integer> hostRanks() {
    return IntStream.range(0, size()).boxed().toList();
  }

  @Override
  public void send(int target, int tag, MemorySegment data, Runnable sent) {
    checkOpen();
    checkOperation(target, tag, data);
    long due = System.nanoTime() + random.nextLong(longestDelayNanos + 1);
    mailboxes.get(target).letters.add(new Letter(rank, tag, data, sent, due));
    mailboxes.get(target).bell.run();
  }

  @Override
  public void receive(int source, int tag, MemorySegment into, Receipt receipt) {
    checkOpen();
    checkOperation(source == ANY_RANK ? rank : source, tag, into);
    if (into.isReadOnly()) {
      throw new IllegalArgumentException("Cannot receive into a read-only segment");
    }
    posted.add(new Posted(source, tag, into, receipt));
    if (!unmatched.isEmpty()) {
      mailboxes.get(rank).bell.run();
    }
  }

  @Override
  public boolean ringAtNews(Runnable bell) {
    mailboxes.get(rank).bell = bell;
    return true;
  }

  @Override
  public boolean poll() {
    checkOpen();
    Mailbox own = mailboxes.get(rank);
    for (Letter letter = own.letters.poll(); letter != null; letter = own.letters.poll()) {
      delayed.add(letter);
    }
    while (!delayed.isEmpty() && delayed.element().dueNanos - System.nanoTime() <= 0) {
      unmatched.add(delayed.remove());
    }
    List<Runnable> callbacks = new ArrayList<>();
    for (Iterator<Letter> letters = unmatched.iterator();
        letters.hasNext() && !posted.isEmpty(); ) {
      if (deliver(letters.next(), callbacks)) {
        letters.remove();
      }
    }
    for (Runnable sent = own.copied.poll(); sent != null; sent = own.copied.poll()) {
      callbacks.add(sent);
    }
    if (!delayed.isEmpty() || (!unmatched.isEmpty() && !callbacks.isEmpty())) {
      own.bell.run();
    }
    callbacks.forEach(Runnable::run);
    return !callbacks.isEmpty();
  }

  private boolean deliver(Letter letter, List<Runnable> callbacks) {
    for (int index = 0; index < posted.size(); index++) {
      if (posted.get(index).matches(letter)) {
        Posted receive = posted.remove(index);
        int bytes = (int) letter.data.byteSize();
        if (bytes > receive.into.byteSize()) {
          throw new ClusterException(
              "A message of %d bytes from rank %d would be truncated to %d"
                  .formatted(bytes, letter.source, receive.into.byteSize()));
        }
        receive.into.copyFrom(letter.data);
        mailboxes.get(letter.source).copied.add(letter.sent);
        mailboxes.get(letter.source).bell.run();
        callbacks.add(() -> receive.receipt.received(letter.source, bytes));
        return true;
      }
    }
    return false;
  }

  @Override
  public Group everyone() {
    return group(hostRanks(), -1);
  }

  @Override
  public Group group(List<Integer> ranks, int key) {
    return meetings.join(ranks, key, rank);
  }

  @Override
  public void close() {
    closed = true;
    posted.clear();
  }

  @Override
  public void abandon() {
    close();
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("The transport is closed");
    }
  }
}

package dev.heddle.queue.internal;

/**
 * Takes every atomic step of the pool's protocols once, before any pool starts. The first use of a
 * {@code VarHandle} at each place allocates, and a full heap between two steps of a protocol would
 * lose a job or a wake-up for good.
 */
final class Linkage {
  private Linkage() {}

  static void link() {
    Job job = _ -> {};

    Sleepers sleepers = new Sleepers(1, _ -> {});
    sleepers.startSpinning();
    sleepers.stopSpinning();
    sleepers.announce(0);
    sleepers.withdraw(0);
    sleepers.announce(0);
    sleepers.signal();

    StealingDeque deque = new StealingDeque(4);
    for (int i = 0; i < 3; i++) {
      deque.push(job);
    }
    var _ = deque.steal();
    var _ = deque.takeIfOldest(job);
    var _ = deque.pop();

    SpillQueue queue = new SpillQueue(2);
    for (int i = 0; i < 3; i++) {
      queue.add(job);
    }
    while (queue.hasReady() && !queue.isEmpty()) {
      var _ = queue.poll();
    }

    Mailbox mailbox = new Mailbox();
    var _ = mailbox.offer(job);
    var _ = mailbox.poll();
  }
}

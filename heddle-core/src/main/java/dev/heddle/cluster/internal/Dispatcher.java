package dev.heddle.cluster.internal;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs a messenger's handlers and the dependants of its futures outside its lock, and counts them.
 */
final class Dispatcher {
  private final Messenger messenger;
  private final Link link;
  private final Inbox inbox;

  /** Guarded by the messenger's lock. */
  private int running;

  Dispatcher(Messenger messenger, Link link, Inbox inbox) {
    this.messenger = messenger;
    this.link = link;
    this.inbox = inbox;
  }

  /** Tells, under the lock, whether every callback that was taken has ended. */
  boolean isIdle() {
    return running == 0;
  }

  /** Takes the callbacks that are due, under the lock. The caller runs them after leaving it. */
  @Nullable Runnable takeNews() {
    try {
      if (!link.hasCallbacks()) {
        return null;
      }
      List<Runnable> callbacks = link.callbacks();
      Runnable news = () -> run(callbacks);
      link.forgetCallbacks();
      running += callbacks.size();
      return news;
    } catch (OutOfMemoryError _) {
      // They stay for the next poll.
      return null;
    } finally {
      messenger.noteActivity();
    }
  }

  private void run(List<Runnable> callbacks) {
    for (int i = 0; i < callbacks.size(); i++) {
      try {
        callbacks.get(i).run();
      } catch (OutOfMemoryError full) {
        messenger.fail(full);
      }
    }
    try {
      messenger.locked(
          () -> {
            link.finished += callbacks.size();
            callbacks.forEach(inbox::settle);
            running -= callbacks.size();
          });
    } catch (OutOfMemoryError full) {
      messenger.fail(full);
    }
  }
}

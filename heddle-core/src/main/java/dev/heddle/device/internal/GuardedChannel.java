package dev.heddle.device.internal;

import dev.heddle.copy.internal.Channel;
import dev.heddle.copy.internal.Memory;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.HeapReserve;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A channel whose errors cause a {@link Breakdown} before any staging is lent out again.
 *
 * @param underWay counts the moves, if no device does
 */
record GuardedChannel(Channel channel, Breakdown breakdown, @Nullable Turnstile underWay)
    implements Channel {
  @Override
  public Optional<Link> link(Memory source, Memory target) {
    return channel.link(source, target);
  }

  @Override
  public AsyncValue<@Nullable Void> start(Move move) {
    if (breakdown.hasHappened() || (underWay != null && !underWay.enter())) {
      return AsyncValue.<@Nullable Void>failed(breakdown.failure());
    }
    AsyncValue<@Nullable Void> moved;
    try {
      moved = channel.start(move);
    } catch (RuntimeException | Error refused) {
      end(refused);
      throw refused;
    }
    for (long start = System.nanoTime(); ; ) {
      try {
        moved.whenDone((_, failure) -> end(failure));
        return moved;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  private void end(@Nullable Throwable failure) {
    breakdown.note(failure);
    if (underWay != null) {
      underWay.leave();
    }
  }
}

package dev.heddle.queue.internal;

import org.jspecify.annotations.Nullable;

/** Work outside the pool whose end somebody has to look for. See {@link Progress}. */
public interface ProgressSource {
  /**
   * Tells, by volatile reads, whether polling is needed. Whoever makes it true then calls {@link
   * Progress#wake}.
   */
  boolean isBusy();

  /**
   * Tells whether the work may need the CPU of the thread that polls, which then soon yields.
   * Otherwise a yield would only give a whole time slice to whatever else is runnable.
   */
  default boolean mayNeedThisCpu() {
    return true;
  }

  /**
   * Looks for ended work, briefly and without waiting or throwing. Several threads may do so at
   * once.
   *
   * @return what follows from the news, for the caller to run, or null if there is none
   */
  @Nullable Runnable poll();
}

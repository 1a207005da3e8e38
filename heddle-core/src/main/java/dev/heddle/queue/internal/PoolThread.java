package dev.heddle.queue.internal;

import org.jspecify.annotations.Nullable;

/** A thread that a pool started. */
final class PoolThread extends Thread {
  /** Room for native kernels, some of which overrun Java's default. Only address space. */
  private static final long STACK_BYTES = 16L << 20;

  final Pool pool;

  /** The worker that this thread is acting as. This thread's alone. */
  @Nullable Worker worker;

  /** The worker that this thread is to act as next. Set by {@link Crew}, cleared by this thread. */
  volatile @Nullable Worker assignment;

  /** Set while this thread runs a task in another's place. This thread's alone. */
  @Nullable Delegate delegate;

  PoolThread(Pool pool, String role, Runnable body) {
    super(null, body, pool.options.name() + "-" + role, STACK_BYTES, false);
    this.pool = pool;
    setDaemon(true);
    setContextClassLoader(pool.contextLoader);
  }
}

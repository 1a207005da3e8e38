package dev.heddle.graph.internal;

import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What a thread is doing for the engine. Only {@link #ALL} holds a state strongly: a thread-local
 * value of one of Heddle's classes would keep their loader alive for as long as the thread.
 */
final class ThreadState {
  /** Guarded by its monitor. */
  private static final Map<Thread, ThreadState> ALL = new WeakHashMap<>();

  private static final ThreadLocal<WeakReference<ThreadState>> OWN = new ThreadLocal<>();

  /** Set while the thread runs a task or a definition. */
  @Nullable Runner runner;

  private ThreadState() {}

  private static @Nullable ThreadState known() {
    WeakReference<ThreadState> own = OWN.get();
    return own == null ? null : own.get();
  }

  /** Returns the calling thread's state, which it makes on first use. */
  static ThreadState get() {
    ThreadState state = known();
    if (state == null) {
      state = new ThreadState();
      synchronized (ALL) {
        ALL.put(Thread.currentThread(), state);
      }
      OWN.set(new WeakReference<>(state));
    }
    return state;
  }

  /** Returns the runner whose task or definition the calling thread is in. */
  static @Nullable Runner runner() {
    ThreadState state = known();
    return state == null ? null : state.runner;
  }

  /** Returns the runners that are at work, of any runtime, for a {@link Survey}. */
  static Map<Thread, Runner> runners() {
    Map<Thread, Runner> runners = new HashMap<>();
    synchronized (ALL) {
      ALL.forEach(
          (thread, state) -> {
            Runner runner = state.runner;
            if (runner != null) {
              runners.put(thread, runner);
            }
          });
    }
    return runners;
  }
}

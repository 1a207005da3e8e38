package dev.heddle.data.internal;

import dev.heddle.memory.internal.Buffer;
import dev.heddle.memory.internal.BufferPool;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.HeapReserve;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/** One runtime's memory for parcels. */
public final class HostMemory {
  private final BufferPool buffers;
  private final Places places;
  private final Runnable onRelease;
  private final ReentrantReadWriteLock closing = new ReentrantReadWriteLock();
  private final AtomicInteger deferredReleases = new AtomicInteger();
  private final Registry sharedRegistry = new Registry();
  private volatile boolean closed;

  /** Calls {@code onRelease} when memory comes free. */
  public HostMemory(BufferPool buffers, Places places, Runnable onRelease) {
    this.buffers = buffers;
    this.places = places;
    this.onRelease = onRelease;
  }

  /** Returns the registry for a new scope, or null if there are no other ranks. */
  @Nullable Registry registryFor(boolean shared) {
    if (!places.hasSeveralRanks()) {
      return null;
    }
    return shared ? sharedRegistry : new Registry();
  }

  /** Returns the registry of all shared scopes. */
  public Registry sharedRegistry() {
    return sharedRegistry;
  }

  public BufferPool buffers() {
    return buffers;
  }

  public void release(Buffer buffer, int worker) {
    buffers.release(buffer, worker);
    onRelease.run();
  }

  /** Releases a buffer once a copy into it has ended. */
  void releaseAfter(AsyncValue<?> copy, Buffer buffer) {
    deferredReleases.incrementAndGet();
    for (long start = System.nanoTime(); ; ) {
      try {
        copy.whenDone(
            (_, _) -> {
              try {
                release(buffer, Places.ANY);
              } finally {
                deferredReleases.decrementAndGet();
              }
            });
        return;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  /** Returns whether some memory will come free even if no further task runs. */
  public boolean hasDeferredReleases() {
    return deferredReleases.get() > 0;
  }

  public Places places() {
    return places;
  }

  boolean isClosed() {
    return closed;
  }

  /** Runs a scope's clean-up, unless the runtime has already freed everything. */
  public void whileOpen(Runnable cleanUp) {
    closing.readLock().lock();
    try {
      if (!closed) {
        cleanUp.run();
      }
    } finally {
      closing.readLock().unlock();
    }
  }

  /** Frees every buffer. No task may be running. */
  public void close() {
    closing.writeLock().lock();
    try {
      if (!closed) {
        closed = true;
        try (buffers) {
          places.close();
        }
      }
    } finally {
      closing.writeLock().unlock();
    }
  }
}

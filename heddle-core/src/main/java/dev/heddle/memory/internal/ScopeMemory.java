package dev.heddle.memory.internal;

/** The part of a {@link BufferPool} that belongs to one scope. */
public final class ScopeMemory {
  volatile boolean closed;

  ScopeMemory() {}

  /** Ends allocation. Buffers may still be released, and their memory then leaves the scope. */
  public void close() {
    closed = true;
  }
}

package dev.heddle.device.internal;

import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;

/**
 * One member's part in a kernel that runs on all of a team's devices at once. Any thread may call
 * any method, and none waits. A device has one launch at a time, from {@link #prepare} to the end
 * of {@link #close}.
 */
public interface CollectiveLaunch {
  /**
   * Compiles the kernel, checks the call and sets its memory aside. The device goes on with other
   * work, which another member may need before it can vote. A failure is this member's no.
   */
  AsyncValue<?> prepare();

  /** Returns what must be equal on all members, in words. */
  String shape();

  /**
   * Sends the resident workers away and runs the kernel, once every member is prepared. The value
   * is the kernel's nanoseconds. It ends when the kernel has left the device and all that it put
   * has gone to {@link Seat#send}; a failure says whom the kernel was waiting for.
   */
  AsyncValue<Long> start();

  /**
   * Takes what a member has sent, one call at a time and in that member's order, from the end of
   * {@link #prepare} until {@link #close}.
   */
  void receive(int from, MemorySegment bytes);

  /** Notes that a member's kernel has ended and all it sent is received, so waits for it fail. */
  void ended(int member);

  /** Ends the kernel at its next wait, or keeps it from starting. */
  void abort();

  /** Returns what the kernel is waiting for now, such as "a signal from member 2", or "". */
  String waitingFor();

  /**
   * Aborts the kernel if it still runs, and gives the device back. The value ends when nothing uses
   * the arguments. Neighbours write to each other's memory, so their kernels end first.
   */
  AsyncValue<?> close();
}

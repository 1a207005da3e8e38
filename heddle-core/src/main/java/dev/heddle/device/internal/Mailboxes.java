package dev.heddle.device.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.device.Grid;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * The memory through which the host and resident workers talk; {@code resident.h} is the other
 * side. One host thread at a time uses it.
 *
 * <pre>
 *   line 0             stop                           host writes
 *   line 1 + block     done, gone                     that block writes
 *   then, per worker, a ring of slots of 8-byte words host writes
 *     word 0           ticket, kernel * 65536 + buffers to clear * 256 + words up to them
 *     words 1 to 3     blocks x, y, z; threads x, y, z
 *     words 4 to 31    arguments; then the address and the words of each buffer to clear
 * </pre>
 *
 * <p>While the kernel runs every word has one writer, so neither side needs a read-modify-write,
 * which PCIe does not make atomic. Block {@code b} belongs to worker {@code b % workers}. For a
 * worker's task number {@code n}, counted from 1:
 *
 * <ol>
 *   <li>The host fills a slot and then stores {@code n} as its ticket, with release.
 *   <li>The first thread of each of the worker's blocks loads the ticket with acquire at system
 *       scope, and a barrier passes that on to the block. So the block sees the slot, and whatever
 *       the host has seen finished: copies, launches, and other workers' tasks.
 *   <li>After the task and another barrier, that thread stores {@code n} as done, with release.
 *   <li>The host loads each block's count with acquire. Then the task is over and the slot free.
 * </ol>
 *
 * <p>A block that finds no task leaves if stop is set, or if it has polled for very long, and sets
 * gone. The counts outlive the kernel, so a task that it just missed runs at the next start.
 */
final class Mailboxes {
  /** The slots of one worker; a power of two, so that the counts may wrap. */
  static final int SLOTS = 4;

  static final int HEADER_WORDS = 4;
  private static final int SLOT_BYTES = 256;
  static final int MAX_ARGUMENTS = SLOT_BYTES / Long.BYTES - HEADER_WORDS;

  /** Two cache lines of a CPU, which fetches them in pairs, and one of a GPU. */
  private static final int LINE_BYTES = 128;

  private static final VarHandle INT = JAVA_INT.varHandle();

  private final MemorySegment memory;
  private final int blocks;
  private final int workers;

  Mailboxes(MemorySegment memory, int blocks, int workers) {
    this.memory = memory;
    this.blocks = blocks;
    this.workers = workers;
  }

  static long bytesFor(int blocks, int workers) {
    return (1L + blocks) * LINE_BYTES + (long) workers * SLOTS * SLOT_BYTES;
  }

  static String layoutInC() {
    return "#define HEDDLE_SLOTS %s\n#define HEDDLE_SLOT_INTS %s\n#define HEDDLE_LINE_INTS %s\n"
        .formatted(SLOTS, SLOT_BYTES / Integer.BYTES, LINE_BYTES / Integer.BYTES);
  }

  /** Forgets all tasks. No kernel runs. */
  void clear() {
    memory.fill((byte) 0);
  }

  /** Lowers the flags of the last run. No kernel runs. */
  void reopen() {
    for (int block = 0; block < blocks; block++) {
      memory.set(JAVA_INT, reportOf(block) + Integer.BYTES, 0);
    }
    INT.setRelease(memory, 0L, 0);
  }

  /** Asks the blocks to leave once they have run what is posted. */
  void stop() {
    INT.setRelease(memory, 0L, 1);
  }

  static boolean fitsSlot(Sequel.Call call) {
    return call.arguments.length + 2 * call.cleared.size() <= MAX_ARGUMENTS;
  }

  /** Posts a worker's task into a free slot. The arguments have their parameters' exact types. */
  void post(int worker, int ticket, Sequel.Call call) {
    Grid grid = call.grid;
    Object[] arguments = call.arguments;
    int words = HEADER_WORDS + arguments.length;
    long slot =
        reportOf(blocks) + ((long) worker * SLOTS + ((ticket - 1) & (SLOTS - 1))) * SLOT_BYTES;
    // From the far end, so that the line which the device is polling changes hands only once.
    for (int i = call.cleared.size() - 1; i >= 0; i--) {
      DeviceBuffer buffer = call.cleared.get(i);
      long at = slot + (words + 2L * i) * Long.BYTES;
      // The pool gives out whole words.
      memory.set(JAVA_LONG, at + Long.BYTES, Math.ceilDiv(buffer.byteSize(), Long.BYTES));
      memory.set(JAVA_LONG, at, buffer.address());
    }
    for (int i = arguments.length - 1; i >= 0; i--) {
      memory.set(JAVA_LONG, slot + (long) (HEADER_WORDS + i) * Long.BYTES, bits(arguments[i]));
    }
    memory.set(JAVA_LONG, slot + 24, pair(grid.threadsY(), grid.threadsZ()));
    memory.set(JAVA_LONG, slot + 16, pair(grid.blocksZ(), grid.threadsX()));
    memory.set(JAVA_LONG, slot + 8, pair(grid.blocksX(), grid.blocksY()));
    memory.set(JAVA_INT, slot + 4, (call.id << 16) | (call.cleared.size() << 8) | words);
    INT.setRelease(memory, slot, ticket);
  }

  /** Tells whether all of a worker's blocks are done with a task. */
  boolean isDone(int worker, int ticket) {
    for (int block = worker; block < blocks; block += workers) {
      if ((int) INT.getAcquire(memory, reportOf(block)) - ticket < 0) {
        return false;
      }
    }
    return true;
  }

  /** Tells whether a worker is one block. Several don't wait for each other between tasks. */
  boolean hasOneBlock(int worker) {
    return worker + workers >= blocks;
  }

  /** Tells whether any of a worker's blocks has left. */
  boolean hasLeft(int worker) {
    for (int block = worker; block < blocks; block += workers) {
      if ((int) INT.getAcquire(memory, reportOf(block) + Integer.BYTES) != 0) {
        return true;
      }
    }
    return false;
  }

  private static long reportOf(int block) {
    return (1L + block) * LINE_BYTES;
  }

  private static long pair(int low, int high) {
    return low | ((long) high << 32);
  }

  private static long bits(Object argument) {
    return switch (argument) {
      case DeviceBuffer buffer -> buffer.address();
      case Double value -> Double.doubleToRawLongBits(value);
      case Float value -> Float.floatToRawIntBits(value);
      default -> ((Number) argument).longValue();
    };
  }
}

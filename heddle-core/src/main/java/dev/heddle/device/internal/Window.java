package dev.heddle.device.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.device.spi.Allocation;
import dev.heddle.device.spi.Pointer;
import dev.heddle.device.spi.Queue;
import dev.heddle.device.spi.Rows;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The memory that one member's collective kernel shares with its host and its neighbours; {@code
 * collective.h} is the other side.
 *
 * <pre>
 *   stop       set by the host, or by a block that fails
 *   ring       the kernel's requests; see {@link Proxy}
 *   buffers    the symmetric ones                          other members write
 *   cells      team, parity, member: value, call, round    other members write
 *   gone       for each member, whether it has ended       the host writes
 *   reports    for each block; see {@link Reports}         that block writes
 *   plan       where things are, and the grid's counters   copied to the device at the start
 * </pre>
 *
 * <p>Up to the end of the cells, all members have the same offsets. Since the host reaches all of
 * it, a running kernel never depends on a copy, for which its device may have no unit left. Nothing
 * here is changed by a read-modify-write, which PCIe does not make atomic: the counters that need
 * one are in the device's copy of the plan.
 */
final class Window {
  /** The widest block. Each thread has a word of block-shared memory for reductions. */
  static final int MOST_THREADS = 1024;

  static final VarHandle INT = JAVA_INT.varHandle();

  private static final int LINE_BYTES = 128;
  private static final long RING_AT = LINE_BYTES;
  private static final int CELL_BYTES = 16;

  /** The words of the plan. Those that blocks change have cache lines of their own. */
  private enum Plan {
    MEMBER(0),
    /** 0 in a probe. */
    MEMBERS(1),
    CELLS_AT(2),
    GONE_AT(3),
    REPORTS_AT(4),
    // The words at which the tables start.
    PEERS(5),
    BUFFERS(6),
    TEAMS(7),
    BLOCKS(8),
    ARRIVED(16),
    OTHER_GONE(17),
    RELEASED(32),
    RESULT(33),
    FIRST_GONE(34),
    TICKETS(48);

    static final int WORDS = 64;

    final int word;

    Plan(int word) {
      this.word = word;
    }
  }

  /** Memory for a window and for the device's copy of its plan, which launches use in turn. */
  record Backing(Allocation.Shared shared, Allocation plan, long planBytes) {
    boolean holds(Shape shape) {
      return shared.host().byteSize() >= shape.bytes() && planBytes >= shape.planBytes();
    }

    void close() {
      Site.closeQuietly(shared);
      Site.closeQuietly(plan);
    }
  }

  /**
   * The sizes of a window's parts.
   *
   * @param teams the launch's team and then those of the blocks, each as its members
   */
  record Shape(int members, int blocks, List<Long> bufferBytes, List<List<Integer>> teams) {
    /**
     * Returns where a symmetric buffer starts. A gap keeps one's end from being another's start.
     */
    long bufferAt(int index) {
      long at = RING_AT + Proxy.RING_BYTES;
      for (long bytes : bufferBytes.subList(0, index)) {
        at = Math.addExact(at, lines(Math.addExact(bytes, 1)));
      }
      return at;
    }

    long cellsAt() {
      return bufferAt(bufferBytes.size());
    }

    long goneAt() {
      return cellsAt() + lines(2L * teams.size() * members * CELL_BYTES);
    }

    long reportsAt() {
      return goneAt() + lines((long) members * Integer.BYTES);
    }

    long planAt() {
      return reportsAt() + lines((long) blocks * Reports.BYTES);
    }

    long planBytes() {
      long tables = (1L + teams.size()) * members + 2L * (bufferBytes.size() + 1) + 2L * blocks;
      return (Plan.WORDS + tables) * Long.BYTES;
    }

    long bytes() {
      return Math.addExact(planAt(), planBytes());
    }

    private static long lines(long bytes) {
      return Math.addExact(bytes, LINE_BYTES - 1) & -LINE_BYTES;
    }
  }

  private final Backing backing;
  private final Shape shape;
  private final MemorySegment memory;

  /** The ends of the parts that other members reach, by their starts. */
  private final TreeMap<Long, Long> exposed = new TreeMap<>();

  /** Lays out a window, all zeros, in memory that no kernel is using. */
  Window(Backing backing, Shape shape) {
    this.backing = backing;
    this.shape = shape;
    memory = backing.shared.host().asSlice(0, shape.bytes()).fill((byte) 0);
    for (int i = 0; i < shape.bufferBytes.size(); i++) {
      exposed.put(shape.bufferAt(i), shape.bufferAt(i) + shape.bufferBytes.get(i));
    }
    exposed.put(shape.cellsAt(), shape.goneAt());
  }

  static String layoutInC() {
    Map<String, Number> numbers = new TreeMap<>();
    numbers.put("MOST_THREADS", MOST_THREADS);
    numbers.put("RING_AT", RING_AT);
    for (Plan plan : Plan.values()) {
      numbers.put("PLAN_" + plan, plan.word);
    }
    Proxy.define(numbers);
    Reports.define(numbers);
    StringBuilder text = new StringBuilder();
    numbers.forEach((name, value) -> text.append("#define HEDDLE_%s %s\n".formatted(name, value)));
    return text.toString();
  }

  Backing backing() {
    return backing;
  }

  MemorySegment ring() {
    return memory.asSlice(RING_AT, Proxy.RING_BYTES);
  }

  MemorySegment reports() {
    return memory.asSlice(shape.reportsAt(), (long) shape.blocks * Reports.BYTES);
  }

  /** Returns a symmetric buffer as a kernel's argument. */
  Pointer buffer(int index) {
    return new Pointer(backing.shared, shape.bufferAt(index), shape.bufferBytes.get(index));
  }

  /** Returns an argument for a pointer that is never followed. */
  Pointer unused() {
    return new Pointer(backing.shared, RING_AT, 0);
  }

  /**
   * Returns a range that another member may read or write.
   *
   * @throws IndexOutOfBoundsException unless it lies within one symmetric buffer or the cells
   */
  MemorySegment exposed(long offset, int bytes) {
    Map.Entry<Long, Long> part = exposed.floorEntry(offset);
    if (part == null || bytes < 0 || bytes > part.getValue() - offset) {
      throw new IndexOutOfBoundsException(
          "%d bytes at offset %d are outside the symmetric buffers".formatted(bytes, offset));
    }
    return memory.asSlice(offset, bytes);
  }

  /** Makes every block leave at its next wait. */
  void stop() {
    INT.setRelease(memory, 0L, 1);
  }

  /** Says that a member will write no more, after the last of its writes. */
  void noteGone(int member) {
    INT.setRelease(memory, shape.goneAt() + (long) member * Integer.BYTES, 1);
  }

  /**
   * Writes the plan.
   *
   * @param peers for each member the address of its window, or 0 if that is behind the proxy
   */
  void plan(int member, long[] peers) {
    MemorySegment plan = memory.asSlice(shape.planAt());
    set(plan, Plan.MEMBER, member);
    set(plan, Plan.MEMBERS, shape.members);
    set(plan, Plan.CELLS_AT, shape.cellsAt());
    set(plan, Plan.GONE_AT, shape.goneAt());
    set(plan, Plan.REPORTS_AT, shape.reportsAt());
    long word = Plan.WORDS;
    set(plan, Plan.PEERS, word);
    for (long peer : peers) {
      plan.setAtIndex(JAVA_LONG, word++, peer);
    }
    set(plan, Plan.TEAMS, word);
    for (List<Integer> team : shape.teams) {
      for (int belongs : team) {
        plan.setAtIndex(JAVA_LONG, word + belongs, 1);
      }
      word += shape.members;
    }
    set(plan, Plan.BUFFERS, word);
    for (int i = 0; i < shape.bufferBytes.size(); i++) {
      plan.setAtIndex(JAVA_LONG, word++, shape.bufferAt(i));
      plan.setAtIndex(JAVA_LONG, word++, shape.bufferBytes.get(i));
    }
    // A pair of zeros ends the buffers.
    set(plan, Plan.BLOCKS, word + 2);
  }

  private static void set(MemorySegment plan, Plan field, long value) {
    plan.setAtIndex(JAVA_LONG, field.word, value);
  }

  /** Enqueues the copy of the plan, and returns a kernel's arguments after the two of its own. */
  Object[] enqueuePlan(Queue queue, Object[] arguments) {
    var plan = new Pointer(backing.plan, 0, shape.planBytes());
    queue.copyIn(memory.asSlice(shape.planAt()), plan, Rows.of(shape.planBytes()));
    Object[] all = new Object[2 + arguments.length];
    all[0] = new Pointer(backing.shared, 0, shape.bytes());
    all[1] = plan;
    System.arraycopy(arguments, 0, all, 2, arguments.length);
    return all;
  }
}

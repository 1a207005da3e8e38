package dev.heddle.device.internal;

import static dev.heddle.device.internal.Window.INT;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What the blocks of a collective kernel say about themselves: that a wait is taking long, or why
 * they have given up. A block releases its state after the other fields. While it runs, a reader
 * may mix two of its reports, which only affects wording.
 */
final class Reports {
  static final int BYTES = 32;

  private static final int MOST_TOLD = 3;

  private enum Field {
    STATE,
    WHOM,
    /** The call that the other side has made. */
    DETAIL,
    CALL,
    LINE,
    /** Counts the block's reports. */
    SERIAL
  }

  /** In the order of how much they explain. */
  private enum State {
    RUNS,
    STOPPED,
    AWAITS_BLOCKS,
    AWAITS_PROXY,
    AWAITS_MEMBER,
    BLOCK_GONE,
    MEMBER_GONE,
    BLOCK_DIFFERS,
    MEMBER_DIFFERS,
    NO_SUCH_MEMBER,
    OUT_OF_BOUNDS;

    boolean waits() {
      return this == AWAITS_BLOCKS || this == AWAITS_PROXY || this == AWAITS_MEMBER;
    }
  }

  /** A call's number is 8 times its index here, plus 4 for longs, plus its operation's index. */
  private static final List<String> CALLS =
      List.of(
          "GRID_BARRIER",
          "TEAM_BARRIER",
          "ALL_REDUCE",
          "BLOCK_TEAM_BARRIER",
          "BLOCK_ALL_REDUCE",
          "PUT_TO",
          "GET_FROM",
          "SIGNAL_TO",
          "WAIT_FOR");

  private static final List<String> OPERATIONS = List.of("", "(SUM)", "(MIN)", "(MAX)");
  private static final List<State> STATES = List.of(State.values());

  private final MemorySegment memory;
  private final int blocks;

  // Of the thread that calls longestWaitNanos: each block's latest report, and when it was new.
  private final int[] serials;
  private final long[] seenNanos;

  Reports(Window window) {
    memory = window.reports();
    blocks = (int) (memory.byteSize() / BYTES);
    serials = new int[blocks];
    seenNanos = new long[blocks];
  }

  @SuppressWarnings("EnumOrdinal") // The kernel is compiled from these very numbers.
  static void define(Map<String, Number> numbers) {
    numbers.put("REPORT_BYTES", BYTES);
    for (Field field : Field.values()) {
      numbers.put("REPORT_" + field, field.ordinal());
    }
    STATES.forEach(state -> numbers.put("STATE_" + state, state.ordinal()));
    CALLS.forEach(call -> numbers.put("CALL_" + call, 8 * CALLS.indexOf(call)));
  }

  /** Returns how many blocks are in a wait. */
  int waitingBlocks() {
    return (int) IntStream.range(0, blocks).filter(block -> stateOf(block).waits()).count();
  }

  /**
   * Returns for how long the calls of this method have seen some block in one and the same wait.
   */
  long longestWaitNanos(long now) {
    long longest = 0;
    for (int block = 0; block < blocks; block++) {
      if (stateOf(block).waits()) {
        int serial = read(block, Field.SERIAL);
        if (serial != serials[block]) {
          serials[block] = serial;
          seenNanos[block] = now;
        }
        longest = Math.max(longest, now - seenNanos[block]);
      }
    }
    return longest;
  }

  /** Tells whether every block of a kernel that has ended ran to its end. */
  boolean isClean() {
    return IntStream.range(0, blocks).allMatch(block -> stateOf(block) == State.RUNS);
  }

  /** Returns whom the blocks are waiting for, or "". */
  String waitingFor() {
    return tell(State::waits, false);
  }

  /** Returns what ended the kernel, as a predicate of its member. */
  String explanation() {
    return tell(state -> state != State.RUNS, true);
  }

  /** Words only the reports that explain most: other blocks just wait for those. */
  private String tell(Predicate<State> wanted, boolean ended) {
    List<State> states = IntStream.range(0, blocks).mapToObj(this::stateOf).toList();
    State worst = states.stream().filter(wanted).max(State::compareTo).orElse(State.RUNS);
    return IntStream.range(0, blocks)
        .filter(block -> worst != State.RUNS && states.get(block) == worst)
        .mapToObj(block -> (ended && worst.waits() ? "was waiting for " : "") + tell(block, worst))
        .distinct()
        .limit(MOST_TOLD)
        .collect(Collectors.joining(", and "));
  }

  private String tell(int block, State state) {
    int whom = read(block, Field.WHOM);
    String call = nameOf(read(block, Field.CALL)) + " at line " + read(block, Field.LINE);
    String other = nameOf(read(block, Field.DETAIL));
    return switch (state) {
      case RUNS, STOPPED -> "was stopped in " + call;
      case AWAITS_BLOCKS -> "its own blocks in " + call;
      case AWAITS_PROXY -> "room to send to member %d in %s".formatted(whom, call);
      case AWAITS_MEMBER -> "member %d in %s".formatted(whom, call);
      case BLOCK_GONE -> "waited in %s for its block %d, which had ended".formatted(call, whom);
      case MEMBER_GONE ->
          "waited in %s for member %d, whose kernel had ended".formatted(call, whom);
      case BLOCK_DIFFERS -> "called %s in block 0, but %s in block %d".formatted(call, other, whom);
      case MEMBER_DIFFERS -> "called %s, but member %d called %s".formatted(call, whom, other);
      case NO_SUCH_MEMBER -> "called %s for member %d, which does not exist".formatted(call, whom);
      case OUT_OF_BOUNDS ->
          "called %s on memory that is not within a symmetric buffer".formatted(call);
    };
  }

  private static String nameOf(int call) {
    return call < 0 || call / 8 >= CALLS.size()
        ? "an unknown call"
        : CALLS.get(call / 8) + ((call & 4) == 0 ? "" : "_LONG") + OPERATIONS.get(call & 3);
  }

  private State stateOf(int block) {
    int state = read(block, Field.STATE);
    return state >= 0 && state < STATES.size() ? STATES.get(state) : State.STOPPED;
  }

  @SuppressWarnings("EnumOrdinal") // As in define.
  private int read(int block, Field field) {
    return (int)
        INT.getAcquire(memory, (long) block * BYTES + (long) field.ordinal() * Integer.BYTES);
  }
}

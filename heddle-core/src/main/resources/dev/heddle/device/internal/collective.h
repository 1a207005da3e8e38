// The device's side of a collective launch. Window.java draws the memory and defines the HEDDLE_
// numbers; Proxy.java has the ring's protocol.
//
// All of a block's threads make a call together, between two barriers. Only the first thread ever
// waits. It leaves the verdict in the block's seat, so after the second barrier all threads return
// from the kernel or none does, and no barrier is left half attended.

#define NOBODY (-1)
#define HEDDLE_FOLDS 32

// These loops wait for memory. Unrolled, they only take longer to compile.
#define HEDDLE_FOR _Pragma("unroll 1") for

typedef struct {
  GLOBAL char* heddle_window;
  GLOBAL long* heddle_plan;
  int heddle_member, heddle_members, heddle_block, heddle_blocks, heddle_threads;
  uint heddle_meetings, heddle_waits, heddle_rounds[2];
  int heddle_failed;

  // The call that is under way, with the first thread's arguments.
  int heddle_call, heddle_line, heddle_peer, heddle_value, heddle_odd_block;
  GLOBAL char *heddle_far, *heddle_near, *heddle_slot;
  long heddle_count, heddle_size, heddle_result;
  long heddle_folds[HEDDLE_FOLDS], heddle_values[HEDDLE_MOST_THREADS];
} heddle_seat;

// The threads that share a call's work. A CPU runs a block's threads in turn, so there the first
// does it all, which spares its compiler the barriers.
#if WARP_SIZE == 1
#define HEDDLE_HANDS 1
#define HEDDLE_HANDS_MEET()
#else
#define HEDDLE_HANDS me->heddle_threads
#define HEDDLE_HANDS_MEET() BARRIER()
#endif

#define HEDDLE_KIND(call) ((call) & ~7)
#define HEDDLE_OP_SUM 1
#define HEDDLE_OP_MIN 2
#define HEDDLE_OP_MAX 3
#define HEDDLE_OF_LONGS 4

FUNCTION GLOBAL uint* heddle_word(GLOBAL char* base, long offset) {
  return (GLOBAL uint*) (base + offset);
}

FUNCTION GLOBAL uint* heddle_planned(LOCAL heddle_seat* me, long word) {
  return (GLOBAL uint*) (me->heddle_plan + word);
}

FUNCTION GLOBAL long* heddle_table(LOCAL heddle_seat* me, int which) {
  return me->heddle_plan + me->heddle_plan[which];
}

FUNCTION GLOBAL uint* heddle_gone(LOCAL heddle_seat* me, int member) {
  return heddle_word(me->heddle_window, me->heddle_plan[HEDDLE_PLAN_GONE_AT]) + member;
}

FUNCTION GLOBAL uint* heddle_report(LOCAL heddle_seat* me) {
  return heddle_word(me->heddle_window, me->heddle_plan[HEDDLE_PLAN_REPORTS_AT] +
                                            (long) me->heddle_block * HEDDLE_REPORT_BYTES);
}

HEDDLE_CALLED void heddle_tell(LOCAL heddle_seat* me, int state, int whom, int detail) {
  GLOBAL uint* report = heddle_report(me);
  report[HEDDLE_REPORT_WHOM] = whom;
  report[HEDDLE_REPORT_DETAIL] = detail;
  report[HEDDLE_REPORT_CALL] = me->heddle_call;
  report[HEDDLE_REPORT_LINE] = me->heddle_line;
  report[HEDDLE_REPORT_SERIAL] = ++me->heddle_waits;
  HEDDLE_RELEASE(report + HEDDLE_REPORT_STATE, (uint) state);
}

// Ends this block, and the others at their next wait.
FUNCTION int heddle_fail(LOCAL heddle_seat* me, int state, int whom, int detail) {
  heddle_tell(me, state, whom, detail);
  HEDDLE_RELEASE(heddle_word(me->heddle_window, 0), 1u);
  me->heddle_failed = 1;
  return 0;
}

FUNCTION int heddle_goes_on(LOCAL heddle_seat* me) {
  return HEDDLE_PEEK(me->heddle_window) == 0 || heddle_fail(me, HEDDLE_STATE_STOPPED, 0, 0);
}

// Waits until a word has counted up to `least`, and tells whether it has. `gone` is set, after
// its last write to the word, by the one who should count.
HEDDLE_CALLED int heddle_wait(LOCAL heddle_seat* me, GLOBAL uint* word, uint least, GLOBAL uint* gone,
                         int state, int whom) {
  HEDDLE_FOR (int polls = 0; polls < HEDDLE_EAGER_POLLS; polls++) {
    if ((int) (HEDDLE_ACQUIRE(word) - least) >= 0) return 1;
  }
  heddle_tell(me, state, whom, 0);
  HEDDLE_FOR (;;) {
    const uint left = gone == 0 ? 0 : HEDDLE_ACQUIRE(gone);
    if ((int) (HEDDLE_ACQUIRE(word) - least) >= 0) break;
    if (left != 0) {
      return state == HEDDLE_STATE_AWAITS_MEMBER
                 ? heddle_fail(me, HEDDLE_STATE_MEMBER_GONE, whom, 0)
                 : heddle_fail(me, HEDDLE_STATE_BLOCK_GONE, left - 1, 0);
    }
    if (HEDDLE_PEEK(me->heddle_window) != 0) {
      me->heddle_failed = 1;
      return 0;
    }
    HEDDLE_NAP();
  }
  HEDDLE_RELEASE(heddle_report(me) + HEDDLE_REPORT_STATE, (uint) HEDDLE_STATE_RUNS);
  return 1;
}

// Returns a member's window, or 0 if only the proxy reaches it.
FUNCTION GLOBAL char* heddle_direct(LOCAL heddle_seat* me, int member) {
  return (GLOBAL char*) heddle_table(me, HEDDLE_PLAN_PEERS)[member];
}

// Takes the ring's next slot and describes a request in it, or returns 0 after a failure.
HEDDLE_CALLED GLOBAL char* heddle_claim(LOCAL heddle_seat* me, int kind, int member, long offset,
                                   int bytes) {
  const uint ticket = ATOMIC_ADD((GLOBAL int*) heddle_planned(me, HEDDLE_PLAN_TICKETS), 1);
  GLOBAL char* slot =
      me->heddle_window + HEDDLE_RING_AT + (long) (ticket % HEDDLE_SLOTS) * HEDDLE_SLOT_BYTES;
  const uint free = (ticket - ticket % HEDDLE_SLOTS) * 4;
  if (!heddle_wait(me, heddle_word(slot, 0), free, 0, HEDDLE_STATE_AWAITS_PROXY, member)) return 0;
  *heddle_word(slot, HEDDLE_SLOT_KIND) = kind;
  *heddle_word(slot, HEDDLE_SLOT_MEMBER) = member;
  *heddle_word(slot, HEDDLE_SLOT_LENGTH) = bytes;
  *(GLOBAL long*) (slot + HEDDLE_SLOT_OFFSET) = offset;
  return slot;
}

// Hands a slot that is this block's to the proxy, and returns its new turn.
FUNCTION uint heddle_post(GLOBAL char* slot) {
  const uint turn = HEDDLE_PEEK(slot) + 1;
  HEDDLE_RELEASE(heddle_word(slot, 0), turn);
  return turn;
}

// Writes up to four words into a member's window; the last is released after all earlier puts.
HEDDLE_CALLED int heddle_notify(LOCAL heddle_seat* me, int member, long offset, const uint* words,
                           int count) {
  GLOBAL char* window = heddle_direct(me, member);
  GLOBAL char* slot = window ? 0 : heddle_claim(me, HEDDLE_SEND_SIGNAL, member, offset, 4 * count);
  if (!window && !slot) return 0;
  GLOBAL uint* target = window ? heddle_word(window, offset) : heddle_word(slot, HEDDLE_SLOT_DATA);
  HEDDLE_FOR (int i = 0; i < count - 1; i++) target[i] = words[i];
  HEDDLE_RELEASE(target + count - 1, words[count - 1]);
  if (slot) heddle_post(slot);
  return 1;
}

FUNCTION long heddle_combine(int call, long a, long b) {
  const int op = call & 3;
  if (call & HEDDLE_OF_LONGS) {
    return op == HEDDLE_OP_SUM ? (long) ((ulong) a + (ulong) b) : (op == HEDDLE_OP_MIN) == (a < b) ? a : b;
  }
#ifdef HEDDLE_BITS_OF
  const double x = HEDDLE_AS_DOUBLE(a), y = HEDDLE_AS_DOUBLE(b);
  if (op == HEDDLE_OP_SUM) return HEDDLE_BITS_OF(x + y);
  if (x != x || (op == HEDDLE_OP_MIN ? x < y : x > y)) return a;
#endif
  return b;
}

FUNCTION void heddle_fold_folds(LOCAL heddle_seat* me, int count) {
  long result = me->heddle_folds[0];
  HEDDLE_FOR (int i = 1; i < count && i < HEDDLE_FOLDS; i++) {
    result = heddle_combine(me->heddle_call, result, me->heddle_folds[i]);
  }
  me->heddle_result = result;
}

// One round among a team: each member sends its value to all, and combines theirs in their order.
// Nobody gets more than a round ahead of another, so two sets of cells are enough.
HEDDLE_CALLED int heddle_exchange(LOCAL heddle_seat* me, int team) {
  const int members = me->heddle_members, call = me->heddle_call;
  GLOBAL const long* belongs = heddle_table(me, HEDDLE_PLAN_TEAMS) + (long) team * members;
  const uint round = ++me->heddle_rounds[team != 0];
  const long cells = me->heddle_plan[HEDDLE_PLAN_CELLS_AT] + (2L * team + round % 2) * members * 16;
  const long own = me->heddle_result;
  const uint words[4] = {(uint) own, (uint) (own >> 32), (uint) call, round};
  HEDDLE_FOR (int member = 0; member < members; member++) {
    if (belongs[member] && !heddle_notify(me, member, cells + 16 * me->heddle_member, words, 4)) return 0;
  }
  HEDDLE_FOR (int member = 0, seen = 0; member < members; member++) {
    if (!belongs[member]) continue;
    GLOBAL uint* cell = heddle_word(me->heddle_window, cells + 16 * member);
    if (!heddle_wait(me, cell + 3, round, heddle_gone(me, member), HEDDLE_STATE_AWAITS_MEMBER, member)) return 0;
    if (cell[2] != call) return heddle_fail(me, HEDDLE_STATE_MEMBER_DIFFERS, member, cell[2]);
    const long value = (long) (cell[0] | (ulong) cell[1] << 32);
    me->heddle_result = seen++ == 0 ? value : heddle_combine(call, me->heddle_result, value);
  }
  return 1;
}

// After a barrier's first round a member has all that was put to it; after the second, all have.
FUNCTION int heddle_across(LOCAL heddle_seat* me, int team) {
  return heddle_exchange(me, team) && (me->heddle_call & 3 || heddle_exchange(me, team));
}

// A barrier or a reduction. Over a grid, the other blocks leave their values, count themselves in
// and wait; block 0 gathers them, speaks for the member, and lets them go.
HEDDLE_CALLED void heddle_meet(LOCAL heddle_seat* me, int hand) {
  const int call = me->heddle_call, kind = HEDDLE_KIND(call), blocks = me->heddle_blocks;
  if (call & 3) {
    HEDDLE_FOR (int fold = hand; fold < HEDDLE_FOLDS && fold < me->heddle_threads; fold += HEDDLE_HANDS) {
      long value = me->heddle_values[fold];
      HEDDLE_FOR (int i = fold + HEDDLE_FOLDS; i < me->heddle_threads; i += HEDDLE_FOLDS) {
        value = heddle_combine(call, value, me->heddle_values[i]);
      }
      me->heddle_folds[fold] = value;
    }
    HEDDLE_HANDS_MEET();
    if (hand == 0) heddle_fold_folds(me, me->heddle_threads);
  }
  if (kind == HEDDLE_CALL_BLOCK_TEAM_BARRIER || kind == HEDDLE_CALL_BLOCK_ALL_REDUCE) {
    if (hand == 0 && heddle_goes_on(me)) heddle_across(me, 1 + me->heddle_block);
    return;
  }

  GLOBAL long* left = heddle_table(me, HEDDLE_PLAN_BLOCKS);
  GLOBAL uint* arrived = heddle_planned(me, HEDDLE_PLAN_ARRIVED);
  GLOBAL uint* released = heddle_planned(me, HEDDLE_PLAN_RELEASED);
  if (hand == 0) {
    const uint meeting = ++me->heddle_meetings;
    left[2 * me->heddle_block] = me->heddle_result;
    left[2 * me->heddle_block + 1] = call;
    if (me->heddle_block != 0) {
      HEDDLE_COUNT_IN(arrived);
      GLOBAL uint* gone = heddle_planned(me, HEDDLE_PLAN_FIRST_GONE);
      if (heddle_wait(me, released, meeting, gone, HEDDLE_STATE_AWAITS_BLOCKS, 0)) {
        me->heddle_result = me->heddle_plan[HEDDLE_PLAN_RESULT];
      }
    } else if (heddle_goes_on(me)) {
      GLOBAL uint* gone = heddle_planned(me, HEDDLE_PLAN_OTHER_GONE);
      heddle_wait(me, arrived, meeting * (blocks - 1), gone, HEDDLE_STATE_AWAITS_BLOCKS, 0);
    }
  }
  if (me->heddle_block != 0) return;
  HEDDLE_HANDS_MEET();
  HEDDLE_FOR (int fold = hand; fold < HEDDLE_FOLDS && fold < blocks && !me->heddle_failed; fold += HEDDLE_HANDS) {
    long value = left[2 * fold];
    HEDDLE_FOR (int block = fold; block < blocks; block += HEDDLE_FOLDS) {
      if (block > fold) value = heddle_combine(call, value, left[2 * block]);
      if (left[2 * block + 1] != call) ATOMIC_MAX(&me->heddle_odd_block, block);
    }
    me->heddle_folds[fold] = value;
  }
  HEDDLE_HANDS_MEET();
  if (hand != 0 || me->heddle_failed) return;
  const int odd = me->heddle_odd_block;
  if (odd != 0) {
    heddle_fail(me, HEDDLE_STATE_BLOCK_DIFFERS, odd, (int) left[2 * odd + 1]);
    return;
  }
  heddle_fold_folds(me, blocks);
  if (kind == HEDDLE_CALL_GRID_BARRIER || heddle_across(me, 0)) {
    me->heddle_plan[HEDDLE_PLAN_RESULT] = me->heddle_result;
    HEDDLE_RELEASE(released, me->heddle_meetings);
  }
}

// Returns what is wrong with a call's member or its range of symmetric memory, or 0.
FUNCTION int heddle_flaw(LOCAL heddle_seat* me) {
  if (me->heddle_peer < 0 || me->heddle_peer >= me->heddle_members) return HEDDLE_STATE_NO_SUCH_MEMBER;
  GLOBAL const long* buffers = heddle_table(me, HEDDLE_PLAN_BUFFERS);
  HEDDLE_FOR (; buffers[0] != 0; buffers += 2) {
    const long at = (long) me->heddle_far - (long) me->heddle_window - buffers[0];
    if (at >= 0 && at <= buffers[1] && me->heddle_count >= 0 &&
        me->heddle_count <= (buffers[1] - at) / me->heddle_size) return 0;
  }
  return HEDDLE_STATE_OUT_OF_BOUNDS;
}

HEDDLE_CALLED void heddle_copy(LOCAL heddle_seat* me, int hand, GLOBAL char* target,
                          GLOBAL const char* source, long bytes) {
  // A CPU's compiler widens the plain loop, and would not order a long after the user's double.
  const long misfit = WARP_SIZE == 1 ? 1 : (long) target | (long) source | bytes;
  if (misfit % 8 == 0) {
    for (long i = hand; i < bytes / 8; i += HEDDLE_HANDS) ((GLOBAL long*) target)[i] = ((GLOBAL const long*) source)[i];
  } else if (misfit % 4 == 0) {
    for (long i = hand; i < bytes / 4; i += HEDDLE_HANDS) ((GLOBAL int*) target)[i] = ((GLOBAL const int*) source)[i];
  } else {
    for (long i = hand; i < bytes; i += HEDDLE_HANDS) target[i] = source[i];
  }
}

FUNCTION void heddle_move(LOCAL heddle_seat* me, int hand, long offset, int gets) {
  const int member = me->heddle_peer;
  const long bytes = me->heddle_count * me->heddle_size;
  GLOBAL char* near = me->heddle_near;
  GLOBAL char* window = heddle_direct(me, member);
  if (window) {
    heddle_copy(me, hand, gets ? near : window + offset, gets ? window + offset : near, bytes);
    return;
  }
  HEDDLE_FOR (long done = 0; done < bytes; done += HEDDLE_DATA_BYTES) {
    const int piece = bytes - done < HEDDLE_DATA_BYTES ? (int) (bytes - done) : HEDDLE_DATA_BYTES;
    if (hand == 0) {
      GLOBAL char* slot = heddle_claim(me, gets ? HEDDLE_SEND_GET : HEDDLE_SEND_PUT, member, offset + done, piece);
      const int stopped = slot && gets &&
          !heddle_wait(me, heddle_word(slot, 0), heddle_post(slot) + 1, 0, HEDDLE_STATE_AWAITS_MEMBER, member);
      me->heddle_slot = stopped ? 0 : slot;
    }
    HEDDLE_HANDS_MEET();
    GLOBAL char* slot = me->heddle_slot;
    if (slot) {
      GLOBAL char* data = slot + HEDDLE_SLOT_DATA;
      heddle_copy(me, hand, gets ? near + done : data, gets ? data : near + done, piece);
    }
    HEDDLE_HANDS_MEET();
    if (!slot) return;
    if (hand == 0 && gets) HEDDLE_RELEASE(heddle_word(slot, 0), HEDDLE_PEEK(slot) - 2 + 4 * HEDDLE_SLOTS);
    if (hand == 0 && !gets) heddle_post(slot);
  }
}

// A put, get, signal or wait.
HEDDLE_CALLED void heddle_reach(LOCAL heddle_seat* me, int hand) {
  const int kind = me->heddle_call, member = me->heddle_peer;
  if (member == NOBODY) return;
  const int flaw = heddle_flaw(me);
  if (flaw != 0) {
    if (hand == 0) heddle_fail(me, flaw, member, 0);
    return;
  }
  const long offset = me->heddle_far - me->heddle_window;
  if (kind == HEDDLE_CALL_PUT_TO || kind == HEDDLE_CALL_GET_FROM) {
    heddle_move(me, hand, offset, kind == HEDDLE_CALL_GET_FROM);
  } else if (hand == 0) {
    const uint value = (uint) me->heddle_value;
    if (kind == HEDDLE_CALL_SIGNAL_TO) {
      heddle_notify(me, member, offset, &value, 1);
    } else {
      heddle_wait(me, (GLOBAL uint*) me->heddle_far, value, heddle_gone(me, member), HEDDLE_STATE_AWAITS_MEMBER, member);
    }
  }
  if (hand == 0 && !me->heddle_failed) heddle_goes_on(me);
}

// Fills a block's seat. In a probe the block then stays, as a waiting one, until it is stopped.
HEDDLE_CALLED void heddle_sit(LOCAL heddle_seat* me, GLOBAL char* window, GLOBAL long* plan,
                              int block, int blocks, int threads) {
  me->heddle_window = window;
  me->heddle_plan = plan;
  me->heddle_member = (int) plan[HEDDLE_PLAN_MEMBER];
  me->heddle_members = (int) plan[HEDDLE_PLAN_MEMBERS];
  me->heddle_block = block;
  me->heddle_blocks = blocks;
  me->heddle_threads = threads;
  me->heddle_meetings = me->heddle_waits = me->heddle_rounds[0] = me->heddle_rounds[1] = 0;
  me->heddle_failed = me->heddle_odd_block = me->heddle_call = me->heddle_line = 0;
  me->heddle_result = 0;
  if (me->heddle_members == 0) {
    heddle_wait(me, heddle_planned(me, HEDDLE_PLAN_RELEASED), 1, 0, HEDDLE_STATE_AWAITS_BLOCKS, 0);
  }
}

// A block that has failed has set stop, and is not the one to blame for its absence.
HEDDLE_CALLED void heddle_leave(LOCAL heddle_seat* me) {
  const int word = me->heddle_block == 0 ? HEDDLE_PLAN_FIRST_GONE : HEDDLE_PLAN_OTHER_GONE;
  if (!me->heddle_failed) HEDDLE_RELEASE(heddle_planned(me, word), (uint) me->heddle_block + 1);
}

#define HEDDLE_BLOCK_RANK ((BLOCK_Z * BLOCKS_Y + BLOCK_Y) * BLOCKS_X + BLOCK_X)

#define HEDDLE_TOGETHER(function, call, arguments)                  \
  if (HEDDLE_RANK == 0) {                                           \
    heddle_me->heddle_call = call;                                  \
    heddle_me->heddle_line = __LINE__;                              \
    arguments                                                       \
  }                                                                 \
  BARRIER();                                                        \
  if (WARP_SIZE > 1 || HEDDLE_RANK == 0) function(heddle_me, HEDDLE_RANK); \
  BARRIER();                                                        \
  if (heddle_me->heddle_failed) return

#define HEDDLE_BARRIER(call) do { HEDDLE_TOGETHER(heddle_meet, call, ); } while (0)

#define HEDDLE_REDUCE(call, variable, to_bits, from_bits)           \
  do {                                                              \
    heddle_me->heddle_values[HEDDLE_RANK] = to_bits(variable);      \
    HEDDLE_TOGETHER(heddle_meet, call, );                           \
    (variable) = from_bits(heddle_me->heddle_result);               \
  } while (0)

#define HEDDLE_REACH(call, member, far, count, more)                \
  do {                                                              \
    HEDDLE_TOGETHER(heddle_reach, call,                             \
                    heddle_me->heddle_peer = (member);              \
                    heddle_me->heddle_far = (GLOBAL char*) (far);   \
                    heddle_me->heddle_size = sizeof(*(far));        \
                    heddle_me->heddle_count = (count);              \
                    more);                                          \
  } while (0)

// The subtraction makes pointers to different types an error.
#define HEDDLE_MOVE(call, member, far, near, count) \
  HEDDLE_REACH(call, member, far, count, heddle_me->heddle_near = (GLOBAL char*) (near); (void) sizeof((far) - (near));)

#define HEDDLE_FLAG(call, member, flag, value) \
  HEDDLE_REACH(call, member, flag, 1, heddle_me->heddle_value = (value); (void) sizeof((flag) - (GLOBAL int*) 0);)

#define SYMMETRIC GLOBAL
#define MEMBER ((int) heddle_me->heddle_member)
#define MEMBERS ((int) heddle_me->heddle_members)

#define GRID_BARRIER() HEDDLE_BARRIER(HEDDLE_CALL_GRID_BARRIER)
#define TEAM_BARRIER() HEDDLE_BARRIER(HEDDLE_CALL_TEAM_BARRIER)
#define BLOCK_TEAM_BARRIER() HEDDLE_BARRIER(HEDDLE_CALL_BLOCK_TEAM_BARRIER)

#define ALL_REDUCE(op, variable) \
  HEDDLE_REDUCE(HEDDLE_CALL_ALL_REDUCE + HEDDLE_OP_##op, variable, HEDDLE_BITS_OF, HEDDLE_AS_DOUBLE)
#define ALL_REDUCE_LONG(op, variable) \
  HEDDLE_REDUCE(HEDDLE_CALL_ALL_REDUCE + HEDDLE_OF_LONGS + HEDDLE_OP_##op, variable, (long), (long))
#define BLOCK_ALL_REDUCE(op, variable) \
  HEDDLE_REDUCE(HEDDLE_CALL_BLOCK_ALL_REDUCE + HEDDLE_OP_##op, variable, HEDDLE_BITS_OF, HEDDLE_AS_DOUBLE)
#define BLOCK_ALL_REDUCE_LONG(op, variable) \
  HEDDLE_REDUCE(HEDDLE_CALL_BLOCK_ALL_REDUCE + HEDDLE_OF_LONGS + HEDDLE_OP_##op, variable, (long), (long))

#define PUT_TO(member, target, source, count) HEDDLE_MOVE(HEDDLE_CALL_PUT_TO, member, target, source, count)
#define GET_FROM(member, target, source, count) HEDDLE_MOVE(HEDDLE_CALL_GET_FROM, member, source, target, count)
#define SIGNAL_TO(member, flag, value) HEDDLE_FLAG(HEDDLE_CALL_SIGNAL_TO, member, flag, value)
#define WAIT_FOR(member, flag, value) HEDDLE_FLAG(HEDDLE_CALL_WAIT_FOR, member, flag, value)

package dev.heddle.testkit.device;

import dev.heddle.device.Kernel;

/** The kernels of {@link CollectiveContract}. */
public final class CollectiveKernels {
  /**
   * In each round every thread reads what a thread of the next block wrote before a grid barrier,
   * and reduces that. A thread's five results are its words of {@code out}.
   */
  public static final Kernel REDUCE =
      Kernel.of(
          "reduce",
          """
          KERNEL void reduce(GLOBAL long* out, GLOBAL long* passed, int rounds) {
            long total = 0;
            for (int round = 1; round <= rounds; round++) {
              passed[GLOBAL_X] = round * (MEMBER * GLOBAL_THREADS_X + GLOBAL_X + 1);
              GRID_BARRIER();
              long x = passed[(GLOBAL_X + THREADS_X) % GLOBAL_THREADS_X];
              ALL_REDUCE_LONG(SUM, x);
              total += x;
            }
            const long id = MEMBER * GLOBAL_THREADS_X + GLOBAL_X;
            double sum = 1.0 / (id + 3), least = 7.5 - id;
            long most = id - 1000;
            ALL_REDUCE(SUM, sum);
            ALL_REDUCE(MIN, least);
            ALL_REDUCE_LONG(MAX, most);
            GLOBAL long* mine = out + 5 * GLOBAL_X;
            mine[0] = total;
            mine[1] = (long) (sum * 1125899906842624.0);
            mine[2] = (long) (2 * least);
            mine[3] = most;
            mine[4] = MEMBERS;
          }
          """);

  /**
   * Each block passes {@code n} ints to its twin on the next member, and after a barrier fetches
   * what the previous member was given, which is put by a third member where there is one.
   */
  static final Kernel RING =
      Kernel.of(
          "ring",
          """
          KERNEL void ring(GLOBAL int* put, GLOBAL int* got, SYMMETRIC int* inbox,
                           SYMMETRIC int* flags, int n) {
            const int next = (MEMBER + 1) % MEMBERS, previous = (MEMBER + MEMBERS - 1) % MEMBERS;
            const int first = BLOCK_X * n;
            for (int i = THREAD_X; i < n; i += THREADS_X) put[first + i] = MEMBER * 1000000 + first + i;
            PUT_TO(next, inbox + first, put + first, n);
            SIGNAL_TO(next, flags + BLOCK_X, 1);
            SIGNAL_TO(NOBODY, flags + BLOCK_X, 1);
            WAIT_FOR(previous, flags + BLOCK_X, 1);
            for (int i = THREAD_X; i < n; i += THREADS_X) put[first + i] = inbox[first + i];
            TEAM_BARRIER();
            GET_FROM(previous, got + first, inbox + first, n);
          }

          KERNEL void clear(GLOBAL int* x) { x[GLOBAL_X] = -1; }
          """);

  /** An ordinary kernel in the source of a collective one. */
  static final Kernel CLEAR = Kernel.of("clear", RING.source());

  /**
   * It ends in a branch among the threads inside a branch with a barrier, which is hard on PoCL.
   */
  static final Kernel BY_BLOCK =
      Kernel.of(
          "byBlock",
          """
          KERNEL void byBlock(GLOBAL long* out) {
            long x = 0;
            for (int round = 0; round <= BLOCK_X; round++) {
              x = 100 * MEMBER + BLOCK_X;
              BLOCK_ALL_REDUCE_LONG(SUM, x);
            }
            if (MEMBER < MEMBERS) {
              BLOCK_TEAM_BARRIER();
              if (THREAD_X == THREADS_X - 1) out[BLOCK_X] = x;
            }
          }
          """);

  /**
   * Puts {@code count} ints to {@code target}, waits for {@code awaited}, and meets the others for
   * {@code rounds}; but the block {@code idle} ends at once, and block {@code odd} reduces instead.
   */
  static final Kernel ERRANT =
      Kernel.of(
          "errant",
          """
          KERNEL void errant(SYMMETRIC int* words, int target, long count, int awaited, long rounds,
                             int idle, int odd) {
            if (BLOCK_X == idle) return;
            PUT_TO(target, words + 1, words + 1, count);
            WAIT_FOR(awaited, words, 1);
            for (long round = 0; round < rounds; round++) {
              if (BLOCK_X == odd) ALL_REDUCE_LONG(MAX, round);
              else TEAM_BARRIER();
            }
          }
          """);

  private CollectiveKernels() {}
}

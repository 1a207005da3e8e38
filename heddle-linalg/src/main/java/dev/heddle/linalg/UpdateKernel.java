package dev.heddle.linalg;

import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Task;
import dev.heddle.graph.Use;
import dev.heddle.linalg.symbolic.Step;
import dev.heddle.linalg.symbolic.WorkList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * The Update task on a device: a batch of products, scattered into one parcel as a {@link WorkList}
 * says.
 *
 * <p>A block owns one square of the target. For each piece it brings both factors through shared
 * memory, {@code DEPTH} columns at a time, with neighbouring threads loading neighbouring rows.
 * Each thread sums 4 x 4 entries in registers; their rows are adjacent, so that a CPU device uses
 * vector instructions and the threads beyond a small piece idle. The block has one shape for every
 * task, because some drivers compile again for each.
 */
final class UpdateKernel {
  private static final int THREADS = (WorkList.SIDE / 4) * (WorkList.SIDE / 4);

  private static final String CONSTANTS =
      "enum { SIDE = %s, THREADS = %s, SQUARE_WORDS = %s, PIECE_WORDS = %s, DEPTH = 32 };\n"
          .formatted(WorkList.SIDE, THREADS, WorkList.SQUARE_WORDS, WorkList.PIECE_WORDS);

  private static final String SOURCE =
      """
      #define PAIR(n, even, odd) ((n) & 1 ? odd : even)
      #define FOUR(n, a, b, c, d) ((n) & 2 ? PAIR(n, c, d) : PAIR(n, a, b))
      #define SOURCE(n) ((n) & 8 ? ((n) & 4 ? FOUR(n, s12, s13, s14, s15) : FOUR(n, s8, s9, s10, s11)) \\
                                 : ((n) & 4 ? FOUR(n, s4, s5, s6, s7) : FOUR(n, s0, s1, s2, s3)))

      // Copies columns of a factor, with zeros below its rows up to a multiple of 4.
      FUNCTION void stage(LOCAL double* to, GLOBAL const double* from, int stride, int rows,
                          int depth, int thread) {
        int row = thread % SIDE;
        if (row < rows) {
          for (int k = thread / SIDE; k < depth; k += THREADS / SIDE)
            to[k * SIDE + row] = from[k * stride + row];
        } else if (row < (rows + 3) / 4 * 4) {
          for (int k = thread / SIDE; k < depth; k += THREADS / SIDE) to[k * SIDE + row] = 0;
        }
      }

      KERNEL void cholesky_update(
          GLOBAL double* target, GLOBAL const int* list, int entriesAt, int valuesAt, int first,
          GLOBAL const double* s0, GLOBAL const double* s1, GLOBAL const double* s2,
          GLOBAL const double* s3, GLOBAL const double* s4, GLOBAL const double* s5,
          GLOBAL const double* s6, GLOBAL const double* s7, GLOBAL const double* s8,
          GLOBAL const double* s9, GLOBAL const double* s10, GLOBAL const double* s11,
          GLOBAL const double* s12, GLOBAL const double* s13, GLOBAL const double* s14,
          GLOBAL const double* s15) {
        SHARED(double, a, DEPTH * SIDE);
        SHARED(double, b, DEPTH * SIDE);
        GLOBAL const int* square = list + BLOCK_X * SQUARE_WORDS;

        if (first && THREAD_X % SIDE < square[2]) {
          for (int j = THREAD_X / SIDE; j < square[3]; j += THREADS / SIDE)
            target[square[0] + j * square[1] + THREAD_X % SIDE] = 0;
        }
        BARRIER();
        for (int entry = square[6] + THREAD_X; entry < square[7]; entry += THREADS)
          target[list[entry]] = ((GLOBAL const double*) (list + valuesAt))[entry - entriesAt];

        for (int at = square[4]; at < square[5]; at += PIECE_WORDS) {
          GLOBAL const int* left = list + at + 1;
          GLOBAL const int* right = list + at + 6;
          const int top = THREAD_X % (SIDE / 4) * 4, side = THREAD_X / (SIDE / 4) * 4;
          double sum[16];
          #pragma unroll
          for (int i = 0; i < 16; i++) sum[i] = 0;

          for (int done = 0; done < list[at]; done += DEPTH) {
            const int depth = list[at] - done < DEPTH ? list[at] - done : DEPTH;
            stage(a, SOURCE(left[0]) + left[1] + done * left[2], left[2], left[3], depth, THREAD_X);
            stage(b, SOURCE(right[0]) + right[1] + done * right[2], right[2], right[3], depth,
                  THREAD_X);
            // This also orders the last piece's writes to the target before this piece's.
            BARRIER();
            if (top < left[3] && side < right[3]) {
              for (int k = 0; k < depth; k++) {
                #pragma unroll
                for (int i = 0; i < 16; i++)
                  sum[i] = fma(a[k * SIDE + top + i % 4], b[k * SIDE + side + i / 4], sum[i]);
              }
            }
            BARRIER();
          }

          if (top < left[3] && side < right[3]) {
            #pragma unroll
            for (int i = 0; i < 16; i++) {
              if (top + i % 4 < left[3] && side + i / 4 < right[3])
                target[list[left[4] + top + i % 4] + list[right[4] + side + i / 4]] -= sum[i];
            }
          }
        }
      }
      """;

  static final Kernel KERNEL = Kernel.of("cholesky_update", CONSTANTS + SOURCE);

  private UpdateKernel() {}

  /**
   * Gives a task the kernel, with the step's operands and a use of the parcel that has its list.
   */
  static void offer(Task task, Step step, Operands operands, WorkList list, Use<?> listUse) {
    List<Object> arguments = new ArrayList<>();
    Collections.addAll(
        arguments,
        operands.access(step.parcel()),
        listUse,
        list.entriesAt(),
        list.valuesAt(),
        step.first() ? 1 : 0);
    for (int i = 0; i < WorkList.SOURCES; i++) {
      arguments.add(operands.access(step.reads()[i % step.reads().length])); // Spares repeat.
    }
    task.kernel(KERNEL, Grid.of(list.squares(), THREADS), arguments.toArray());
  }
}

package dev.heddle.examples;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.scratch;

import dev.heddle.Heddle;
import dev.heddle.cluster.Team;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.linalg.CholeskyFactor;
import dev.heddle.linalg.SparseCholesky;
import dev.heddle.linalg.SymmetricMatrix;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * Solves Poisson's equation on a square by conjugate gradients, on every rank's device. Start it
 * alone or under {@code mpirun}.
 *
 * <p>Each member has a band of rows, and the whole iteration is one collective kernel: no step
 * returns to the host. Every member gets the same bits from a reduction, so all stop together.
 */
public final class ConjugateGradients {
  private static final Kernel SOLVE =
      Kernel.of(
          "solve",
          """
          #define EACH(i) for (long i = GLOBAL_X; i < n; i += GLOBAL_THREADS_X)

          KERNEL void solve(GLOBAL const double* b, GLOBAL double* x, GLOBAL double* work,
                            SYMMETRIC double* halo, SYMMETRIC int* arrived, int side, long n) {
            GLOBAL double *r = work, *p = r + n, *ap = p + n;
            const int above = MEMBER > 0 ? MEMBER - 1 : NOBODY;
            const int below = MEMBER + 1 < MEMBERS ? MEMBER + 1 : NOBODY;
            // One block sends for all.
            const int up = BLOCK_X == 0 ? above : NOBODY, down = BLOCK_X == 0 ? below : NOBODY;

            double rr = 0;
            EACH(i) {
              x[i] = 0;
              p[i] = r[i] = b[i];
              rr += r[i] * r[i];
            }
            ALL_REDUCE(SUM, rr);
            const double goal = 1e-24 * rr;

            for (int step = 1; rr > goal && step <= 20 * side; step++) {
              // The halo is the row above the band, then the row below. The reductions keep a
              // neighbour from overwriting it early, and at the square's edge it stays zero.
              PUT_TO(up, halo + side, p, side);
              SIGNAL_TO(up, arrived + 1, step);
              PUT_TO(down, halo, p + n - side, side);
              SIGNAL_TO(down, arrived, step);
              WAIT_FOR(above, arrived, step);
              WAIT_FOR(below, arrived + 1, step);

              double pap = 0;
              EACH(i) {
                const int column = i % side;
                ap[i] = 4 * p[i] - (column > 0 ? p[i - 1] : 0) - (column + 1 < side ? p[i + 1] : 0)
                    - (i >= side ? p[i - side] : halo[column])
                    - (i + side < n ? p[i + side] : halo[side + column]);
                pap += p[i] * ap[i];
              }
              ALL_REDUCE(SUM, pap);

              double next = 0;
              EACH(i) {
                x[i] += rr / pap * p[i];
                r[i] -= rr / pap * ap[i];
                next += r[i] * r[i];
              }
              ALL_REDUCE(SUM, next);

              EACH(i) p[i] = r[i] + next / rr * p[i];
              rr = next;
              GRID_BARRIER();
            }
          }
          """);

  private ConjugateGradients() {}

  /** Returns the solution for the loads of a square that has at least a row for each member. */
  static double[] solve(Heddle heddle, Team team, Grid grid, double[] loads, int side) {
    double[] solution = new double[loads.length];
    List<Layout> bands = new ArrayList<>();
    for (int member = 0; member < team.size(); member++) {
      bands.add(Layout.doubles((side + member) / team.size(), side));
    }

    try (Graph graph = heddle.graph()) {
      var b = graph.dataSpace("b", Integer.class, bands::get).owner(team.members()::get);
      var x = graph.dataSpace("x", Integer.class, bands::get).owner(team.members()::get);
      for (int member = 0; member < team.size(); member++) {
        graph.set(b.at(member), band(loads, bands, member));
      }

      graph.collective(
          "conjugate gradients",
          team,
          (member, task) -> {
            long n = bands.get(member).byteSize() / Double.BYTES;
            var work = scratch(Layout.doubles(3, n));
            var halo = Layout.doubles(2, side);
            var arrived = Layout.ints(2);
            task.kernel(
                    SOLVE,
                    grid,
                    read(b.at(member)),
                    overwrite(x.at(member)),
                    work,
                    halo,
                    arrived,
                    side,
                    n)
                .run();
          });

      for (int member = 0; member < team.size(); member++) {
        graph.get(x.at(member), band(solution, bands, member));
      }
      graph.await();
    }
    return solution;
  }

  private static MemorySegment band(double[] square, List<Layout> bands, int member) {
    long start = bands.stream().limit(member).mapToLong(Layout::byteSize).sum();
    return MemorySegment.ofArray(square).asSlice(start, bands.get(member).byteSize());
  }

  /** Returns the largest grid of the solver's kernel that all members can run at once. */
  static Grid grid(Team team) throws InterruptedException {
    return team.largestGrid(SOLVE, 64).await();
  }

  /** Returns the largest difference from the direct solver's answer. */
  static double error(Heddle heddle, double[] solution, double[] loads, int side) {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(side);
    try (CholeskyFactor factor = SparseCholesky.analyze(heddle, a).factor(a)) {
      double[] exact = factor.solve(loads);
      return IntStream.range(0, exact.length)
          .mapToDouble(i -> Math.abs(solution[i] - exact[i]))
          .max()
          .orElse(0);
    }
  }

  /** Solves for random loads, and fails unless the direct solver agrees. */
  public static void main(String[] args) throws InterruptedException {
    int side = args.length > 0 ? Integer.parseInt(args[0]) : 30;
    double[] loads = new SplittableRandom(1).doubles((long) side * side, -1, 1).toArray();
    try (Heddle heddle = Heddle.start()) {
      Team team = heddle.world();
      Grid grid = grid(team);
      double error = error(heddle, solve(heddle, team, grid, loads, side), loads, side);
      if (!(error < 1e-8)) {
        throw new IllegalStateException("The direct solver's answer differs by " + error);
      }
      if (heddle.rank() == 0) {
        System.out.printf(
            "Members: %d, with %s. Within %.1e of the direct solver%n", team.size(), grid, error);
      }
    }
  }
}

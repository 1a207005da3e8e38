package whole;

import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.linalg.CholeskyFactor;
import dev.heddle.linalg.SparseCholesky;
import dev.heddle.linalg.SymmetricMatrix;
import dev.heddle.machine.Place;
import java.util.Arrays;

/** Sends a record between ranks, solves a system, and runs a kernel if there is a device. */
final class Main {
  private record Origin(int rank) {}

  private static final Kernel SET =
      Kernel.of("set", "KERNEL void set(GLOBAL int* x) { if (GLOBAL_X == 0) x[0] = 42; }");

  void main() {
    try (Heddle heddle = Heddle.start()) {
      String kernel = heddle.devices().isEmpty() ? "none" : String.valueOf(runKernel(heddle));
      String line = "%s %s kernel=%s".formatted(lastRank(heddle), solve(heddle), kernel);
      if (heddle.rank() == 0) {
        IO.println(line);
      }
    }
  }

  private static Origin lastRank(Heddle heddle) {
    try (Graph graph = heddle.graph()) {
      var origin = graph.value(new Origin(-1));
      graph
          .task("sign")
          .at(Place.rank(heddle.ranks() - 1))
          .run(write(origin).access(), out -> out.set(new Origin(heddle.rank())));
      return graph.get(origin);
    }
  }

  private static String solve(Heddle heddle) {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(30);
    double[] b = new double[a.size()];
    for (int column = 0; column < b.length; column++) {
      b[column] = a.get(column, 0);
    }
    SparseCholesky cholesky = SparseCholesky.analyze(heddle, a);
    try (CholeskyFactor factor = cholesky.factor(a)) {
      double[] x = factor.solve(b);
      x[0] -= 1;
      return "solved=" + Arrays.stream(x).allMatch(error -> Math.abs(error) < 1e-12);
    }
  }

  private static int runKernel(Heddle heddle) {
    try (Graph graph = heddle.graph()) {
      var x = graph.parcel("x", Layout.ints(1));
      Task task = graph.task("set");
      task.kernel(SET, Grid.covering(1, 1), task.use(write(x))).run();
      return graph.get(x).get(JAVA_INT, 0);
    }
  }
}

package alone;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.graph.Graph;
import dev.heddle.machine.ThreadBinding;
import java.io.IOException;
import java.nio.file.Path;

/** Runs a graph and writes its report, then says whether threads can be pinned. */
final class Main {
  void main() throws IOException {
    try (Heddle heddle = Heddle.start();
        Graph graph = heddle.graph()) {
      heddle.startTrace();
      var number = graph.parcel("number", Layout.ints(1));
      var text = graph.value(new StringBuilder("answer="));
      graph.task("make").run(write(number), out -> out.set(JAVA_INT, 0, 42));
      graph
          .task("show")
          .run(read(number), update(text), (in, out) -> out.append(in.get(JAVA_INT, 0)));
      graph.await();
      IO.print(graph.get(text));
      heddle.stopTrace().writeReport(Path.of("report.html"));
    }
    try (ThreadBinding binding = ThreadBinding.toCpus(ThreadBinding.currentCpus())) {
      IO.println(" pinning=" + binding.failure().isEmpty());
    }
  }
}

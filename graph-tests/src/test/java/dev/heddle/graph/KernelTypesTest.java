package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A kernel's pointers are held to the element type of the data that a task gives them. */
class KernelTypesTest {
  private static final Grid ONE = Grid.of(1, 1);
  private static final Kernel COPY =
      Kernel.of(
          "copy",
          "KERNEL void copy(GLOBAL const float* in, GLOBAL float* out) { *out = *in + 1; }");

  @Test
  void everyKindOfUseIsCheckedAtSubmissionEvenWithoutADevice() {
    try (Heddle heddle = Heddle.builder().device("none").start();
        Graph graph = heddle.graph()) {
      var doubles = graph.tiles("doubles", Layout.doubles(4), 2);
      var floats = graph.parcel("floats", Layout.floats(4));
      for (var use :
          List.of(read(doubles.tile(0)), read(doubles, Box.of(3)), scratch(Layout.doubles(1)))) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> graph.task("step", 7).kernel(COPY, ONE, use, update(floats)))
            .withMessageContainingAll("step[7]", "Parameter 1", "const float* in", "holds double");
      }
    }
  }

  @Test
  void aLaunchBodyIsCheckedWhenItEnqueues() {
    Backend.OPENCL.run(
        heddle -> {
          try (Graph graph = heddle.graph()) {
            var bytes = graph.parcel("bytes", Layout.bytes(4));
            graph.task("raw").kernel(COPY, ONE, scratch(Layout.floats(1)), update(bytes)).run();
            assertThat(graph.get(bytes).get(JAVA_FLOAT, 0)).isOne();

            Task task = graph.task("library");
            var in = task.use(read(bytes));
            var out = task.use(update(graph.parcel("ints", Layout.ints(1))));
            task.launch(stream -> stream.launch(COPY, ONE, in.onDevice(), out.onDevice())).run();
            assertThatThrownBy(graph::await)
                .hasMessageContainingAll("library", "float* out", "holds int");
          }
        });
  }
}

package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A formula gives Java's result wherever its task is placed. */
class KernelArithmeticTest {
  private static final int COUNT = 256;
  private static final int RESULTS = 7;
  private static final Grid ONE = Grid.of(1, 1);
  private static final Kernel FORMULAS =
      Kernel.of(
          "formulas",
          """
          #define EVALUATE(type, a, b, c, out) { \\
            type product = b * c;                \\
            (out)[0] = a * b + c;                \\
            (out)[1] = a - product;              \\
            (out)[2] = fma(a, c, b);             \\
            (out)[3] = a / b;                    \\
            (out)[4] = sqrt(a);                  \\
            (out)[5] = a / 3 + b;                \\
            (out)[6] = a + b + c;                \\
          }
          KERNEL void formulas(GLOBAL const double* d, GLOBAL const float* f,
                               GLOBAL double* doubles, GLOBAL float* floats, int n) {
            for (int i = 0; i < n; i++) {
              EVALUATE(double, d[i], d[i + 1], d[i + 2], doubles + 7 * i)
              EVALUATE(float, f[i], f[i + 1], f[i + 2], floats + 7 * i)
            }
          }
          """);
  private static final Kernel MARK =
      Kernel.of("mark", "KERNEL void mark(GLOBAL int* x) { *x = 1; }");

  private enum Form {
    LAUNCH,
    RESIDENT,
    COLLECTIVE
  }

  @ParameterizedTest
  @EnumSource
  void portableKernelsRoundEachOperationAsJavaDoes(Backend backend) {
    backend.run(
        heddle -> {
          for (Form form : Form.values()) {
            heddle.run(graph -> assertRoundsLikeJava(heddle, graph, form));
          }
          assertThat(heddle.statistics().residentTasks()).isOne();
        });
  }

  private static void assertRoundsLikeJava(Heddle heddle, Graph graph, Form form) {
    SplittableRandom random = Seeds.random("operands");
    double[] d = new double[COUNT + 2];
    float[] f = new float[COUNT + 2];
    for (int i = 0; i < d.length; i++) {
      boolean subnormal = i > COUNT / 2 && random.nextBoolean();
      d[i] = random.nextDouble(0.1, 1) * (subnormal ? Double.MIN_NORMAL : 1);
      f[i] = random.nextFloat(0.1f, 1) * (subnormal ? Float.MIN_NORMAL : 1);
    }
    var doubles = graph.parcel("doubles", Layout.doubles(COUNT, RESULTS));
    var floats = graph.parcel("floats", Layout.floats(COUNT, RESULTS));
    var someDoubles = graph.parcel("d", Layout.doubles(d.length));
    var someFloats = graph.parcel("f", Layout.floats(f.length));
    graph.set(someDoubles, MemorySegment.ofArray(d));
    graph.set(someFloats, MemorySegment.ofArray(f));
    Consumer<Task> evaluate =
        task ->
            task.kernel(
                    FORMULAS,
                    ONE,
                    read(someDoubles),
                    read(someFloats),
                    write(doubles),
                    write(floats),
                    COUNT)
                .run();
    switch (form) {
      case LAUNCH -> evaluate.accept(graph.task("formulas"));
      case RESIDENT -> evaluate.accept(graph.task("formulas").resident());
      case COLLECTIVE -> graph.collective("formulas", heddle.world(), (_, t) -> evaluate.accept(t));
    }

    MemorySegment gotDoubles = graph.get(doubles);
    MemorySegment gotFloats = graph.get(floats);
    for (int i = 0; i < COUNT; i++) {
      assertThat(gotDoubles.asSlice(8L * RESULTS * i, 8 * RESULTS).toArray(JAVA_DOUBLE))
          .as("%s of doubles", form)
          .containsExactly(inJava(d[i], d[i + 1], d[i + 2]));
      assertThat(gotFloats.asSlice(4L * RESULTS * i, 4 * RESULTS).toArray(JAVA_FLOAT))
          .as("%s of floats", form)
          .containsExactly(inJava(f[i], f[i + 1], f[i + 2]));
    }
  }

  private static double[] inJava(double a, double b, double c) {
    return new double[] {
      a * b + c, a - b * c, Math.fma(a, c, b), a / b, Math.sqrt(a), a / 3 + b, a + b + c
    };
  }

  private static float[] inJava(float a, float b, float c) {
    return new float[] {
      a * b + c, a - b * c, Math.fma(a, c, b), a / b, (float) Math.sqrt(a), a / 3 + b, a + b + c
    };
  }

  @Test
  void theHostsOwnProcessorTakesATaskWithAHostBodyOnlyWhenAskedTo() {
    Backend.OPENCL.run(
        settings -> settings.with("device", "auto").with("cuda-driver", "/absent"),
        heddle -> {
          assertThat(runsOnDevice(heddle, null, _ -> {})).isZero();
          assertThat(runsOnDevice(heddle, null, Task::resident)).isZero();
          assertThat(runsOnDevice(heddle, null, task -> task.at(Place.device(0)))).isEqualTo(8);
          assertThat(runsOnDevice(heddle, Place.device(0), _ -> {})).isEqualTo(8);
          try (Graph graph = heddle.graph()) {
            var x = graph.parcel("x", Layout.ints(1));
            graph.task("alone").kernel(MARK, ONE, update(x)).run();
            assertThat(graph.get(x).get(JAVA_INT, 0)).isOne();
          }
        });
    Backend.OPENCL.run(heddle -> assertThat(runsOnDevice(heddle, null, _ -> {})).isPositive());
  }

  /** Returns how many of 8 tasks with both forms ran their kernel. */
  private static int runsOnDevice(Heddle heddle, @Nullable Place owner, Consumer<Task> option) {
    try (Graph graph = heddle.graph()) {
      var marks = graph.dataSpace("mark", Integer.class, _ -> Layout.ints(1));
      if (owner != null) {
        marks.owner(_ -> owner);
      }
      int count = 0;
      for (int i = 0; i < 8; i++) {
        Task task = graph.task("mark", i);
        option.accept(task);
        task.kernel(MARK, ONE, update(marks.at(i))).run(() -> {});
        count += graph.get(marks.at(i)).get(JAVA_INT, 0);
      }
      return count;
    }
  }
}

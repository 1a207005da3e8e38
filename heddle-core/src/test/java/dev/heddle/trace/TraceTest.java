package dev.heddle.trace;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.take;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.graph.Graph;
import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceTest {
  private static final Layout ONE = Layout.longs(1);

  @TempDir Path folder;

  private static Heddle.Builder runtime() {
    return Heddle.builder().settings(Settings.empty()).threads(2);
  }

  private static Trace trace(Heddle heddle, Consumer<Graph> program) {
    heddle.startTrace();
    heddle.run(program);
    return heddle.stopTrace();
  }

  private String dot(Trace trace) throws IOException {
    trace.writeDot(folder.resolve("graph.dot"));
    return Files.readString(folder.resolve("graph.dot"));
  }

  /** Returns the arrows as "from to", by the tasks' titles. */
  private List<String> arrows(Trace trace) throws IOException {
    String dot = dot(trace);
    Map<String, String> titles =
        Pattern.compile("(t\\d+) \\[label=\"(.*)\\\\n")
            .matcher(dot)
            .results()
            .collect(Collectors.toMap(node -> node.group(1), node -> node.group(2)));
    return Pattern.compile("(t\\d+) -> (t\\d+)")
        .matcher(dot)
        .results()
        .map(arrow -> titles.get(arrow.group(1)) + " " + titles.get(arrow.group(2)))
        .toList();
  }

  private List<String> arrowsOf(Consumer<Graph> program) throws IOException {
    try (Heddle heddle = runtime().start()) {
      return arrows(trace(heddle, program));
    }
  }

  @Test
  void arrowsFollowDataAlsoWhereAnInputHadEndedBeforeItsReaderWasSubmitted() throws IOException {
    List<String> arrows =
        arrowsOf(
            graph -> {
              var x = graph.value(new int[1]);
              graph.task("first").run(update(x), _ -> {});
              graph.await();
              graph.task("left").run(read(x), _ -> {});
              graph.task("right").run(read(x), _ -> {});
              Task second = graph.task("second").run(update(x), _ -> {});
              graph.task("after").after(second).run(() -> {});
              graph.task("apart").run(() -> {});
            });
    assertThat(arrows)
        .containsExactlyInAnyOrder(
            "first left",
            "first right",
            "first second",
            "left second",
            "right second",
            "second after");
  }

  @Test
  void aTaskKeepsAnyNumberOfInputs() throws IOException {
    List<String> arrows =
        arrowsOf(
            graph -> {
              var x = graph.dataSpace("x", Integer.class, _ -> ONE);
              IntStream.range(0, 13)
                  .forEach(i -> graph.task("make", i).run(write(x.at(i)), _ -> {}));
              Task all = graph.task("all");
              IntStream.range(0, 13).forEach(i -> all.use(read(x.at(i))));
              all.run(() -> {});
            });
    assertThat(arrows)
        .containsExactlyInAnyOrderElementsOf(
            IntStream.range(0, 13).mapToObj(i -> "make[" + i + "] all").toList());
  }

  @Test
  void contributionsLeadToTheirOwnTotalAndNotToEachOther() throws IOException {
    List<String> arrows =
        arrowsOf(
            graph -> {
              var sum = graph.dataSpace("sum", Integer.class, _ -> ONE).at(0);
              graph.task("slow").run(write(sum), _ -> Thread.sleep(20));
              for (int i = 0; i < 2; i++) {
                graph.task("part", i).run(reduce(sum, (a, _) -> a), _ -> {});
              }
              graph.task("use").run(read(sum), _ -> {});
            });
    assertThat(arrows)
        .containsExactlyInAnyOrder(
            "slow reduce[sum[0]]",
            "part[0] reduce[sum[0]]",
            "part[1] reduce[sum[0]]",
            "reduce[sum[0]] use");
  }

  @Test
  void tasksOfASpaceDependOnTheirCreatorsAndOnWhatTheyTake() throws IOException {
    List<String> arrows =
        arrowsOf(
            graph -> {
              var u = graph.dataSpace("u", Integer.class, _ -> ONE).once(i -> 1 - i);
              var child = graph.taskSpace("child", Integer.class);
              child.define((_, task) -> task.run(take(u.at(0), u.at(1)), _ -> {}));
              graph.task("parent").then(() -> child.create(0)).run(() -> {});
              graph.task("source").run(write(u.at(0)), _ -> {});
            });
    assertThat(arrows).containsExactlyInAnyOrder("parent child[0]", "source child[0]");
  }

  @Test
  void arrowsAndTheCriticalPathCrossRanks() throws IOException {
    List<Trace> traces =
        runtime()
            .runOnRanks(
                3,
                heddle ->
                    trace(
                        heddle,
                        graph -> {
                          var x = graph.dataSpace("x", Integer.class, _ -> Layout.longs(1 << 16));
                          var once = graph.dataSpace("once", Integer.class, _ -> ONE).once(_ -> 1);
                          graph
                              .task("a")
                              .at(Place.rank(1))
                              .run(write(x.at(0)), _ -> Thread.sleep(30));
                          Task b =
                              graph
                                  .task("b")
                                  .at(Place.rank(2))
                                  .run(
                                      read(x.at(0)), write(once.at(0)), (_, _) -> Thread.sleep(30));
                          graph
                              .task("c")
                              .at(Place.rank(1))
                              .run(read(once.at(0)), _ -> Thread.sleep(30));
                          graph.task("d").at(Place.rank(0)).after(b).run(() -> {});
                        }));
    Trace whole = traces.getFirst();
    assertThat(whole.omissions()).isEmpty();
    assertThat(whole.tasks()).isEqualTo(4);
    assertThat(arrows(whole))
        .containsExactlyInAnyOrder(
            "a send[x[0]]",
            "send[x[0]] receive[x[0]]",
            "receive[x[0]] b",
            "b send[once[0]]",
            "send[once[0]] receive[once[0]]",
            "receive[once[0]] send[once[0]]",
            "send[once[0]] receive[once[0]]",
            "receive[once[0]] c",
            "b send[b]",
            "send[b] d");
    assertThat(whole.verdict().criticalPath()).isGreaterThanOrEqualTo(Duration.ofMillis(90));
    assertThat(traces.get(1).tasks()).isEqualTo(2);
    assertThat(traces.get(1).omissions()).singleElement().asString().contains("rank 1 alone");
  }

  @Test
  void aRankThatGivesNoPartIsNamed() throws IOException {
    Path file = folder.resolve("run.json");
    Settings settings = Settings.empty().with("rank-timeout", "2s");
    List<List<String>> omissions =
        runtime()
            .settings(settings)
            .trace(file)
            .runOnRanks(
                2,
                heddle ->
                    heddle.rank() == 0 ? trace(heddle, _ -> {}).omissions() : untraced(heddle));
    assertThat(omissions.getFirst()).singleElement().asString().startsWith("Rank 1 is missing");
    assertThat(file).content().contains("\"omissions\":[]");
  }

  private static List<String> untraced(Heddle heddle) {
    heddle.run(_ -> {});
    return List.of();
  }

  @Test
  void aFailedOrCancelledRunStillGivesItsTrace() throws IOException {
    try (Heddle heddle = runtime().start()) {
      heddle.startTrace();
      try (Graph graph = heddle.graph()) {
        var x = graph.value(new int[1]);
        graph.task("breaks").run(update(x), array -> array[1]++);
        graph.task("lost").run(read(x), _ -> {});
        assertThatThrownBy(graph::await).isInstanceOf(TaskFailedException.class);
        assertThatThrownBy(
                () -> {
                  graph.task("cancels").run(graph::cancel);
                  graph.await();
                })
            .isInstanceOf(GraphCancelledException.class);
      }
      Trace trace = heddle.stopTrace();
      assertThat(dot(trace)).contains("breaks\\nfailed after", "lost\\nskipped", "cancels\\n");
      assertThat(trace.verdict().toString()).contains("1 task failed, first “breaks”");
    }
  }

  @Test
  void theFilesOfSettingsAreWrittenAlsoWhenARankThrows() {
    Path report = folder.resolve("run.html");
    Path json = folder.resolve("run.json");
    Heddle.RankProgram<Integer> program =
        heddle -> {
          heddle.run(graph -> graph.task("before").run(() -> {}));
          heddle.run(
              graph -> graph.task("breaks").at(Place.rank(1)).run(() -> List.of().getFirst()));
          return 0;
        };
    assertThatThrownBy(() -> runtime().trace(json).report(report).runOnRanks(2, program))
        .isInstanceOf(TaskFailedException.class);
    assertThat(json)
        .content()
        .contains("\"name\":\"before\"", "\"name\":\"breaks\"")
        .endsWith("}}\n");
    assertThat(report).content().endsWith("</html>\n");
  }

  @Test
  void aFullTraceKeepsItsStartAndCountsWhatItDropped() throws IOException {
    Settings small = Settings.empty().with("trace-memory", "256k");
    try (Heddle heddle = runtime().settings(small).start()) {
      Trace trace =
          trace(heddle, g -> IntStream.range(0, 20_000).forEach(i -> g.task("t", i).run(() -> {})));
      assertThat(trace.tasks()).isBetween(1L, (256L << 10) / 64);
      String omission = trace.omissions().getFirst();
      MatchResult dropped =
          Pattern.compile("([\\d,]+) tasks").matcher(omission).results().findFirst().orElseThrow();
      assertThat(trace.tasks() + Long.parseLong(dropped.group(1).replace(",", "")))
          .isEqualTo(20_000);
      trace.writeReport(folder.resolve("run.html"));
      assertThat(folder.resolve("run.html")).content().contains(omission).contains("256 KiB");
    }
  }

  @Test
  void aProgramsTraceHasOnlyItsOwnStretchOfTheRuntimesTrace() {
    Path file = folder.resolve("run.json");
    try (Heddle heddle = runtime().trace(file).start();
        Graph graph = heddle.graph()) {
      graph.task("before").run(() -> {});
      graph.await();
      heddle.startTrace();
      graph.task("during").run(() -> {});
      graph.await();
      assertThat(heddle.stopTrace().tasks()).isEqualTo(1);
      graph.task("after").run(() -> {});
      graph.await();
    }
    assertThat(file).content().contains("\"before\"", "\"during\"", "\"after\"");
  }

  @Test
  void misuseIsRefusedAndLosesNothing() throws IOException {
    Path lost = folder.resolve("absent").resolve("run.json");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> runtime().trace(lost).start())
        .withMessageContainingAll(lost.toString(), "there is no folder");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> runtime().report(folder).start())
        .withMessageContaining("it is a folder");
    Files.createDirectory(lost.getParent());
    Heddle heddle = runtime().trace(lost).report(folder.resolve("run.html")).start();
    Files.delete(lost.getParent());
    assertThatIllegalStateException().isThrownBy(heddle::stopTrace);
    heddle.startTrace();
    assertThatIllegalStateException().isThrownBy(heddle::startTrace);
    Trace empty = heddle.stopTrace();
    assertThat(empty.verdict().toString()).startsWith("No task ran");
    assertThatIOException().isThrownBy(() -> empty.writeJson(lost));
    assertThatThrownBy(heddle::close)
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining(lost.toString());
    assertThat(folder.resolve("run.html")).exists();
    heddle.close();
  }

  @Test
  void aProcessWithoutTheFlightRecorderThatNeverClosesItsRuntimeLeavesItsTrace() throws Exception {
    Path file = folder.resolve("run.json");
    List<String> flags = List.of("--limit-modules", "java.base", "-Dheddle.trace=" + file);
    ChildJvm child = ChildJvm.run(Duration.ofSeconds(100), flags, Careless.class);
    assertThat(child.status()).as(child.output()).isZero();
    assertThat(file).content().contains("\"name\":\"only\"", "ended before the runtime was closed");
  }

  static final class Careless {
    private Careless() {}

    public static void main(String[] arguments) {
      Heddle.start().run(graph -> graph.task("only").run(() -> {}));
    }
  }
}

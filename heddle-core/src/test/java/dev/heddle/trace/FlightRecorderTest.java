package dev.heddle.trace;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.graph.Graph;
import dev.heddle.graph.TaskFailedException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FlightRecorderTest {
  @Test
  void aRecordingThatStartsInTheMiddleOfAGraphGetsItsEvents(@TempDir Path folder)
      throws IOException {
    Path file = folder.resolve("run.jfr");
    try (Heddle heddle = Heddle.builder().threads(2).start();
        Graph graph = heddle.graph();
        Recording recording = new Recording()) {
      graph.task("early").run(() -> Thread.sleep(5));
      graph.await();
      recording.enable("dev.heddle.Statistics").with("period", "endChunk");
      recording.start();
      graph.task("slow", 7).run(() -> Thread.sleep(5));
      graph.task("breaks").run(() -> List.of().getFirst());
      assertThatThrownBy(graph::await).isInstanceOf(TaskFailedException.class);
      heddle.run(other -> other.task("other").run(() -> Thread.sleep(5)));
      recording.stop();
      recording.dump(file);
    }
    Map<String, List<RecordedEvent>> events =
        RecordingFile.readAllEvents(file).stream()
            .collect(Collectors.groupingBy(event -> event.getEventType().getName()));
    assertThat(events.get("dev.heddle.Task"))
        .noneMatch(task -> task.getString("name").equals("early"))
        .filteredOn(task -> task.getString("name").equals("slow"))
        .singleElement()
        .satisfies(
            task -> {
              assertThat(task.getString("key")).isEqualTo("7");
              assertThat(task.getInt("device")).isEqualTo(-1);
              assertThat(task.getDuration()).isGreaterThan(Duration.ofMillis(4));
            });
    assertThat(events.get("dev.heddle.TaskFailure"))
        .extracting(failure -> failure.getString("name") + " " + failure.getString("cause"))
        .containsExactly("breaks java.util.NoSuchElementException");
    assertThat(events.get("dev.heddle.Graph"))
        .extracting(e -> e.getLong("tasks"))
        .containsExactly(1L);
    assertThat(events.get("dev.heddle.Statistics"))
        .extracting(e -> e.getLong("tasks"))
        .contains(4L);
  }
}

package dev.heddle.trace;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.heddle.Heddle;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Reads traces as Perfetto and Graphviz do. */
class FormatsTest {
  @TempDir Path folder;

  /** A trace's events, which are checked against the rules that a viewer relies on. */
  private record Events(List<JsonNode> all) {
    static Events read(Path compressed) throws IOException {
      try (InputStream in = new GZIPInputStream(Files.newInputStream(compressed))) {
        var events =
            new Events(new ObjectMapper().readTree(in).get("traceEvents").valueStream().toList());
        events.checkThatSlicesOfAThreadDoNotOverlap();
        events.checkThatFlowsGoForwardFromSliceToSlice();
        return events;
      }
    }

    List<JsonNode> with(String field, String value) {
      return all.stream().filter(event -> event.path(field).asText().equals(value)).toList();
    }

    private static long nanos(JsonNode event, String field) {
      return Math.round(1000 * event.get(field).asDouble());
    }

    private void checkThatSlicesOfAThreadDoNotOverlap() {
      Map<JsonNode, Long> ends = new HashMap<>();
      for (JsonNode slice : with("ph", "X")) {
        long start = nanos(slice, "ts");
        assertThat(start).isGreaterThanOrEqualTo(ends.getOrDefault(slice.get("tid"), 0L));
        ends.put(slice.get("tid"), start + nanos(slice, "dur"));
      }
    }

    private void checkThatFlowsGoForwardFromSliceToSlice() {
      List<JsonNode> starts = with("ph", "s");
      List<JsonNode> ends = with("ph", "f");
      assertThat(starts).isNotEmpty().hasSameSizeAs(ends);
      List<JsonNode> slices = with("ph", "X");
      for (int i = 0; i < starts.size(); i++) {
        assertThat(ends.get(i).get("id")).isEqualTo(starts.get(i).get("id"));
        assertThat(nanos(ends.get(i), "ts")).isGreaterThan(nanos(starts.get(i), "ts"));
        for (JsonNode end : List.of(starts.get(i), ends.get(i))) {
          assertThat(slices).anyMatch(slice -> encloses(slice, end));
        }
      }
    }

    private static boolean encloses(JsonNode slice, JsonNode event) {
      long into = nanos(event, "ts") - nanos(slice, "ts");
      return slice.get("tid").equals(event.get("tid")) && into >= 0 && into <= nanos(slice, "dur");
    }
  }

  private Events events(Trace trace) throws IOException {
    trace.writeJson(folder.resolve("run.json.gz"));
    return Events.read(folder.resolve("run.json.gz"));
  }

  private static List<String> texts(List<JsonNode> events, String pointer) {
    return events.stream().map(event -> event.at(pointer).asText()).toList();
  }

  @Test
  void namesStayTextInJson() throws IOException {
    Events events = events(Traces.hostile());
    List<String> wellFormed =
        Traces.HOSTILE_NAMES.stream().map(name -> name.replace("\ud800 ", "\ufffd ")).toList();
    List<JsonNode> tasks = events.with("cat", "task");
    assertThat(texts(tasks, "/name")).containsAll(wellFormed).hasSize(wellFormed.size() + 2);
    assertThat(texts(tasks, "/args/key"))
        .containsAll(wellFormed)
        .anyMatch(key -> key.endsWith("toString threw java.lang.AssertionError)"))
        .allMatch(key -> key.length() < 1000);
    assertThat(events.with("cat", "idle")).isNotEmpty();
  }

  @Test
  void namesStayTextInGraphviz() throws Exception {
    Path dot = Requires.program("dot", "Graphviz (Debian: graphviz)");
    Path file = folder.resolve("graph.dot");
    Traces.hostile().writeDot(file);
    Process graphviz = new ProcessBuilder(dot.toString(), "-Tjson", file.toString()).start();
    JsonNode drawn = new ObjectMapper().readTree(graphviz.getInputStream());
    assertThat(graphviz.waitFor()).isZero();
    assertThat(drawn.get("objects")).hasSize(Traces.HOSTILE_NAMES.size() + 2);
    assertThat(drawn.get("edges")).hasSize(Traces.HOSTILE_NAMES.size() + 1);
    assertThat(drawn.findValuesAsText("text"))
        .containsAll(Traces.HOSTILE_NAMES.stream().limit(3).map(n -> n + "[" + n + "]").toList())
        .anyMatch(text -> text.startsWith("tab␉ line␊ nul␀"));
  }

  @Test
  void aDeviceThatLacksRoomShowsItsKernelsCopiesAndEvictions() throws IOException {
    Trace trace = Traces.thrashing();
    Events events = events(trace);
    JsonNode device = events.with("name", "touch").getFirst().get("pid");
    assertThat(texts(events.with("name", "process_name"), "/args/name").getLast())
        .startsWith("device 0: ");
    for (String kind : List.of("task", "copy", "eviction")) {
      assertThat(events.with("cat", kind)).isNotEmpty().allMatch(e -> e.get("pid").equals(device));
    }
    assertThat(texts(events.with("cat", "copy"), "/args/bytes"))
        .containsOnly("" + Traces.PARCEL_BYTES);
    assertThat(texts(events.with("ph", "C"), "/args/bytes")).contains("" + 2 * Traces.PARCEL_BYTES);
    assertThat(trace.verdict().bottleneck())
        .as("%s", trace.verdict())
        .isEqualTo(Bottleneck.TRANSFERS);
    assertThat(trace.verdict().toString()).contains("1 device", "evictions");
  }

  @Test
  void ranksInOneProcessShareATrace() throws IOException {
    checkRelay(events(Traces.of(Traces.workers(1), 2, Traces::relay)));
  }

  @ParameterizedTest
  @EnumSource
  void theRanksOfAJobShareATrace(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    Path file = folder.resolve("run.json.gz");
    var job = mpi.run(2, Relay.class, file.toString());
    assertThat(job.status()).as(job.output()).isZero();
    checkRelay(Events.read(file));
  }

  static final class Relay {
    private Relay() {}

    public static void main(String[] arguments) {
      try (Heddle heddle = Heddle.builder().trace(Path.of(arguments[0])).start()) {
        heddle.run(Traces::relay);
      }
    }
  }

  private static void checkRelay(Events events) {
    List<JsonNode> legs =
        events.with("name", "leg").stream()
            .sorted(Comparator.comparingDouble(leg -> leg.get("ts").asDouble()))
            .toList();
    assertThat(texts(legs, "/args/key")).containsExactly("0", "1", "2", "3");
    assertThat(texts(legs, "/pid")).containsExactly("1", "2", "1", "2");
    assertThat(texts(legs, "/args/critical")).containsOnly("true");
    assertThat(texts(events.with("cat", "transfer"), "/args/bytes"))
        .hasSize(3)
        .containsOnly("" + Traces.PARCEL_BYTES);
    assertThat(events.with("cat", "message"))
        .filteredOn(message -> message.at("/args/bytes").asLong() > Traces.PARCEL_BYTES)
        .hasSize(3);
  }
}

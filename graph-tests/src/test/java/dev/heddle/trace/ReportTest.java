package dev.heddle.trace;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.copy.Layout;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Uses reports in headless Chromium, with real mouse and key events. */
class ReportTest {
  /** Where the first worker's row is, for a run that has it and the program's. */
  private static final double FIRST_ROW = 0.5;

  @TempDir static Path folder;
  private static Browser browser;

  @BeforeAll
  static void startBrowser() throws IOException {
    Requires.fullCheck();
    browser = new Browser(Requires.program("chromium", "Chromium (Debian: chromium)"), folder);
  }

  @AfterAll
  static void endBrowser() throws IOException {
    if (browser != null) {
      browser.close();
    }
  }

  @AfterEach
  void nothingWentWrongOrWasFetched() {
    try {
      assertThat(browser.complaints).isEmpty();
    } finally {
      browser.complaints.clear();
    }
  }

  private static void open(Trace trace) throws IOException {
    Path report = Files.createTempFile(folder, "report", ".html");
    trace.writeReport(report);
    browser.open(report);
  }

  private static String tipAt(double across) throws IOException {
    browser.hover(browser.in("#rows", across, FIRST_ROW));
    return browser.evaluate("tip.hidden ? '' : tip.textContent.split('\\n')[0]").asText();
  }

  /** Where the tasks lie depends on the machine's load. */
  private static double middleOfALaterStep() throws IOException {
    for (double across = 0.95; across > 0.2; across -= 0.007) {
      String tip = tipAt(across - 0.002);
      if (tip.matches("step\\[[1-9].*") && tip.equals(tipAt(across + 0.002))) {
        return across;
      }
    }
    throw new AssertionError("The first row shows no step");
  }

  private static String picture() throws IOException {
    return browser.evaluate("rows.toDataURL()").asText();
  }

  @Test
  void theTimelineZoomsMovesAndShowsWhatATaskWaitedFor() throws IOException {
    open(
        Traces.of(
            Traces.workers(1),
            1,
            graph -> {
              var x = graph.value(new int[1]);
              for (int i = 0; i < 40; i++) {
                graph.task("step", i).run(update(x), _ -> Thread.sleep(5));
              }
            }));
    assertThat(browser.text("#names")).contains("step40");
    String all = browser.text("#range");
    String whole = picture();

    browser.click("#names td:last-child button");
    String longest = browser.text("#selection b");
    assertThat(browser.text("#range")).isNotEqualTo(all);
    assertThat(picture()).isNotEqualTo(whole);

    browser.press("Escape");
    browser.press("0");
    assertThat(browser.text("#range")).isEqualTo(all);
    assertThat(picture()).isEqualTo(whole);
    assertThat(longest).startsWith("step[");

    double across = middleOfALaterStep();
    String under = tipAt(across);
    browser.controlWheel(browser.in("#rows", across, FIRST_ROW), -1400);
    assertThat(browser.text("#range")).isNotEqualTo(all);
    assertThat(tipAt(across)).startsWith("step[").isEqualTo(under);

    String zoomed = browser.text("#range");
    browser.drag(browser.in("#rows", 0.3, FIRST_ROW), browser.in("#rows", 0.9, FIRST_ROW));
    String moved = browser.text("#range");
    assertThat(moved).isNotEqualTo(zoomed).startsWith(zoomed.split(",", -1)[0]);
    browser.click("#zoom-out");
    assertThat(browser.text("#range")).doesNotStartWith(zoomed.split(",", -1)[0]);

    browser.click("#zoom-all");
    Browser.Point task = browser.in("#rows", across, FIRST_ROW);
    browser.drag(task, task);
    int step = Integer.parseInt(under.replaceAll("\\D", ""));
    assertThat(browser.text("#selection"))
        .startsWith(under)
        .contains("On the critical path", "Waited for:step[" + (step - 1) + "]");
  }

  @Test
  void namesStayText() throws IOException {
    open(Traces.hostile());
    String first = Traces.HOSTILE_NAMES.getFirst();
    assertThat(browser.text("#advice")).contains(first);
    assertThat(browser.text("#names"))
        .contains(Traces.HOSTILE_NAMES.subList(0, 3))
        .contains("tab␉ line␊ nul␀", "lone \ufffd whole \ud83e\uddf5", "__proto__");
    browser.click("#path td:last-child button");
    assertThat(browser.text("#selection")).contains(first + "[" + first + "]", "<img src=x");
    assertThat(browser.evaluate("document.querySelectorAll('script, img').length").asInt())
        .isEqualTo(2);
  }

  @Test
  void devicesAndRanksHaveTheirPlacesAndTraffic() throws IOException {
    open(Traces.thrashing());
    assertThat(browser.text("#routes")).contains("host → device 0", "device 0 → host");
    assertThat(browser.text("#sites")).contains("device 0: ", "8 MiB");
    open(Traces.of(Traces.workers(1), 2, Traces::relay));
    assertThat(browser.text("#routes")).containsPattern("rank 0 → rank 1\\d+8 MiB");
    assertThat(browser.text("#path-summary")).contains("between ranks");
  }

  @Test
  void aRunWithoutTasksSaysSo() throws IOException {
    open(Traces.of(Traces.workers(1), 1, _ -> {}));
    assertThat(browser.text("h1")).isEqualTo("No task ran");
    browser.click("#zoom-in");
  }

  /** Counts the canvas's work and not its time, which would depend on the machine's load. */
  @Test
  void aFrameOfAMillionTasksDrawsNoMoreThanThereArePixels() throws IOException {
    Settings roomy = Settings.empty().with("trace-memory", "512m");
    open(
        Traces.of(
            Traces.workers(2).settings(roomy),
            1,
            graph -> {
              var x = graph.dataSpace("x", Integer.class, _ -> Layout.longs(1));
              for (int i = 0; i < 1_000_000; i++) {
                graph
                    .task("cell", i)
                    .run(update(x.at(i % 64)), read(x.at((i + 8) % 64)), (_, _) -> {});
              }
            }));
    assertThat(browser.text("#facts")).contains("1,000,000");
    browser.evaluate(
        """
        { const pen = CanvasRenderingContext2D.prototype, fill = pen.fillRect;
          pen.fillRect = function (...box) { window.boxes++; fill.apply(this, box); }; }
        """);
    for (int level = 0; level < 8; level++) {
      browser.evaluate("window.boxes = 0");
      browser.controlWheel(browser.in("#rows", 0.6, 0.3), level == 0 ? 1 : -300);
      assertThat(browser.evaluate("boxes").asInt()).isBetween(1, 10_000);
    }
  }
}

package dev.heddle.trace;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A headless Chromium with one page, driven over the DevTools protocol on a pair of pipes. */
final class Browser implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int CONTROL = 2;

  /** Scripts' exceptions, the console's errors, dialogs and requests for anything but the page. */
  final List<String> complaints = new ArrayList<>();

  private final Process process;
  private final InputStream replies;
  private final OutputStream commands;
  private final String session;
  private int lastCommand;
  private boolean loaded;

  Browser(Path chromium, Path folder) throws IOException {
    // Chromium wants the pipes as descriptors 3 and 4, which only a shell can arrange.
    List<String> command =
        new ArrayList<>(
            List.of(
                "sh",
                "-c",
                "exec \"$@\" 3<&0 4>&1 0</dev/null 1>&2",
                "sh",
                chromium.toString(),
                "--remote-debugging-pipe",
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "--user-data-dir=" + Files.createDirectory(folder.resolve("profile"))));
    if (System.getProperty("user.name").equals("root")) {
      command.add("--no-sandbox");
    }
    command.add("about:blank");
    process = new ProcessBuilder(command).redirectError(folder.resolve("log").toFile()).start();
    replies = new BufferedInputStream(process.getInputStream());
    commands = process.getOutputStream();
    JsonNode page = call(null, "Target.createTarget", Map.of("url", "about:blank"));
    var target = Map.of("targetId", page.get("targetId").asText(), "flatten", true);
    session = call(null, "Target.attachToTarget", target).get("sessionId").asText();
    for (String domain : List.of("Page", "Runtime", "Log", "Network")) {
      call(domain + ".enable", Map.of());
    }
    call(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", 1200, "height", 1000, "deviceScaleFactor", 1, "mobile", false));
  }

  /** Opens a report, and waits until its script has filled it or has given up. */
  void open(Path report) throws IOException {
    loaded = false;
    call("Page.navigate", Map.of("url", report.toUri().toString()));
    while (!loaded) {
      read();
    }
    String status = "document.getElementById('status')?.textContent ?? ''";
    while (complaints.isEmpty() && evaluate(status).asText().contains("loading")) {
      settle();
    }
    assertThat(complaints).isEmpty();
  }

  JsonNode evaluate(String expression) throws IOException {
    JsonNode reply =
        call(
            "Runtime.evaluate",
            Map.of("expression", expression, "awaitPromise", true, "returnByValue", true));
    assertThat(reply.get("exceptionDetails")).isNull();
    return reply.get("result").path("value");
  }

  String text(String selector) throws IOException {
    return evaluate("document.querySelector('" + selector + "').textContent").asText();
  }

  /** Waits until what was asked for has been drawn. */
  private void settle() throws IOException {
    evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
  }

  /** A point of the window. */
  record Point(double x, double y) {}

  /** Returns the point that lies these shares across and down an element, once that is in view. */
  Point in(String selector, double across, double down) throws IOException {
    JsonNode box =
        evaluate(
            "{ const it = document.querySelector('%s');".formatted(selector)
                + " it.scrollIntoView({block: 'nearest'}); it.getBoundingClientRect().toJSON() }");
    return new Point(
        box.get("x").asDouble() + across * box.get("width").asDouble(),
        box.get("y").asDouble() + down * box.get("height").asDouble());
  }

  void hover(Point at) throws IOException {
    mouse("mouseMoved", at, Map.of());
  }

  void click(String selector) throws IOException {
    Point middle = in(selector, 0.5, 0.5);
    drag(middle, middle);
  }

  void drag(Point from, Point to) throws IOException {
    var left = Map.of("button", "left", "clickCount", 1);
    mouse("mousePressed", from, left);
    mouse("mouseMoved", to, left);
    mouse("mouseReleased", to, left);
  }

  void controlWheel(Point at, int delta) throws IOException {
    mouse("mouseWheel", at, Map.of("deltaX", 0, "deltaY", delta, "modifiers", CONTROL));
  }

  void press(String key) throws IOException {
    call("Input.dispatchKeyEvent", Map.of("type", "keyDown", "key", key));
    settle();
  }

  private void mouse(String type, Point at, Map<String, ?> more) throws IOException {
    Map<String, Object> event = new HashMap<>(more);
    event.putAll(Map.of("type", type, "x", at.x, "y", at.y));
    call("Input.dispatchMouseEvent", event);
    settle();
  }

  JsonNode call(String method, Map<String, ?> parameters) throws IOException {
    return call(session, method, parameters);
  }

  private JsonNode call(String to, String method, Map<String, ?> parameters) throws IOException {
    var command = JSON.createObjectNode().put("id", ++lastCommand).put("method", method);
    command.set("params", JSON.valueToTree(parameters));
    commands.write(JSON.writeValueAsBytes(to == null ? command : command.put("sessionId", to)));
    commands.write(0);
    commands.flush();
    JsonNode reply = read();
    while (reply.path("id").asInt() != lastCommand) {
      reply = read();
    }
    assertThat(reply.get("error")).as(method).isNull();
    return reply.get("result");
  }

  private JsonNode read() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (int next = replies.read(); next != 0; next = replies.read()) {
      if (next < 0) {
        throw new EOFException("Chromium has ended");
      }
      bytes.write(next);
    }
    JsonNode message = JSON.readTree(bytes.toByteArray());
    String url = message.at("/params/request/url").asText();
    switch (message.path("method").asText()) {
      case "Page.loadEventFired" -> loaded = true;
      case "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded" ->
          complaints.add(message.toString());
      case "Page.javascriptDialogOpening" -> throw new AssertionError("A dialog: " + message);
      case "Network.requestWillBeSent" -> {
        if (!url.startsWith("data:") && !url.equals(message.at("/params/documentURL").asText())) {
          complaints.add("A request for " + url);
        }
      }
      default -> {}
    }
    return message;
  }

  /** Chromium ends when its pipe closes. */
  @Override
  public void close() throws IOException {
    List<ProcessHandle> helpers = process.descendants().toList();
    try {
      commands.close();
      process.waitFor(Duration.ofSeconds(20));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      helpers.forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
    }
  }
}

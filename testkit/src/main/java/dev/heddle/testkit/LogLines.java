package dev.heddle.testkit;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** What the runtime logs until this is closed. */
public final class LogLines implements AutoCloseable {
  private final Logger logger = Logger.getLogger("dev.heddle");
  private final List<String> lines = new CopyOnWriteArrayList<>();
  private final Handler handler =
      new Handler() {
        @Override
        public void publish(LogRecord record) {
          lines.add(record.getMessage());
        }

        @Override
        public void flush() {}

        @Override
        public void close() {}
      };

  /** Starts listening. */
  public LogLines() {
    logger.addHandler(handler);
  }

  /** Returns the messages so far that contain the text. */
  public List<String> containing(String text) {
    return lines.stream().filter(line -> line.contains(text)).toList();
  }

  /** Waits for a message that contains the text, and returns the first. */
  public String await(String text) throws InterruptedException {
    while (containing(text).isEmpty()) {
      Thread.sleep(5);
    }
    return containing(text).getFirst();
  }

  @Override
  public void close() {
    logger.removeHandler(handler);
  }
}

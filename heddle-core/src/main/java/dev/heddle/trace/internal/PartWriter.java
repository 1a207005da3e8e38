package dev.heddle.trace.internal;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Turns a recorder's events into bytes that refer to nothing of the program's:
 *
 * <pre>
 *   part:  workers, devices, their names, what was dropped or "", since when, events, a zero word
 *   event: its eight words, the number of its name, the name if it is new, has a key, the key
 * </pre>
 */
final class PartWriter {
  private final DataOutputStream out;
  private final Map<String, Integer> names = new HashMap<>();

  private PartWriter(DataOutputStream out) {
    this.out = out;
  }

  static byte[] write(Recorder recorder, long fromNanos) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      out.writeInt(recorder.logs.length - 1);
      List<String> devices = recorder.places.devices();
      out.writeInt(devices.size());
      for (String device : devices) {
        out.writeUTF(Names.of(device));
      }
      out.writeUTF(recorder.full ? describeDropped(recorder) : "");
      out.writeLong(recorder.fullNanos);
      PartWriter writer = new PartWriter(out);
      for (Log log : recorder.logs) {
        log.forEach(
            (words, at, name, key) -> {
              if (words[at + 2] - fromNanos >= 0) {
                writer.writeEvent(words, at, name == null ? "" : name, key);
              }
            });
      }
      out.writeLong(0);
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
    return bytes.toByteArray();
  }

  private static String describeDropped(Recorder recorder) {
    List<String> counts = new ArrayList<>();
    for (Kind kind : Kind.values()) {
      long count = Arrays.stream(recorder.logs).mapToLong(log -> log.dropped(kind)).sum();
      if (count > 0) {
        counts.add(Figures.count(count) + " " + kind.plural);
      }
    }
    return "filled its %s of trace-memory, and dropped what came later: %s"
        .formatted(Figures.bytes(recorder.limitBytes), String.join(", ", counts));
  }

  private void writeEvent(long[] words, int at, String name, @Nullable Object key) {
    try {
      for (int word = 0; word < Log.WORDS; word++) {
        out.writeLong(words[at + word]);
      }
      Integer known = names.get(name);
      out.writeInt(known == null ? names.size() : known);
      if (known == null) {
        names.put(name, names.size());
        out.writeUTF(Names.of(name));
      }
      out.writeBoolean(key != null);
      if (key != null) {
        out.writeUTF(Names.of(key));
      }
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
  }
}

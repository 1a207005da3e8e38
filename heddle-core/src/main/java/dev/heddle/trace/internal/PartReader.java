package dev.heddle.trace.internal;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Adds one rank's events to a run. {@link Kind} says what their words mean. It throws {@link
 * IllegalArgumentException} at what no {@link PartWriter} writes.
 */
final class PartReader {
  private static final int MOST_LANES = Short.MAX_VALUE + 1;

  /** Some 70 years, so that the difference of two times does not overflow. */
  private static final long MOST_NANOS = 1L << 61;

  private final Run run;
  private final Part part;
  private final DataInputStream in;
  private final Site host;
  private final List<String> names = new ArrayList<>();
  private final Dependencies dependencies = new Dependencies();

  /** What the events that come ahead of a task have to add to it, by its id. */
  private final Map<Integer, List<Consumer<TaskSpan>>> ahead = new HashMap<>();

  /** Reads the heading, which makes the rank's sites. */
  PartReader(Run run, Part part) {
    this.run = run;
    this.part = part;
    this.in = new DataInputStream(new ByteArrayInputStream(part.events()));
    try {
      host =
          run.site(
              part.rank(), Recorder.NONE, below(MOST_LANES, in.readInt(), "the number of workers"));
      host.description = Figures.count(host.capacity(), "worker");
      int devices = below(MOST_LANES, in.readInt(), "the number of devices");
      for (int device = 0; device < devices; device++) {
        run.site(part.rank(), device, 1).description = in.readUTF();
      }
      String dropped = in.readUTF();
      long fullNanos = part.clock().toCommon(in.readLong());
      if (!dropped.isEmpty()) {
        run.omissions.add(
            (run.ranks > 1 ? "Rank " + part.rank() : "The trace") + " " + dropped + ".");
        run.wholeUntil = Math.min(run.wholeUntil, fullNanos);
      }
    } catch (IOException e) {
      throw unreadable(e);
    }
    run.clockErrorNanos = Math.max(run.clockErrorNanos, part.clock().errorNanos());
  }

  void readEvents() {
    long[] words = new long[Log.WORDS];
    try {
      for (words[0] = in.readLong(); words[0] != 0; words[0] = in.readLong()) {
        for (int word = 1; word < words.length; word++) {
          words[word] = in.readLong();
        }
        int name = below(names.size() + 1, in.readInt(), "a name's number");
        if (name == names.size()) {
          names.add(in.readUTF().intern());
        }
        add(words, names.get(name), in.readBoolean() ? in.readUTF() : null);
      }
    } catch (IOException e) {
      throw unreadable(e);
    }
    run.nodes.addAll(dependencies.link());
  }

  private void add(long[] words, String name, @Nullable String key) {
    int flags = (int) (words[0] >> 8) & 0xFF;
    int lane = (short) (words[0] >> 16);
    int id = (int) (words[0] >> 32);
    long start = time(words[1]);
    long end = Math.max(start, time(words[2]));
    long a = words[3];
    long b = words[4];
    long c = words[5];
    switch (Kind.of(1 + below(Kind.COUNT, (words[0] & 0xFF) - 1, "an event's kind"))) {
      case TASK -> {
        boolean onDevice = (flags & Recorder.ON_DEVICE) != 0;
        Site site = onDevice ? site(lane) : host;
        Span.Type type = (flags & Recorder.CHORE) != 0 ? Span.Type.CHORE : Span.Type.TASK;
        TaskSpan task = new TaskSpan(type, name, key, start, end, site, flags);
        task.id = id;
        task.submitted = time(a);
        task.origin = b;
        task.creator = (int) c;
        addUses(task, words[6], words[7]);
        List<Consumer<TaskSpan>> additions = ahead.isEmpty() ? null : ahead.remove(id);
        if (additions != null) {
          additions.forEach(addition -> addition.accept(task));
        }
        (lane == Recorder.NONE ? site.elsewhere : site.tasks.get(onDevice ? 0 : worker(lane)))
            .add(task);
        dependencies.add(task);
      }
      case USES -> {
        long uses = words[6];
        long moreUses = words[7];
        aheadOf(id, task -> addUses(task, uses, moreUses));
      }
      case TRANSFER -> {
        boolean sends = b != Recorder.NONE;
        var both = new Run.TransferId(sends ? (int) b : host.rank, a);
        aheadOf(id, task -> (sends ? run.sends : run.receives).put(both, new Run.End(task, c)));
      }
      case AWAKE ->
          host.awake.get(worker(lane)).add(new Span(Span.Type.CHORE, name, null, start, end));
      case WAIT -> {
        host.waits.add(new Span(Span.Type.WAIT, name, null, start, end));
        TaskSpan over = new TaskSpan(Span.Type.WAIT, name, null, end, end, host, 0);
        over.origin = b;
        dependencies.addWait(over, a != 0);
      }
      case COPY ->
          run.route(site(lane), site(a)).moves.add(sized(Span.Type.COPY, "copy", start, end, b));
      case MESSAGE ->
          run.route(host, run.site(below(run.ranks, a, "a rank"), Recorder.NONE, 0))
              .messages
              .add(sized(Span.Type.MESSAGE, name.substring(unqualified(name)), start, start, b));
      case EVICTION ->
          site(lane).evictions.add(sized(Span.Type.EVICTION, "evict", start, start, b));
      case MEMORY -> site(lane).memory.add(new Site.Reading(start, b));
    }
  }

  private static int unqualified(String className) {
    return Math.max(className.lastIndexOf('.'), className.lastIndexOf('$')) + 1;
  }

  private Site site(long device) {
    return device == Recorder.NONE
        ? host
        : run.site(host.rank, below(MOST_LANES, device, "a device"), 1);
  }

  private int worker(int lane) {
    return below(host.capacity(), lane, "a worker");
  }

  private long time(long own) {
    long common = part.clock().toCommon(own);
    if (common < -MOST_NANOS || common > MOST_NANOS) {
      throw damaged("a time is " + common + " ns");
    }
    return common;
  }

  private int below(int bound, long value, String what) {
    if (value < 0 || value >= bound) {
      throw damaged(what + " is " + value + ", outside 0 to " + (bound - 1));
    }
    return (int) value;
  }

  private IllegalArgumentException unreadable(IOException cause) {
    return damaged(cause instanceof EOFException ? "it ends early" : "a name is not UTF-8");
  }

  private IllegalArgumentException damaged(String fault) {
    return new IllegalArgumentException(
        "The trace of rank " + part.rank() + " is damaged: " + fault);
  }

  private static Span sized(Span.Type type, String name, long start, long end, long bytes) {
    Span span = new Span(type, name, null, start, end);
    span.bytes = bytes;
    return span;
  }

  private void aheadOf(int id, Consumer<TaskSpan> addition) {
    ahead.computeIfAbsent(id, _ -> new ArrayList<>(1)).add(addition);
  }

  /** Appends four uses, some of which may be zero. The array doubles, and so may end in zeros. */
  private static void addUses(TaskSpan task, long uses, long moreUses) {
    int at = task.useCount;
    if (at == task.uses.length) {
      task.uses = Arrays.copyOf(task.uses, Math.max(4, 2 * at));
    }
    task.uses[at] = (int) uses;
    task.uses[at + 1] = (int) (uses >>> 32);
    task.uses[at + 2] = (int) moreUses;
    task.uses[at + 3] = (int) (moreUses >>> 32);
    task.useCount = at + 4;
  }
}

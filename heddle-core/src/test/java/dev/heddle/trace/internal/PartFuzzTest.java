package dev.heddle.trace.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.Fuzz;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Joins each input to a trace as rank 1's part, which is then judged and written in every form. */
class PartFuzzTest extends Fuzz {
  /** Where a part has its number of workers, and its first event's kind, end and name. */
  private static final int WORKERS = 0;

  private static final int KIND = 30;
  private static final int END = 39;
  private static final int NAME = 87;

  private static final class Events {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final DataOutputStream out = new DataOutputStream(bytes);
    private boolean named;

    Events() throws IOException {
      out.writeInt(2);
      out.writeInt(1);
      out.writeUTF("gpu");
      out.writeUTF("");
      out.writeLong(0);
    }

    Events add(Kind kind, int flags, int lane, int id, long... words) throws IOException {
      out.writeLong(((long) id << 32) | ((lane & 0xFFFFL) << 16) | ((long) flags << 8) | kind.code);
      for (long word : Arrays.copyOf(words, Log.WORDS - 1)) {
        out.writeLong(word);
      }
      out.writeInt(0);
      if (!named) {
        out.writeUTF("step");
      }
      named = true;
      out.writeBoolean(kind == Kind.TASK);
      if (kind == Kind.TASK) {
        out.writeUTF("key " + id);
      }
      return this;
    }

    byte[] end() throws IOException {
      out.writeLong(0);
      return bytes.toByteArray();
    }
  }

  private static byte[] part(int rank) throws IOException {
    return new Events()
        .add(Kind.AWAKE, 0, 0, 0, 900, 5000)
        .add(Kind.TASK, 0, 0, 1, 1000, 2000, 950, 0, 0, 6)
        .add(Kind.USES, 0, 0, 2, 0, 0, 0, 0, 0, 5)
        .add(Kind.TASK, Recorder.ON_DEVICE, 0, 2, 2100, 3000, 960, 0, 1, 9)
        .add(Kind.TRANSFER, 0, 0, 3, 0, 0, 7, rank == 0 ? Recorder.NONE : 0, 64)
        .add(Kind.TASK, Recorder.CHORE, 1, 3, 4000 - 800 * rank, 4100 - 800 * rank, 970, 0, 0, 6)
        .add(Kind.TASK, Recorder.INLINE, Recorder.NONE, 4, 4200, 4300, 4150)
        .add(Kind.WAIT, 0, Recorder.NONE, 0, 4400, 5000, 1)
        .add(Kind.COPY, 0, Recorder.NONE, 0, 2000, 2100, 0, 4096)
        .add(Kind.MESSAGE, 0, Recorder.NONE, 0, 3300, 3300, 1 - rank, 80)
        .add(Kind.EVICTION, 0, 0, 0, 3100, 3100, 0, 4096)
        .add(Kind.MEMORY, 0, 0, 0, 3100, 3100, 0, 8192)
        .end();
  }

  @Override
  protected List<byte[]> samples() throws IOException {
    return List.of(part(1));
  }

  /** The first term is for as many workers as a part may have. */
  @Override
  protected long allowedBytes(byte[] input) {
    return (256 << 20) + 1000L * input.length;
  }

  @Override
  protected int inputs() {
    return 300;
  }

  @Override
  protected boolean accepts(byte[] input) throws IOException {
    List<Part> parts = List.of(new Part(0, Clock.SAME, part(0)), new Part(1, Clock.SAME, input));
    Run run;
    try {
      run = Run.of(2, parts, List.of());
    } catch (IllegalArgumentException refusal) {
      assertClear(refusal.getMessage(), "rank 1");
      return false;
    }
    assertThat(run.tasks().filter(task -> task.site.rank == 0)).hasSize(3);
    var verdict = new Judgement(run);
    List<Row> rows = Row.of(run);
    ChromeJson.write(verdict, rows, Writer.nullWriter());
    Report.write(verdict, rows, Writer.nullWriter());
    Dot.write(run, Writer.nullWriter());
    return true;
  }

  @Test
  void wrongCountsAndIdsAreRefused() throws Exception {
    assertThat(feed(ByteBuffer.wrap(part(1)).putInt(WORKERS, 2_000_000_000).array())).isFalse();
    assertThat(feed(ByteBuffer.wrap(part(1)).put(KIND, (byte) 99).array())).isFalse();
    assertThat(feed(ByteBuffer.wrap(part(1)).putLong(END, Long.MAX_VALUE).array())).isFalse();
    assertThat(feed(ByteBuffer.wrap(part(1)).putInt(NAME, 5).array())).isFalse();
    assertThat(feed(new Events().add(Kind.TASK, 0, 2, 1, 0, 1).end())).isFalse();
    assertThat(feed(Arrays.copyOf(part(1), 100))).isFalse();
  }
}

package dev.heddle.graph.internal;

import dev.heddle.cluster.internal.Payload;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The coming of one transfer's note. It holds the payload until a task has memory for it, which is
 * what keeps a sender from running far ahead.
 */
final class Arrival extends Version {
  static final Payload NO_PAYLOAD =
      new Payload() {
        @Override
        public long byteSize() {
          return 0;
        }

        @Override
        public boolean isOffered() {
          return false;
        }

        @Override
        public CompletableFuture<Void> moveTo(MemorySegment target) {
          return CompletableFuture.completedFuture(null);
        }

        @Override
        public CompletableFuture<byte[]> toArray() {
          return CompletableFuture.completedFuture(new byte[0]);
        }

        @Override
        public void discard() {}
      };

  /** The rank that is expected to send. */
  final int source;

  /** What this rank expects as {@link Notes.Data#check}. */
  final long check;

  /** Whether only the news matters, and the payload is a token for flow control. */
  private final boolean bare;

  /** Written before this is produced. */
  Payload payload = NO_PAYLOAD;

  /** Written before this is produced; it tells a trace which transfer this was. */
  Notes.@Nullable Note note;

  Arrival(int source, long check, boolean bare) {
    super(0);
    this.source = source;
    this.check = check;
    this.bare = bare;
  }

  static void discard(Payload payload) {
    if (payload.byteSize() > 0) {
      payload.discard();
    }
  }

  @Override
  void reset(boolean produced) {
    super.reset(produced);
    failure = null;
    note = null;
    payload = NO_PAYLOAD;
  }

  void arrive(Runner runner, Notes.Note news, Payload contents, @Nullable RemoteFailure failed) {
    note = news;
    if (bare || failed != null) {
      runner.graph.exchange().discard(contents);
    } else {
      payload = contents;
    }
    produce(runner, failed == null ? null : failed.toFailure());
  }
}

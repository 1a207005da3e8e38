package dev.heddle.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.cluster.ClusterException;
import dev.heddle.queue.WorkQueue;
import dev.heddle.queue.internal.Pool;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(30)
class WatchTest {
  record Note(int number) {}

  private static final MessageType<Note> NOTE = MessageType.of(Note.class);
  private static final Duration PATIENCE = Duration.ofSeconds(1);
  private static final long NANOS_PER_BYTE = 300;

  /** What takes longer than the patience to send. */
  private static final int LONG_BYTES = 4 << 20;

  private final WorkQueue queue = WorkQueue.builder().threads(2).start();
  private final CompletableFuture<Void> offered = new CompletableFuture<>();
  private List<Messenger> ranks;

  @AfterEach
  void closeQueue() {
    queue.close();
  }

  private Wires start(int size, long nanosPerByte) {
    Wires wires = new Wires(size, nanosPerByte);
    ranks = wires.ends.stream().map(end -> new Messenger(end, Pool.of(queue), PATIENCE)).toList();
    for (Messenger rank : ranks) {
      rank.on(
          NOTE,
          (_, _, payload) -> {
            var _ = payload.moveTo(Arena.ofAuto().allocate(payload.byteSize()));
            offered.complete(null);
          });
    }
    ranks.forEach(Messenger::start);
    return wires;
  }

  private CompletableFuture<Void> send(int source, int target, int bytes) {
    MemorySegment payload = Arena.ofAuto().allocate(bytes);
    return ranks.get(source).send(target, NOTE, new Note(0), payload);
  }

  private void closeAll() {
    ranks.stream()
        .map(rank -> CompletableFuture.runAsync(rank::close, Thread.ofPlatform().daemon()::start))
        .toList()
        .forEach(CompletableFuture::join);
  }

  private void assertAllLearnOf(String silence) {
    List<ClusterException> failures =
        ranks.stream().map(rank -> rank.failure().toCompletableFuture().join()).toList();
    assertThat(failures).allSatisfy(failure -> assertThat(failure).hasMessageMatching(silence));
    ranks.forEach(rank -> assertThatThrownBy(rank::close).isInstanceOf(ClusterException.class));
  }

  @Test
  void idleRanksLiveOnAFewHeartbeatsEachThoughAllHaveTalked() throws Exception {
    int size = 8;
    Wires wires = start(size, 0);
    for (int pair = 0; pair < size * size; pair++) {
      send(pair / size, pair % size, 8).join();
    }
    Thread.sleep(PATIENCE.multipliedBy(3).dividedBy(2));
    long before = wires.messages.get();
    long start = System.nanoTime();
    Thread.sleep(PATIENCE.dividedBy(2));
    double patiences = (System.nanoTime() - start) / (double) PATIENCE.toNanos();
    assertThat((wires.messages.get() - before) / patiences / size).isLessThan(40);
    closeAll();
  }

  @ParameterizedTest
  @CsvSource({"1,false", "40,false", "1,true"})
  void transfersMayTakeLongerThanThePatience(int count, boolean whileClosing) {
    start(3, NANOS_PER_BYTE);
    var sends = IntStream.range(0, count).mapToObj(_ -> send(0, 1, LONG_BYTES / count)).toList();
    if (!whileClosing) {
      sends.forEach(CompletableFuture::join);
    }
    closeAll();
    assertThat(sends).allMatch(sent -> sent.state() == CompletableFuture.State.SUCCESS);
  }

  @Test
  void aLostMessageIsNoticedAndReportedToARankThatItsSenderCannotReach() {
    start(5, 0).cut(0, 2);
    var _ = send(0, 2, 8);
    assertAllLearnOf("Rank 0 reports: rank 2 has been silent for 1000 ms");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2})
  void aLinkThatDiesOneWayInATransferIsNoticed(int source) {
    Wires wires = start(5, NANOS_PER_BYTE);
    var _ = send(0, 2, 4 * LONG_BYTES);
    offered.join();
    wires.cut(source, 2 - source);
    assertAllLearnOf("Rank [02] reports: rank [02] has been silent for 1000 ms");
  }
}

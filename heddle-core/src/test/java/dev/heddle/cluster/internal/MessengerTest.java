package dev.heddle.cluster.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.queue.WorkQueue;
import dev.heddle.queue.internal.Pool;
import dev.heddle.testkit.Damage;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(20)
class MessengerTest {
  record Hop(int left) {}

  private static final MessageType<Hop> HOP = MessageType.of(Hop.class);
  private static final Duration LONG = Duration.ofMinutes(1);

  private final WorkQueue queue = WorkQueue.builder().threads(2).start();
  private final List<Messenger> ranks = new ArrayList<>();
  private List<Transport> network;

  @AfterEach
  void closeQueue() {
    queue.close();
  }

  private void create(int size, int messengers, Duration patience) {
    network = Transports.inProcess(size, Seeds.seed("messenger"), Duration.ofNanos(200_000));
    for (Transport transport : network.subList(0, messengers)) {
      ranks.add(new Messenger(transport, Pool.of(queue), patience, 1000));
    }
  }

  private void start(Messenger.Handler<Hop> handler) {
    ranks.forEach(rank -> rank.on(HOP, handler));
    ranks.forEach(Messenger::start);
  }

  private List<CompletableFuture<Void>> close() {
    return ranks.stream()
        .map(rank -> CompletableFuture.runAsync(rank::close, Thread.ofPlatform().daemon()::start))
        .toList();
  }

  private void assertAllFail(String... words) {
    for (Messenger rank : ranks) {
      assertThat(rank.failure().toCompletableFuture().join()).hasMessageContainingAll(words);
    }
    close()
        .forEach(end -> assertThatThrownBy(end::join).hasCauseInstanceOf(ClusterException.class));
  }

  @Test
  void closingWaitsForMessagesThatHandlersSend() {
    create(13, 13, LONG);
    AtomicInteger hops = new AtomicInteger();
    start(
        (source, hop, _) -> {
          hops.incrementAndGet();
          if (hop.left > 0) {
            ranks.get((source + 1) % 13).send((source + 2) % 13, HOP, new Hop(hop.left - 1));
          }
        });
    ranks.getFirst().send(1, HOP, new Hop(99));
    close().forEach(CompletableFuture::join);
    assertThat(hops).hasValue(100);
  }

  @Test
  void aSendThatRacesWithClosingIsHandledOrRefusedAndHoldsNobodyUp() throws Exception {
    SplittableRandom random = Seeds.random("late sends");
    for (int round = 0; round < 150; round++) {
      ranks.clear();
      create(2, 2, LONG);
      AtomicInteger handled = new AtomicInteger();
      start((_, _, _) -> handled.incrementAndGet());
      List<CompletableFuture<Void>> closing = close();
      LockSupport.parkNanos(random.nextInt(2_500_000));
      int sender = random.nextInt(2);
      var sent = ranks.get(sender).send(1 - sender, HOP, new Hop(0), MemorySegment.NULL);
      for (CompletableFuture<Void> end : closing) {
        end.get(5, TimeUnit.SECONDS);
      }
      assertThat(handled).hasValue(sent.isCompletedExceptionally() ? 0 : 1);
    }
  }

  @Test
  void payloadsThatNobodyTakesStayWithTheSender() throws Exception {
    create(2, 2, LONG);
    BlockingQueue<Payload> arrived = new LinkedBlockingQueue<>();
    start((_, _, payload) -> arrived.add(payload));
    byte[] bytes = new byte[4096];
    Seeds.random("payload").nextBytes(bytes);
    MemorySegment data = Arena.ofAuto().allocateFrom(JAVA_BYTE, bytes);
    List<CompletableFuture<Void>> sends = new ArrayList<>();
    List<Payload> held = new ArrayList<>();
    for (int n = 0; n < 1200; n++) {
      sends.add(ranks.getFirst().send(1, HOP, new Hop(n), data));
    }
    while (held.size() < 1200) {
      held.add(arrived.take());
    }
    assertThat(ranks.getFirst().backlog()).isEqualTo(1200 - Peer.PUSH_WINDOW_BYTES / 4096);
    CompletableFuture<Void> room = ranks.getFirst().room();
    assertThat(room).isNotDone();

    held.subList(100, 1200).forEach(Payload::discard);
    room.get();
    for (Payload payload : held.subList(0, 100)) {
      MemorySegment into = Arena.ofAuto().allocate(4096);
      payload.moveTo(into).get();
      assertThat(into.mismatch(data)).isEqualTo(-1);
    }
    sends.forEach(CompletableFuture::join);
    close().forEach(CompletableFuture::join);
  }

  @Test
  void aSilentRankIsNamedEverywhereAndFailsTheSendsThatWaitForIt() {
    create(4, 3, Duration.ofMillis(800));
    start((_, _, _) -> {});
    List<CompletableFuture<Void>> sends = new ArrayList<>();
    for (int n = 0; n < 100; n++) {
      sends.add(ranks.getFirst().send(3, HOP, new Hop(n), MemorySegment.NULL));
    }
    assertAllFail("rank 3 has been silent");
    assertThatThrownBy(sends.get(Peer.MESSAGE_WINDOW)::join).hasMessageContaining("rank 3");
  }

  @Test
  void idleRanksAreNotSilent() throws Exception {
    create(3, 3, Duration.ofMillis(800));
    start((_, _, _) -> {});
    Thread.sleep(1000);
    assertThat(ranks).noneMatch(rank -> rank.failure().toCompletableFuture().isDone());
    close().forEach(CompletableFuture::join);
  }

  @Test
  void closingGivesUpOnAHandlerThatNeverEnds() throws Exception {
    create(2, 2, Duration.ofMillis(800));
    CountDownLatch entered = new CountDownLatch(1);
    CompletableFuture<Void> released = new CompletableFuture<>();
    start(
        (_, _, _) -> {
          entered.countDown();
          released.join();
        });
    ranks.getFirst().send(1, HOP, new Hop(0));
    entered.await();
    try {
      for (CompletableFuture<Void> end : close()) {
        assertThatThrownBy(end::get).hasMessageContaining("handler has not ended in 800 ms");
      }
    } finally {
      released.complete(null);
    }
  }

  @Test
  void aRankThatIsSlowToCloseIsLoggedAndWaitedFor() throws Exception {
    create(2, 2, Duration.ofMillis(800));
    start((_, _, _) -> {});
    BlockingQueue<String> lines = new LinkedBlockingQueue<>();
    Logger log = Logger.getLogger("dev.heddle.cluster");
    log.setFilter(line -> !lines.add(line.getMessage()));
    try {
      var early = CompletableFuture.runAsync(ranks.getLast()::close, Thread.ofPlatform()::start);
      assertThat(lines.take()).isEqualTo("Rank 1 has waited 800 ms for the other ranks to close");
      ranks.getFirst().close();
      early.get();
    } finally {
      log.setFilter(null);
    }
  }

  @Test
  void aHandlersExceptionReachesEveryRank() {
    create(4, 4, LONG);
    start(
        (_, _, _) -> {
          throw new IllegalStateException("no room");
        });
    ranks.get(3).send(2, HOP, new Hop(0));
    assertAllFail("Rank 2", "Hop from rank 3", "no room");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, Peer.MAX_PUSH_BYTES, Peer.MAX_PUSH_BYTES + 1, 300_000})
  void heapPayloadsCrossAndOnlyOfferedOnesKeepAnybodyWaiting(int size) throws Exception {
    create(2, 2, LONG);
    BlockingQueue<Payload> arrived = new LinkedBlockingQueue<>();
    start((_, _, payload) -> arrived.add(payload));
    byte[] bytes = new byte[size];
    Seeds.random("heap").nextBytes(bytes);
    boolean pushed = size <= Peer.MAX_PUSH_BYTES;
    try (var _ = ranks.getLast().expect()) {
      var sent = ranks.getFirst().send(1, HOP, new Hop(0), MemorySegment.ofArray(bytes));
      assertThat(sent.isDone()).isEqualTo(pushed);
      Payload payload = arrived.take();
      assertThat(payload.isOffered()).isEqualTo(!pushed);
      byte[] into = new byte[size];
      var moved = payload.moveTo(MemorySegment.ofArray(into));
      assertThat(moved.isDone() || !pushed).isTrue();
      CompletableFuture.allOf(sent, moved).get();
      assertThat(into).isEqualTo(bytes);
    }
    close().forEach(CompletableFuture::join);
  }

  @Test
  void messagesAreHandledWhileEveryWorkerIsBusy() throws Exception {
    create(2, 2, LONG);
    CountDownLatch handled = new CountDownLatch(10 * Peer.MESSAGE_WINDOW);
    CountDownLatch busy = new CountDownLatch(queue.workers());
    start((_, _, _) -> handled.countDown());
    for (int worker = 0; worker < queue.workers(); worker++) {
      var _ =
          queue.submitOn(
              worker,
              () -> {
                busy.countDown();
                return handled.await(15, TimeUnit.SECONDS);
              });
    }
    busy.await();
    for (long left = handled.getCount(); left > 0; left--) {
      ranks.getFirst().send(1, HOP, new Hop(0));
    }
    assertThat(handled.await(10, TimeUnit.SECONDS)).isTrue();
    close().forEach(CompletableFuture::join);
  }

  @Test
  void damagedFramesAreHandledOrRefusedWithAClearError() {
    SplittableRandom random = Seeds.random("frame fuzz");
    List<Frame> frames =
        List.of(
            new Frame.Push(HOP.id(), new byte[4], MemorySegment.ofArray(new byte[3])),
            new Frame.Offer(HOP.id(), new byte[4], 5, 100_000),
            new Frame.Pull(0, 0, 1000, 1),
            new Frame.Decline(0),
            new Frame.Credit(),
            new Frame.Probe(),
            new Frame.Answer(0),
            new Frame.Tally(1, 1),
            new Frame.Verdict(false));
    Set<Boolean> refusals = new HashSet<>();
    for (int n = 0; n < Integer.getInteger("heddle.test.cases", 300); n++) {
      List<Transport> pair = Transports.inProcess(2, 0, Duration.ZERO);
      Messenger victim = new Messenger(pair.getFirst(), Pool.of(queue), LONG);
      victim.on(HOP, (_, _, payload) -> payload.discard());
      victim.start();
      var _ = victim.send(1, HOP, new Hop(0), Arena.ofAuto().allocate(10_000));
      for (int count = 0; count < 2; count++) {
        byte[] whole = bytesOf(frames.get(random.nextInt(frames.size())));
        byte[] sent = random.nextBoolean() ? whole : Damage.to(whole, random);
        sendRaw(pair.getLast(), Arrays.copyOf(sent, Math.min(sent.length, Frame.MAX_BYTES)));
      }
      var failure = victim.failure().toCompletableFuture();
      sendRaw(pair.getLast(), bytesOf(new Frame.Failed("the end")));
      assertThatThrownBy(victim::close).isInstanceOf(ClusterException.class);
      for (Throwable cause = failure.join(); cause != null; cause = cause.getCause()) {
        assertThat(cause).isInstanceOf(ClusterException.class);
      }
      refusals.add(String.valueOf(failure.join().getMessage()).contains("from rank 1"));
    }
    assertThat(refusals).containsExactlyInAnyOrder(true, false);
  }

  private static byte[] bytesOf(Frame frame) {
    Encoder out = new Encoder();
    new Peer().writeCredits(out);
    frame.write(out);
    return Arrays.copyOf(out.toBytes(), out.size() + (int) frame.tail().byteSize());
  }

  private static void sendRaw(Transport from, byte[] frame) {
    from.send(0, Link.FRAME_TAG, Arena.ofAuto().allocateFrom(JAVA_BYTE, frame), () -> {});
  }

  static Stream<Arguments> wrongFrames() {
    return Stream.of(
        Arguments.of(
            new Frame.Push(7, new byte[4], MemorySegment.NULL), "no message type has the id 7"),
        Arguments.of(new Frame.Push(HOP.id(), new byte[5], MemorySegment.NULL), "left over"),
        Arguments.of(new Frame.Offer(HOP.id(), new byte[4], 0, -1), "offers -1 bytes"),
        Arguments.of(
            new Frame.Push(HOP.id(), new byte[4], MemorySegment.ofArray(new byte[9000])),
            "pushes 9000 bytes"),
        Arguments.of(new Frame.Pull(9, 0, 1, 1), "payload 9 is not on offer"),
        Arguments.of(new Frame.Verdict(true), "no verdict is due"));
  }

  @ParameterizedTest
  @MethodSource("wrongFrames")
  void aWrongFrameIsRefusedWithItsSender(Frame frame, String reason) {
    create(2, 1, Duration.ofMillis(100));
    new Link(network.get(1)).post(0, frame);
    start((_, _, _) -> {});
    assertAllFail("rank 1", reason);
  }
}

package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.trace.internal.Clock;
import dev.heddle.trace.internal.Part;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Brings the ranks' parts of a trace to rank 0, and compares their clocks with its clock. Any
 * thread may call any method; none waits, and every result fails if messaging does.
 *
 * <p>Rank 0 reads its clock between the sending of a question and the arrival of the answer, so
 * each round trip bounds the clocks' difference on both sides, and the quickest ones bound it best.
 */
public final class TraceExchange {
  private static final int ROUND_TRIPS = 12;

  /** A question to rank 0, and with its time filled in, the answer. */
  record Time(int survey, int left, long askedNanos, long answeredNanos) {}

  record Delivery(int trace, Clock clock) {}

  private static final MessageType<Time> TIME = MessageType.of(Time.class);
  private static final MessageType<Delivery> DELIVERY = MessageType.of(Delivery.class);

  /** One handler at a time has it, since each answer leads to the next question. */
  private static final class Survey {
    final CompletableFuture<Clock.Bounds> result = new CompletableFuture<>();
    volatile Clock.@Nullable Bounds bounds;
  }

  private record Expected(int trace, int rank) {}

  private final Messenger messenger;
  private final AtomicInteger surveyCount = new AtomicInteger();
  private final Map<Integer, Survey> surveys = new ConcurrentHashMap<>();
  private final Map<Expected, CompletableFuture<Part>> parts = new ConcurrentHashMap<>();

  /** Sets its handlers on a messenger that has not started. */
  public TraceExchange(Messenger messenger) {
    this.messenger = messenger;
    messenger.on(TIME, (source, time, _) -> hear(source, time));
    messenger.on(DELIVERY, this::receive);
  }

  /** Returns whether a message is one of these, which a trace leaves out. */
  static boolean owns(MessageType<?> type) {
    return type.equals(TIME) || type.equals(DELIVERY);
  }

  /** Finds how far rank 0's clock is ahead of this one, which is another rank's. */
  public CompletableFuture<Clock.Bounds> survey() {
    int id = surveyCount.getAndIncrement();
    Survey survey = new Survey();
    surveys.put(id, survey);
    messenger.send(0, TIME, new Time(id, ROUND_TRIPS, System.nanoTime(), 0));
    return polled(survey.result);
  }

  private void hear(int source, Time time) {
    long now = System.nanoTime();
    if (source != 0) {
      messenger.send(source, TIME, new Time(time.survey, time.left - 1, time.askedNanos, now));
      return;
    }
    Survey survey = time.left == 0 ? surveys.remove(time.survey) : surveys.get(time.survey);
    if (survey != null) {
      Clock.Bounds latest = Clock.Bounds.of(time.askedNanos, time.answeredNanos, now);
      Clock.Bounds bounds = survey.bounds == null ? latest : survey.bounds.and(latest);
      survey.bounds = bounds;
      if (time.left == 0) {
        survey.result.complete(bounds);
      } else {
        messenger.send(0, TIME, new Time(time.survey, time.left, System.nanoTime(), 0));
      }
    }
  }

  /** Sends this rank's part of a trace, which has the same number on every rank. */
  public void deliver(int trace, Part part) {
    Delivery delivery = new Delivery(trace, part.clock());
    var _ = messenger.send(0, DELIVERY, delivery, MemorySegment.ofArray(part.events()));
  }

  private void receive(int source, Delivery delivery, Payload payload) {
    var arrival = arrival(new Expected(delivery.trace, source));
    var _ =
        payload
            .toArray()
            .thenAccept(events -> arrival.complete(new Part(source, delivery.clock, events)));
  }

  private CompletableFuture<Part> arrival(Expected expected) {
    return parts.computeIfAbsent(expected, _ -> new CompletableFuture<>());
  }

  /** Returns another rank's part, on rank 0. Cancel the result to give it up. */
  public CompletableFuture<Part> collect(int trace, int rank) {
    Expected expected = new Expected(trace, rank);
    CompletableFuture<Part> part = arrival(expected);
    var _ = part.whenComplete((_, _) -> parts.remove(expected));
    return part.isDone() ? part : polled(part);
  }

  private <T> CompletableFuture<T> polled(CompletableFuture<T> result) {
    Messenger.Expectation expectation = messenger.expect();
    CompletableFuture<ClusterException> failure = messenger.failure().toCompletableFuture();
    var _ = failure.thenAccept(result::completeExceptionally);
    var _ =
        result.whenComplete(
            (_, _) -> {
              expectation.close();
              // Or the messenger would keep the result for as long as it lives.
              failure.cancel(false);
            });
    return result;
  }
}

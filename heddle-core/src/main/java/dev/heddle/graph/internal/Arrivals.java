package dev.heddle.graph.internal;

import dev.heddle.cluster.internal.Payload;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Pairs each numbered transfer's note with this rank's expectation of it, whichever comes first.
 */
final class Arrivals {
  record Expected(long number, Arrival arrival) {}

  private record Unexpected(int source, Notes.Data data, Payload payload) {}

  private final Exchange exchange;

  /** Holds an {@link Arrival} or an {@link Unexpected}, until its counterpart comes. */
  private final Map<Long, Object> unpaired = new HashMap<>();

  /**
   * Collects the expectations of a graph that is being recorded, which every replay makes anew with
   * the same numbers. It belongs to the submitter.
   */
  @Nullable List<Expected> withheld;

  Arrivals(Exchange exchange) {
    this.exchange = exchange;
  }

  /** See {@link Arrival} for the arguments. */
  Arrival expect(Runner runner, long number, int source, long check, boolean bare) {
    Arrival arrival = new Arrival(source, check, bare);
    if (withheld == null) {
      expect(runner, number, arrival);
    } else {
      withheld.add(new Expected(number, arrival));
    }
    return arrival;
  }

  void expect(Runner runner, long number, Arrival arrival) {
    if (pair(number, arrival) instanceof Unexpected early) {
      complete(runner, arrival, early);
    }
  }

  void arrive(Runner runner, int source, Notes.Data data, Payload payload) {
    Unexpected news = new Unexpected(source, data, payload);
    switch (pair(data.number(), news)) {
      case null -> {}
      case Arrival arrival -> complete(runner, arrival, news);
      default -> exchange.inquiry.complain();
    }
  }

  /** Visits the tasks that wait for a note. */
  synchronized void forEachWaiter(Consumer<TaskNode> action) {
    for (Object half : unpaired.values()) {
      if (half instanceof Arrival arrival) {
        arrival.forEachWaiter(action);
      }
    }
  }

  private synchronized @Nullable Object pair(long number, Object half) {
    Object other = unpaired.remove(number);
    if (other == null) {
      unpaired.put(number, half);
    }
    return other;
  }

  /** Contents from a rank whose program differs may be anything, so no task gets them. */
  private void complete(Runner runner, Arrival arrival, Unexpected news) {
    if (news.source != arrival.source || news.data.check() != arrival.check) {
      exchange.inquiry.complain();
    } else {
      arrival.arrive(runner, news.data, news.payload, news.data.failure());
    }
  }
}

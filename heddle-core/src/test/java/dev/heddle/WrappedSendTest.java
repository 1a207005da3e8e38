package dev.heddle;

import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.cluster.internal.Codecs;
import dev.heddle.cluster.internal.Transports;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.copy.Layout;
import dev.heddle.graph.Graph;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.Host;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;

/** MPI works on bare addresses, so it must not be given memory whose arena the user may close. */
class WrappedSendTest {
  private static final Layout LARGE = Layout.longs(1 << 17);
  private static final Settings SETTINGS =
      Settings.empty().with("threads", "1").with("affinity", "none").with("device", "none");

  private final Set<MemorySegment.Scope> transported = ConcurrentHashMap.newKeySet();

  @Test
  void wrappedMemoryCrossesRanksWithoutReachingTheTransport() {
    try (Arena arena = Arena.ofShared()) {
      List<CompletableFuture<Long>> ranks = new ArrayList<>();
      for (Transport end : Transports.inProcess(2, 0, Duration.ZERO)) {
        ranks.add(
            CompletableFuture.supplyAsync(
                () -> addOnEachRank(watched(end), LARGE.allocate(arena)),
                Thread.ofPlatform().daemon()::start));
      }

      assertThat(ranks).map(CompletableFuture::join).containsExactly(2L, 2L);
      assertThat(transported).isNotEmpty().doesNotContain(arena.scope());
    }
  }

  private static long addOnEachRank(Transport transport, MemorySegment mine) {
    try (var heddle = LocalRuntime.start(SETTINGS, Codecs.standard(), Host.topology(), transport);
        Graph graph = heddle.graph()) {
      var x = graph.wrap(mine, LARGE);
      for (int rank = 0; rank < 2; rank++) {
        graph
            .task("add", rank)
            .at(Place.rank(rank))
            .run(update(x), data -> data.set(JAVA_LONG, 0, data.get(JAVA_LONG, 0) + 1));
      }
      graph.await();
    }
    return mine.get(JAVA_LONG, 0);
  }

  private Transport watched(Transport real) {
    return (Transport)
        Proxy.newProxyInstance(
            Transport.class.getClassLoader(),
            new Class<?>[] {Transport.class},
            (_, method, arguments) -> {
              if (Set.of("send", "receive").contains(method.getName())) {
                transported.add(((MemorySegment) arguments[2]).scope());
              }
              try {
                return method.invoke(real, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }
}

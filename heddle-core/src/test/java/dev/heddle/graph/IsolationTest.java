package dev.heddle.graph;

import static dev.heddle.graph.Use.update;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.machine.Settings;
import dev.heddle.queue.WorkQueue;
import java.io.File;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a thread carries never passes from one graph, or one body, to another. */
@Timeout(60)
public class IsolationTest {
  @AfterEach
  void clearInterrupt() {
    Thread.interrupted();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void aWaitingThreadRunsOnlyItsOwnGraph(int workers) throws Exception {
    Set<Thread> ranStranger = ConcurrentHashMap.newKeySet();
    try (Heddle heddle = Heddle.builder().threads(workers).start()) {
      var stop = new AtomicBoolean();
      var rounds = new AtomicInteger();
      Thread other =
          Thread.ofPlatform()
              .start(
                  () -> {
                    for (; !stop.get(); rounds.incrementAndGet()) {
                      heddle.parallelFor(0, 64, _ -> ranStranger.add(Thread.currentThread()));
                    }
                  });
      var own = new AtomicInteger();
      int loops = 0;
      for (; loops < 200 || rounds.get() < 200; loops++) {
        heddle.parallelFor(0, 64, _ -> own.incrementAndGet());
      }
      stop.set(true);
      other.join();
      assertThat(own).hasValue(64 * loops);
    }
    assertThat(ranStranger).isNotEmpty().doesNotContain(Thread.currentThread());
  }

  @Test
  void norItsOwnOtherGraphOnTheOnlyWorker() {
    Set<Thread> ranFirst = ConcurrentHashMap.newKeySet();
    try (Heddle heddle = Heddle.builder().threads(1).start();
        Graph first = heddle.graph();
        Graph second = heddle.graph()) {
      Task ran = first.task("first").run(() -> ranFirst.add(Thread.currentThread()));
      var done = new CompletableFuture<Boolean>();
      first.task("tell").after(ran).run(() -> done.complete(true));
      second.task("own").run(() -> {});
      second.task("second").after(done).run(() -> {});
      second.await();
      first.await();
    }
    assertThat(ranFirst).hasSize(1).doesNotContain(Thread.currentThread());
  }

  @ParameterizedTest
  @ValueSource(strings = {"graph", "fixed", "dynamic"})
  void anInterruptThatABodyLeavesDoesNotReachTheNext(String order) {
    var settings = Settings.load().with("replay-order", order.equals("graph") ? "auto" : order);
    var seen = new AtomicInteger();
    try (Heddle heddle = Heddle.builder().settings(settings).threads(1).donate(false).start()) {
      Consumer<Graph> chain =
          graph -> {
            var turn = graph.value(0);
            for (int i = 0; i < 1000; i++) {
              graph
                  .task("step", i)
                  .run(
                      update(turn),
                      _ -> {
                        seen.addAndGet(Thread.currentThread().isInterrupted() ? 1 : 0);
                        Thread.currentThread().interrupt();
                      });
            }
          };
      if (order.equals("graph")) {
        heddle.run(chain);
      } else {
        try (Recording recording = heddle.record(chain)) {
          recording.replay();
        }
      }
    }
    assertThat(seen).hasValue(0);
  }

  @Test
  void aHelpingThreadNoticesItsInterruptBeforeTheNextBody() {
    Thread waiter = Thread.currentThread();
    var afterwards = new AtomicInteger();
    try (Heddle heddle = Heddle.builder().threads(1).start();
        Graph graph = heddle.graph()) {
      var step = graph.taskSpace("step", Long.class);
      step.define(
          (n, task) ->
              task.then(() -> step.create(n + 1))
                  .run(
                      () -> {
                        afterwards.addAndGet(Thread.currentThread().isInterrupted() ? 1 : 0);
                        if (n == 100_000) {
                          waiter.interrupt();
                        }
                      }));
      step.create(0L);
      assertThatThrownBy(graph::await).isInstanceOf(GraphCancelledException.class);
      assertThat(Thread.interrupted()).isTrue();
    }
    assertThat(afterwards).hasValue(0);
  }

  @Test
  void anInterruptThatEndsABodysWaitStillCancels() {
    Thread waiter = Thread.currentThread();
    try (Heddle heddle = Heddle.builder().threads(1).start();
        Graph graph = heddle.graph()) {
      var step = graph.taskSpace("step", Integer.class);
      step.define(
          (n, task) ->
              task.then(() -> step.create(n + 1))
                  .run(
                      () -> {
                        if (Thread.currentThread() == waiter) {
                          Thread.ofPlatform().start(waiter::interrupt);
                          new CountDownLatch(1).await();
                        }
                      }));
      step.create(0);
      assertThatThrownBy(graph::await).isInstanceOf(GraphCancelledException.class);
      assertThat(Thread.interrupted()).isTrue();
    }
  }

  private static <T> T with(ClassLoader loader, Callable<T> action) throws Exception {
    Thread self = Thread.currentThread();
    ClassLoader before = self.getContextClassLoader();
    self.setContextClassLoader(loader);
    try {
      return action.call();
    } finally {
      self.setContextClassLoader(before);
    }
  }

  private static ClassLoader contextLoader() {
    return Thread.currentThread().getContextClassLoader();
  }

  @Test
  void tasksHaveTheContextLoaderOfTheThreadThatOpenedTheirGraph() throws Exception {
    ClassLoader own = contextLoader();
    try (Heddle heddle = Heddle.builder().threads(2).start()) {
      for (int round = 0; round < 2; round++) {
        ClassLoader opener = new ClassLoader() {};
        Set<ClassLoader> seen = ConcurrentHashMap.newKeySet();
        try (Graph graph = with(opener, heddle::graph)) {
          for (int i = 0; i < 200; i++) {
            graph
                .task("plain")
                .then(() -> seen.add(contextLoader()))
                .run(() -> seen.add(contextLoader()));
          }
          graph.task("blocking").blocking().run(() -> seen.add(contextLoader()));
          graph.await();
        }
        assertThat(seen).containsExactly(opener);
        assertThat(contextLoader()).isSameAs(own);
      }
    }
  }

  @Test
  void aQueuesTasksHaveTheContextLoaderOfTheThreadThatStartedIt() throws Exception {
    ClassLoader starter = new ClassLoader() {};
    try (WorkQueue queue = with(starter, () -> WorkQueue.builder().threads(2).start())) {
      assertThat(queue.submit(IsolationTest::contextLoader).await()).isSameAs(starter);
      assertThat(queue.submitBlocking(IsolationTest::contextLoader).await()).isSameAs(starter);
      assertThat(queue.asExecutorService().submit(IsolationTest::contextLoader).get())
          .isSameAs(starter);
    }
  }

  @Test
  void aClosedGraphDoesNotKeepItsOpenersLoader() throws Exception {
    try (Heddle heddle = Heddle.builder().threads(2).start()) {
      assertCollected(useFromAnApplication(heddle));
    }
  }

  private static WeakReference<ClassLoader> useFromAnApplication(Heddle heddle) throws Exception {
    ClassLoader application = new ClassLoader() {};
    try (Graph graph = with(application, () -> heddle.graph(Duration.ofMinutes(1)))) {
      graph.task("plain").run(() -> {});
      graph.task("blocking").blocking().run(() -> {});
      graph.await();
    }
    return new WeakReference<>(application);
  }

  @Test
  void heddlesOwnLoaderIsCollectedAfterClose() throws Exception {
    assertCollected(deploy());
  }

  private static void assertCollected(WeakReference<ClassLoader> loader) throws Exception {
    for (int i = 0; i < 100 && !loader.refersTo(null); i++) {
      System.gc();
      Thread.sleep(20);
    }
    assertThat(loader.get()).isNull();
  }

  private static WeakReference<ClassLoader> deploy() throws Exception {
    List<URL> path = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      path.add(Path.of(entry).toUri().toURL());
    }
    try (var loader =
        new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Class<?> type = loader.loadClass(Application.class.getName());
      var _ = with(loader, (Callable<?>) type.getConstructor().newInstance());
      return new WeakReference<>(loader);
    }
  }

  /** Uses the features that leave something on the calling thread. */
  public static final class Application implements Callable<Integer> {
    @Override
    public Integer call() throws Exception {
      try (Heddle heddle = Heddle.builder().threads(1).device("none").start();
          Graph graph = heddle.graph(Duration.ofMinutes(1));
          WorkQueue queue = WorkQueue.builder().threads(1).donate(true).start()) {
        heddle.parallelFor(0, 100, _ -> {});
        var parcel = graph.parcel("parcel", Fixture.ONE_LONG);
        graph.task("blocking").blocking().run(update(parcel), _ -> {});
        graph.taskSpace("space", Integer.class).define((_, task) -> task.run(() -> {})).create(0);
        var _ = graph.get(parcel);
        graph.await();
        return queue.submit(() -> 1).map(n -> n + 1).await();
      }
    }
  }
}

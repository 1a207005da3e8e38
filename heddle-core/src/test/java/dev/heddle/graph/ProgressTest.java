package dev.heddle.graph;

import static dev.heddle.graph.Use.update;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class ProgressTest {
  private static final Duration OFTEN = Duration.ofMillis(1);

  @Test
  void theListenerSeesEachFinishedTaskWhileTheNextRunsAndTheTotalAtTheEnd() {
    List<Progress> seen = new CopyOnWriteArrayList<>();
    CountDownLatch sawThree = new CountDownLatch(1);
    try (Fixture fixture = new Fixture()) {
      Graph graph = fixture.graph;
      graph.onProgress(
          OFTEN,
          progress -> {
            seen.add(progress);
            if (progress.finished() == 3) {
              sawThree.countDown();
            }
          });
      var x = fixture.longs("x").at(0);
      for (int i = 0; i < 5; i++) {
        CountDownLatch awaited = i == 3 ? sawThree : new CountDownLatch(0);
        graph.task("step", i).run(update(x), _ -> awaited.await());
      }
      var _ = graph.get(x);
      graph.await();
    }
    assertThat(seen).extracting(Progress::finished).isSorted().endsWith(5L);
    assertThat(seen).extracting(Progress::elapsed).isSorted();
    assertThat(seen.getLast().elapsed()).isGreaterThanOrEqualTo(OFTEN);
    assertThat(seen).allMatch(progress -> progress.finished() <= progress.submitted());
    assertThat(seen.getLast().submitted()).isEqualTo(5);
  }

  @Test
  void theListenerMayCancel() {
    try (Fixture fixture = new Fixture()) {
      Graph graph = fixture.graph;
      assertThatThrownBy(
              () -> {
                graph.onProgress(OFTEN, _ -> graph.cancel());
                graph.task("endless").blocking().run(() -> new CountDownLatch(1).await());
                graph.await();
              })
          .isInstanceOf(GraphCancelledException.class);
    }
  }

  @Test
  void aBadListenerOrPeriodHarmsNoTask() {
    try (Fixture fixture = new Fixture()) {
      Graph graph = fixture.graph;
      assertThatIllegalArgumentException()
          .isThrownBy(() -> graph.onProgress(Duration.ZERO, _ -> {}));
      CountDownLatch called = new CountDownLatch(1);
      graph.onProgress(
          OFTEN,
          _ -> {
            called.countDown();
            throw new UnsupportedOperationException("on purpose");
          });
      assertThatIllegalStateException().isThrownBy(() -> graph.onProgress(OFTEN, _ -> {}));
      graph.task("patient").run(() -> called.await());
      graph.await();
      assertThat(fixture.heddle.statistics().tasks()).isEqualTo(1);
    }
  }
}

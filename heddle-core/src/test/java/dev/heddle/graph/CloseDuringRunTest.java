package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A runtime that closes in the middle of a call on one of its graphs. */
class CloseDuringRunTest {
  /** The stage is asked after the submission's checks, and before its task is queued. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aSubmissionEndsInACancellation(boolean blocking) {
    try (var fixture = new Fixture()) {
      Task task = fixture.graph.task("late");
      task.after(
          new CompletableFuture<Object>() {
            @Override
            public CompletableFuture<Object> whenComplete(
                BiConsumer<? super Object, ? super Throwable> action) {
              action.accept(null, null);
              assertThatThrownBy(fixture.heddle::close).hasMessageContaining("unfinished tasks");
              return this;
            }
          });
      (blocking ? task.blocking() : task).run(() -> {});
      assertThatThrownBy(fixture.graph::await).isInstanceOf(GraphCancelledException.class);
    }
  }
}

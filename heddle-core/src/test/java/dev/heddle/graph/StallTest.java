package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.take;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.heddle.Heddle;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class StallTest {
  @Test
  void tasksThatWaitForEachOtherAreNamed() {
    try (var f = new Fixture()) {
      var u = f.longs("u").once(_ -> 1);
      var pair = f.graph.taskSpace("pair", Integer.class);
      pair.define((i, task) -> task.run(read(u.at(1 - i)), write(u.at(i)), (_, _) -> {}));
      pair.createAll(List.of(0, 1));
      assertThatExceptionOfType(GraphStalledException.class)
          .isThrownBy(f.graph::await)
          .withMessageContaining("pair[0] waits for u[1], which pair[1] is to write")
          .withMessageContaining("pair[1] waits for u[0], which pair[0] is to write");
    }
  }

  @Test
  void aParcelThatNobodyWritesIsNamedBeforeItsVictims() {
    try (var f = new Fixture()) {
      var u = f.longs("u").once(_ -> 1);
      for (int i = 100; i > 0; i--) {
        f.graph.task("step", i).run(read(u.at(i - 1)), write(u.at(i)), (_, _) -> {});
      }
      var stall = catchThrowableOfType(GraphStalledException.class, f.graph::await);
      assertThat(stall.getMessage().lines())
          .satisfies(lines -> assertThat(lines.get(1)).contains("step[1]", "u[0], which no task"))
          .last()
          .isEqualTo("  and 88 more");
    }
  }

  @Test
  void aCycleThroughAnOrderedParcelIsExplained() {
    try (var f = new Fixture()) {
      var late = f.longs("late").once().at(0);
      var plain = f.longs("plain").at(0);
      f.graph.task("first").run(read(late), write(plain), (_, _) -> {});
      f.graph.task("second").run(read(plain), write(late), (_, _) -> {});
      assertThatThrownBy(f.graph::await)
          .hasMessageContaining("first waits for late[0], which second is to write")
          .hasMessageContaining("second waits for plain[0]");
    }
  }

  @Test
  void aGetOfWhatNobodyWritesThrows() {
    try (var f = new Fixture()) {
      assertThatExceptionOfType(GraphStalledException.class)
          .isThrownBy(() -> f.graph.get(f.longs("u").once().at(3)))
          .withMessageContaining("u[3], which no task writes");
    }
  }

  @Test
  void aTakeThatLacksTheOtherReadersGivesTheCount() {
    try (var f = new Fixture()) {
      var u = f.longs("u").once(_ -> 2);
      f.graph.task("make").run(write(u.at(0)), _ -> {});
      f.graph.task("grab").run(take(u.at(0), u.at(1)), _ -> {});
      assertThatThrownBy(f.graph::await)
          .hasMessageContaining("grab waits for the other readers of u[0], which declares 2");
    }
  }

  @Test
  void aStallIsFoundWhileAnotherGraphKeepsTheWorkersBusy() throws Exception {
    try (Heddle heddle = Heddle.builder().threads(1).donate(false).start();
        Graph busy = heddle.graph();
        Graph stuck = heddle.graph()) {
      var release = new CountDownLatch(1);
      busy.task("long").run(release::await);
      stuck.task("orphan").after(stuck.signalSpace("s", Integer.class).once().at(0)).run(() -> {});
      assertThatThrownBy(stuck::await).isInstanceOf(GraphStalledException.class);
      release.countDown();
      busy.await();
    }
  }
}

package dev.heddle.graph;

import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.machine.Place;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class CreatedTwiceTest {
  /** Has no codec. */
  private static final class Token {}

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aTaskThatHasFinishedIsNotRunAgain(boolean hasOutput) {
    try (var f = new Fixture()) {
      var runs = new AtomicInteger();
      var unread = f.longs("unread").once(_ -> 0);
      var pay = f.graph.taskSpace("pay", Integer.class);
      pay.define(
          (i, task) -> {
            if (hasOutput) {
              task.use(write(unread.at(i)));
            }
            task.run(runs::incrementAndGet);
          });
      pay.createAll(IntStream.range(0, 65_536)::iterator);
      f.graph.await();
      f.graph.task("late").then(() -> pay.create(0)).run(() -> {});
      assertThatThrownBy(f.graph::await).hasMessageContaining("pay[0] was created twice");
      assertThat(runs).hasValue(65_536);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"owner", "at", "creator", "root"})
  void twoRanksThatCreateOneTaskAreToldSo(String placedBy) {
    var thrown =
        InProcess.thrownOnRanks(
            InProcess.options(),
            3,
            (_, graph) -> {
              var pay = graph.taskSpace("pay", Integer.class);
              if (placedBy.equals("owner")) {
                pay.owner(_ -> Place.rank(1));
              }
              pay.define(
                  (_, task) ->
                      (placedBy.equals("at") ? task.at(Place.rank(2)) : task).run(() -> {}));
              if (placedBy.equals("root")) {
                pay.create(7);
              } else {
                graph.task("left").at(Place.rank(1)).then(() -> pay.create(7)).run(() -> {});
              }
              graph.await();
              graph.task("right").at(Place.rank(2)).then(() -> pay.create(7)).run(() -> {});
            });
    assertThat(thrown)
        .allSatisfy(t -> assertThat(t).hasMessageContaining("pay[7] was created twice"));
  }

  @Test
  void distinctTasksOfSeveralRanksAllRunAlsoIfTheirKeysCannotCross() {
    var runs = new AtomicInteger();
    InProcess.onRanks(
        InProcess.options(),
        3,
        (_, graph) -> {
          var numbered = graph.taskSpace("numbered", Integer.class);
          var local = graph.taskSpace("local", Token.class);
          local.define((_, task) -> task.run(runs::incrementAndGet));
          numbered.define(
              (_, task) -> task.then(() -> local.create(new Token())).run(runs::incrementAndGet));
          numbered.create(-1);
          for (int i = 0; i < 30; i++) {
            int key = i;
            graph
                .task("start")
                .at(Place.rank(i % 3))
                .then(() -> numbered.create(key))
                .run(() -> {});
          }
        });
    assertThat(runs).hasValue(62);
  }
}

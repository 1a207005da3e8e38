package dev.heddle.graph;

import static dev.heddle.graph.Fixture.ONE_LONG;
import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.take;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.copy.Layout;
import dev.heddle.data.Scope;
import dev.heddle.machine.Place;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MisuseTest {
  @Test
  void aParcelMayBeReadTwiceButNotReadAndWritten() {
    try (var f = new Fixture()) {
      var x = f.longs("x").at(0);
      f.graph.task("twice").run(read(x), read(x), (_, _) -> {});
      assertThatIllegalArgumentException()
          .isThrownBy(() -> f.graph.task("both").run(read(x), write(x), (_, _) -> {}))
          .withMessageContaining("both uses x[0] twice");
      f.graph.task("after").run(write(x), out -> store(out, 1));
      f.graph.await();
      assertThat(load(f.graph.get(x))).isEqualTo(1);
    }
  }

  @Test
  void parcelsOfClosedScopesOtherGraphsAndOtherRuntimesAreRefused() {
    try (var f = new Fixture();
        var other = new Fixture();
        Graph sibling = f.heddle.graph()) {
      Scope scope = f.heddle.scope();
      var closed = scope.parcel("old", ONE_LONG);
      scope.close();
      assertThatThrownBy(() -> f.graph.task("t").use(read(closed)))
          .hasMessage("The scope of old is closed");
      assertThatThrownBy(() -> f.graph.task("t").use(read(other.heddle.value(1))))
          .hasMessageContaining("another Heddle runtime");
      assertThatThrownBy(() -> f.graph.task("t").use(read(sibling.value(1))))
          .hasMessageContaining("another graph");
      f.graph.await();
    }
  }

  @Test
  void openGraphsShareReadsButNotWrites() {
    try (var f = new Fixture()) {
      Scope scope = f.heddle.scope();
      var weights = scope.value(3);
      try (Graph second = f.heddle.graph()) {
        assertThat(f.graph.get(weights) + second.get(weights)).isEqualTo(6);
        assertThatThrownBy(() -> second.set(weights, 4)).hasMessageContaining("Another open graph");
      }
      f.graph.set(weights, 5);
      assertThatThrownBy(() -> f.heddle.run(third -> third.get(weights)))
          .hasMessageContaining("Another open graph writes");
      assertThatThrownBy(scope::close).hasMessageContaining("1 open graph(s)");
      f.graph.await();
      f.graph.close();
      f.heddle.run(third -> assertThat(third.get(weights)).isEqualTo(5));
      scope.close();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aTaskCreatedTwiceFails(boolean hasOutput) {
    try (var f = new Fixture()) {
      var u = f.longs("u").once();
      var gate = new CompletableFuture<Void>();
      var space = f.graph.taskSpace("cell", Integer.class);
      space.define(
          (i, task) -> {
            if (hasOutput) {
              task.use(write(u.at(i)));
            }
            task.after(gate).run(() -> {});
          });
      space.createAll(List.of(4, 4));
      gate.complete(null);
      assertThatThrownBy(f.graph::await).hasMessageContaining("cell[4] was created twice");
    }
  }

  @Test
  void aBodyCannotWaitSubmitOrClose() {
    try (var f = new Fixture()) {
      List<Task.Body> attempts =
          List.of(
              f.graph::await,
              () -> f.graph.get(f.heddle.value(1)),
              () -> f.graph.task("inner"),
              f.graph::close,
              f.heddle::graph,
              f.heddle::close);
      for (Task.Body attempt : attempts) {
        f.graph.task("impatient").run(attempt);
        assertThatThrownBy(f.graph::await).cause().isInstanceOf(IllegalStateException.class);
      }
    }
  }

  @Test
  void onlyTheOpeningThreadSubmits() {
    try (var f = new Fixture()) {
      assertThatThrownBy(() -> CompletableFuture.runAsync(() -> f.graph.task("t")).join())
          .hasCauseInstanceOf(WrongThreadException.class);
    }
  }

  @Test
  void forgettingToSubmitOrToWaitIsAnError() {
    try (var f = new Fixture()) {
      f.graph.task("forgotten", 1);
      f.graph.task("fine").run(() -> {});
      assertThatIllegalStateException()
          .isThrownBy(f.graph::await)
          .withMessageContaining("forgotten[1]");
      f.graph.await();
      f.graph.task("unawaited").run(() -> {});
      assertThatIllegalStateException().isThrownBy(f.graph::close).withMessageContaining("await");
      assertThatThrownBy(() -> f.graph.task("late")).hasMessage("The graph is closed");
    }
  }

  @Test
  void aWrongReaderCountNamesTheParcel() {
    try (var f = new Fixture()) {
      var u = f.longs("u").once(key -> key);
      f.graph.task("reader").run(read(u.at(1)), _ -> {});
      assertThatThrownBy(() -> f.graph.task("extra").run(read(u.at(1)), _ -> {}))
          .hasMessage("u[1] declares 1 reader(s), and extra is one too many");
      f.graph.task("one").run(write(u.at(1)), _ -> {});
      f.graph.task("two").run(write(u.at(2)), _ -> {});
      assertThatThrownBy(() -> f.graph.task("rival").run(write(u.at(2)), _ -> {}))
          .hasMessageContaining("both two and rival write it");
      f.graph.get(u.at(2));
      f.graph.await();
      assertThatThrownBy(f.graph::close)
          .hasMessageContaining("u[2], which declares 2 reader(s) and has had 1");
    }
  }

  @Test
  void aRefusedTaskLeavesNoClaimOnOnceParcels() {
    try (var f = new Fixture()) {
      var u = f.longs("u").once(_ -> 1);
      var x = f.longs("x").at(0);
      assertThatIllegalArgumentException()
          .isThrownBy(
              () ->
                  f.graph
                      .task("bad")
                      .run(read(u.at(0)), write(u.at(1)), read(x), write(x), (_, _, _, _) -> {}));
      f.graph.task("zero").run(write(u.at(0)), out -> store(out, 8));
      f.graph.task("one").run(take(u.at(0), u.at(1)), _ -> {});
      assertThat(load(f.graph.get(u.at(1)))).isEqualTo(8);
    }
  }

  @Test
  void aSpaceWritesOnlyOnceParcelsAndMustSubmit() {
    try (var f = new Fixture()) {
      var plain = f.longs("plain");
      f.graph
          .taskSpace("writer", Integer.class)
          .define((i, task) -> task.run(write(plain.at(i)), _ -> {}))
          .create(0);
      assertThatThrownBy(f.graph::await).hasMessageContaining("writes only once parcels");
      f.graph.taskSpace("lazy", Integer.class).define((_, _) -> {}).create(0);
      assertThatThrownBy(f.graph::await).hasMessageContaining("lazy[0] did not call run");
      assertThatThrownBy(() -> f.graph.taskSpace("blank", Integer.class).create(0))
          .hasMessageContaining("Define the task space blank");
    }
  }

  @Test
  void anAccessWorksOnlyInItsBodyAndAsDeclared() {
    try (var f = new Fixture()) {
      var x = f.longs("x").at(0);
      Task task = f.graph.task("t");
      var in = task.use(read(x));
      assertThatThrownBy(in::get).hasMessageContaining("only while the body of t runs");
      task.run(() -> store(in.get(), 1));
      assertThatThrownBy(f.graph::await).hasMessageContaining("read-only");
      assertThatThrownBy(in::get).hasMessageContaining("only while the body of t runs");
      assertThatThrownBy(() -> task.run(() -> {})).hasMessageContaining("already been submitted");

      var names = f.graph.objectSpace("names", Integer.class, String.class);
      f.graph.task("early").run(read(names.at(0)), _ -> {});
      assertThatThrownBy(f.graph::await).hasMessageContaining("names[0] is read, but nothing has");
      Task silent = f.graph.task("silent");
      silent.use(write(names.at(1)));
      silent.run(() -> {});
      assertThatThrownBy(f.graph::await).hasMessageContaining("did not call set");
    }
  }

  @Test
  void segmentsThatWorkersCannotUseAreRefusedAtWrap() {
    try (var f = new Fixture();
        Arena confined = Arena.ofConfined()) {
      MemorySegment fine = Arena.ofAuto().allocate(JAVA_LONG);
      assertThatThrownBy(() -> f.graph.wrap(confined.allocate(JAVA_LONG), ONE_LONG))
          .hasMessageContaining("confined");
      assertThatThrownBy(() -> f.graph.wrap(MemorySegment.ofArray(new long[1]), ONE_LONG))
          .hasMessageContaining("Java heap");
      assertThatThrownBy(() -> f.graph.wrap(fine, Layout.longs(2)))
          .hasMessageContaining("8 bytes and the layout needs 16");
      var readOnly = f.graph.wrap(fine.asReadOnly(), ONE_LONG);
      assertThatThrownBy(() -> f.graph.task("t").use(update(readOnly)))
          .hasMessageContaining("read-only segment");
    }
  }

  @Test
  void aPlaceThatIsNotThereIsRefused() {
    try (var f = new Fixture()) {
      assertThatThrownBy(() -> f.graph.task("t").at(Place.node(4000)))
          .hasMessageContaining("no NUMA node 4000");
      assertThatThrownBy(() -> f.longs("x").owner(_ -> Place.node(4000)).at(0))
          .hasMessageContaining("no NUMA node 4000");
    }
  }

  @Test
  void keepingParcelsThatAreNotOnceIsAnError() {
    try (var f = new Fixture()) {
      assertThatThrownBy(() -> f.longs("x").keep(_ -> true))
          .isInstanceOf(IllegalStateException.class)
          .hasMessage("Call once on x before keep");
    }
  }
}

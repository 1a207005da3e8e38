package dev.heddle.graph;

import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.commute;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FailureTest {
  @Test
  void aLoopsFailureNamesTheIndex() {
    Heddle.IndexBody body =
        i -> {
          if (i == 77_777) {
            throw new IOException("bad row");
          }
        };
    try (Heddle heddle = Heddle.builder().threads(2).start()) {
      Runnable check =
          () ->
              assertThatThrownBy(() -> heddle.parallelFor(0, 100_000, body))
                  .isInstanceOfSatisfying(
                      TaskFailedException.class, e -> assertThat(e.taskKey()).isEqualTo(77_777L))
                  .hasMessageContaining("parallelFor[77777]")
                  .hasCauseInstanceOf(IOException.class);
      check.run();
      heddle.run(graph -> graph.task("nested").run(check::run));
    }
  }

  @Test
  void anErrorReachesTheWaitSkipsDependantsAndFreesBuffers() {
    try (var f = new Fixture()) {
      var data = f.graph.dataSpace("data", Integer.class, _ -> Layout.bytes(1 << 20));
      var cause = new StackOverflowError("too deep");
      var ran = new ConcurrentLinkedQueue<String>();
      f.graph.task("factor", 7).run(write(data.at(0)), _ -> sneak(cause));
      f.graph.task("child").run(read(data.at(0)), write(data.at(1)), (_, _) -> ran.add("child"));
      f.graph.task("grandchild").run(update(data.at(1)), _ -> ran.add("grandchild"));
      f.graph.task("unrelated").run(() -> ran.add("unrelated"));

      var failure = catchThrowableOfType(TaskFailedException.class, f.graph::await);

      assertThat(failure.taskName()).isEqualTo("factor");
      assertThat(failure.taskKey()).isEqualTo(7);
      assertThat(failure).hasMessageContaining("factor[7]").hasCause(cause);
      assertThat(ran).containsExactly("unrelated");
      assertThat(f.heddle.statistics().usedBytes()).isZero();
    }
  }

  @Test
  void aParcelStaysFailedUntilItIsWritten() {
    try (var f = new Fixture()) {
      var x = f.longs("x").at(0);
      f.graph.task("broken").run(write(x), _ -> sneak(new IOException("disk")));
      assertThatThrownBy(f.graph::await).hasCauseInstanceOf(IOException.class);
      f.graph.await();

      f.graph.task("again").run(update(x), _ -> {});
      assertThatThrownBy(f.graph::await).hasMessageContaining("broken");
      assertThatThrownBy(() -> f.graph.get(x)).hasMessageContaining("broken");

      f.graph.task("repair").run(write(x), out -> store(out, 5));
      assertThat(load(f.graph.get(x))).isEqualTo(5);
    }
  }

  @Test
  void ofManyFailuresTheFirstSubmittedIsThrown() {
    try (var f = new Fixture()) {
      var gate = new CompletableFuture<Void>();
      f.graph.task("bad", 0).after(gate).run(() -> sneak(new IOException()));
      for (int i = 1; i < 1000; i++) {
        f.graph.task("bad", i).run(() -> sneak(new IOException()));
      }
      f.graph.task("open").priority(Priority.LOW).run(() -> gate.complete(null));

      var failure = catchThrowableOfType(TaskFailedException.class, f.graph::await);
      assertThat(failure.taskKey()).isEqualTo(0);
      assertThat(failure.getSuppressed()).hasSize(7);
    }
  }

  @Test
  void aFailedContributorOrCommuterFailsTheParcel() {
    try (var f = new Fixture()) {
      var data = f.longs("data");
      BinaryOperator<MemorySegment> keepLeft = (left, _) -> left;
      for (int i = 0; i < 50; i++) {
        int divisor = i - 25;
        f.graph.task("share", i).run(reduce(data.at(0), keepLeft), out -> store(out, 1 / divisor));
        f.graph.task("turn", i).run(commute(data.at(1)), out -> store(out, 1 / divisor));
      }
      assertThatThrownBy(() -> f.graph.get(data.at(0))).hasMessageContaining("share[25]");
      assertThatThrownBy(() -> f.graph.get(data.at(1))).hasMessageContaining("turn[25]");
      assertThatThrownBy(f.graph::await).hasCauseInstanceOf(ArithmeticException.class);
      assertThat(f.heddle.statistics().usedBytes()).isZero();
    }
  }

  @Test
  void aMergeThatThrowsFailsTheReduction() {
    try (var f = new Fixture()) {
      var total = f.longs("total").at(0);
      BinaryOperator<MemorySegment> merge =
          (_, _) -> {
            throw new ArithmeticException("overflow");
          };
      for (int i = 0; i < 9; i++) {
        f.graph.task("share", i).run(reduce(total, merge), _ -> {});
      }
      assertThatThrownBy(f.graph::await).hasMessageContaining("overflow");
      assertThat(f.heddle.statistics().usedBytes()).isZero();
    }
  }

  @Test
  void aFailureInASpaceIsReportedRatherThanTheStallItCauses() {
    try (var f = new Fixture()) {
      var u = f.longs("u").once();
      var steps = f.graph.taskSpace("step", Integer.class);
      steps.define(
          (i, task) ->
              task.then(() -> steps.create(i + 1))
                  .run(write(u.at(i)), out -> store(out, 1 / (3 - i))));
      steps.create(0);
      assertThatExceptionOfType(TaskFailedException.class)
          .isThrownBy(() -> f.graph.get(u.at(10)))
          .withMessageContaining("step[3]");
    }
  }

  @Test
  void aSharedParcelCarriesItsFailureToTheNextGraph() {
    try (Heddle heddle = Heddle.builder().threads(2).start()) {
      var x = heddle.value(1);
      assertThatThrownBy(
              () -> heddle.run(g -> g.task("first").run(update(x), _ -> sneak(new IOException()))))
          .isInstanceOf(TaskFailedException.class);
      assertThatThrownBy(() -> heddle.run(g -> g.get(x))).hasMessageContaining("first");
      heddle.run(g -> g.set(x, 2));
      heddle.run(g -> assertThat(g.get(x)).isEqualTo(2));
    }
  }

  @Test
  void closingReportsAFailureThatNoWaitHasSeen() {
    try (var f = new Fixture()) {
      var x = f.graph.value(1);
      f.graph.task("reader").run(read(x), _ -> sneak(new IOException()));
      f.graph.set(x, 2);
      assertThat(f.graph.get(x)).isEqualTo(2);
      assertThatThrownBy(f.graph::close).hasMessageContaining("reader");
    }
  }

  private static <T extends Throwable> void sneak(T thrown) throws T {
    throw thrown;
  }

  @Test
  void anIteratorOfRootsThatThrowsFailsItsSpaceAndNothingElse() {
    try (var f = new Fixture(Heddle.builder().window(4))) {
      var u = f.longs("u").once();
      var roots = f.graph.taskSpace("root", Integer.class);
      roots.define((i, task) -> task.run(write(u.at(i)), out -> store(out, i)));
      roots.createAll(() -> IntStream.range(0, 99).map(i -> i + 0 / (i - 50)).iterator());
      assertThat(load(f.graph.get(u.at(49)))).isEqualTo(49);
      assertThatThrownBy(f.graph::await)
          .hasMessageStartingWith("Task root failed")
          .hasCauseInstanceOf(ArithmeticException.class);
    }
  }

  @Test
  void everyWaiterOfAFutureHearsOfItsFailure() {
    try (var f = new Fixture()) {
      f.graph.task("bad").run(() -> sneak(new IOException()));
      var future = f.graph.future();
      assertThatThrownBy(f.graph::await).isInstanceOf(TaskFailedException.class);
      assertThatThrownBy(future::get).hasCauseInstanceOf(TaskFailedException.class);
      assertThatThrownBy(f.graph::await).isInstanceOf(TaskFailedException.class);
    }
  }

  @Test
  void closingAfterAGetLeavesNoSharedParcelHalfReduced() {
    try (var f = new Fixture()) {
      var other = f.longs("other").at(0);
      var shared = f.heddle.value(new int[1]);
      f.graph.task("t").run(commute(shared), write(other), (count, _) -> count[0]++);
      f.graph.get(other);
      f.graph.close();
      f.heddle.run(next -> assertThat(next.get(shared)).containsExactly(1));
    }
  }

  @Test
  void aTaskAfterOneThatHasAlreadyFailedIsSkipped() {
    try (var f = new Fixture()) {
      Task failed = f.graph.task("first").run(() -> sneak(new ArithmeticException()));
      var _ = catchThrowableOfType(TaskFailedException.class, f.graph::await);
      AtomicBoolean ran = new AtomicBoolean();
      f.graph.task("second").after(failed).run(() -> ran.set(true));

      assertThatThrownBy(f.graph::await).hasCauseInstanceOf(ArithmeticException.class);
      assertThat(ran).isFalse();
    }
  }
}

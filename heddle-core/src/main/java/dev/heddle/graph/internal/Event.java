package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** A dependency without data. */
abstract class Event extends Binding<Void> {
  /** Changed only before the task is linked. */
  Version version;

  private Event(TaskNode task, Version version) {
    super(task);
    this.version = version;
  }

  @Override
  final @Nullable Failure resolve() {
    return version.failure;
  }

  @Override
  final void finish(Runner runner, @Nullable Failure failure) {}

  /** Waits for another task. */
  static final class AfterTask extends Event {
    final TaskNode earlier;

    AfterTask(TaskNode task, TaskNode earlier) {
      super(task, earlier.completion());
      this.earlier = earlier;
    }

    @Override
    boolean isPlain() {
      return true;
    }

    @Override
    int link(Runner runner) {
      return version.await(task);
    }

    @Override
    @Nullable String lack() {
      String where = version instanceof Arrival word ? " on rank " + word.source : "";
      return version.isProduced() ? null : "the task " + earlier + where;
    }
  }

  /** Waits for something outside the graph. */
  static final class AfterStage extends Event {
    private final CompletionStage<?> stage;

    AfterStage(TaskNode task, CompletionStage<?> stage) {
      super(task, new Version(0));
      this.stage = stage;
    }

    @Override
    int link(Runner runner) {
      task.graph.outside.await(stage, this);
      return version.await(task);
    }

    void complete(Runner runner, @Nullable Throwable thrown) {
      Throwable cause =
          thrown instanceof CompletionException && thrown.getCause() != null
              ? thrown.getCause()
              : thrown;
      version.produce(runner, cause == null ? null : task.failure(cause));
    }
  }

  /** Waits until a known number of tasks have released a version. */
  static final class AfterDrain extends Event {
    private final int holders;

    AfterDrain(TaskNode task, Version version, int holders) {
      super(task, version);
      this.holders = holders;
    }

    @Override
    int link(Runner runner) {
      return version.awaitDrain(task, holders);
    }
  }
}

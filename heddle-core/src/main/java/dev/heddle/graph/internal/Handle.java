package dev.heddle.graph.internal;

import dev.heddle.copy.Layout;
import dev.heddle.data.internal.Failure;
import dev.heddle.graph.Access;
import org.jspecify.annotations.Nullable;

/** Gives a body another binding of its task, in place of that binding's data. */
final class Handle<T> extends Binding<Access<T>> {
  private final Binding<T> inner;

  Handle(TaskNode task, Binding<T> inner) {
    super(task);
    this.inner = inner;
  }

  @Override
  boolean isPlain() {
    return true;
  }

  @Override
  int link(Runner runner) {
    return 0;
  }

  @Override
  void open() {
    value = inner;
  }

  @Override
  void finish(Runner runner, @Nullable Failure failure) {}

  @Override
  String describe() {
    return "the access to " + inner.describe();
  }

  @Override
  public Layout layout() {
    return inner.layout();
  }
}

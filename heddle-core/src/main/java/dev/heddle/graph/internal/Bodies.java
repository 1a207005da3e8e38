package dev.heddle.graph.internal;

import static dev.heddle.graph.internal.Program.mix;

import dev.heddle.graph.Task;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Tells apart the tasks that have no key, by their bodies. It belongs to the submitter.
 *
 * <p>A lambda has no name that two JVMs share, so its code is known by its class's nest, the types
 * that it captures, and the line that first submits it. Ranks in one JVM also compare the classes.
 *
 * <p>What a body captures may be each rank's own, such as its part of a sum, so a difference there
 * means nothing. But ranks that give one variable the very same values in different orders have
 * gone through a collection in different orders. So each variable has a hash that depends on the
 * order and one that does not, and the {@link Agreement} compares both.
 */
final class Bodies {
  private static final StackWalker STACK = StackWalker.getInstance();

  /** The values of one captured variable in all tasks so far. */
  record Values(long inOrder, long inAnyOrder) {}

  /** What a rank tells another; {@code classes} means something only in the same JVM. */
  record Summary(long classes, List<Values> variables) {}

  private static final class Variable {
    final String taskName;
    long inOrder;
    long inAnyOrder;

    // Most tasks capture the same object as the one before.
    @Nullable Object latest;
    long hashOfLatest;

    Variable(String taskName) {
      this.taskName = taskName;
    }
  }

  /** One lambda, class or kernel. */
  private record Code(long hash, List<Variable> variables) {}

  private final Cluster cluster;
  private final Map<Object, Code> codes = new HashMap<>();
  private final List<Variable> variables = new ArrayList<>();
  private long classes;
  private boolean changed;

  Bodies(Cluster cluster) {
    this.cluster = cluster;
  }

  long ofMerge(Object merge) {
    noteClass(merge);
    return cluster.shapeOf(merge.getClass()).tag();
  }

  private void noteClass(Object function) {
    classes = mix(classes, System.identityHashCode(function.getClass()));
    changed = true;
  }

  /** Notes what a task captures, and returns the hash of its code. */
  long add(TaskNode task) {
    Offload offload = task.offload;
    if (offload != null && !offload.hasHostBody && offload.kernel != null) {
      String kernel = offload.kernel.name();
      Object[] arguments = offload.arguments;
      Code code =
          codeOf(
              List.of(kernel, arguments.length),
              Fingerprint.ofText(kernel),
              task,
              arguments.length);
      for (int index = 0; index < arguments.length; index++) {
        note(code.variables.get(index), arguments[index]);
      }
      changed = true;
      return code.hash;
    }
    Object body = usersBody(task.body);
    Shape shape = cluster.shapeOf(body.getClass());
    boolean readable = shape.kind() == Shape.Kind.LAMBDA || shape.kind() == Shape.Kind.VALUE;
    List<Field> fields = readable ? shape.fields() : List.of();
    Code code = codeOf(body.getClass(), shape.tag(), task, fields.size());
    for (int index = 0; index < fields.size(); index++) {
      note(code.variables.get(index), Shape.read(fields.get(index), body));
    }
    noteClass(body);
    return code.hash;
  }

  /** Looks through the lambda by which {@link Task} passes a body its data. */
  private Object usersBody(Task.Body body) {
    if (body.getClass().getNestHost() == Task.class) {
      for (Field field : cluster.shapeOf(body.getClass()).fields()) {
        if (field.getType().getNestHost() == Task.class) {
          return Objects.requireNonNull(Shape.read(field, body));
        }
      }
    }
    return body;
  }

  private Code codeOf(Object identity, long tag, TaskNode task, int variableCount) {
    Code code = codes.get(identity);
    if (code == null) {
      code = new Code(mix(tag, caller()), new ArrayList<>(variableCount));
      for (int index = 0; index < variableCount; index++) {
        code.variables.add(new Variable(task.name));
      }
      variables.addAll(code.variables);
      codes.put(identity, code);
    }
    return code;
  }

  private static long caller() {
    return STACK.walk(
        frames ->
            frames
                .filter(
                    frame ->
                        !frame.getClassName().startsWith(Bodies.class.getPackageName())
                            && !frame.getClassName().equals(Task.class.getName()))
                .findFirst()
                .map(frame -> mix(Fingerprint.ofText(frame.getClassName()), frame.getLineNumber()))
                .orElse(0L));
  }

  @SuppressWarnings("ReferenceEquality")
  private void note(Variable variable, @Nullable Object value) {
    // Whether a task is this rank's own is true once on each rank, at a different turn.
    if (value instanceof Boolean || value instanceof Binding) {
      return;
    }
    if (value != variable.latest) {
      variable.latest = value;
      variable.hashOfLatest = mix(0, Fingerprint.ofCaptured(cluster, value));
    }
    variable.inOrder = mix(variable.inOrder, variable.hashOfLatest);
    variable.inAnyOrder += variable.hashOfLatest;
  }

  /** Returns whether anything was noted since the last {@link #summarize}. */
  boolean hasChanged() {
    return changed;
  }

  Summary summarize() {
    changed = false;
    variables.forEach(variable -> variable.latest = null);
    return new Summary(
        classes, variables.stream().map(one -> new Values(one.inOrder, one.inAnyOrder)).toList());
  }

  /** Returns the name of the first task that had each variable. */
  List<String> taskNames() {
    return variables.stream().map(variable -> variable.taskName).toList();
  }
}

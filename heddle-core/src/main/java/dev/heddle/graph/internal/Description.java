package dev.heddle.graph.internal;

import dev.heddle.cluster.Team;
import dev.heddle.data.Parcel;
import dev.heddle.data.internal.Slot;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Access;
import dev.heddle.graph.Priority;
import dev.heddle.graph.Task;
import dev.heddle.graph.Use;
import dev.heddle.machine.Place;
import dev.heddle.queue.internal.Pool;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** What a task's author says of it. Every instance is a {@link TaskNode}, which runs it. */
public abstract sealed class Description implements Task permits TaskNode {
  static final Body NOTHING = () -> {};

  final OpenGraph graph;
  final String name;
  final @Nullable Object key;

  /** The thread that is describing the task; null once it is submitted or refused. */
  private @Nullable Thread author = Thread.currentThread();

  /** Null for an ordered task. */
  @Nullable KeyedTasks<?> space;

  boolean submitted;
  byte band = Pool.NORMAL;
  @Nullable Extras extras;
  @Nullable Offload offload;

  Body body = NOTHING;
  @Nullable Body then;
  @Nullable Binding<?> bindings;
  @Nullable Binding<?> lastBinding;

  /** Its reads of boxes and of fields, until it is submitted. */
  private @Nullable List<Binding<MemorySegment>> boxes;

  /** Whether it may take the {@link ShortPath}. */
  boolean plain = true;

  Description(OpenGraph graph, String name, @Nullable Object key) {
    this.graph = graph;
    this.name = name;
    this.key = key;
  }

  private TaskNode node() {
    return (TaskNode) this;
  }

  @Override
  public <T> Access<T> use(Use<T> use) {
    checkDescribing();
    try {
      return add(((Declaration<T>) use).bind(node()));
    } catch (RuntimeException e) {
      throw refuse(e);
    }
  }

  <B extends Binding<?>> B add(B binding) {
    if (lastBinding == null) {
      bindings = binding;
    } else {
      lastBinding.nextOfTask = binding;
    }
    lastBinding = binding;
    plain &= binding.isPlain();
    return binding;
  }

  /** Notes a read of a box or of some fields, which may cover a parcel that the task writes. */
  Binding<MemorySegment> noteBox(Binding<MemorySegment> box) {
    if (boxes == null) {
      boxes = new ArrayList<>(2);
    }
    boxes.add(box);
    return box;
  }

  /** Adds a read of a parcel that leaves it unopened. */
  <T> Input<T> dependOn(Parcel<T> parcel) {
    Input<T> input = Input.of(node(), Slot.of(parcel));
    input.opens = false;
    return add(input);
  }

  @Override
  public Task at(Place where) {
    return describe(
        () -> {
          extras().place = graph.engine.places.within(where);
          extras().rank = where.rankId().orElse(extras().rank);
        });
  }

  @Override
  public Task kernel(Kernel kernel, Grid grid, Object... arguments) {
    return describe(() -> offload().setKernel(kernel, grid, arguments));
  }

  @Override
  public Task launch(Launch enqueue) {
    return describe(() -> offload().setLaunch(enqueue));
  }

  @Override
  public Task resident() {
    return describe(() -> offload().resident = true);
  }

  @Override
  public Task blockTeams(List<Team> teams) {
    return describe(() -> Member.of(node()).setBlockTeams(teams));
  }

  @Nullable Member member() {
    return extras == null ? null : extras.member;
  }

  private Offload offload() {
    if (offload == null) {
      offload = new Offload(node());
      plain = false;
    }
    return offload;
  }

  boolean isOnDevice() {
    return offload != null && offload.isOnDevice();
  }

  @Override
  public Task run() {
    checkDescribing();
    if (offload == null) {
      throw refuse(
          new IllegalStateException(this + " has no kernel or launch, so run needs a body"));
    }
    return submit();
  }

  @Override
  public Task priority(Priority priority) {
    checkDescribing();
    band = bandOf(priority);
    return this;
  }

  static byte bandOf(Priority priority) {
    return switch (priority) {
      case URGENT -> Pool.NORMAL - 2;
      case HIGH -> Pool.NORMAL - 1;
      case NORMAL -> Pool.NORMAL;
      case LOW -> Pool.NORMAL + 1;
    };
  }

  @Override
  public Task after(Task earlier) {
    return describe(
        () -> {
          TaskNode other = (TaskNode) earlier;
          if (other.graph != graph || other.isKeyed() || !other.submitted) {
            throw new IllegalArgumentException(
                "%s cannot run after %s, which is not a submitted ordered task of the same graph"
                    .formatted(this, other));
          }
          add(new Event.AfterTask(node(), other));
        });
  }

  @Override
  public Task after(Parcel<?> parcel) {
    return describe(() -> dependOn(parcel));
  }

  @Override
  public Task after(CompletionStage<?> stage) {
    return describe(
        () -> add(new Event.AfterStage(node(), Objects.requireNonNull(stage, "stage"))));
  }

  @Override
  public Task blocking() {
    checkDescribing();
    extras().lane = TaskNode.Lane.BLOCKING;
    plain = false;
    return this;
  }

  @Override
  public Task then(Body action) {
    checkDescribing();
    if (then != null) {
      throw refuse(new IllegalStateException(this + " already has an action to follow it"));
    }
    then = Objects.requireNonNull(action, "action");
    return this;
  }

  @Override
  public boolean cancelled() {
    return graph.hasEnded();
  }

  @Override
  public Task run(Body work) {
    checkDescribing();
    body = Objects.requireNonNull(work, "body");
    if (offload != null) {
      offload.hasHostBody = true;
    }
    return submit();
  }

  private Task submit() {
    author = null;
    if (boxes != null) {
      Halos.arrange(node(), boxes);
      boxes = null;
    }
    if (isKeyed()) {
      // Its space links it when the definition has returned, so one that throws leaves no task.
      submitted = true;
    } else if (member() != null) {
      Member.of(node()).described = true;
    } else {
      graph.submitter.submit(node());
    }
    return this;
  }

  private Task describe(Runnable change) {
    checkDescribing();
    try {
      change.run();
      return this;
    } catch (RuntimeException e) {
      throw refuse(e);
    }
  }

  private void checkDescribing() {
    if (author != Thread.currentThread()) {
      throw author == null
          ? new IllegalStateException(this + " has already been submitted or refused")
          : new WrongThreadException(this + " is being described by " + author);
    }
  }

  private RuntimeException refuse(RuntimeException reason) {
    author = null;
    if (!isKeyed()) {
      graph.submitter.described(node());
    }
    return reason;
  }

  Extras extras() {
    if (extras == null) {
      extras = new Extras();
    }
    return extras;
  }

  boolean isKeyed() {
    return space != null;
  }

  @Override
  public String toString() {
    return key == null ? name : name + "[" + key + "]";
  }
}

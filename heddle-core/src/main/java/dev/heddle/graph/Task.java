package dev.heddle.graph;

import dev.heddle.cluster.Team;
import dev.heddle.data.Parcel;
import dev.heddle.device.DeviceStream;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.internal.Description;
import dev.heddle.machine.Place;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletionStage;

/**
 * A task being described, and then a handle to it. Describe it on the thread that got it, and end
 * with one call of {@code run}, which submits it; any change after that is an {@link
 * IllegalStateException}, and one from another thread a {@link WrongThreadException}. A task whose
 * description is refused is dropped whole.
 *
 * <p>A body runs to its end on one worker and must not wait, unless the task is {@link #blocking}.
 * If it throws, its outputs fail, the tasks that read them are skipped, and the graph's wait throws
 * a {@link TaskFailedException}.
 */
public sealed interface Task permits Description {
  /**
   * Declares a use of data, and returns the handle through which the body reaches it.
   *
   * @throws IllegalArgumentException if the parcel belongs to another graph or runtime, or doesn't
   *     allow this use
   * @throws IllegalStateException if its scope is closed, or another open graph's use conflicts
   */
  <T> Access<T> use(Use<T> use);

  /**
   * Says where the task should run. Without this it runs with its first owned output, else with its
   * first owned input. An idle worker of another node may still take it.
   *
   * @throws IllegalArgumentException if this machine has no such place
   */
  Task at(Place place);

  /** Sets the priority, which is {@link Priority#NORMAL} unless set. */
  Task priority(Priority priority);

  /**
   * Runs after another task, and is skipped if that one fails.
   *
   * @throws IllegalArgumentException unless it is a submitted ordered task of the same graph
   */
  Task after(Task earlier);

  /** Depends on a parcel, usually a signal, as a reader does, without getting its contents. */
  Task after(Parcel<?> parcel);

  /** Runs after a stage completes, and fails with the stage's exception if it has one. */
  Task after(CompletionStage<?> stage);

  /**
   * Lets the body wait, for I/O or anything else, by running it off the workers. Cancelling the
   * graph interrupts it.
   */
  Task blocking();

  /**
   * Sets an action that follows a successful body, before the task's outputs become available. It
   * usually creates further tasks of a {@link TaskSpace}. If it throws, the task fails.
   *
   * @throws IllegalStateException if the task already has one
   */
  Task then(Body action);

  /**
   * Offers a kernel that does the task's work on a device. End with {@link #run()}, or with a body
   * that does the same work on the host: unless a place is named, each task then goes where it is
   * expected to finish first. It also runs on the host if its data doesn't fit on its device. An
   * OpenCL device that is the host's own processor competes only if the setting {@code device}
   * names it.
   *
   * @param arguments for each pointer, an {@link Access} of this task or a {@link Use}, which is
   *     declared here; for each value, a boxed number. Every output must be among them.
   * @throws IllegalArgumentException if they don't match the kernel's parameters, in number, type
   *     or element type
   */
  Task kernel(Kernel kernel, Grid grid, Object... arguments);

  /**
   * Runs the {@link #kernel} on a resident worker, a group of blocks inside a persistent kernel,
   * which starts it far sooner than a launch does. Where that is impossible it is launched.
   */
  Task resident();

  /**
   * Gives each block of a member's kernel the team of the collectives that it calls on its own:
   * block {@code b} gets the {@code b}-th. Without this there is the collective task's team, which
   * serves one block.
   *
   * @throws IllegalArgumentException if a team comes twice, lacks this member, or has one that the
   *     task's team lacks
   * @throws IllegalStateException unless the task is part of a {@link Graph#collective}
   */
  Task blockTeams(List<Team> teams);

  /**
   * Like {@link #kernel}, with host code that enqueues work on a stream, such as a library's call.
   * It finds its data with {@link Access#onDevice}, and must not wait. The task ends when that work
   * is done.
   */
  Task launch(Launch enqueue);

  /**
   * Submits a task that has a {@link #kernel} or a {@link #launch} and no host body.
   *
   * @throws IllegalStateException if it has neither, or the runtime has no device
   */
  Task run();

  /** Returns whether the graph has ended early, so that a long body can give up. Any thread. */
  boolean cancelled();

  /**
   * Submits the task. An ordered task first waits for room, if the graph's window is full.
   *
   * @return this task, for {@link #after(Task)}
   * @throws IllegalArgumentException if the task uses a parcel twice, other than as {@link Use}
   *     allows
   * @throws IllegalStateException if a {@code once} parcel gets a second writer or too many readers
   * @throws GraphException if the graph has been cancelled, has timed out or has stalled
   */
  Task run(Body body);

  /** Declares one use and submits the task with a body that receives the data. */
  default <A> Task run(Use<A> a, Body1<? super A> body) {
    Objects.requireNonNull(body, "body");
    Access<A> first = use(a);
    return run(() -> body.run(first.get()));
  }

  /** Declares two uses and submits the task with a body that receives the data. */
  default <A, B> Task run(Use<A> a, Use<B> b, Body2<? super A, ? super B> body) {
    Objects.requireNonNull(body, "body");
    Access<A> first = use(a);
    Access<B> second = use(b);
    return run(() -> body.run(first.get(), second.get()));
  }

  /** Declares three uses and submits the task with a body that receives the data. */
  default <A, B, C> Task run(
      Use<A> a, Use<B> b, Use<C> c, Body3<? super A, ? super B, ? super C> body) {
    Objects.requireNonNull(body, "body");
    Access<A> first = use(a);
    Access<B> second = use(b);
    Access<C> third = use(c);
    return run(() -> body.run(first.get(), second.get(), third.get()));
  }

  /** Declares four uses and submits the task with a body that receives the data. */
  default <A, B, C, D> Task run(
      Use<A> a,
      Use<B> b,
      Use<C> c,
      Use<D> d,
      Body4<? super A, ? super B, ? super C, ? super D> body) {
    Objects.requireNonNull(body, "body");
    Access<A> first = use(a);
    Access<B> second = use(b);
    Access<C> third = use(c);
    Access<D> fourth = use(d);
    return run(() -> body.run(first.get(), second.get(), third.get(), fourth.get()));
  }

  /** Host code that enqueues a task's work on a device. */
  @FunctionalInterface
  interface Launch {
    /** Enqueues the work. Whatever it throws fails the task. */
    void run(DeviceStream stream) throws Exception;
  }

  /** A task's work. */
  @FunctionalInterface
  interface Body {
    /** Does the work. Whatever it throws fails the task. */
    void run() throws Exception;
  }

  /** A body that receives the data of one use. */
  @FunctionalInterface
  interface Body1<A> {
    /** Does the work. Whatever it throws fails the task. */
    void run(A a) throws Exception;
  }

  /** A body that receives the data of two uses. */
  @FunctionalInterface
  interface Body2<A, B> {
    /** Does the work. Whatever it throws fails the task. */
    void run(A a, B b) throws Exception;
  }

  /** A body that receives the data of three uses. */
  @FunctionalInterface
  interface Body3<A, B, C> {
    /** Does the work. Whatever it throws fails the task. */
    void run(A a, B b, C c) throws Exception;
  }

  /** A body that receives the data of four uses. */
  @FunctionalInterface
  interface Body4<A, B, C, D> {
    /** Does the work. Whatever it throws fails the task. */
    void run(A a, B b, C c, D d) throws Exception;
  }
}

package dev.heddle.graph.internal;

import dev.heddle.data.internal.DeviceData;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Need;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Reservation;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Start;
import dev.heddle.device.DeviceMemory;
import dev.heddle.device.DeviceStream;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.Breakdown;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.device.internal.KernelSignature;
import dev.heddle.device.internal.KernelSignature.Marker;
import dev.heddle.device.internal.Sequel;
import dev.heddle.graph.Task;
import dev.heddle.graph.Use;
import dev.heddle.machine.Place;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The device form of a task, and its run there: reserve, fill, pack the gathers and identities,
 * clear and run, fetch the contributions, release. Each step starts on the thread that ended the
 * one before, and none waits.
 */
final class Offload {
  private static final int UNDECIDED = -2;

  private enum Step {
    RESERVE,
    FILL,
    PACK,
    RUN,
    UNPACK
  }

  final TaskNode task;

  // The description.
  @Nullable Kernel kernel;
  @Nullable Grid grid;
  Object[] arguments = {};
  private Task.@Nullable Launch launch;
  boolean resident;
  boolean hasHostBody;
  private boolean hostOnly;

  /** The device that the task or its data asks for, or {@link Places#ANY}. */
  int fixedDevice = Places.ANY;

  /** The next task of its {@link Streak}, if that waits for no other. Set by the submitter. */
  volatile @Nullable Offload follower;

  // The run.
  int device = UNDECIDED;
  @Nullable Estimates estimates;
  long promisedNanos;

  /** The bindings that take a device buffer, and the need of each. */
  private List<Binding<?>> staged = List.of();

  private List<Need> needs = List.of();
  private Step step = Step.RESERVE;
  private long workNanos;
  private boolean ranResident;
  private @Nullable Throwable thrownByLaunch;
  private @Nullable Followers followers;

  /** How it ended, if it has run as a follower. Set before it is ready. */
  private @Nullable AsyncValue<?> earlyOutcome;

  Offload(TaskNode task) {
    this.task = task;
  }

  void setKernel(Kernel kernel, Grid grid, Object[] given) {
    checkNoForm();
    Object[] copied = given.clone();
    Object[] shapes = copied.clone();
    for (int i = 0; i < copied.length; i++) {
      if (copied[i] instanceof Use<?> use) {
        copied[i] = task.use(use);
      }
      if (copied[i] instanceof Binding<?> binding) {
        if (binding.task != task || !Staging.takesDeviceBuffer(binding)) {
          throw new IllegalArgumentException(
              "Argument %d of kernel %s is not native data of %s"
                  .formatted(i + 1, kernel.name(), task));
        }
        shapes[i] = new Marker(binding.layout(), !Staging.isReadOnly(binding));
      }
    }
    try {
      if (task.member() == null) {
        KernelSignature.of(kernel).check(shapes);
      } else {
        KernelSignature.of(kernel).checkCollective(shapes);
      }
    } catch (IllegalArgumentException wrong) {
      throw new IllegalArgumentException(task + ": " + wrong.getMessage(), wrong);
    }
    this.kernel = kernel;
    this.grid = Objects.requireNonNull(grid, "grid");
    this.arguments = copied;
  }

  void setLaunch(Task.Launch launch) {
    checkNoForm();
    this.launch = Objects.requireNonNull(launch, "launch");
  }

  private void checkNoForm() {
    if (kernel != null || launch != null) {
      throw new IllegalStateException(task + " already has a kernel or a launch");
    }
  }

  /**
   * Refuses a description that cannot run, and settles the place if the task or its data names one.
   *
   * @param asked the task's own place, if it has one
   */
  void check(@Nullable Place asked) {
    if (kernel == null && (resident || launch == null)) {
      throw new IllegalStateException(task + " is marked resident but has no kernel");
    }
    if (task.lane() == TaskNode.Lane.BLOCKING) {
      throw new IllegalStateException(task + " cannot both be blocking and run on a device");
    }
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      checkKernelFills(binding);
    }
    Place place = asked != null ? asked : task.ownersPlace();
    if (place != null && place.deviceIndex().isPresent()) {
      fixedDevice = place.deviceIndex().getAsInt();
    } else if (hasHostBody && (place != null || !hasStandInForHost())) {
      hostOnly = true;
      device = Places.ANY;
    } else if (asked != null) {
      throw new IllegalArgumentException(task + " is placed at " + asked + " but has no host body");
    } else if (task.graph.engine.places.devices().isEmpty()) {
      throw new IllegalStateException(
          task + " has no host body, and the runtime has no device. heddle doctor says why");
    }
    if (resident && !task.isKeyed() && task.graph.exchange == null) {
      task.graph.parcels.streak.add(this);
    }
  }

  private boolean hasStandInForHost() {
    for (DeviceContext candidate : task.graph.engine.places.devices()) {
      if (candidate.standsInForHost(kernel)) {
        return true;
      }
    }
    return false;
  }

  private void checkKernelFills(Binding<?> binding) {
    boolean output = binding.writes() || binding instanceof Reduction.Member<?>;
    Slot<?> slot = binding.slot();
    if (kernel != null
        && output
        && slot != null
        && !slot.isSignal()
        && !Arrays.asList(arguments).contains(binding)) {
      throw new IllegalArgumentException(
          "%s writes %s, which is not an argument of its kernel".formatted(task, slot));
    }
  }

  /** Chooses where the ready task runs, unless that is settled. */
  void place() {
    if (device == UNDECIDED) {
      device = task.graph.engine.placer().choose(this);
    }
  }

  /** Returns whether nothing but the place of its data decides against this device. */
  boolean mayFollowTo(int other) {
    return fixedDevice == Places.ANY ? !hasHostBody : fixedDevice == other;
  }

  void ranAhead(int where, AsyncValue<?> outcome) {
    device = where;
    ranResident = true;
    earlyOutcome = outcome;
  }

  boolean isOnDevice() {
    return device >= 0;
  }

  /**
   * Returns whether the binding's data is on the device, so that the host has nothing to commit.
   */
  boolean keepsOnDevice(Binding<?> binding) {
    return isOnDevice() && binding.writes() && Staging.takesDeviceBuffer(binding);
  }

  @Nullable DeviceMemory memoryOf(Binding<?> binding) {
    int index = staged.indexOf(binding);
    return index < 0 ? null : needs.get(index).buffer().holding(binding.layout());
  }

  /** Runs the task on its device. The value ends once the device has let go of every buffer. */
  AsyncValue<?> start() {
    if (earlyOutcome != null) {
      for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
        Need _ = Staging.open(binding);
      }
      return earlyOutcome;
    }
    staged = new ArrayList<>(arguments.length);
    needs = new ArrayList<>(arguments.length);
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (!Staging.takesDeviceBuffer(binding)) {
        binding.open();
        continue;
      }
      needs.add(Staging.open(binding));
      staged.add(binding);
      if (binding.slot() instanceof NativeSlot slot && slot.isWrapped()) {
        task.graph.wrappedOnDevices.add(slot);
      }
    }
    var reservation = new Reservation(device, needs, task.band, task.graph);
    Breakdown breakdown = data().breakdown();
    Breakdown.Wait wait = breakdown.begin();
    int strays = breakdown.strays();
    try {
      data().reserve(reservation);
      if (task.graph.hasEnded()) {
        // Its end may have come too soon to find this reservation.
        task.graph.withdrawReservations();
      }
      advance(reservation.granted(), reservation, wait);
    } catch (VirtualMachineError error) {
      breakdown.note(error);
    }
    breakdown.noteStraysSince(strays);
    return wait.value();
  }

  private DeviceData data() {
    return task.graph.engine.places.deviceData();
  }

  /**
   * Takes steps until one has to be waited for. Most end at once, and a chain of values for them
   * would cost more than a resident worker takes for a small task.
   */
  private void advance(AsyncValue<?> current, Reservation reservation, Breakdown.Wait wait) {
    Breakdown breakdown = data().breakdown();
    AsyncValue<?> awaited = current;
    while (awaited.isDone()) {
      Throwable failure = awaited.failure().orElse(null);
      if (failure != null && !failure.equals(thrownByLaunch)) {
        breakdown.note(failure);
      }
      boolean over = failure != null || step == Step.UNPACK;
      if (over && step != Step.RESERVE) {
        data().end(reservation, failure == null);
      }
      if (breakdown.hasHappened()) {
        return;
      } else if (over) {
        task.graph.engine.placer().finished(this, failure == null ? workNanos : -1);
        if (followers != null) {
          followers.settle(wait.value());
        }
        wait.end(failure);
        return;
      }
      try {
        awaited = startNextStep(awaited, reservation);
      } catch (Throwable refused) {
        awaited = AsyncValue.failed(refused);
      }
    }
    AsyncValue<?> pending = awaited;
    pending.whenDone((_, _) -> advance(pending, reservation, wait));
  }

  private AsyncValue<?> startNextStep(AsyncValue<?> ended, Reservation reservation) {
    return switch (step) {
      case RESERVE -> {
        step = Step.FILL;
        task.graph.throwIfEnded();
        yield data().fill(reservation);
      }
      case FILL -> {
        step = Step.PACK;
        yield pack();
      }
      case PACK -> {
        step = Step.RUN;
        task.noteStart(Places.ANY);
        yield clearAndRun(data().devices().all().get(device), reservation);
      }
      case RUN, UNPACK -> {
        step = Step.UNPACK;
        workNanos = ended.resultNow() instanceof Long nanos ? nanos : -1;
        task.noteDeviceTime(workNanos);
        yield unpack();
      }
    };
  }

  private AsyncValue<?> pack() {
    List<AsyncValue<?>> copies = new ArrayList<>(0);
    for (int i = 0; i < staged.size(); i++) {
      if (staged.get(i) instanceof Temporary.Gather gather) {
        copies.add(Staging.gather(data(), gather, needs.get(i).buffer(), device));
      } else if (staged.get(i).start() == Start.IDENTITY
          && staged.get(i).value instanceof MemorySegment identity) {
        copies.add(data().upload(identity, needs.get(i).buffer()));
      }
    }
    return Staging.all(copies);
  }

  private AsyncValue<Long> clearAndRun(DeviceContext context, Reservation reservation) {
    List<DeviceBuffer> cleared = List.of();
    for (int i = 0; i < staged.size(); i++) {
      if (needs.get(i).isToBeCleared()) {
        cleared = Staging.plus(cleared, needs.get(i).buffer());
      }
    }
    if (task.member() == null && !(task.body instanceof CheckedBody)) {
      return run(context, reservation, cleared);
    }
    Supplier<AsyncValue<Long>> work = () -> run(context, reservation, List.of());
    return context
        .zero(cleared)
        .flatMap(
            _ ->
                task.body instanceof CheckedBody checks
                    ? CheckedLaunch.run(task, checks, staged, needs, work)
                    : work.get());
  }

  private AsyncValue<Long> run(
      DeviceContext context, Reservation reservation, List<DeviceBuffer> cleared) {
    task.graph.throwIfEnded();
    Kernel code = kernel;
    Member member = task.member();
    if (code == null) {
      return member == null
          ? context.launch(this::runLaunchBody, cleared)
          : member.agree("a launch").flatMap(_ -> context.launch(this::runLaunchBody));
    }
    Object[] actual = arguments.clone();
    for (int i = 0; i < actual.length; i++) {
      if (actual[i] instanceof Binding<?> binding) {
        actual[i] = needs.get(staged.indexOf(binding)).buffer();
      }
    }
    ranResident = resident && context.willRunResident(code);
    Grid threads = Objects.requireNonNull(grid);
    if (member != null) {
      return member.launch(context, code, threads, actual);
    }
    if (ranResident && follower != null && Followers.areAllowedIn(task.graph)) {
      followers = new Followers(this, reservation, data());
      return context.runResident(code, threads, actual, cleared, followers.sequel);
    }
    return resident
        ? context.runResident(code, threads, actual, cleared, new Sequel())
        : context.launch(code, threads, actual, cleared);
  }

  /** Runs the user's host code as a body, so that it may create tasks and may not wait. */
  private void runLaunchBody(DeviceStream stream) throws Exception {
    Runner runner = new Runner(task.graph, null);
    runner.enter();
    task.graph.activity.attach();
    runner.running = task;
    task.inBody = true;
    try {
      Objects.requireNonNull(launch).run(stream);
    } catch (VirtualMachineError error) {
      thrownByLaunch = error;
      throw error;
    } finally {
      task.inBody = false;
      runner.exit();
      task.graph.activity.detach(runner);
    }
  }

  private AsyncValue<?> unpack() {
    List<AsyncValue<?>> copies = new ArrayList<>(0);
    for (int i = 0; i < staged.size(); i++) {
      if (staged.get(i) instanceof Reduction.Member<?> member
          && member.value instanceof MemorySegment to) {
        copies.add(data().download(needs.get(i).buffer(), to));
      }
    }
    return Staging.all(copies);
  }

  /** Undoes a run, so that a recorded task is placed and started anew. */
  void rearm() {
    device = hostOnly ? Places.ANY : UNDECIDED;
    estimates = null;
    promisedNanos = 0;
    staged = List.of();
    needs = List.of();
    step = Step.RESERVE;
    ranResident = false;
    followers = null;
    earlyOutcome = null;
  }

  /** Says how far a task on a device has come, for a {@link Survey}. */
  String describeStep() {
    // A recorded task may be reset meanwhile.
    Place place = data().devices().all().get(Math.max(0, device)).device().place();
    return switch (step) {
      case RESERVE -> "waits for room on " + place;
      case FILL, PACK -> "waits for its data to reach " + place;
      case RUN ->
          "has " + (kernel == null ? "a launch" : "kernel " + kernel.name()) + " on " + place;
      case UNPACK -> "waits for its contribution to come from " + place;
    };
  }

  /** Counts a task that has ended on a device. */
  void count() {
    Engine engine = task.graph.engine;
    (ranResident ? engine.residentTasks : engine.launchTasks).increment();
    if (follower != null && !(task instanceof RecordedTask)) {
      // Once in the old generation, a dead task would keep its whole streak from being collected.
      follower = null;
    }
  }
}

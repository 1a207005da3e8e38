package dev.heddle.graph.internal;

import dev.heddle.data.internal.DeviceData;
import dev.heddle.data.internal.Need;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A task's work on a device in checking mode. Before it, the inputs are copied to the host and the
 * outputs are poisoned; after it, both are fetched and compared.
 */
final class CheckedLaunch {
  private record Watched(
      Binding<?> binding, DeviceBuffer buffer, MemorySegment before, MemorySegment after) {
    boolean isOutput() {
      return Poison.mustBeWritten(binding);
    }

    boolean isChangedInput() {
      return !isOutput() && before.mismatch(after) >= 0;
    }
  }

  private final Checking checking;
  private final DeviceData data;
  private final List<Watched> watched = new ArrayList<>();

  private CheckedLaunch(Checking checking, DeviceData data) {
    this.checking = checking;
    this.data = data;
  }

  /** Runs {@code work} on the filled buffers of the {@code staged} bindings, between the checks. */
  @SuppressWarnings("MustBeClosedChecker") // when the result ends
  static AsyncValue<Long> run(
      TaskNode task,
      CheckedBody checks,
      List<Binding<?>> staged,
      List<Need> needs,
      Supplier<AsyncValue<Long>> work) {
    var launch = new CheckedLaunch(checks.checking, task.graph.engine.places.deviceData());
    Arena arena = Arena.ofShared();
    AsyncValue<Long> checked =
        AsyncValue.of(launch)
            .flatMap(
                _ -> {
                  for (int i = 0; i < staged.size(); i++) {
                    launch.watch(staged.get(i), needs.get(i).buffer(), arena, checks);
                  }
                  return launch.forEach(launch::prepare);
                })
            .flatMap(_ -> work.get())
            .flatMap(nanos -> launch.judge().map(_ -> nanos));
    checked.whenDone((_, _) -> arena.close());
    return checked;
  }

  private void watch(Binding<?> binding, DeviceBuffer buffer, Arena arena, CheckedBody checks) {
    long bytes = buffer.byteSize();
    boolean output = Poison.mustBeWritten(binding);
    if (bytes > 0 && (output || Staging.isReadOnly(binding))) {
      MemorySegment before =
          output ? Poison.make(arena, binding.layout(), checks.random) : arena.allocate(bytes);
      watched.add(new Watched(binding, buffer, before, arena.allocate(bytes)));
    }
  }

  private AsyncValue<?> prepare(Watched one) {
    return one.isOutput()
        ? data.upload(one.before, one.buffer)
        : data.download(one.buffer, one.before);
  }

  /** Starts a copy for each buffer, and ends when all have, since they use the arena. */
  private AsyncValue<?> forEach(Function<Watched, AsyncValue<?>> copy) {
    List<AsyncValue<?>> copies = new ArrayList<>();
    for (Watched one : watched) {
      try {
        copies.add(copy.apply(one));
      } catch (RuntimeException refused) {
        copies.add(AsyncValue.failed(refused));
      }
    }
    return Staging.all(copies);
  }

  private AsyncValue<?> judge() {
    return forEach(one -> data.download(one.buffer, one.after))
        // The input's other readers must not see the damage.
        .flatMap(
            _ ->
                forEach(
                    one ->
                        one.isChangedInput()
                            ? data.upload(one.before, one.buffer)
                            : AsyncValue.of(one)))
        .map(
            _ -> {
              watched.forEach(this::checkUnchanged);
              watched.stream()
                  .filter(Watched::isOutput)
                  .forEach(
                      one -> Poison.checkWritten(checking, one.binding, one.before, one.after));
              return true;
            });
  }

  private void checkUnchanged(Watched one) {
    if (one.isChangedInput()) {
      throw checking.caught(
          "%s declares a read of %s, but changed it on its device, first at byte %d"
              .formatted(one.binding.task, one.binding.describe(), one.before.mismatch(one.after)));
    }
  }
}

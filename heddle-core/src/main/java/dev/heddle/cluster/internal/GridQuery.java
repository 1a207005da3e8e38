package dev.heddle.cluster.internal;

import dev.heddle.cluster.internal.Notice.Room;
import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.queue.AsyncValue;
import java.util.function.Function;

/** One member's part in finding a team's largest grid: it votes with what its device can do. */
record GridQuery(Round round, int member, Kernel kernel) {
  AsyncValue<Grid> largest() {
    return least(
            "largestGrid(" + kernel.name() + ")",
            device -> device.maxThreads(kernel).map(threads -> new Room("", 0, threads)))
        .flatMap(this::largest);
  }

  AsyncValue<Grid> largest(int threads) {
    return least(
            "largestGrid(" + kernel.name() + ", " + threads + ")",
            device -> roomFor(device, kernel, 0, threads))
        .map(blocks -> Grid.of(blocks, threads));
  }

  /** Finds how many blocks of a size fit, and fails if the size itself does not. */
  static AsyncValue<Room> roomFor(DeviceContext device, Kernel kernel, int asked, int threads) {
    return device
        .maxThreads(kernel)
        .flatMap(
            most -> {
              if (threads > most) {
                throw new DeviceException(
                    "a block of kernel %s has at most %d threads there, not %d"
                        .formatted(kernel.name(), most, threads));
              }
              return device.maxBlocks(kernel, threads);
            })
        .map(limit -> new Room(device.hardware(), asked, limit));
  }

  private AsyncValue<Integer> least(String call, Function<DeviceContext, AsyncValue<Room>> ask) {
    AsyncValue<Room> room =
        round.team.teams.deviceOf(round.team.members().get(member)).flatMap(ask);
    AsyncValue<String> objection = AsyncValue.pending();
    room.whenDone((_, failure) -> objection.complete(Round.objectionTo(failure)));
    return objection.flatMap(
        text -> round.vote(member, call, text, text.isEmpty() ? room.resultNow() : Room.UNLIMITED));
  }
}

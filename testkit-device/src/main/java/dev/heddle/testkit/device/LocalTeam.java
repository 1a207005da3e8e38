package dev.heddle.testkit.device;

import static dev.heddle.testkit.device.DeviceRig.await;

import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.CollectiveLaunch;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.device.internal.Seat;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One collective launch over a runtime's devices, without a cluster. Messages arrive at once. */
public final class LocalTeam implements AutoCloseable {
  public final List<CollectiveLaunch> launches = new ArrayList<>();
  public final AtomicInteger packets = new AtomicInteger();
  public volatile Duration patience = Duration.ofSeconds(90);
  public volatile boolean hasRoom = true;
  public volatile UnaryOperator<MemorySegment> inTransit = UnaryOperator.identity();
  public volatile IntFunction<List<List<Integer>>> blockTeams;

  private final boolean direct;
  private final List<AsyncValue<Long>> runs = new ArrayList<>();

  /** Takes whether members may reach each other's memory, and each member's arguments. */
  public LocalTeam(
      List<DeviceContext> devices,
      boolean direct,
      Kernel kernel,
      Grid grid,
      IntFunction<Object[]> arguments) {
    this.direct = direct;
    blockTeams = _ -> List.of(IntStream.range(0, devices.size()).boxed().toList());
    for (int member = 0; member < devices.size(); member++) {
      launches.add(
          devices.get(member).collective(kernel, grid, arguments.apply(member), new Chair(member)));
    }
  }

  /** Prepares all members and starts them. */
  public LocalTeam start() throws Exception {
    // In turn, so that the first member's binary serves the others.
    for (CollectiveLaunch launch : launches) {
      Object _ = await(launch.prepare());
    }
    for (CollectiveLaunch launch : launches) {
      int member = runs.size();
      runs.add(launch.start());
      runs.getLast()
          .whenDone(
              (_, failure) ->
                  launches.forEach(
                      failure == null ? each -> each.ended(member) : CollectiveLaunch::abort));
    }
    return this;
  }

  /** Waits for all kernels, and returns each member's error message, or "". */
  public List<String> outcomes() throws Exception {
    List<String> messages = new ArrayList<>();
    for (AsyncValue<Long> run : runs) {
      try {
        long _ = await(run);
        messages.add("");
      } catch (CompletionException e) {
        messages.add(String.valueOf(run.failure().orElseThrow().getMessage()));
      }
    }
    return messages;
  }

  @Override
  public void close() {
    try {
      launches.forEach(CollectiveLaunch::abort);
      List<String> _ = outcomes();
      for (CollectiveLaunch launch : launches) {
        Object _ = await(launch.close());
      }
    } catch (Exception e) {
      throw new AssertionError("A collective launch did not close", e);
    }
  }

  private final class Chair implements Seat {
    private final int member;

    Chair(int member) {
      this.member = member;
    }

    @Override
    public int member() {
      return member;
    }

    @Override
    public int size() {
      return launches.size();
    }

    @Override
    public List<List<Integer>> blockTeams() {
      return blockTeams.apply(member);
    }

    @Override
    public Duration patience() {
      return patience;
    }

    @Override
    public void send(int target, MemorySegment bytes) {
      packets.incrementAndGet();
      launches.get(target).receive(member, inTransit.apply(bytes));
    }

    @Override
    public boolean hasRoom() {
      return hasRoom;
    }

    @Override
    public @Nullable CollectiveLaunch neighbour(int other) {
      return direct ? launches.get(other) : null;
    }
  }
}

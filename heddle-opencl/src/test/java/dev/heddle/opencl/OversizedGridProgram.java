package dev.heddle.opencl;

import static dev.heddle.testkit.device.DeviceRig.await;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.machine.Settings;
import dev.heddle.queue.AsyncValue;
import dev.heddle.testkit.device.DeviceRig;
import dev.heddle.testkit.device.LocalTeam;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CompletionException;

/** Launches a kernel whose blocks wait for each other, with the largest grid and one block more. */
final class OversizedGridProgram {
  /** It uses no collective call, so nothing keeps it from an ordinary launch. */
  private static final Kernel MEET =
      Kernel.of(
          "meet",
          """
          KERNEL void meet(GLOBAL int* arrived) {
            ATOMIC_ADD(arrived, 1);
            while (ATOMIC_ADD(arrived, 0) < BLOCKS_X) {}
          }
          """);

  private OversizedGridProgram() {}

  @SuppressWarnings("restricted")
  public static void main(String[] args) throws Exception {
    var rig =
        new DeviceRig(new OpenClBackend(), Settings.empty().with("opencl-device-type", "cpu"));
    int most = await(rig.device.maxBlocks(MEET, 1));
    IO.println("largest grid: " + most);

    for (int blocks : new int[] {most, most + 1}) {
      Object[] arguments = {rig.zeros(Integer.BYTES)};
      try (var team =
          new LocalTeam(List.of(rig.device), true, MEET, Grid.of(blocks, 1), _ -> arguments)) {
        IO.println("collective " + blocks + ": ended " + team.start().outcomes());
      } catch (CompletionException refused) {
        IO.println("collective " + blocks + ": " + refused.getMessage());
      }
    }

    await(rig.device.launch(MEET, Grid.of(most, 1), new Object[] {rig.zeros(Integer.BYTES)}));
    IO.println("bare " + most + ": ended");

    // No copy gets through a full device, but a CPU device's memory is the host's.
    DeviceBuffer counter = rig.zeros(Integer.BYTES);
    MemorySegment arrived = MemorySegment.ofAddress(counter.address()).reinterpret(Integer.BYTES);
    AsyncValue<Long> bare = rig.device.launch(MEET, Grid.of(most + 1, 1), new Object[] {counter});
    while ((int) JAVA_INT.varHandle().getVolatile(arrived, 0L) < most) {
      Thread.sleep(1);
    }
    Thread.sleep(1000);
    IO.println(
        "bare %d: %s with %d arrived"
            .formatted(most + 1, bare.isDone() ? "ended" : "hangs", arrived.get(JAVA_INT, 0)));
    Runtime.getRuntime().halt(0);
  }
}

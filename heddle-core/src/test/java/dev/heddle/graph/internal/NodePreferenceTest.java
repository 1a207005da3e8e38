package dev.heddle.graph.internal;

import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.data.Parcel;
import dev.heddle.data.internal.Places;
import dev.heddle.device.internal.Devices;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.machine.Topology;
import dev.heddle.memory.internal.BufferPool;
import dev.heddle.queue.WorkQueue;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.Worker;
import dev.heddle.testkit.FakeMachine;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NodePreferenceTest {
  private static final int TASKS = 120;

  @TempDir Path sysroot;

  /** The workers run their tasks in step, so neither goes idle and takes from the other's node. */
  @Test
  void aTaskRunsAtItsPlaceElseWithItsOutputElseWithItsInput() throws Exception {
    FakeMachine.of(sysroot, 2, 1, 1);
    Topology topology = Topology.read(sysroot);
    Settings settings = Settings.empty();
    int[] ranOn = new int[TASKS];
    try (WorkQueue queue = WorkQueue.builder().settings(settings).topology(topology).start()) {
      Pool pool = Pool.of(queue);
      var places =
          new Places(0, 1, List.of(0, 1), () -> Devices.open("none", settings, pool, topology));
      var engine =
          new Engine(
              queue,
              new BufferPool(2, 0, topology),
              places,
              4096,
              ReplayOrder.AUTO,
              Duration.ZERO,
              OptionalInt.empty(),
              null);
      var held = new CountDownLatch(2);
      var submitted = new Semaphore(0);
      for (int worker = 0; worker < 2; worker++) {
        pool.submitToWorker(
            _ -> {
              held.countDown();
              submitted.acquireUninterruptibly();
            },
            worker);
      }
      held.await();
      var inStep = new CyclicBarrier(2);
      try (Graph graph = engine.open(null, false)) {
        var data = graph.signalSpace("data", Integer.class).owner(key -> Place.node(key % 2));
        for (int i = 0; i < TASKS; i++) {
          int index = i;
          Parcel<Void> near = data.at(2 * TASKS + i);
          Parcel<Void> far = data.at(i + 1);
          Task task = graph.task("t", i);
          switch (i % 3) {
            case 0 -> task.at(Place.node(i % 2)).use(write(far));
            case 1 -> task.after(far).use(write(near));
            default -> task.after(near).after(far);
          }
          task.run(
              () -> {
                ranOn[index] = Worker.current().node();
                inStep.await();
              });
        }
        submitted.release(2);
        graph.await();
      }
      engine.memory().close();
    }
    assertThat(ranOn).isEqualTo(IntStream.range(0, TASKS).map(i -> i % 2).toArray());
  }
}

package dev.heddle.opencl;

import static dev.heddle.opencl.Rig.await;
import static dev.heddle.testkit.device.ResidentWork.ADD;
import static dev.heddle.testkit.device.ResidentWork.ONE;
import static dev.heddle.testkit.device.ResidentWork.ROTATE;
import static dev.heddle.testkit.device.ResidentWork.add;
import static dev.heddle.testkit.device.ResidentWork.chain;
import static dev.heddle.testkit.device.ResidentWork.mix;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.device.internal.Sequel;
import dev.heddle.machine.Settings;
import dev.heddle.queue.AsyncValue;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.LogLines;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class ResidentWorkersTest {
  private static Rig rig(SpyBackend spy, Settings settings) {
    Rig rig = new Rig(spy, settings);
    if (!rig.device.device().hasResidentWorkers()) {
      rig.close();
      Requires.component(false, "an OpenCL device with fine-grained shared memory");
    }
    return rig;
  }

  @Test
  void theyStartOnDemandServeManyTasksAndRetireWhenIdle() throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = rig(spy, Settings.empty())) {
      DeviceBuffer x = rig.zeros(8);
      assertThat(spy.count("launch")).isZero();
      for (int spell = 1; spell <= 2; spell++) {
        long end = 2000L * spell;
        await(chain(rig, x, () -> rig.device.residentRuns() < end));
        while (spy.batches.get() > 0) {
          Thread.sleep(1);
        }
        assertThat(rig.longs(x)).containsExactly(end);
      }
      assertThat(spy.count("launch")).isBetween(2, 1000);
    }
  }

  @Test
  void aSequelRunsUpToTheFirstCallThatIsNotKnownToBeBrief() throws Exception {
    assumeTrue(Runtime.getRuntime().availableProcessors() > 1, "host and device need a core each");
    try (Rig rig = rig(new SpyBackend(), Settings.empty())) {
      DeviceBuffer x = rig.zeros(16);
      long sum = 0;
      for (int begun = 0; begun < 9; sum += 1 + 1000L * begun) {
        var sequel = new Sequel();
        for (int i = 0; i < 12; i++) {
          sequel.add(ADD, i == 9 ? Grid.of(2, 1) : ONE, new Object[] {x, 1000L}, List.of());
        }
        await(rig.device.runResident(ADD, ONE, new Object[] {x, 1L}, List.of(), sequel));
        begun = sequel.begun();
      }
      assertThat(rig.longs(x)).containsExactly(sum, 0);
    }
  }

  @Test
  void newKernelsLoadAndMemoryIsFreedWhileTheyAreBusy() throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = rig(spy, Settings.empty())) {
      DeviceBuffer x = rig.zeros(8);
      DeviceBuffer y = rig.zeros(16);
      DeviceBuffer spare = rig.device.tryAllocate(1 << 20);
      await(add(rig, x, 0));
      spy.calls.clear();
      AtomicBoolean busy = new AtomicBoolean(true);
      AsyncValue<Long> count = chain(rig, x, busy::get);

      rig.device.release(spare);
      assertThat(rig.device.tryAllocate(2 << 20)).isNotNull();
      await(rig.device.launch(ADD, ONE, new Object[] {y, 5}));
      await(rig.device.runResident(ROTATE, Grid.of(1, 2), new Object[] {y}));
      assertThat(spy.named("load")).hasSize(2).allMatch(load -> load.batches() == 0);
      assertThat(spy.count("allocate", "pin")).isZero();
      assertThat(rig.longs(y)).containsExactly(0, 6);

      busy.set(false);
      long added = await(count);
      assertThat(rig.longs(x)).containsExactly(added);
    }
  }

  @Test
  void aQueuedTaskThatIsTooWideForTheNextPersistentKernelIsLaunched() throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = rig(spy, Settings.empty())) {
      DeviceBuffer x = rig.zeros(8);
      Object[] pair = {rig.zeros(16)};
      await(rig.device.runResident(ROTATE, Grid.of(1, 2), pair));
      var wide = new AtomicReference<AsyncValue<Long>>();
      spy.blockFits =
          threads -> {
            if (threads == 1) {
              wide.set(rig.device.runResident(ROTATE, Grid.of(1, 2), pair));
            }
            return threads == 1;
          };
      await(add(rig, x, 3));
      await(wide.get());
      assertThat(rig.longs(x)).containsExactly(3);
      assertThat(rig.device.residentRuns()).isEqualTo(2);
    }
  }

  @Test
  void copiesAndLaunchesGetTheirTurnOnADeviceThatTheyFill() throws Exception {
    try (Rig rig = rig(new SpyBackend(), OpenCl.twoSubDevices())) {
      mix(rig, Seeds.random("mixed work"));
    }
  }

  @Test
  void workersOfSeveralBlocksShareOutATasksBlocks() throws Exception {
    OpenCl.require();
    ChildJvm child =
        ChildJvm.runUnder(
            List.of("env", "POCL_MAX_PTHREAD_COUNT=4"),
            Duration.ofSeconds(100),
            List.of("--enable-native-access=ALL-UNNAMED"),
            TwoWorkers.class,
            "" + Seeds.seed("two workers"));
    assertThat(child.status()).as(child.output()).isZero();
  }

  /** On PoCL with four units, one worker has two blocks and the other has one. */
  static final class TwoWorkers {
    public static void main(String[] arguments) throws Exception {
      try (Rig rig = new Rig(Settings.empty().with("resident-workers", "2"))) {
        mix(rig, new SplittableRandom(Long.parseLong(arguments[0])));
      }
    }
  }

  @Test
  void aPersistentKernelThatFailsNamesItsTasksAndStartsAgain() throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = rig(spy, Settings.empty())) {
      DeviceBuffer x = rig.zeros(8);
      spy.refuseNextLaunch.set(true);
      assertThatThrownBy(() -> await(add(rig, x, 1)))
          .cause()
          .isInstanceOf(DeviceException.class)
          .hasMessageContainingAll("kernel add", "device 0", "CL_OUT_OF_RESOURCES");
      await(add(rig, x, 2));
      assertThat(rig.longs(x)).containsExactly(2);
    }
  }

  @Test
  void closingStopsThemEvenInTheMiddleOfWork() throws Exception {
    var spy = new SpyBackend();
    AsyncValue<Long> endless;
    try (Rig rig = rig(spy, Settings.empty())) {
      DeviceBuffer x = rig.zeros(8);
      await(add(rig, x, 0));
      endless = chain(rig, x, () -> true);
    }
    assertThat(spy.batches).hasValue(0);
    assertThatThrownBy(() -> await(endless)).hasMessageContaining("closed");
  }

  @Test
  void withoutSharedMemoryTheirTasksRunAsLaunchesAndTheLogSaysSoOnce() throws Exception {
    try (var log = new LogLines();
        Rig rig = new Rig(Settings.empty().with("opencl-svm", "false"))) {
      assertThat(rig.device.willRunResident(ADD)).isFalse();
      DeviceBuffer x = rig.zeros(8);
      await(add(rig, x, 1));
      await(add(rig, x, 2));
      assertThat(rig.longs(x)).containsExactly(3);
      assertThat(rig.device.residentRuns()).isZero();
      assertThat(log.containing("run as launches")).hasSize(1);
    }
  }

  @Test
  void aPlainKernelRunsAsALaunch() throws Exception {
    Kernel plain = Kernel.openCl("set", "kernel void set(global long* x) { *x = 4; }");
    try (Rig rig = new Rig(Settings.empty())) {
      assertThat(rig.device.willRunResident(plain)).isFalse();
      DeviceBuffer x = rig.zeros(8);
      await(rig.device.runResident(plain, ONE, new Object[] {x}));
      assertThat(rig.longs(x)).containsExactly(4);
    }
  }
}

package dev.heddle.opencl;

import static dev.heddle.opencl.Rig.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.device.DeviceException;
import dev.heddle.device.DeviceStream;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.device.internal.Sequel;
import dev.heddle.machine.Settings;
import dev.heddle.queue.AsyncValue;
import dev.heddle.testkit.LogLines;
import dev.heddle.testkit.Seeds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LaunchTest {
  private static final Kernel APPEND =
      Kernel.of(
          "append", "KERNEL void append(GLOBAL long* x, int digit) { *x = *x * 10 + digit; }");
  private static final Grid ONE = Grid.of(1, 1);

  private static long appendTo(Rig rig, DeviceBuffer x, int digit) throws Exception {
    await(rig.device.launch(APPEND, ONE, new Object[] {x, digit}));
    return rig.longs(x)[0];
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void aBodyEnqueuesInOrderOnTheDevicesWorkerWhichNeverCompiles(int workers) throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = new Rig(spy, Settings.empty().with("threads", "" + workers))) {
      DeviceBuffer x = rig.zeros(8);
      var kept = new AtomicReference<DeviceStream>();
      await(
          rig.device.launch(
              stream -> {
                kept.set(stream);
                assertThat(stream.handle()).isNotZero();
                for (int digit = 1; digit <= 3; digit++) {
                  stream.launch(APPEND, ONE, x, digit);
                }
              }));
      assertThat(rig.longs(x)).containsExactly(123);
      assertThat(rig.device.worker()).isEqualTo(workers == 1 ? 0 : 1);
      assertThat(spy.named("launch", "zero", "copyOut"))
          .hasSize(5)
          .allMatch(call -> call.worker() == rig.device.worker());
      assertThat(spy.named("compile", "load")).isNotEmpty().allMatch(call -> call.worker() == -1);
      assertThatThrownBy(() -> kept.get().launch(APPEND, ONE, x, 4))
          .isInstanceOf(IllegalStateException.class);
    }
  }

  @Test
  void anyNumberOfBodiesMayWaitForTheSameFirstCompilation() throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = new Rig(spy, Settings.empty())) {
      List<DeviceBuffer> buffers = new ArrayList<>();
      for (int i = 0; i < 500; i++) {
        buffers.add(rig.zeros(8));
      }
      int queues = spy.count("newQueue");
      await(
          AsyncValue.allOf(
              buffers.stream()
                  .map(x -> rig.device.launch(stream -> stream.launch(APPEND, ONE, x, 6)))
                  .toList()));
      for (DeviceBuffer x : buffers) {
        assertThat(rig.longs(x)).containsExactly(6);
      }
      assertThat(spy.count("newQueue")).isEqualTo(queues);
    }
  }

  @Test
  void aKernelFromTheDevicesOwnWorkerIsEnqueuedInline() throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = new Rig(spy, Settings.empty())) {
      DeviceBuffer x = rig.zeros(8);
      appendTo(rig, x, 1);
      var inner = new AtomicReference<AsyncValue<Long>>();
      await(
          rig.device.launch(
              _ -> {
                inner.set(rig.device.launch(APPEND, ONE, new Object[] {x, 2}));
                assertThat(spy.count("launch")).isEqualTo(2);
              }));
      await(inner.get());
      assertThat(rig.longs(x)).containsExactly(12);
    }
  }

  @Test
  void aDeviceWithInexactFloatsStandsInForTheHostOnlyWhereNoneAreUsed() {
    Kernel floats = Kernel.of("k", "KERNEL void k(GLOBAL int* x) { *x = *x / 3.f; }");
    var spy = new SpyBackend();
    try (Rig rig = new Rig(spy, Settings.empty())) {
      assertThat(rig.device.standsInForHost(floats)).isTrue();
      spy.exactFloats = false;
      assertThat(rig.device.standsInForHost(floats)).isFalse();
      assertThat(rig.device.standsInForHost(APPEND)).isTrue();
    }
  }

  @Test
  void clearingCostsALaunchNoBatchAndAResidentTaskNoCall() throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = new Rig(spy, Settings.empty())) {
      DeviceBuffer x = rig.zeros(8);
      appendTo(rig, x, 1);
      spy.calls.clear();
      await(rig.device.launch(APPEND, ONE, new Object[] {x, 2}, List.of(x)));
      assertThat(spy.count("begin")).isOne();
      assertThat(rig.longs(x)).containsExactly(2);

      spy.calls.clear();
      await(rig.device.runResident(APPEND, ONE, new Object[] {x, 3}, List.of(x), new Sequel()));
      assertThat(spy.count("zero")).isZero();
      assertThat(rig.longs(x)).containsExactly(3);
    }
  }

  @Test
  void aBodyThatThrowsFailsOnlyAfterWhatItEnqueued() throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = new Rig(spy, Settings.empty())) {
      DeviceBuffer x = rig.zeros(8);
      IOException thrown = new IOException("library");
      AsyncValue<Long> done =
          rig.device.launch(
              stream -> {
                stream.launch(APPEND, ONE, x, 7);
                throw thrown;
              });
      assertThatThrownBy(() -> await(done)).cause().isSameAs(thrown);
      assertThat(spy.batches).hasValue(0);
      assertThat(rig.longs(x)).containsExactly(7);
    }
  }

  @Test
  void aDeviceErrorNamesTheKernelAndLaterWorkGoesOn() throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = new Rig(spy, Settings.empty())) {
      DeviceBuffer x = rig.zeros(8);
      spy.failNextEnd.set(true);
      assertThatThrownBy(() -> appendTo(rig, x, 1))
          .cause()
          .isInstanceOf(DeviceException.class)
          .hasMessageContainingAll("kernel append", "device 0", "illegal address");
      assertThat(appendTo(rig, x, 2)).isEqualTo(12);
    }
  }

  @Test
  void theWatchdogNamesWorkThatIsOverdue() throws Exception {
    var spy = new SpyBackend();
    try (var log = new LogLines();
        Rig rig = new Rig(spy, Settings.empty().with("watchdog", "20ms"))) {
      Object[] arguments = {rig.zeros(8), 1};
      spy.stalled = true;
      AsyncValue<Long> done = rig.device.launch(APPEND, ONE, arguments);
      log.await("kernel append");
      spy.stalled = false;
      await(done);
      assertThat(log.containing("kernel append")).singleElement().asString().contains("not ended");
    }
  }

  @Test
  void aKernelOfAnotherBackEndIsRefused() {
    Kernel cuda = Kernel.cuda("k", "__global__ void k() {}");
    try (Rig rig = new Rig(Settings.empty())) {
      assertThat(rig.device.supports(cuda)).isFalse();
      assertThatThrownBy(() -> await(rig.device.launch(cuda, ONE, new Object[0])))
          .hasMessageContaining("written in CUDA");
    }
  }

  @Test
  void binariesAreReusedFromDiskUnlessDamaged(@TempDir Path folder) throws Exception {
    assertThat(compilationsWithCacheIn(folder)).isEqualTo(1);
    assertThat(compilationsWithCacheIn(folder)).isZero();
    Path file;
    try (Stream<Path> files = Files.list(folder)) {
      file = files.findFirst().orElseThrow();
    }
    byte[] bytes = Files.readAllBytes(file);
    bytes[bytes.length / 2]++;
    Files.write(file, bytes);
    assertThat(compilationsWithCacheIn(folder)).isEqualTo(1);
    assertThat(compilationsWithCacheIn(file.resolve("not a folder"))).isEqualTo(1);
  }

  private static int compilationsWithCacheIn(Path folder) throws Exception {
    var spy = new SpyBackend();
    try (Rig rig = new Rig(spy, Settings.empty().with("kernel-cache", folder.toString()))) {
      assertThat(appendTo(rig, rig.zeros(8), 5)).isEqualTo(5);
    }
    return spy.count("compile");
  }

  @Test
  void aCapThatTheDeviceCannotGiveIsReportedWithBothSizes() {
    try (var log = new LogLines();
        Rig rig = new Rig(Settings.empty().with("device-memory", "" + (1L << 50)))) {
      long given = rig.device.capacityBytes();
      assertThat(log.containing("device-memory is " + (1L << 50)))
          .singleElement()
          .asString()
          .endsWith("only " + given);
    }
  }

  @Test
  void thePoolKeepsToItsCapAndIsWholeAgainWhenEmpty() {
    SplittableRandom random = Seeds.random("device pool");
    try (Rig rig = new Rig(Settings.empty().with("device-memory", "1m"))) {
      assertThat(rig.device.device().memoryLimitBytes()).isEqualTo(1 << 20);
      assertThat(rig.device.capacityBytes()).isEqualTo(1 << 20);
      List<DeviceBuffer> out = new ArrayList<>();
      for (int i = 0; i < 5000; i++) {
        DeviceBuffer buffer = rig.device.tryAllocate(random.nextInt(1 << random.nextInt(18)));
        if (buffer == null || random.nextInt(4) == 0) {
          for (int n = out.size() / 8 + Math.min(out.size(), 1); n > 0; n--) {
            rig.device.release(out.remove(random.nextInt(out.size())));
          }
        }
        if (buffer != null) {
          long end = buffer.address() + buffer.byteSize();
          assertThat(out)
              .noneMatch(b -> b.address() < end && buffer.address() < b.address() + b.byteSize());
          out.add(buffer);
        }
        assertThat(rig.device.usedBytes())
            .isEqualTo(out.stream().mapToLong(b -> rig.device.chargeFor(b.byteSize())).sum())
            .isLessThanOrEqualTo(1 << 20);
      }
      out.forEach(rig.device::release);
      assertThat(rig.device.tryAllocate(Long.MAX_VALUE)).isNull();
      DeviceBuffer all = rig.device.tryAllocate(1 << 20);
      assertThat(rig.device.tryAllocate(0)).isNull();
      rig.device.release(all);
      assertThatThrownBy(() -> rig.device.release(all)).hasMessageContaining("released already");
    }
  }
}

package dev.heddle.opencl;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Event;
import dev.heddle.device.spi.Language;
import dev.heddle.device.spi.Queue;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

@SuppressWarnings("restricted")
class OpenClBackendTest {
  private static final int OUT_OF_RESOURCES = -5;

  private final List<Driver> opened = new ArrayList<>();

  @AfterEach
  void closeDevices() {
    opened.forEach(Driver::close);
  }

  @Test
  void subDevicesShareOutTheDeviceAndReachEachOther() {
    Settings split = OpenCl.twoSubDevices();
    Driver whole = open(split.with("opencl-sub-devices", "1")).getFirst();

    List<Driver> parts = open(split);

    assertThat(parts.get(1).info().name()).endsWith("(part 2 of 2)");
    assertThat(parts.get(1).info().computeUnits()).isEqualTo(whole.info().computeUnits() / 2);
    assertThat(parts.get(1).info().memoryBytes()).isEqualTo(whole.info().memoryBytes() / 2);
    assertThat(parts.get(0).reaches(parts.get(1))).isEqualTo(whole.info().hasSharedMemory());
    assertThat(parts.get(0).reaches(whole)).isFalse();
  }

  @Test
  void settingsThatCannotBeMetAreNamed() {
    var _ = open(Settings.empty()); // A skip must not be caught below.
    assertThatThrownBy(() -> open(Settings.empty().with("opencl-sub-devices", "99999")))
        .isInstanceOf(DeviceException.class)
        .hasMessageContainingAll("opencl-sub-devices is 99999", "at most");
    assertThatThrownBy(() -> open(Settings.empty().with("opencl-device-type", "fpga")))
        .hasMessageContainingAll("opencl-device-type", "gpu", "fpga");
  }

  @Test
  void aBinaryWithOneWrongByteNeverReachesTheDriver() {
    Driver driver = open(Settings.empty()).getFirst();
    byte[] binary = driver.compile(Language.OPENCL, "__kernel void idle(int unused) {}");
    binary[binary.length / 2] ^= 1;

    assertThatThrownBy(() -> driver.load(binary, "idle")).hasMessageContaining("damaged");
  }

  @Test
  void anEventCoversWhatALibraryEnqueuesThroughTheHandle() throws Throwable {
    Driver driver = open(Settings.empty()).getFirst();
    long gate = userEvent(driver);
    try (Queue queue = driver.newQueue();
        Arena arena = Arena.ofConfined()) {
      queue.begin(true);
      long waitList = arena.allocateFrom(JAVA_LONG, gate).address();
      Call.ENQUEUE_MARKER_WITH_WAIT_LIST.run(queue.handle(), 1, waitList, 0);
      try (Event event = queue.end()) {
        Thread.sleep(20);
        assertThat(event.isDone()).isFalse();

        endUserEvent(gate, Cl.COMPLETE);
        Call.FINISH.run(queue.handle());
        assertThat(event.isDone()).isTrue();
      }
    }
    Call.RELEASE_EVENT.run(gate);
  }

  @Test
  void aFailureInsideABatchShowsOnceAllOfItHasEnded() throws Throwable {
    Driver driver = open(Settings.empty()).getFirst();
    long[] events = {userEvent(driver), userEvent(driver), userEvent(driver)};
    try (Batch batch = new Batch(events)) {
      endUserEvent(events[1], OUT_OF_RESOURCES);
      endUserEvent(events[2], Cl.COMPLETE);
      assertThat(batch.isDone()).isFalse();

      endUserEvent(events[0], Cl.COMPLETE);
      assertThatThrownBy(batch::isDone).hasMessageContaining("CL_OUT_OF_RESOURCES");
    }
  }

  @Test
  void withoutNativeAccessTheFlagIsNamed() throws Exception {
    ChildJvm child =
        ChildJvm.run(Duration.ofMinutes(1), List.of("--illegal-native-access=deny"), Opener.class);

    assertThat(child.output()).contains("DeviceException", "--enable-native-access=ALL-UNNAMED");
  }

  static final class Opener {
    public static void main(String[] arguments) {
      new OpenClBackend().open(Settings.empty());
    }
  }

  private List<Driver> open(Settings settings) {
    List<Driver> drivers = OpenCl.open(settings);
    opened.addAll(drivers);
    return drivers;
  }

  private static long userEvent(Driver driver) throws Throwable {
    return (long)
        function("clCreateUserEvent", JAVA_LONG, JAVA_LONG, JAVA_LONG)
            .invokeExact(driver.contextHandle(), 0L);
  }

  private static void endUserEvent(long event, int status) throws Throwable {
    MethodHandle end = function("clSetUserEventStatus", JAVA_INT, JAVA_LONG, JAVA_INT);
    assertThat((int) end.invokeExact(event, status)).isZero();
  }

  private static MethodHandle function(String name, MemoryLayout result, MemoryLayout... in) {
    return Linker.nativeLinker()
        .downcallHandle(
            SymbolLookup.libraryLookup(Call.LIBRARY, Arena.global()).findOrThrow(name),
            FunctionDescriptor.of(result, in));
  }
}

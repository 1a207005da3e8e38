package dev.heddle.opencl;

import static dev.heddle.testkit.device.DeviceRig.await;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.device.Kernel;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.device.CollectiveContract;
import dev.heddle.testkit.device.CollectiveKernels;
import dev.heddle.testkit.device.DeviceRig;
import org.junit.jupiter.api.Test;

class CollectiveKernelTest extends CollectiveContract {
  @Override
  protected DeviceRig open(boolean several) {
    return new Rig(several ? OpenCl.twoSubDevices() : Settings.empty());
  }

  @Test
  void plainSourceAndDevicesWithoutSharedMemoryAreRefused() {
    Kernel plain = Kernel.openCl("k", "kernel void k() {}");

    try (var rig = new Rig(Settings.empty().with("opencl-svm", "false"))) {
      assertThatThrownBy(() -> await(rig.device.maxBlocks(plain, 1)))
          .hasMessageContaining("needs a portable kernel");
      assertThatThrownBy(() -> await(rig.device.maxBlocks(CollectiveKernels.REDUCE, 1)))
          .hasMessageContaining("needs memory that the host and a running kernel share");
    }
  }
}

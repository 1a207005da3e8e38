package dev.heddle.opencl;

import dev.heddle.machine.Settings;
import dev.heddle.testkit.device.CollectiveContract;
import dev.heddle.testkit.device.DeviceRig;

class CollectiveKernelTest extends CollectiveContract {
  @Override
  protected DeviceRig open(boolean several) {
    return new Rig(several ? OpenCl.twoSubDevices() : Settings.empty());
  }
}

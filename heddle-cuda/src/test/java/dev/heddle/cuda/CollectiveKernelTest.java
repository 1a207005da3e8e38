package dev.heddle.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.device.CollectiveContract;
import dev.heddle.testkit.device.CudaStandIn;
import dev.heddle.testkit.device.DeviceRig;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;

class CollectiveKernelTest extends CollectiveContract {
  private final List<CudaStandIn> standIns = new ArrayList<>();

  /** One card with more blocks than a reduction folds at once, or three with two blocks each. */
  @Override
  protected DeviceRig open(boolean several) {
    CudaStandIn standIn =
        new CudaStandIn()
            .set("devices", several ? 3 : 1)
            .set("attribute " + Cu.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, several ? 1 : 17);
    standIns.add(standIn);
    return new DeviceRig(
        new CudaBackend(), standIn.settings().with("kernel-cache", "target/kernel-cache"));
  }

  @AfterEach
  void theDriverHasNoComplaint() {
    standIns.forEach(CudaStandIn::close);
  }

  @AfterAll
  void theLaunchesWereCooperative() {
    if (!standIns.isEmpty()) { // Without a toolkit, every test was skipped.
      assertThat(standIns).anyMatch(standIn -> standIn.count("cooperative launches") > 0);
    }
  }
}

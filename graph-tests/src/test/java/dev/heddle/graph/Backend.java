package dev.heddle.graph;

import dev.heddle.Heddle;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.device.CudaStandIn;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** The back ends that run without a card. A test is skipped if its back end is missing. */
enum Backend {
  OPENCL,
  CUDA;

  /** Runs a test with the settings of one device. */
  void withSettings(Consumer<Settings> test) {
    if (this == OPENCL) {
      test.accept(dev.heddle.testkit.device.Pocl.devices(1));
      return;
    }
    try (CudaStandIn driver = new CudaStandIn()) {
      test.accept(driver.settings().with("device", "cuda"));
    }
  }

  /** Runs a test on a runtime of two workers and one device. */
  void run(UnaryOperator<Settings> change, Consumer<Heddle> test) {
    withSettings(
        settings -> {
          try (Heddle heddle =
              Heddle.builder().settings(change.apply(settings)).threads(2).start()) {
            test.accept(heddle);
          }
        });
  }

  void run(Consumer<Heddle> test) {
    run(settings -> settings, test);
  }

  /** Returns a kernel in this back end's own language, from a source that is written for OpenCL. */
  Kernel plain(String name, String source) {
    return this == OPENCL
        ? Kernel.openCl(name, source)
        : Kernel.cuda(name, source.replace("__global ", "").replace("__kernel", "__global__"));
  }
}

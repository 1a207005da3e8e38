package dev.heddle.opencl;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.Backend;
import dev.heddle.device.spi.Driver;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.NativeSupport;
import dev.heddle.machine.internal.SettingValues;
import java.util.ArrayList;
import java.util.List;

/** Opens the OpenCL devices that the settings choose. */
public final class OpenClBackend implements Backend {
  /** The values of the setting {@code opencl-device-type}. */
  private enum Type {
    /** GPUs and accelerators if there are any: a CPU device competes with the host's workers. */
    AUTO,
    GPU,
    CPU,
    ALL
  }

  /** For the service loader. */
  public OpenClBackend() {}

  @Override
  public String name() {
    return "opencl";
  }

  @Override
  public List<Driver> open(Settings settings) {
    Type type = SettingValues.choice(settings, "opencl-device-type", Type.class).orElse(Type.AUTO);
    int parts = SettingValues.count(settings, "opencl-sub-devices").orElse(1);
    boolean svm = SettingValues.flag(settings, "opencl-svm").orElse(true);
    requireNativeAccess();
    return Shelter.call(() -> open(choose(Platforms.devices(), type), parts, svm));
  }

  private static List<Driver> open(List<ClDevice> devices, int parts, boolean svm) {
    List<Driver> drivers = new ArrayList<>();
    try {
      for (ClDevice device : devices) {
        List<ClDevice> members = parts > 1 ? Platforms.split(device, parts) : List.of(device);
        try (Context context = new Context(members)) {
          for (ClDevice member : members) {
            drivers.add(new OpenClDriver(member, context, svm && member.hasFineGrainedSvm()));
          }
        }
      }
      return List.copyOf(drivers);
    } catch (RuntimeException e) {
      drivers.forEach(Driver::close);
      throw e;
    }
  }

  private static List<ClDevice> choose(List<ClDevice> all, Type type) {
    List<ClDevice> gpus = all.stream().filter(device -> !device.isCpu()).toList();
    List<ClDevice> chosen =
        switch (type) {
          case AUTO -> gpus.isEmpty() ? all : gpus;
          case GPU -> gpus;
          case CPU -> all.stream().filter(ClDevice::isCpu).toList();
          case ALL -> all;
        };
    if (chosen.isEmpty()) {
      throw new DeviceException(
          "The setting opencl-device-type asks for a %s, but OpenCL has only %s"
              .formatted(type, String.join(", ", all.stream().map(ClDevice::name).toList())));
    }
    return chosen;
  }

  private static void requireNativeAccess() {
    NativeSupport.Obstacle obstacle = NativeSupport.obstacle();
    if (obstacle != null) {
      throw new DeviceException(
          "OpenCL cannot be loaded: " + obstacle.reason() + ". " + obstacle.fix());
    }
    Module module = OpenClBackend.class.getModule();
    if (!module.isNativeAccessEnabled()) {
      throw new DeviceException(
          "OpenCL cannot be loaded: native access is not enabled. Start Java with"
              + " --enable-native-access=dev.heddle.core,dev.heddle.opencl.");
    }
  }
}

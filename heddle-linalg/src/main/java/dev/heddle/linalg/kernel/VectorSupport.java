package dev.heddle.linalg.kernel;

import java.util.Set;
import jdk.incubator.vector.VectorShape;
import org.jspecify.annotations.Nullable;

/**
 * Decides once whether the Vector API is there and fast. Emulated, it is far slower than scalars.
 */
final class VectorSupport {
  private static final @Nullable String OBSTACLE = findObstacle();

  /** Whether the vector kernels can be used, and so whether the hardware fuses multiply and add. */
  static final boolean USABLE = OBSTACLE == null;

  private VectorSupport() {}

  static String description() {
    return USABLE ? "Vector API, " + Incubator.bits() + " bits" : "plain Java: " + OBSTACLE;
  }

  private static @Nullable String findObstacle() {
    if (!isModulePresent()) {
      return "start Java with --add-modules jdk.incubator.vector to use the Vector API";
    }
    String mode = System.getProperty("java.vm.info", "");
    if (mode.contains("emulated-client") || mode.contains("interpreted")) {
      return "the Vector API needs the optimising compiler, which is turned off";
    }
    // On x86, fused multiply-add came with AVX2.
    int leastBits = Set.of("amd64", "x86_64").contains(System.getProperty("os.arch")) ? 256 : 128;
    int bits = Incubator.bits();
    if (bits < leastBits || bits > 1024) {
      return "this processor has no suitable vectors with fused multiply-add";
    }
    return null;
  }

  /** The heddle command adds the module after the JVM has started, outside the boot layer. */
  private static boolean isModulePresent() {
    try {
      Class<?> shape =
          Class.forName(
              "jdk.incubator.vector.VectorShape", false, VectorSupport.class.getClassLoader());
      return VectorSupport.class.getModule().canRead(shape.getModule());
    } catch (ClassNotFoundException absent) {
      return false;
    }
  }

  /** Loaded only if the module is present. */
  private static final class Incubator {
    static int bits() {
      return VectorShape.preferredShape().vectorBitSize();
    }
  }
}

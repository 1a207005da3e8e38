package dev.heddle.linalg;

import dev.heddle.Heddle;
import dev.heddle.device.Device;
import dev.heddle.linalg.symbolic.DeviceLimits;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What an analysis takes from the machine. Ranks may differ in their libraries, memory and devices,
 * yet must make one plan, so each states its terms and all adopt the strictest.
 *
 * @param request a hash of the pattern and the options
 * @param refusal why the options cannot be met, or null
 * @param blas the kernels, never {@link Blas#AUTO}
 * @param memoryBytes the runtime's memory limit
 * @param deviceBytes the memory of the smallest device
 */
record Terms(int request, @Nullable String refusal, Blas blas, long memoryBytes, long deviceBytes) {
  private static final long NO_DEVICE = Long.MAX_VALUE;

  /** Returns this rank's terms. */
  static Terms of(Heddle heddle, int request, Ordering ordering, Blas blas, Offload offload) {
    List<Device> devices = offload == Offload.NONE ? List.of() : heddle.devices();
    // Rank 0 alone orders the matrix.
    Optional<String> refusal =
        blas.whyUnavailable()
            .or(() -> heddle.rank() == 0 ? ordering.whyUnavailable() : Optional.empty());
    if (offload == Offload.ALL && devices.isEmpty()) {
      refusal =
          Optional.of(
              "every update is to run on a device, but the runtime has none; heddle doctor says"
                  + " why");
    }
    return new Terms(
        request,
        refusal.orElse(null),
        refusal.isPresent() ? Blas.JAVA : Blas.of(blas.kernels()),
        heddle.memoryLimitBytes(),
        devices.stream().mapToLong(Device::memoryLimitBytes).min().orElse(NO_DEVICE));
  }

  /** Returns the terms that suit all ranks, or throws the same on each. */
  Terms agreedAmong(Ranks ranks) {
    List<Terms> all = ranks.gather(Terms.class, this);
    Ranks.requireAlike(all, Terms::request, "pattern and options");
    for (int rank = 0; rank < all.size(); rank++) {
      String reason = all.get(rank).refusal;
      if (reason != null) {
        throw new UnsupportedOperationException(
            rank == 0 ? reason : "on rank " + rank + ", " + reason);
      }
    }
    return all.stream().reduce(this, Terms::strictest);
  }

  private Terms strictest(Terms other) {
    return new Terms(
        request,
        null,
        blas == other.blas ? blas : Blas.JAVA,
        Math.min(memoryBytes, other.memoryBytes),
        Math.min(deviceBytes, other.deviceBytes));
  }

  /** Returns what the devices ask of a plan, or null if all tasks stay on the hosts. */
  @Nullable DeviceLimits deviceLimits(Offload offload) {
    return deviceBytes == NO_DEVICE ? null : new DeviceLimits(deviceBytes, offload == Offload.ALL);
  }
}

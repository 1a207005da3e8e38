package dev.heddle.device.internal;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Function;
import dev.heddle.queue.AsyncValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The kernels that a device's persistent kernel holds. A new one is appended and the whole is
 * compiled again, while the old one goes on serving. Thread-safe.
 */
final class ResidentProgram {
  /** Each addition compiles all of them, and the greediest sets everybody's register count. */
  static final int MAX_KERNELS = 32;

  private final Site site;
  private final Programs programs;
  private final Residents residents;
  private final Programs.Gate gate;
  private final Map<KernelDefinition, AsyncValue<Integer>> ids = new ConcurrentHashMap<>();

  // Guarded by this, which only threads that may block take.
  private final List<KernelDefinition> members = new ArrayList<>();

  ResidentProgram(Site site, Programs programs, Residents residents, Programs.Gate gate) {
    this.gate = gate;
    this.site = site;
    this.programs = programs;
    this.residents = residents;
  }

  /** Returns why a kernel is known not to run on resident workers, or null. */
  @Nullable String obstacle(KernelDefinition kernel) {
    if (kernel.language() != null) {
      return "it is not written in the portable language";
    }
    if (kernel.hasHeaders()) {
      return "it includes a header";
    }
    if (kernel.isCollective()) {
      return "it needs a collective launch";
    }
    if (kernel.signature().parameters().size() > Mailboxes.MAX_ARGUMENTS) {
      return "it has more than " + Mailboxes.MAX_ARGUMENTS + " parameters";
    }
    AsyncValue<Integer> id = ids.get(kernel);
    return id == null ? null : id.failure().map(Throwable::getMessage).orElse(null);
  }

  /** Returns the kernel's index in the persistent kernel if it is there already, or -1. */
  int knownIdOf(KernelDefinition kernel) {
    AsyncValue<Integer> id = ids.get(kernel);
    return id != null && id.isDone() && id.failure().isEmpty() ? id.resultNow() : -1;
  }

  /** Returns the kernel's index in the persistent kernel, or why it cannot be part of it. */
  AsyncValue<Integer> idOf(KernelDefinition kernel) {
    AsyncValue<Integer> known = ids.get(kernel);
    if (known != null) {
      return known;
    }
    AsyncValue<Integer> fresh = AsyncValue.pending();
    if (ids.putIfAbsent(kernel, fresh) != null) {
      return idOf(kernel);
    }
    String obstacle = obstacle(kernel);
    if (obstacle == null) {
      programs.inBackground(fresh, () -> append(kernel));
    } else {
      fresh.fail(new DeviceException(obstacle));
    }
    return fresh;
  }

  private synchronized int append(KernelDefinition kernel) throws Exception {
    if (members.size() == MAX_KERNELS) {
      throw new DeviceException("the resident workers hold " + MAX_KERNELS + " kernels already");
    }
    List<KernelDefinition> all = new ArrayList<>(members);
    all.add(kernel);
    DeviceInfo info = site.driver().info();
    String source = Translator.forResidents(all, info.language(), info.warpSize());
    try {
      Function _ =
          programs.build(
              info.language(),
              source,
              Headers.NONE,
              Translator.RESIDENT_ENTRY,
              load -> gate.pass(() -> install(load.call())));
    } catch (DeviceException e) {
      throw new DeviceException("it cannot join the persistent kernel: " + e.getMessage(), e);
    }
    members.add(kernel);
    return members.size() - 1;
  }

  private Function install(Function next) {
    int most = site.driver().info().maxThreadsPerBlock();
    while (most > 0 && next.coResidentBlocks(most) == 0) {
      most /= 2;
    }
    if (most < residents.usualThreads()) {
      next.close();
      throw new DeviceException("it leaves room for only " + most + " threads in a block");
    }
    residents.install(next, most);
    return next;
  }
}

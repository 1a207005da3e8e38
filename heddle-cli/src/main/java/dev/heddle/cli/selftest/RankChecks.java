package dev.heddle.cli.selftest;

import dev.heddle.Heddle;
import dev.heddle.machine.Settings;
import java.util.concurrent.CompletionException;

/**
 * Makes checks whose work runs on every rank: those of the command's job or, if it runs alone, a
 * few inside this process. Each check has a runtime of its own.
 */
final class RankChecks {
  /** Odd, so that no block and no tree comes out even. */
  private static final int IN_PROCESS_RANKS = 3;

  /** One rank's work. If it skips, it must do so before it opens a graph, and on every rank. */
  interface Work {
    void run(Heddle heddle) throws Exception;
  }

  private final Settings settings;
  private final boolean inJob;

  RankChecks(Settings settings, boolean inJob) {
    this.settings = settings;
    this.inJob = inJob;
  }

  /** Returns a check whose runtimes have no devices. */
  Check onHosts(String name, Work work) {
    return check(name, settings.with("device", "none"), work);
  }

  /** Returns a check whose runtimes have the chosen devices, and skips it if there are none. */
  Check onDevices(String name, Work work) {
    return check(
        name,
        settings.with("device-memory", Long.toString(DeviceChecks.MEMORY_BYTES)),
        heddle -> {
          if (heddle.devices().isEmpty()) {
            throw DeviceChecks.noDevice(settings);
          }
          work.run(heddle);
        });
  }

  private Check check(String name, Settings options, Work work) {
    return new Check(name, true, () -> run(Heddle.builder().settings(options), work));
  }

  private void run(Heddle.Builder runtime, Work work) throws Exception {
    if (inJob) {
      try (Heddle heddle = runtime.cluster("mpi").start()) {
        work.run(heddle);
      }
      return;
    }
    try {
      var _ =
          runtime.runOnRanks(
              IN_PROCESS_RANKS,
              heddle -> {
                work.run(heddle);
                return true;
              });
    } catch (CompletionException wrapper) {
      throw wrapper.getCause() instanceof Exception checked ? checked : wrapper;
    }
  }
}

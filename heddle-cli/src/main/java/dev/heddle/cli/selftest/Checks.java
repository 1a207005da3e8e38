package dev.heddle.cli.selftest;

import dev.heddle.machine.Settings;
import java.util.ArrayList;
import java.util.List;

/** Every check of {@code heddle selftest}. */
public final class Checks {
  private Checks() {}

  /**
   * Returns the checks in the order in which they run, lowest layer first.
   *
   * @param inJob whether this process is one of several ranks
   */
  public static List<Check> all(Settings deviceSettings, boolean inJob) {
    var ranks = new RankChecks(deviceSettings, inJob);
    List<Check> checks = new ArrayList<>();
    checks.addAll(MemoryChecks.all());
    checks.addAll(QueueChecks.all());
    checks.addAll(CopyChecks.all());
    checks.addAll(GraphChecks.all());
    checks.addAll(new DeviceChecks(deviceSettings).all());
    checks.addAll(ClusterChecks.all(ranks));
    checks.addAll(TeamChecks.all(ranks));
    checks.addAll(new CollectiveKernelChecks(deviceSettings, inJob).all());
    return checks;
  }
}

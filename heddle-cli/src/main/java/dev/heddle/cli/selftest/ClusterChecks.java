package dev.heddle.cli.selftest;

import static dev.heddle.cli.selftest.Check.require;

import dev.heddle.Heddle;
import java.util.List;

/** The {@code cluster.} checks: graphs that span the ranks. */
final class ClusterChecks {
  private ClusterChecks() {}

  static List<Check> all(RankChecks ranks) {
    return List.of(ranks.onHosts("cluster.join", ClusterChecks::join));
  }

  private static void join(Heddle heddle) {
    require(heddle.ranks() > 1, "the runtime is alone");
  }
}

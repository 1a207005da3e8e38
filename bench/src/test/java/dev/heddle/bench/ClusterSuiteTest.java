package dev.heddle.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heddle.cli.bench.Bench;
import dev.heddle.cli.bench.Row;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.MpiLauncher;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ClusterSuiteTest {
  /** Each sample checks its own result. */
  @ParameterizedTest
  @EnumSource
  @Timeout(200)
  void everyRowGetsRightAnswers(MpiLauncher mpi) throws Exception {
    assumeTrue(Boolean.getBoolean("heddle.test.require-all"), "slow: ./check --all runs it");
    mpi.require();
    Bench bench =
        new Bench("cluster", true, 2, Settings.empty().with("mpi", mpi.setting()), (_, _) -> {});

    new ClusterSuite(new ClusterSuite.Sizes(20, 1, 6)).run(bench);

    assertThat(bench.rows())
        .allMatch(row -> row.comparison().ratio() > 0)
        .map(Row::name)
        .contains("cluster.latency", "cluster.fields", "cluster.sweep.8B.16", "cluster.solve");
  }
}

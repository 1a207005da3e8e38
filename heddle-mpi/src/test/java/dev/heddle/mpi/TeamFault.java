package dev.heddle.mpi;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heddle.Heddle;
import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.Team;
import dev.heddle.copy.Reduction;
import dev.heddle.machine.Settings;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;

/**
 * Ways for one rank, the culprit, to let a team down. Each case runs on every rank of a fresh
 * runtime, checks the report that this rank gets, and returns it.
 */
enum TeamFault {
  ANOTHER_COLLECTIVE {
    @Override
    String run(Heddle heddle, int culprit) {
      return differs(heddle, culprit, Team::barrier, "barrier");
    }
  },
  ANOTHER_SIZE {
    @Override
    String run(Heddle heddle, int culprit) {
      return differs(
          heddle,
          culprit,
          team -> team.reduce(0, zeros(3), JAVA_DOUBLE, Reduction.SUM),
          "reduce(SUM of 3 doubles to member 0)");
    }
  },
  ANOTHER_ROOT {
    @Override
    String run(Heddle heddle, int culprit) {
      return differs(
          heddle,
          culprit,
          team -> team.reduce(1, zeros(2), JAVA_DOUBLE, Reduction.SUM),
          "reduce(SUM of 2 doubles to member 1)");
    }
  },
  ANOTHER_OPERATION {
    @Override
    String run(Heddle heddle, int culprit) {
      return differs(
          heddle,
          culprit,
          team -> team.reduce(0, zeros(2), JAVA_LONG, Reduction.MAX),
          "reduce(MAX of 2 longs to member 0)");
    }
  },
  CLOSES_ITS_RUNTIME {
    @Override
    String run(Heddle heddle, int culprit) {
      return missed(
          heddle.rank() == culprit
              ? catchThrowable(heddle::close)
              : failureOf(heddle.world().barrier()),
          culprit,
          "closed its runtime");
    }
  },
  NEVER_MAKES_THE_TEAM {
    @Override
    String run(Heddle heddle, int culprit) {
      return missed(
          heddle.rank() == culprit
              ? catchThrowable(heddle::close)
              : failureOf(twinOfTheWorld(heddle).barrier()),
          culprit,
          "closed its runtime");
    }
  },
  CLOSES_THE_TEAM {
    @Override
    String run(Heddle heddle, int culprit) {
      Team team = twinOfTheWorld(heddle);
      if (heddle.rank() == culprit) {
        team.close();
      }
      Throwable failure = heddle.rank() == culprit ? null : failureOf(team.barrier());
      assertThat(failureOf(heddle.world().barrier())).isNull();
      return missed(
          failure == null ? catchThrowable(heddle::close) : failure, culprit, "closed the team");
    }
  },
  /** The culprit skips a collective and waits for the others in a graph. */
  GOES_ON_TO_A_GRAPH {
    @Override
    Settings settings(Settings base) {
      return base.with("collective-timeout", "1s");
    }

    @Override
    String run(Heddle heddle, int culprit) {
      heddle.run(_ -> {});
      Throwable failure = heddle.rank() == culprit ? null : failureOf(heddle.world().barrier());
      heddle.run(_ -> {});
      return missed(
          failure == null ? failureOf(heddle.world().barrier()) : failure,
          culprit,
          "waited 1000 ms");
    }
  };

  abstract String run(Heddle heddle, int culprit) throws InterruptedException;

  Settings settings(Settings base) {
    return base;
  }

  private static String differs(
      Heddle heddle, int culprit, Function<Team, AsyncValue<?>> odd, String oddCall) {
    Team world = heddle.world();
    Team bystander = twinOfTheWorld(heddle);
    assertThat(failureOf(world.barrier())).isNull();
    Throwable failure =
        failureOf(
            heddle.rank() == culprit
                ? odd.apply(world)
                : world.reduce(0, zeros(2), JAVA_DOUBLE, Reduction.SUM));
    assertThat(failure)
        .isInstanceOf(ClusterException.class)
        .hasMessageContainingAll(
            "Collective 2 of the world differs between the members",
            "member %d (rank %d) called %s".formatted(culprit, culprit, oddCall),
            "called reduce(SUM of 2 doubles to member 0)");
    assertThat(failureOf(world.barrier())).hasMessage(failure.getMessage());
    assertThat(failureOf(bystander.barrier())).isNull();
    return failure.getMessage();
  }

  private static String missed(Throwable failure, int culprit, String reason) {
    assertThat(failure)
        .isInstanceOf(ClusterException.class)
        .hasMessageContainingAll("barrier, was never called by rank " + culprit + ":", reason);
    return failure.getMessage();
  }

  private static Team twinOfTheWorld(Heddle heddle) {
    return heddle.team(heddle.world().members());
  }

  private static MemorySegment zeros(int count) {
    return MemorySegment.ofArray(new byte[count * Long.BYTES]);
  }

  private static Throwable failureOf(AsyncValue<?> call) {
    Throwable thrown = catchThrowable(call::await);
    return thrown == null ? null : thrown.getCause();
  }
}

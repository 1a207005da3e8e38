package dev.heddle.cluster.spi;

import dev.heddle.cluster.ClusterException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a launcher left in the environment, which is known before MPI starts.
 *
 * @param kind what the variables mean for this process
 * @param evidence the variable that shows it, with its value, or nothing
 * @param rank which of the launcher's processes this is
 * @param leastSize how many there are at least
 * @param isSizeKnown whether that is their number, which some launchers do not tell
 * @param expectsMpich whether the launcher usually comes with an MPI of MPICH's family
 */
public record Launch(
    Kind kind,
    String evidence,
    int rank,
    int leastSize,
    boolean isSizeKnown,
    boolean expectsMpich) {
  /** How a process relates to a job. */
  public enum Kind {
    /** No launcher started it, or a scheduler did in the way that it starts a shell. */
    ALONE,
    /** It was started by a rank, whose variables it has inherited. */
    CHILD_OF_RANK,
    /** It is a job's only rank. */
    ONLY_RANK,
    /** It is a rank, and there are or may be others. */
    ONE_OF_SEVERAL
  }

  private static final Launch NONE = new Launch(Kind.ALONE, "", 0, 1, true, false);

  /** Is loaded on demand, and keeps the answer for when the process's parent has gone. */
  private static final class Current {
    static final Launch LAUNCH = detect();

    private static Launch detect() {
      Launch launch = of(System.getenv());
      return launch.isJob() && Ancestry.hasRankWith(launch.evidence)
          ? new Launch(Kind.CHILD_OF_RANK, launch.evidence, 0, 1, true, false)
          : launch;
    }
  }

  /** Returns the launch of this process. */
  public static Launch current() {
    return Current.LAUNCH;
  }

  /** Reads an environment. A value that is no number counts as none. */
  static Launch of(Map<String, String> environment) {
    for (LauncherVariables launcher : LauncherVariables.values()) {
      Launch launch = launcher.read(environment);
      if (launch != null) {
        return launch;
      }
    }
    return NONE;
  }

  /** Tells whether a variable would make a process take itself for a rank, or belongs to those. */
  public static boolean isLaunchersVariable(String name) {
    return LauncherVariables.covers(name);
  }

  /** Returns whether this process is a rank of a job. */
  public boolean isJob() {
    return kind == Kind.ONLY_RANK || kind == Kind.ONE_OF_SEVERAL;
  }

  /** Returns whether other processes may have been started to run the same program. */
  public boolean isOneOfSeveral() {
    return kind == Kind.ONE_OF_SEVERAL;
  }

  /** Returns the failure to join, which also says why that was tried if the user did not ask. */
  public ClusterException refusal(String reason, @Nullable Throwable cause) {
    String message =
        isOneOfSeveral()
            ? ("A launcher started this process as a rank (%s), but it cannot join the job. %s."
                    + " To run separate copies instead, set cluster=none.")
                .formatted(evidence, reason.replaceFirst("\\.$", ""))
            : reason;
    return cause == null ? new ClusterException(message) : new ClusterException(message, cause);
  }
}

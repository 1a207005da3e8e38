package dev.heddle.cli.selftest;

import dev.heddle.Heddle;

/**
 * A piece of real work with a known answer. It passes by returning.
 *
 * @param name an area and a behaviour, such as {@code queue.steal}
 * @param spansRanks whether every rank of a job runs it, rather than one on each host
 * @param body the work; it opens and closes whatever it needs
 */
public record Check(String name, boolean spansRanks, Body body) {
  /** Makes a check of one process. */
  public Check(String name, Body body) {
    this(name, false, body);
  }

  /** Returns whether this is the named check, or in the named group. */
  public boolean isIn(String group) {
    return (name + ".").startsWith(group + ".");
  }

  /** The work of a check. */
  @FunctionalInterface
  public interface Body {
    /** Does the work, and throws if the answer is wrong. */
    void run() throws Exception;
  }

  /** Says that this machine lacks what a check needs. */
  public static final class Skipped extends Exception {
    private static final long serialVersionUID = 1;

    Skipped(String reason) {
      super(reason);
    }
  }

  /** Returns a builder of a runtime that stays out of this process's job. */
  static Heddle.Builder alone() {
    return Heddle.builder().cluster("none");
  }

  /** Fails the running check, saying what went wrong, unless the condition holds. */
  static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new AssertionError(otherwise);
    }
  }
}

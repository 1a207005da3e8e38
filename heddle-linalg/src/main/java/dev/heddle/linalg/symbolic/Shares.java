package dev.heddle.linalg.symbolic;

import java.util.Comparator;
import java.util.stream.IntStream;

/**
 * Proportional mapping of a forest, after Pothen and Sun. The ranks are the line from 0 to their
 * number, and each node divides its stretch of that line among its children by the weights of their
 * subtrees. All subtrees of one parent are then due at the same time.
 */
final class Shares {
  /** A node is not worth sharing with a rank that would give it less than this much of its time. */
  private static final double LEAST_SHARE = 0.04;

  /** A stretch of the line of ranks, on which rank r reaches from r to r + 1. */
  record Stretch(double from, double to) {
    double width() {
      return to - from;
    }

    int firstRank() {
      return (int) from;
    }

    int lastRank() {
      return (int) Math.ceil(to) - 1;
    }

    boolean isShared() {
      return firstRank() < lastRank();
    }

    /** Returns how much of this stretch lies on a rank. */
    double shareOf(int rank) {
      return (Math.min(to, rank + 1) - Math.max(from, rank)) / width();
    }

    /** Returns the piece between two fractions of the width. */
    Stretch part(double start, double end) {
      return new Stretch(from + start * width(), Math.min(from + end * width(), to));
    }

    /** Leaves out a rank at either end that it barely touches, and fills a rank that is left. */
    Stretch rounded() {
      int first = (int) (from + LEAST_SHARE);
      int end = (int) Math.ceil(to - LEAST_SHARE);
      if (end - first > 1) {
        return new Stretch(Math.max(from, first), Math.min(to, end));
      }
      int rank = Math.min((int) ((from + to) / 2), lastRank());
      return new Stretch(rank, rank + 1);
    }
  }

  private final int[] parents;

  /** The ranks of each node, and last those of the whole forest. */
  final Stretch[] stretches;

  /** The width of each node's stretch before it was rounded. */
  private final double[] widths;

  /**
   * Maps a forest in which parents follow their children.
   *
   * @param parents for a root, the number of nodes
   * @param weights all positive
   */
  Shares(int[] parents, double[] weights, int ranks) {
    this.parents = parents;
    int count = parents.length;
    double[] below = new double[count + 1];
    double[] earlierSiblings = new double[count];
    for (int node = 0; node < count; node++) {
      earlierSiblings[node] = below[parents[node]];
      below[parents[node]] += below[node] + weights[node];
    }
    widths = new double[count];
    stretches = new Stretch[count + 1];
    stretches[count] = new Stretch(0, ranks);
    for (int node = count - 1; node >= 0; node--) {
      double all = below[parents[node]];
      double start = earlierSiblings[node];
      double end = start + (below[node] + weights[node]);
      Stretch exact = stretches[parents[node]].part(start / all, end / all);
      widths[node] = exact.width();
      stretches[node] = exact.rounded();
    }
  }

  /**
   * Returns the nodes in the order in which they would be done if each rank worked on all its
   * subtrees at once, each at the pace of its share. No node comes before its children.
   *
   * @param work what each node takes, once its children are done
   */
  int[] order(double[] work) {
    int count = parents.length;
    // A subtree on one rank is worked through in order, so its root keeps the clock.
    int[] keeper = new int[count];
    for (int node = count - 1; node >= 0; node--) {
      int parent = parents[node];
      keeper[node] = parent < count && !stretches[parent].isShared() ? keeper[parent] : node;
    }
    double[] clocks = new double[count + 1];
    double[] due = new double[count];
    for (int node = 0; node < count; node++) {
      clocks[keeper[node]] += work[node] / widths[keeper[node]];
      due[node] = clocks[keeper[node]];
      if (keeper[node] == node) {
        clocks[parents[node]] = Math.max(clocks[parents[node]], due[node]);
      }
    }
    return IntStream.range(0, count)
        .boxed()
        .sorted(Comparator.comparingDouble(node -> due[node]))
        .mapToInt(Integer::intValue)
        .toArray();
  }
}

package dev.heddle.linalg.symbolic;

import java.util.Arrays;

/**
 * Groups of consecutive columns of the factor that are stored with one list of rows, in postorder.
 *
 * <p>Every column starts as a group. From the leaves up, a group joins its parent's whenever the
 * zeros that this stores cost less than keeping it apart. Columns with nested patterns store none,
 * so the exact supernodes form by the same rule that amalgamates them. Wide siblings all stay
 * apart, however: the one that joined would have to wait for the others' subtrees.
 */
public final class Supernodes {
  // The costs of a choice, in the time of one flop of a dense product.
  private static final double COST_OF_A_GROUP = 8_000;
  private static final double COST_OF_A_SCATTERED_ENTRY = 40;
  private static final double COST_OF_A_STORED_ZERO = 80;

  /** From this many columns on, a group is an efficient source of updates by itself. */
  private static final int WIDE = 64;

  /** The original index of each column. */
  final int[] order;

  /** Supernode s has the columns from {@code firstColumn[s]} up to {@code firstColumn[s + 1]}. */
  final int[] firstColumn;

  /** The number of rows below each supernode's own columns. */
  final int[] below;

  final int[] parent;

  /** Groups the columns of a forest. */
  public Supernodes(EliminationForest forest) {
    int size = forest.parent.length;
    int[] group = merge(forest);

    // Number the groups by their last columns, and then in postorder.
    int count = 0;
    for (int column = 0; column < size; column++) {
      count += group[column] == column ? 1 : 0;
    }
    int[] tops = new int[count];
    for (int column = size - 1, next = count; column >= 0; column--) {
      if (group[column] == column) {
        tops[--next] = column;
        group[column] = next;
      } else {
        group[column] = group[group[column]];
      }
    }
    int[] groupParent = new int[count];
    for (int g = 0; g < count; g++) {
      int above = forest.parent[tops[g]];
      groupParent[g] = above < 0 ? -1 : group[above];
    }
    int[] position = EliminationForest.postorder(groupParent);

    parent = new int[count];
    below = new int[count];
    for (int g = 0; g < count; g++) {
      parent[position[g]] = groupParent[g] < 0 ? -1 : position[groupParent[g]];
      below[position[g]] = forest.counts[tops[g]] - 1;
    }
    firstColumn = new int[count + 1];
    for (int column = 0; column < size; column++) {
      firstColumn[position[group[column]] + 1]++;
    }
    Pattern.accumulate(firstColumn);
    int[] next = firstColumn.clone();
    order = new int[size];
    for (int column = 0; column < size; column++) {
      order[next[position[group[column]]]++] = forest.order[column];
    }
  }

  /** Returns for each column its parent if it has joined the parent's group, else itself. */
  private static int[] merge(EliminationForest forest) {
    int[] counts = forest.counts;
    int size = counts.length;
    int[] firstChild = Pattern.nones(size);
    int[] nextSibling = new int[size];
    for (int column : byRisingCount(counts)) {
      int above = forest.parent[column];
      if (above >= 0) {
        nextSibling[column] = firstChild[above];
        firstChild[above] = column;
      }
    }
    int[] joined = new int[size];
    int[] width = new int[size];
    long[] zeros = new long[size];
    for (int column = 0; column < size; column++) {
      joined[column] = column;
      width[column] = 1;
      int wideChildren = 0;
      for (int child = firstChild[column]; child >= 0; child = nextSibling[child]) {
        wideChildren += width[child] >= WIDE ? 1 : 0;
      }
      for (int child = firstChild[column]; child >= 0; child = nextSibling[child]) {
        if (wideChildren > 1 && width[child] >= WIDE) {
          continue;
        }
        int childBelow = counts[child] - 1;
        int addedRows = width[column] + counts[column] - 1 - childBelow;
        long allZeros = zeros[column] + zeros[child] + (long) width[child] * addedRows;
        if (addedRows == 0
            || (saves(width[child], childBelow, addedRows)
                && isMostlyFull(width[column] + width[child], counts[column] - 1, allZeros))) {
          joined[child] = column;
          width[column] += width[child];
          zeros[column] = allZeros;
        }
      }
    }
    return joined;
  }

  private static int[] byRisingCount(int[] counts) {
    int[] next = new int[counts.length + 1];
    for (int count : counts) {
      next[count]++;
    }
    Pattern.accumulate(next);
    int[] sorted = new int[counts.length];
    for (int column = 0; column < counts.length; column++) {
      sorted[next[counts[column] - 1]++] = column;
    }
    return sorted;
  }

  /** Returns whether a group is cheaper with more rows than as a separate source of updates. */
  private static boolean saves(double width, double below, double addedRows) {
    double perZero = COST_OF_A_STORED_ZERO + width + 2 * below + addedRows;
    return width * addedRows * perZero
        <= COST_OF_A_GROUP + COST_OF_A_SCATTERED_ENTRY * below * below / 2;
  }

  /** Stops a long run of merges, each of them cheap, from filling the factor with zeros. */
  private static boolean isMostlyFull(double width, double below, long zeros) {
    double share = zeros / (width * (width + 1) / 2 + width * below);
    return width <= 16 || share <= (width <= 32 ? 0.5 : width <= 64 ? 0.25 : 0.1);
  }

  int count() {
    return parent.length;
  }

  int width(int supernode) {
    return firstColumn[supernode + 1] - firstColumn[supernode];
  }

  /** Returns the supernode of each column. */
  int[] owners() {
    int[] owners = new int[order.length];
    for (int supernode = 0; supernode < count(); supernode++) {
      Arrays.fill(owners, firstColumn[supernode], firstColumn[supernode + 1], supernode);
    }
    return owners;
  }
}

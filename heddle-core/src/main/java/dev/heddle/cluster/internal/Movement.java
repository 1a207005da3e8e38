package dev.heddle.cluster.internal;

import dev.heddle.cluster.spi.Group;
import dev.heddle.copy.Reduction;
import java.lang.foreign.MemoryLayout;
import org.jspecify.annotations.Nullable;

/** What a collective does with its members' data. Its text is what the members compare. */
public final class Movement {
  /** Moves nothing. */
  public static final Movement BARRIER = new Movement(Kind.BARRIER, Group.EVERY_RANK, 0, null);

  enum Kind {
    BARRIER,
    BROADCAST,
    REDUCE,
    ALL_GATHER
  }

  final Kind kind;

  /** A member, or {@link Group#EVERY_RANK}. */
  final int root;

  /** The size of one member's data. */
  final long bytes;

  final @Nullable Fold fold;

  private Movement(Kind kind, int root, long bytes, @Nullable Fold fold) {
    if (fold != null && bytes % fold.valueBytes() != 0) {
      throw new IllegalArgumentException(
          "%d bytes are no whole number of %ss".formatted(bytes, fold.type()));
    }
    this.kind = kind;
    this.root = root;
    this.bytes = bytes;
    this.fold = fold;
  }

  public static Movement broadcast(int root, long bytes) {
    return new Movement(Kind.BROADCAST, root, bytes, null);
  }

  public static Movement reduce(int root, long bytes, MemoryLayout type, Reduction operator) {
    return new Movement(Kind.REDUCE, root, bytes, Fold.of(type, operator));
  }

  public static Movement allReduce(long bytes, MemoryLayout type, Reduction operator) {
    return reduce(Group.EVERY_RANK, bytes, type, operator);
  }

  public static Movement allGather(long bytes) {
    return new Movement(Kind.ALL_GATHER, Group.EVERY_RANK, bytes, null);
  }

  /** Tells whether a member's data goes into the result. */
  public boolean readsAt(int member) {
    return kind != Kind.BROADCAST || member == root;
  }

  /** Tells whether a member gets the result. */
  public boolean writesAt(int member) {
    return kind == Kind.BROADCAST ? member != root : root == Group.EVERY_RANK || member == root;
  }

  @Override
  public String toString() {
    if (fold != null) {
      String values =
          "%s of %d %ss".formatted(fold.operator(), bytes / fold.valueBytes(), fold.type());
      return root == Group.EVERY_RANK
          ? "allReduce(" + values + ")"
          : "reduce(" + values + " to member " + root + ")";
    }
    return switch (kind) {
      case BROADCAST -> "broadcast(" + bytes + " bytes from member " + root + ")";
      case ALL_GATHER -> "allGather(" + bytes + " bytes)";
      default -> "barrier";
    };
  }
}

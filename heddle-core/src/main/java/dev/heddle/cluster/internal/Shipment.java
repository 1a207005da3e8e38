package dev.heddle.cluster.internal;

import dev.heddle.cluster.spi.Group;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Moves one rank's data for a collective that all members have agreed on. Owned by the {@link
 * TeamLoop}.
 *
 * <p>Data goes piece by piece through two staging buffers. So it may be of any size and on the
 * heap, a step is short, and the caller has its memory back as soon as anything fails.
 *
 * <p>MPI leaves the order of a reduction open, and what a NaN does to a minimum. It therefore gets
 * only integers. Floating-point values are gathered and folded here, in the members' order: by
 * every rank if they are few, and otherwise a slice by each rank, which moves as few bytes as MPI's
 * own all-reduce does.
 */
final class Shipment {
  private static final int LEAST_STAGE_BYTES = 16 << 10;
  private static final int MOST_STAGE_BYTES = 1 << 20;

  /** Heartbeats queue behind a piece, so a short patience takes small ones. */
  private static final long STAGE_BYTES_PER_MILLI = 32;

  /** Up to this size, gathering everything costs less than a second operation. */
  private static final long GATHER_BYTES = 32 << 10;

  /** MPI may take one step of an operation per call, so a poll stays this long with one. */
  private static final long BURST_NANOS = 20_000;

  /** A local member's data. The target is null if it gets no result. */
  record Part(int member, MemorySegment source, @Nullable MemorySegment target) {}

  /** A buffer that a team keeps between collectives. */
  static final class Stage {
    private MemorySegment memory = MemorySegment.NULL;

    MemorySegment first(long bytes) {
      if (memory.byteSize() < bytes) {
        memory = Arena.ofAuto().allocate(Long.highestOneBit(2 * bytes - 1), Long.BYTES);
      }
      return memory.asSlice(0, bytes);
    }
  }

  private final Roster roster;
  private final Group group;
  private final Stage out;
  private final Stage in;
  private final long stageBytes;
  private final Movement movement;
  private final List<Part> parts;
  private final int ranks;
  private final int slots;

  // The piece under way, and what follows the group's operation; null at the end.
  private long offset;
  private long length;
  private @Nullable Runnable next = this::startPiece;

  /** Takes the parts of all local members, in order. */
  Shipment(
      Roster roster,
      Group group,
      Stage out,
      Stage in,
      int stageBytes,
      Movement movement,
      List<Part> parts) {
    this.roster = roster;
    this.group = group;
    this.out = out;
    this.in = in;
    this.stageBytes = stageBytes;
    this.movement = movement;
    this.parts = parts;
    ranks = roster.ranks.size();
    slots = ranks * roster.mostPerRank;
  }

  /** Returns how much a stage should hold, for the leader to tell all ranks. */
  static int stageBytes(@Nullable Messenger messenger) {
    return messenger == null
        ? MOST_STAGE_BYTES
        : Math.clamp(
            messenger.watch.patience.toMillis() * STAGE_BYTES_PER_MILLI,
            LEAST_STAGE_BYTES,
            MOST_STAGE_BYTES);
  }

  boolean isDone() {
    return next == null;
  }

  /** Takes the steps that are due, for a short while, and tells whether there were any. */
  boolean advance() {
    boolean any = false;
    long start = System.nanoTime();
    while (next != null && System.nanoTime() - start < BURST_NANOS) {
      if (group.poll()) {
        next.run();
        any = true;
      }
    }
    return any;
  }

  private void startPiece() {
    switch (movement.bytes == 0 ? Movement.Kind.BARRIER : movement.kind) {
      case BARRIER -> {
        group.barrier();
        next = this::endPiece;
      }
      case BROADCAST -> broadcast();
      case ALL_GATHER -> gather(this::deliverEach);
      case REDUCE -> {
        Fold fold = Objects.requireNonNull(movement.fold);
        if (fold.isExact()) {
          reduceExactly(fold);
        } else if (movement.bytes <= GATHER_BYTES / slots) {
          gather(() -> deliver(foldSlots(fold, length)));
        } else {
          reduceBySlices(fold);
        }
      }
    }
  }

  /** Chooses a piece of whole values, of which a stage holds about so many. */
  private void cut(int copies) {
    long most = Math.max(1, stageBytes / copies / Long.BYTES) * Long.BYTES;
    length = Math.min(movement.bytes - offset, most);
  }

  private MemorySegment pieceOf(Part part) {
    return part.source.asSlice(offset, length);
  }

  private void broadcast() {
    cut(1);
    MemorySegment data = out.first(length);
    for (Part part : parts) {
      if (part.member == movement.root) {
        data.copyFrom(pieceOf(part));
      }
    }
    group.broadcast(roster.positionOf(movement.root), data);
    next = () -> deliver(data);
  }

  private void gather(Runnable then) {
    cut(slots);
    MemorySegment block = out.first(roster.mostPerRank * length);
    for (int n = 0; n < parts.size(); n++) {
      block.asSlice(n * length).copyFrom(pieceOf(parts.get(n)));
    }
    group.allGather(block, in.first(slots * length));
    next = then;
  }

  private void reduceExactly(Fold fold) {
    cut(1);
    MemorySegment own = out.first(length);
    MemorySegment total = in.first(length);
    fold.into(own, parts.stream().map(this::pieceOf).toList());
    int root = movement.root == Group.EVERY_RANK ? movement.root : roster.positionOf(movement.root);
    group.reduce(root, own, total, fold.type(), fold.operator());
    next = () -> deliver(total);
  }

  private void reduceBySlices(Fold fold) {
    cut(roster.mostPerRank);
    long slice = Math.ceilDiv(length, (long) ranks * Long.BYTES) * Long.BYTES;
    MemorySegment sent = out.first(slots * slice);
    for (int n = 0; n < parts.size(); n++) {
      MemorySegment piece = pieceOf(parts.get(n));
      for (long at = 0; at < length; at += slice) {
        long to = at * roster.mostPerRank + n * slice;
        MemorySegment.copy(piece, at, sent, to, Math.min(slice, length - at));
      }
    }
    group.allToAll(sent, in.first(slots * slice));
    next =
        () -> {
          group.allGather(foldSlots(fold, slice), in.first(ranks * slice));
          next = () -> deliver(in.first(length));
        };
  }

  private MemorySegment slotOf(int member, long bytes) {
    return in.first(slots * bytes).asSlice(roster.slotOf(member) * bytes, bytes);
  }

  private MemorySegment foldSlots(Fold fold, long bytes) {
    MemorySegment total = out.first(bytes);
    fold.into(total, IntStream.range(0, roster.size()).mapToObj(m -> slotOf(m, bytes)).toList());
    return total;
  }

  private void deliver(MemorySegment result) {
    write(offset, result);
    endPiece();
  }

  private void deliverEach() {
    for (int member = 0; member < roster.size(); member++) {
      write(member * movement.bytes + offset, slotOf(member, length));
    }
    endPiece();
  }

  private void write(long at, MemorySegment result) {
    for (Part part : parts) {
      if (part.target != null) {
        part.target.asSlice(at).copyFrom(result);
      }
    }
  }

  private void endPiece() {
    offset += length;
    next = offset < movement.bytes ? this::startPiece : null;
  }
}

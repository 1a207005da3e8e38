package dev.heddle.copy.internal;

import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Fields;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A planned copy, fill or reduction, apart from the memory that it runs on. Thread-safe. */
public final class Transfer {
  /** What one end's memory must be: the size of its layout, and the types that are moved. */
  public record End(long bytes, FieldTypes types) {}

  /** Set while {@link CopyPlan} initialises, and so before any plan exists. */
  private static volatile @Nullable Function<CopyPlan, Transfer> planAccess;

  private final List<Lane> lanes;
  private final List<Patch> patches;
  private final End from;
  private final End to;
  private final Planner planner;
  private final Loop loop;

  // Made on first use. A race at worst makes equal ones, and their fields are final.
  private @Nullable Transfer unbatched;
  private @Nullable Loop packing;
  private @Nullable Loop unpacking;

  /** The footprints' last distance that proved safe. */
  private @Nullable Long safeDistance;

  /**
   * Plans a transfer between two ends. The lists are not copied.
   *
   * @param channelBatches whether the channel that will carry it batches fields
   */
  public Transfer(List<Lane> lanes, List<Patch> patches, End from, End to, boolean channelBatches) {
    this.lanes = lanes;
    this.patches = patches;
    this.from = from;
    this.to = to;
    this.planner = new Planner(lanes, patches, channelBatches);
    this.loop = planner.loop();
  }

  /** Returns the transfer inside a plan. */
  public static Transfer of(CopyPlan plan) {
    return Objects.requireNonNull(planAccess).apply(plan);
  }

  /** Lets {@link #of} see into plans, whose public face does not show this class. */
  public static void openPlans(Function<CopyPlan, Transfer> access) {
    planAccess = access;
  }

  /** Plans the same transfer anew, for a channel that does or does not batch fields. */
  public Transfer replan(boolean channelBatches) {
    return new Transfer(lanes, patches, from, to, channelBatches);
  }

  /** Returns plain values that are equal for two transfers if those move the same bytes alike. */
  public List<Object> outline() {
    List<Object> outline = new ArrayList<>(patches);
    for (Lane lane : lanes) {
      outline.add(
          List.of(
              lane.sourceOffset(),
              lane.sourceStride(),
              lane.targetOffset(),
              lane.targetStride(),
              lane.bytes(),
              lane.kernel() instanceof Reducer reducer ? reducer.operator : lane.kernel()));
    }
    return outline;
  }

  public Loop loop() {
    return loop;
  }

  /** Returns whether it sets every byte of a target of this size, whatever was there. */
  public boolean replaces(long targetBytes) {
    return loop.bytes() == targetBytes
        && lanes.stream().noneMatch(lane -> lane.kernel() instanceof Reducer);
  }

  public boolean usesFieldBlocks() {
    return planner.usesFieldBlocks();
  }

  public String explain() {
    return planner.explain();
  }

  /** Checks the segments and moves everything on the calling thread. */
  public void run(MemorySegment source, MemorySegment target) {
    check(source, target);
    loop.moveAll(source, target);
  }

  /** Refuses segments on which the transfer could not finish, or would read its own output. */
  public void check(MemorySegment source, MemorySegment target) {
    checkSize(Side.SOURCE, source.byteSize());
    checkSize(Side.TARGET, target.byteSize());
    from.types.checkArray("source", source, "its layout");
    to.types.checkArray("target", target, "its layout");
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("The target segment is read-only");
    }
    long distance = target.address() - source.address();
    if (distance < from.bytes
        && -distance < to.bytes
        && source.asOverlappingSlice(target).isPresent()) {
      checkDisjoint(distance);
    }
  }

  /** Refuses a parcel for one end whose fields have other types than those that are moved. */
  public void checkFields(Side side, Fields fields, Object parcel) {
    (side == Side.SOURCE ? from : to).types.checkAmong(fields, parcel, "the plan");
  }

  void checkSize(Side side, long bytes) {
    long needed = side.of(from.bytes, to.bytes);
    if (bytes < needed) {
      String role = side == Side.SOURCE ? "source" : "target";
      throw new IllegalArgumentException(
          "The " + role + " has " + bytes + " bytes but its layout needs " + needed);
    }
  }

  /** Is given how far the target starts after the source, in one memory. */
  void checkDisjoint(long distance) {
    Long known = safeDistance;
    if (known != null && known == distance) {
      return;
    }
    var read = new Footprint(lanes, patches, Side.SOURCE);
    if (read.overlaps(new Footprint(lanes, patches, Side.TARGET), distance)) {
      throw new IllegalArgumentException(
          "The source and the target overlap: the copy would write bytes that it reads");
    }
    safeDistance = distance;
  }

  /** Returns whether both write some byte, if the other's target starts {@code distance} later. */
  public boolean sharesTarget(Transfer other, long distance) {
    return new Footprint(lanes, patches, Side.TARGET)
        .overlaps(new Footprint(other.lanes, other.patches, Side.TARGET), distance);
  }

  Transfer unbatched() {
    Transfer known = unbatched;
    if (known == null) {
      known = usesFieldBlocks() ? replan(false) : this;
      unbatched = known;
    }
    return known;
  }

  /** Returns {@link Loop#packed}. */
  public Loop packed(Side side) {
    Loop known = side == Side.TARGET ? packing : unpacking;
    if (known == null) {
      known = loop.packed(side);
      if (side == Side.TARGET) {
        packing = known;
      } else {
        unpacking = known;
      }
    }
    return known;
  }
}

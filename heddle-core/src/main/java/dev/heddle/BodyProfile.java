package dev.heddle;

import dev.heddle.queue.internal.StackRoom;
import java.io.IOException;
import java.io.InputStream;
import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandles;
import org.jspecify.annotations.Nullable;

/**
 * What earlier loops have shown of one class of body. No result depends on it, so its races are
 * harmless, and it is written only when it changes.
 *
 * <p>The JIT inlines a body, and so can vectorise it, only where a call has seen no more than two
 * classes. So a class that has had much work gets a hidden copy of the {@link InnerLoops}, and its
 * loop is as fast in an application as in a benchmark.
 */
final class BodyProfile {
  /** Fewer indices save less than a copy costs to make and compile. */
  private static final long INDICES_BEFORE_COPY = 100_000;

  /** About a hundred times what it costs to claim a leaf and start its loop. */
  private static final long LEAF_NANOS = 4_000;

  // Even a body that was cheap last time may not be so now.
  private static final int LEAST_LEAVES_PER_WORKER = 2;
  private static final int LEAVES_PER_WORKER = 32;

  private static final InnerLoops SHARED = new InnerLoops.Code();

  private static final ClassValue<BodyProfile> BY_CLASS =
      new ClassValue<>() {
        @Override
        protected BodyProfile computeValue(Class<?> type) {
          return new BodyProfile(type);
        }
      };

  private final Class<?> type;
  private volatile @Nullable InnerLoops own;
  private long indices;

  /** The work of one index, on all workers together, within a factor of two. */
  private float nanosPerIndex = Float.POSITIVE_INFINITY;

  private BodyProfile(Class<?> type) {
    this.type = type;
  }

  static BodyProfile of(Object body) {
    return BY_CLASS.get(body.getClass());
  }

  /** Returns enough leaves to even out unequal indices, unless they would be too short to pay. */
  int leavesFor(long count, int workers) {
    int most = Math.max(LEAVES_PER_WORKER * workers, (int) Math.sqrt((double) count) / 4);
    long paying = (long) (nanosPerIndex * (float) count) / LEAF_NANOS;
    return Math.clamp(paying, LEAST_LEAVES_PER_WORKER * workers, most);
  }

  void noteWork(long count, long nanos) {
    float measured = (float) nanos / (float) count;
    if (measured > 2 * nanosPerIndex || measured < nanosPerIndex / 2) {
      nanosPerIndex = measured;
    }
  }

  /** Returns the loops for a body that is about to run for so many indices. */
  InnerLoops innerLoops(long count) {
    InnerLoops known = own;
    if (known == null) {
      indices += count;
      if (indices < INDICES_BEFORE_COPY) {
        return SHARED;
      }
      known = copy();
      own = known;
    }
    return known;
  }

  /** Gives the inner loops, as they initialise, the class that they were copied for, if any. */
  static Class<?> bodyOf(MethodHandles.Lookup loops) {
    try {
      Class<?> body = MethodHandles.classData(loops, ConstantDescs.DEFAULT_NAME, Class.class);
      return body == null ? Object.class : body;
    } catch (IllegalAccessException e) {
      throw new LinkageError("A loop cannot read its own class data", e);
    }
  }

  private InnerLoops copy() {
    // It initialises classes of the JDK, which a full stack would break for good.
    StackRoom.checkToOpen();
    try (InputStream file = InnerLoops.class.getResourceAsStream("InnerLoops$Code.class")) {
      if (file == null) {
        return SHARED;
      }
      Class<?> copy =
          MethodHandles.lookup()
              .defineHiddenClassWithClassData(file.readAllBytes(), type, true)
              .lookupClass();
      return copy.asSubclass(InnerLoops.class).getDeclaredConstructor().newInstance();
    } catch (IOException | ReflectiveOperationException | UnsupportedOperationException _) {
      // Where classes cannot be copied, the loops are only slower.
      return SHARED;
    }
  }
}

package dev.heddle.graph.internal;

import static dev.heddle.graph.internal.Program.mix;

import dev.heddle.cluster.internal.WireCodec;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.DataSpace;
import dev.heddle.data.TiledArray;
import dev.heddle.data.internal.Slot;
import dev.heddle.graph.GraphMismatchException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.nio.Buffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Calendar;
import java.util.Collection;
import java.util.Date;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.SequencedCollection;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Hashes an object's state to 64 bits that are the same for equal objects in every JVM. A {@link
 * Shape} says what the state of a class is. The subclasses differ in what they do where an object
 * is not a plain value. An instance belongs to one thread.
 */
abstract class Fingerprint {
  static final int MOST_DEPTH = 48;

  /** A heap segment is copied this much at a time, since only bytes make a buffer. */
  private static final int CHUNK_BYTES = 64 << 10;

  private final Cluster cluster;

  private Fingerprint(Cluster cluster) {
    this.cluster = cluster;
  }

  /**
   * Returns the fingerprint of a key.
   *
   * @throws GraphMismatchException if some part of it cannot be compared
   */
  static long ofKey(Cluster cluster, @Nullable Object key) {
    return new OfKey(cluster).of(key, 0);
  }

  /** Returns the fingerprint of all that can be reached from a parcel's object. */
  static long ofContents(Cluster cluster, Object contents) {
    return new OfContents(cluster).ofAll(contents);
  }

  /** Returns the fingerprint of as much of a body's variable as is small and cannot change. */
  static long ofCaptured(Cluster cluster, @Nullable Object variable) {
    return new OfCaptured(cluster).of(variable, 0);
  }

  static long ofText(String text) {
    long hash = text.length();
    long word = 0;
    for (int index = 0; index < text.length(); index++) {
      word = word << Character.SIZE | text.charAt(index);
      if ((index & 3) == 3) {
        hash = mix(mix(0, hash), word);
      }
    }
    return mix(mix(0, hash), word);
  }

  /** Chains the CRC-32C of each chunk, which processors compute about as fast as they read. */
  static long ofBytes(MemorySegment bytes) {
    long hash = mix(0, bytes.byteSize());
    CRC32C crc = new CRC32C();
    for (long start = 0; start < bytes.byteSize(); start += CHUNK_BYTES) {
      MemorySegment chunk = bytes.asSlice(start, Math.min(CHUNK_BYTES, bytes.byteSize() - start));
      crc.reset();
      if (chunk.isNative()) {
        crc.update(chunk.asByteBuffer());
      } else {
        crc.update(chunk.toArray(ValueLayout.JAVA_BYTE));
      }
      hash = mix(hash, crc.getValue());
    }
    return hash;
  }

  static long ofBox(Box box) {
    long hash = tagged('B', box.dimensions());
    for (int axis = 0; axis < box.dimensions(); axis++) {
      hash = mix(mix(hash, box.lower(axis)), box.upper(axis));
    }
    return hash;
  }

  static long ofFamily(String name, long serial) {
    return mix(ofText(name), serial);
  }

  private static long tagged(char tag, long value) {
    return mix(mix(0, tag), value);
  }

  /** Returns the part of an object that is no {@link Shape.Kind#VALUE}, or lies too deep. */
  abstract long ofOther(Object object, Shape shape, int depth);

  /** Returns the part of an object that holds others, or whose size has no bound. */
  long ofComposite(Object object, int depth) {
    return depth < MOST_DEPTH
        ? ofParts(object, depth + 1, false)
        : ofOther(object, shapeOf(object), depth);
  }

  final Shape shapeOf(Object object) {
    return cluster.shapeOf(object.getClass());
  }

  final long of(@Nullable Object object, int depth) {
    return switch (object) {
      case null -> 0;
      case Integer number -> tagged('I', number);
      case Long number -> tagged('J', number);
      case String text -> ofString(text);
      case Box box -> ofBox(box);
      case Double number -> tagged('D', Double.doubleToLongBits(number));
      case Enum<?> constant ->
          mix(ofText(constant.name()), constant.getDeclaringClass().getName().hashCode());
      case Boolean truth -> tagged('Z', truth ? 1 : 0);
      case Float number -> tagged('F', Float.floatToIntBits(number));
      case Short number -> tagged('S', number);
      case Byte number -> tagged('b', number);
      case Character letter -> tagged('C', letter);
      case Slot<?> slot ->
          mix(
              ofFamily(slot.familyName(), slot.scope().isShared() ? 0 : slot.familySerial()),
              of(slot.key(), depth + 1));
      default -> ofComposite(object, depth);
    };
  }

  long ofString(String text) {
    return ofText(text);
  }

  /** Looks into an object; with {@code whole}, also into one that is mutable or a lambda. */
  @SuppressWarnings("JavaUtilDate") // its text depends on the time zone
  final long ofParts(Object object, int depth, boolean whole) {
    if (object instanceof Record) {
      return ofInstance(object, depth, whole);
    }
    return switch (object) {
      case Set<?> set -> ofUnordered(set, depth);
      case SequencedCollection<?> list -> ofOrdered(list, depth);
      case Collection<?> bag -> ofUnordered(bag, depth);
      case Map<?, ?> map -> ofUnordered(map.entrySet(), depth);
      case Map.Entry<?, ?> entry ->
          mix(tagged('E', of(entry.getKey(), depth)), of(entry.getValue(), depth));
      case Optional<?> optional -> tagged('O', of(optional.orElse(null), depth));
      case AtomicReference<?> reference -> tagged('R', of(reference.get(), depth));
      case Object[] array -> ofOrdered(Arrays.asList(array), depth);
      case byte[] array -> ofBytes(MemorySegment.ofArray(array));
      case short[] array -> ofBytes(MemorySegment.ofArray(array));
      case char[] array -> ofBytes(MemorySegment.ofArray(array));
      case int[] array -> ofBytes(MemorySegment.ofArray(array));
      case long[] array -> ofBytes(MemorySegment.ofArray(array));
      case float[] array -> ofBytes(MemorySegment.ofArray(array));
      case double[] array -> ofBytes(MemorySegment.ofArray(array));
      case boolean[] array -> ofText(Arrays.toString(array));
      case Buffer buffer -> ofBytes(MemorySegment.ofBuffer(buffer));
      case MemorySegment segment ->
          segment.scope().isAlive() && segment.isAccessibleBy(Thread.currentThread())
              ? ofBytes(segment)
              : ofOther(object, shapeOf(object), depth);
      case Class<?> type -> ofText(type.isHidden() ? type.getNestHost().getName() : type.getName());
      case Date date -> tagged('T', date.getTime());
      case Calendar calendar -> tagged('T', calendar.getTimeInMillis());
      case InetAddress address -> of(address.getAddress(), depth);
      case Layout layout -> cluster.fingerprintOf(layout);
      case DataSpace<?, ?> _, TiledArray _ -> ofText(object.toString());
      default -> ofInstance(object, depth, whole);
    };
  }

  private long ofOrdered(Collection<?> elements, int depth) {
    long hash = tagged('L', elements.size());
    for (Object element : elements) {
      hash = mix(hash, of(element, depth));
    }
    return hash;
  }

  private long ofUnordered(Collection<?> elements, int depth) {
    long sum = 0;
    for (Object element : elements) {
      sum += tagged('e', of(element, depth));
    }
    return tagged('U', sum);
  }

  long ofInstance(Object object, int depth, boolean whole) {
    Shape shape = shapeOf(object);
    return switch (shape.kind()) {
      case VALUE -> ofFields(object, shape, depth);
      case TEXT -> mix(shape.tag(), ofText(object.toString()));
      case ENCODED -> ofEncoded(object, Objects.requireNonNull(shape.codec()));
      case MUTABLE, LAMBDA ->
          whole ? ofFields(object, shape, depth) : ofOther(object, shape, depth);
      case OPAQUE -> ofOther(object, shape, depth);
    };
  }

  private static long ofEncoded(Object object, WireCodec<Object> codec) {
    return ofBytes(MemorySegment.ofArray(codec.toBytes(object)));
  }

  final long ofFields(Object object, Shape shape, int depth) {
    long hash = shape.tag();
    for (Field field : shape.fields()) {
      hash = mix(hash, of(Shape.read(field, object), depth));
    }
    return hash;
  }

  /** Takes in all of a key, or refuses it. */
  private static final class OfKey extends Fingerprint {
    OfKey(Cluster cluster) {
      super(cluster);
    }

    @Override
    long ofInstance(Object object, int depth, boolean whole) {
      try {
        return super.ofInstance(object, depth, whole);
      } catch (GraphMismatchException ofSomePart) {
        WireCodec<Object> codec = shapeOf(object).codec();
        if (codec == null) {
          throw ofSomePart;
        }
        return ofEncoded(object, codec);
      }
    }

    @Override
    long ofOther(Object object, Shape shape, int depth) {
      Class<?> type = object.getClass();
      String problem;
      if (depth >= MOST_DEPTH) {
        problem = "contains itself";
      } else if (shape.kind() == Shape.Kind.MUTABLE) {
        problem = "is mutable and has no equals";
      } else if (shape.kind() == Shape.Kind.OPAQUE && !shape.fields().isEmpty()) {
        problem = "has fields that are not open to dev.heddle.core";
      } else {
        problem = "has no state to go by";
      }
      throw new GraphMismatchException(
          "The ranks cannot compare a key, since %s %s. Use a number, a string or a record as the key, or register a codec for it"
              .formatted(type.getName(), problem));
    }
  }

  /**
   * Takes in a web of objects, which may have cycles and any depth. Each of its nodes counts once,
   * with a view of its neighbours, and in a sum, so the order in which sets yield them is no
   * matter.
   */
  private static final class OfContents extends Fingerprint {
    /** Each node as it looks if its own neighbours are left out. */
    private final IdentityHashMap<Object, Long> views = new IdentityHashMap<>();

    private final Queue<Object> pending = new ArrayDeque<>();
    private boolean viewing;

    OfContents(Cluster cluster) {
      super(cluster);
    }

    long ofAll(Object root) {
      long sum = of(root, 0);
      for (Object node = pending.poll(); node != null; node = pending.poll()) {
        sum += tagged('N', ofParts(node, 0, true));
      }
      return sum;
    }

    /** An immutable class without {@code equals} can be part of a cycle, through a list. */
    @Override
    long ofInstance(Object object, int depth, boolean whole) {
      Shape shape = shapeOf(object);
      boolean node = !whole && shape.kind() == Shape.Kind.VALUE && !shape.byValue();
      return node ? ofOther(object, shape, depth) : super.ofInstance(object, depth, whole);
    }

    @Override
    long ofOther(Object object, Shape shape, int depth) {
      if (viewing || (shape.kind() == Shape.Kind.OPAQUE && depth < MOST_DEPTH)) {
        return 0;
      }
      Long view = views.get(object);
      if (view == null) {
        viewing = true;
        view = ofParts(object, 0, true);
        viewing = false;
        views.put(object, view);
        pending.add(object);
      }
      return view;
    }
  }

  /** Leaves out whatever is costly to look at, or could be changing. */
  private static final class OfCaptured extends Fingerprint {
    private static final int DEPTH = 2;

    OfCaptured(Cluster cluster) {
      super(cluster);
    }

    @Override
    long ofString(String text) {
      return tagged('s', text.hashCode());
    }

    @Override
    long ofComposite(Object object, int depth) {
      if (depth >= DEPTH) {
        return 0;
      } else if (object instanceof Map.Entry || object instanceof Optional) {
        return ofParts(object, depth + 1, false);
      }
      Shape shape = shapeOf(object);
      return switch (shape.kind()) {
        case VALUE, LAMBDA -> ofFields(object, shape, depth + 1);
        case TEXT ->
            shape.byValue() && object instanceof Comparable && !(object instanceof Buffer)
                ? ofParts(object, depth + 1, false)
                : 0;
        case MUTABLE, ENCODED, OPAQUE -> 0;
      };
    }

    @Override
    long ofOther(Object object, Shape shape, int depth) {
      return 0;
    }
  }
}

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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Calendar;
import java.util.Collection;
import java.util.Date;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedCollection;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Hashes an object's state to 64 bits that are the same for equal objects in every JVM. A {@link
 * Shape} says what the state of a class is. The subclasses differ in how far they follow
 * references. An instance belongs to one thread.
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
    OfTree tree = new OfTree(cluster);
    long hash = tree.of(contents, 0);
    return tree.isTooDeep() ? new OfWeb(cluster).ofAll(contents) : hash;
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

  /** Returns the part of an object that holds others, or whose size has no bound. */
  abstract long ofComposite(Object object, int depth);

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

  @SuppressWarnings("JavaUtilDate") // its text depends on the time zone
  final long ofParts(Object object, int depth) {
    if (object instanceof Record) {
      return ofInstance(object, shapeOf(object), depth);
    }
    return switch (object) {
      case Set<?> set -> ofUnordered(set, depth);
      case SequencedCollection<?> list -> ofOrdered(list, depth);
      case Collection<?> bag -> ofUnordered(bag, depth);
      case Map<?, ?> map -> ofMap(map, depth);
      case Map.Entry<?, ?> entry -> ofEntry(entry, depth);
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
      case MemorySegment segment
          when segment.scope().isAlive() && segment.isAccessibleBy(Thread.currentThread()) ->
          ofBytes(segment);
      case Class<?> type -> ofText(type.isHidden() ? type.getNestHost().getName() : type.getName());
      case Date date -> tagged('T', date.getTime());
      case Calendar calendar -> tagged('T', calendar.getTimeInMillis());
      case InetAddress address -> ofBytes(MemorySegment.ofArray(address.getAddress()));
      case Layout layout -> cluster.fingerprintOf(layout);
      case DataSpace<?, ?> _, TiledArray _ -> ofText(object.toString());
      default -> ofInstance(object, shapeOf(object), depth);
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

  private long ofEntry(Map.Entry<?, ?> entry, int depth) {
    return mix(tagged('E', of(entry.getKey(), depth)), of(entry.getValue(), depth));
  }

  private long ofMap(Map<?, ?> map, int depth) {
    long sum = 0;
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      sum += ofEntry(entry, depth);
    }
    return tagged('M', sum);
  }

  long ofInstance(Object object, Shape shape, int depth) {
    return switch (shape.kind()) {
      case VALUE, MUTABLE, LAMBDA -> ofFields(object, shape, depth);
      case TEXT -> mix(shape.tag(), ofText(object.toString()));
      case ENCODED -> ofEncoded(object, Objects.requireNonNull(shape.codec()));
      case OPAQUE -> 0;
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
    long ofComposite(Object object, int depth) {
      if (depth >= MOST_DEPTH) {
        throw refusal(object, "contains itself");
      }
      return ofParts(object, depth + 1);
    }

    @Override
    long ofInstance(Object object, Shape shape, int depth) {
      if (shape.kind() == Shape.Kind.MUTABLE) {
        throw refusal(object, "is mutable and has no equals");
      } else if (shape.kind() == Shape.Kind.OPAQUE && !shape.fields().isEmpty()) {
        throw refusal(object, "has fields that are not open to dev.heddle.core");
      } else if (shape.kind() == Shape.Kind.OPAQUE || shape.kind() == Shape.Kind.LAMBDA) {
        throw refusal(object, "has no state to go by");
      }
      try {
        return super.ofInstance(object, shape, depth);
      } catch (GraphMismatchException ofSomePart) {
        WireCodec<Object> codec = shape.codec();
        if (codec == null) {
          throw ofSomePart;
        }
        return ofEncoded(object, codec);
      }
    }

    private static GraphMismatchException refusal(Object part, String problem) {
      return new GraphMismatchException(
          "The ranks cannot compare a key, since %s %s. Use a number, a string or a record as the key, or register a codec for it"
              .formatted(part.getClass().getName(), problem));
    }
  }

  /** Takes in all that an object leads to, unless that has a cycle or a very long path. */
  private static final class OfTree extends Fingerprint {
    private record Seen(long hash, int height) {}

    /** Objects that many others share are hashed once. */
    private final IdentityHashMap<Object, Seen> seen = new IdentityHashMap<>();

    private int deepest;

    OfTree(Cluster cluster) {
      super(cluster);
    }

    /** Depends on the longest path alone, and so not on the order in which sets yield objects. */
    boolean isTooDeep() {
      return deepest >= MOST_DEPTH;
    }

    @Override
    long ofComposite(Object object, int depth) {
      Seen known = seen.get(object);
      if (known == null) {
        int before = deepest;
        deepest = isTooDeep() ? deepest : depth;
        long hash = isTooDeep() ? 0 : ofParts(object, depth + 1);
        known = new Seen(hash, deepest - depth);
        seen.put(object, known);
        deepest = before;
      }
      deepest = Math.max(deepest, depth + known.height);
      return known.hash;
    }
  }

  /**
   * Takes in any web of objects, by colour refinement: each round hashes every object with the
   * hashes that its neighbours had in the round before.
   */
  private static final class OfWeb extends Fingerprint {
    private static final int ROUNDS = 5;

    private final List<Object> objects = new ArrayList<>();
    private final IdentityHashMap<Object, Long> hashes = new IdentityHashMap<>();

    OfWeb(Cluster cluster) {
      super(cluster);
    }

    long ofAll(Object root) {
      var _ = of(root, 0);
      for (int round = 0; round < ROUNDS; round++) {
        List<Long> next = new ArrayList<>(objects.size());
        // The first round finds the objects as it goes.
        while (next.size() < objects.size()) {
          next.add(ofParts(objects.get(next.size()), 0));
        }
        for (int index = 0; index < next.size(); index++) {
          hashes.put(objects.get(index), next.get(index));
        }
      }
      // Whether equal objects are one or several is no difference.
      return mix(of(root, 0), hashes.values().stream().distinct().mapToLong(one -> one).sum());
    }

    @Override
    long ofComposite(Object object, int depth) {
      Long hash = hashes.putIfAbsent(object, 0L);
      if (hash == null) {
        objects.add(object);
      }
      return hash == null ? 0 : hash;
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
        return ofParts(object, depth + 1);
      }
      Shape shape = shapeOf(object);
      return switch (shape.kind()) {
        case VALUE, LAMBDA -> ofFields(object, shape, depth + 1);
        case TEXT ->
            shape.byValue() && object instanceof Comparable && !(object instanceof Buffer)
                ? ofParts(object, depth + 1)
                : 0;
        case MUTABLE, ENCODED, OPAQUE -> 0;
      };
    }
  }
}

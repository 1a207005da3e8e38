package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A value of one of several types, after that type's index among them by name. The index is offset
 * by a hash of all the names, so that ranks with different lists refuse each other's values.
 */
final class ChoiceCodec implements WireCodec<Object> {
  private static final Comparator<Class<?>> BY_NAME = Comparator.comparing(Class::getName);

  private final Class<?> declared;
  private final List<Class<?>> types;
  private final List<WireCodec<Object>> codecs;
  private final int offset;
  private final Map<Class<?>, Integer> indices = new ConcurrentHashMap<>();

  ChoiceCodec(Class<?> declared, Map<Class<?>, WireCodec<Object>> cases) {
    this.declared = declared;
    var sorted = cases.entrySet().stream().sorted(Map.Entry.comparingByKey(BY_NAME)).toList();
    types = sorted.stream().<Class<?>>map(Map.Entry::getKey).toList();
    codecs = sorted.stream().map(Map.Entry::getValue).toList();
    offset = types.stream().map(Class::getName).toList().hashCode();
  }

  /**
   * Returns the type itself or its nearest supertype among some; of unrelated ones, the first by
   * name.
   */
  static @Nullable Class<?> nearest(Collection<Class<?>> candidates, Class<?> type) {
    Class<?> nearest = null;
    for (Class<?> above :
        candidates.stream().filter(each -> each.isAssignableFrom(type)).sorted(BY_NAME).toList()) {
      if (nearest == null || nearest.isAssignableFrom(above)) {
        nearest = above;
      }
    }
    return nearest;
  }

  @Override
  public void encode(Object value, Encoder out) {
    Integer known = indices.get(value.getClass());
    int index = known != null ? known : indices.computeIfAbsent(value.getClass(), this::indexOf);
    out.writeInt(offset + index);
    codecs.get(index).encode(value, out);
  }

  private int indexOf(Class<?> type) {
    Class<?> nearest = nearest(types, type);
    if (nearest == null) {
      throw new IllegalArgumentException(
          "A %s cannot cross between ranks as a %s: declare its own type, or register a codec for it"
              .formatted(type.getTypeName(), declared.getTypeName()));
    }
    return types.indexOf(nearest);
  }

  @Override
  public Object decode(Decoder in) {
    int index = in.readInt() - offset;
    if (index < 0 || index >= codecs.size()) {
      throw new ClusterException(
          "a "
              + declared.getTypeName()
              + " is of no type known here; every rank must register the same codecs");
    }
    return codecs.get(index).decode(in);
  }
}

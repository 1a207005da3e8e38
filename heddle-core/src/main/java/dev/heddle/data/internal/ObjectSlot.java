package dev.heddle.data.internal;

import dev.heddle.memory.internal.Buffer;
import org.jspecify.annotations.Nullable;

/** A parcel that holds a Java object or, if its type is {@link Void}, a signal that holds none. */
public final class ObjectSlot<T> extends Slot<T> {
  private final Class<?> type;
  private final Class<?> wireType;
  private @Nullable T value;

  ObjectSlot(
      Family<T> family, @Nullable Object key, Class<?> type, Class<?> wireType, @Nullable T value) {
    super(family, key);
    this.wireType = wireType;
    this.type = type;
    this.value = value;
  }

  /** Returns the class whose codec takes the object to other ranks. */
  @SuppressWarnings("unchecked") // callers check the object
  public Class<T> wireType() {
    return (Class<T>) wireType;
  }

  @Override
  public boolean isSignal() {
    return type == Void.class;
  }

  @Override
  public boolean isBlank() {
    return value == null;
  }

  @Override
  public boolean isAtHand() {
    return value != null || isSignal();
  }

  @Override
  public long bytesToRead() {
    return NO_BUFFER;
  }

  @Override
  public long bytesToWrite() {
    return NO_BUFFER;
  }

  @Override
  public @Nullable T openRead(@Nullable Buffer buffer) {
    if (value == null && !isSignal()) {
      throw new IllegalStateException(this + " is read, but nothing has set it");
    }
    return value;
  }

  @Override
  public @Nullable T openWrite(@Nullable Buffer buffer, Start start) {
    return start == Start.CONTENTS ? openRead(null) : null;
  }

  @Override
  public void checkReplacement(@Nullable T opened, T replacement) {
    if (!type.isInstance(replacement)) {
      throw new IllegalArgumentException(
          this + " holds a " + type.getName() + ", not a " + replacement.getClass().getName());
    }
  }

  @Override
  public void commit(@Nullable T result) {
    if (result == null && !isSignal()) {
      throw new IllegalStateException(
          "The task declared a write of " + this + " but did not call set on its Access");
    }
    value = result;
  }

  @Override
  public void discard(int worker) {
    value = null;
  }

  @Override
  public Slot<T> twinIn(Store scope) {
    return new ObjectSlot<>(twinFamily(scope), key, type, wireType, null);
  }
}

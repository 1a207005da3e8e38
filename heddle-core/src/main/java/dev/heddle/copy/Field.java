package dev.heddle.copy;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** One value that every point of a layout has. Made by {@link Fields}. Immutable. */
public final class Field {
  private final int id;
  private final String name;
  private final MemoryLayout type;
  private final long byteSize;

  Field(int id, MemoryLayout type) {
    this.id = id;
    this.name = type.name().orElseGet(() -> Integer.toString(id));
    this.type = type.name().isPresent() ? type.withoutName() : type;
    this.byteSize = type.byteSize();
    if (byteSize == 0) {
      throw new IllegalArgumentException("Field " + this + " has no bytes");
    }
  }

  /** Returns the field's position when it was declared, which every selection of it keeps. */
  public int id() {
    return id;
  }

  /** Returns the declared name, or else the id in decimal. */
  public String name() {
    return name;
  }

  /** Returns the type of one value, without its name. */
  public MemoryLayout type() {
    return type;
  }

  /** Returns the size of one value. */
  public long byteSize() {
    return byteSize;
  }

  Field withOrder(ByteOrder order) {
    return type instanceof ValueLayout value
        ? new Field(id, value.withOrder(order).withName(name))
        : this;
  }

  /** Returns the Java type of a value in native byte order, or {@code void} for any other. */
  Class<?> nativeCarrier() {
    return type instanceof ValueLayout value && value.order() == ByteOrder.nativeOrder()
        ? value.carrier()
        : void.class;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Field field
        && field.id == id
        && field.name.equals(name)
        && field.type.equals(type);
  }

  @Override
  public int hashCode() {
    return 31 * id + name.hashCode();
  }

  @Override
  public String toString() {
    return "'" + name + "'";
  }
}

package dev.heddle.copy;

import java.lang.foreign.MemoryLayout;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * An ordered set of 1 to 65,536 fields, each found by id or by name. Immutable.
 *
 * {@snippet :
 * Fields particle = Fields.of(JAVA_DOUBLE.withName("x"), JAVA_INT.withName("charge"));
 * Fields species = Fields.uniform(4096, JAVA_DOUBLE);
 * Fields some = species.select(17, 3, 99);
 * }
 *
 * <p>An unknown or repeated field gives an {@link IllegalArgumentException} that names it.
 */
public final class Fields implements Iterable<Field> {
  private static final int MAX_COUNT = 65_536;
  private static final int SHOWN = 8;

  private final Field[] fields;
  private final Map<String, Integer> indexByName;

  /** Null when every field's id is its index. */
  private final @Nullable Map<Integer, Integer> indexById;

  private Fields(Field[] fields) {
    checkCount(fields.length);
    this.fields = fields;
    this.indexByName = HashMap.newHashMap(fields.length);
    boolean inOrder = true;
    for (int i = 0; i < fields.length; i++) {
      if (indexByName.put(fields[i].name(), i) != null) {
        throw new IllegalArgumentException("Field " + fields[i] + " is repeated");
      }
      inOrder &= fields[i].id() == i;
    }
    this.indexById = inOrder ? null : indexIds(fields);
  }

  /**
   * Declares fields with ids 0, 1, 2… A type is a value layout, or any other memory layout for
   * opaque bytes; its {@linkplain MemoryLayout#withName name} names the field, and its alignment is
   * kept.
   */
  public static Fields of(MemoryLayout... types) {
    return of(Arrays.asList(types));
  }

  /** Declares fields as {@link #of(MemoryLayout...)} does. */
  public static Fields of(List<? extends MemoryLayout> types) {
    var fields = new Field[types.size()];
    int id = 0;
    for (MemoryLayout type : types) {
      fields[id] = new Field(id, type);
      id++;
    }
    return new Fields(fields);
  }

  /** Declares {@code count} fields of one type, known by their ids 0, 1, 2… */
  public static Fields uniform(int count, MemoryLayout type) {
    checkCount(count);
    return of(Collections.nCopies(count, type.withoutName()));
  }

  /** Returns the fields with these ids, in this order. They keep their ids and names. */
  public Fields select(int... ids) {
    return new Fields(Arrays.stream(ids).mapToObj(this::byId).toArray(Field[]::new));
  }

  /** Returns the fields with these names, in this order. They keep their ids and names. */
  public Fields select(String... names) {
    return new Fields(Arrays.stream(names).map(this::byName).toArray(Field[]::new));
  }

  /** Returns the number of fields. */
  public int size() {
    return fields.length;
  }

  /**
   * Returns the field at a position in this order.
   *
   * @throws IndexOutOfBoundsException if there is no such position
   */
  public Field get(int index) {
    return fields[Objects.checkIndex(index, fields.length)];
  }

  /** Returns the field with an id. */
  public Field byId(int id) {
    return fields[indexOf(id)];
  }

  /** Returns the field with a name. */
  public Field byName(String name) {
    return fields[indexOf(name)];
  }

  @Override
  public Iterator<Field> iterator() {
    return Arrays.asList(fields).iterator();
  }

  Fields withOrder(ByteOrder order) {
    return new Fields(Arrays.stream(fields).map(f -> f.withOrder(order)).toArray(Field[]::new));
  }

  int indexOf(int id) {
    int index = indexById == null ? id : indexById.getOrDefault(id, -1);
    if (index < 0 || index >= fields.length) {
      throw new IllegalArgumentException("There is no field with id " + id + " among " + this);
    }
    return index;
  }

  int indexOf(String name) {
    Integer index = indexByName.get(Objects.requireNonNull(name, "name"));
    if (index == null) {
      throw new IllegalArgumentException("There is no field '" + name + "' among " + this);
    }
    return index;
  }

  /** Returns the index here of the field that has the name of each of {@code others}. */
  int[] indicesOf(Fields others) {
    int[] indices = new int[others.size()];
    for (int i = 0; i < indices.length; i++) {
      String name = others.get(i).name();
      indices[i] = i < fields.length && fields[i].name().equals(name) ? i : indexOf(name);
    }
    return indices;
  }

  private static Map<Integer, Integer> indexIds(Field[] fields) {
    Map<Integer, Integer> index = HashMap.newHashMap(fields.length);
    for (int i = 0; i < fields.length; i++) {
      index.put(fields[i].id(), i);
    }
    return index;
  }

  private static void checkCount(int count) {
    if (count < 1 || count > MAX_COUNT) {
      throw new IllegalArgumentException("Expected 1 to " + MAX_COUNT + " fields, not " + count);
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Fields that && Arrays.equals(fields, that.fields);
  }

  @Override
  public int hashCode() {
    return 31 * fields.length + fields[0].hashCode();
  }

  @Override
  public String toString() {
    var text = new StringJoiner(", ", "[", "]");
    for (int i = 0; i < Math.min(SHOWN, fields.length); i++) {
      text.add(fields[i].name());
    }
    if (fields.length > SHOWN) {
      text.add("and " + (fields.length - SHOWN) + " more");
    }
    return text.toString();
  }
}

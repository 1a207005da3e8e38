package dev.heddle.cluster.internal;

import static java.lang.invoke.MethodType.methodType;

import dev.heddle.cluster.ClusterException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A record as its components in order, each reference after a byte that says whether it is there.
 * Decoding calls the canonical constructor, so the record's own checks apply.
 *
 * <p>Each direction is one method handle, which the JIT compiles to straight code with no boxing.
 */
final class RecordCodec implements WireCodec<Object> {
  private static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();

  /** How the methods of {@link Encoder} and {@link Decoder} name each primitive. */
  private static final Map<Class<?>, String> PRIMITIVES =
      Map.of(
          boolean.class,
          "Boolean",
          byte.class,
          "Byte",
          short.class,
          "Short",
          char.class,
          "Char",
          int.class,
          "Int",
          long.class,
          "Long",
          float.class,
          "Float",
          double.class,
          "Double");

  /** One component's {@code (Encoder, T)void} and {@code (Decoder)T}. */
  private record Handles(MethodHandle write, MethodHandle read) {}

  private final Class<?> type;
  private final MethodHandle writer;
  private final MethodHandle reader;

  RecordCodec(Class<?> type, Codecs codecs, String path, List<Class<?>> enclosing) {
    this.type = type;
    List<Class<?>> inside = new ArrayList<>(enclosing);
    inside.add(type);
    RecordComponent[] parts = type.getRecordComponents();
    MethodHandle[] reads = new MethodHandle[parts.length];
    MethodHandle write = MethodHandles.empty(methodType(void.class, Encoder.class, Object.class));
    try {
      // A fold runs before what it is added to, hence from the last component.
      for (int index = parts.length - 1; index >= 0; index--) {
        RecordComponent part = parts[index];
        Handles handles =
            part.getType().isPrimitive()
                ? ofPrimitive(part.getType())
                : ofReference(
                    part.getType(),
                    codecs.find(part.getGenericType(), path + "." + part.getName(), inside));
        MethodHandle accessor = LOOKUP.unreflect(open(type, part.getAccessor()));
        MethodHandle step = MethodHandles.filterArguments(handles.write, 1, accessor);
        write = MethodHandles.foldArguments(write, step.asType(write.type()));
        reads[index] = handles.read;
      }
      Class<?>[] types =
          Arrays.stream(parts).map(RecordComponent::getType).toArray(Class<?>[]::new);
      MethodHandle create =
          LOOKUP.unreflectConstructor(open(type, type.getDeclaredConstructor(types)));
      writer = write;
      reader =
          MethodHandles.permuteArguments(
                  MethodHandles.filterArguments(create, 0, reads),
                  methodType(type, Decoder.class),
                  new int[parts.length])
              .asType(methodType(Object.class, Decoder.class));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("No codec can be derived for " + type, e);
    }
  }

  private static Handles ofPrimitive(Class<?> type) throws ReflectiveOperationException {
    String name = PRIMITIVES.get(type);
    return new Handles(
        LOOKUP.findVirtual(Encoder.class, "write" + name, methodType(void.class, type)),
        LOOKUP.findVirtual(Decoder.class, "read" + name, methodType(type)));
  }

  private static Handles ofReference(Class<?> type, WireCodec<Object> codec)
      throws ReflectiveOperationException {
    var writing = methodType(void.class, WireCodec.class, Encoder.class, Object.class);
    var reading = methodType(Object.class, WireCodec.class, Decoder.class);
    return new Handles(
        LOOKUP
            .findStatic(RecordCodec.class, "writeNullable", writing)
            .bindTo(codec)
            .asType(methodType(void.class, Encoder.class, type)),
        LOOKUP
            .findStatic(RecordCodec.class, "readNullable", reading)
            .bindTo(codec)
            .asType(methodType(type, Decoder.class)));
  }

  private static <M extends AccessibleObject> M open(Class<?> type, M member) {
    if (!member.trySetAccessible()) {
      throw new IllegalArgumentException(
          "%s cannot cross between ranks: give it a codec, or open %s to dev.heddle.core"
              .formatted(type.getName(), type.getPackageName()));
    }
    return member;
  }

  @Override
  public void encode(Object value, Encoder out) {
    try {
      writer.invokeExact(out, value);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new IllegalArgumentException("An accessor of " + type.getName() + " failed: " + e, e);
    }
  }

  @Override
  public Object decode(Decoder in) {
    try {
      return (Object) reader.invokeExact(in);
    } catch (ClusterException | VirtualMachineError e) {
      throw e;
    } catch (Throwable e) {
      throw new ClusterException(type.getName() + " refuses its components: " + e, e);
    }
  }

  static void writeNullable(WireCodec<Object> codec, Encoder out, @Nullable Object value) {
    out.writeBoolean(value != null);
    if (value != null) {
      codec.encode(value, out);
    }
  }

  static @Nullable Object readNullable(WireCodec<Object> codec, Decoder in) {
    return in.readBoolean() ? codec.decode(in) : null;
  }
}

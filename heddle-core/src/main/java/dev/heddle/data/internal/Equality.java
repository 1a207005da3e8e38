package dev.heddle.data.internal;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeElement;
import java.lang.classfile.MethodModel;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.runtime.ObjectMethods;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * What a class's {@code equals} depends on. Reflection cannot tell the compiler's methods of a
 * record from ones that ignore some difference, nor a field that is compared from a cache, so this
 * reads the class files.
 */
public final class Equality {
  /** A method of {@code Object}. */
  public enum Method {
    EQUALS("equals", "(Ljava/lang/Object;)Z"),
    HASH_CODE("hashCode", "()I"),
    TO_STRING("toString", "()Ljava/lang/String;");

    private final String name;
    private final String descriptor;

    Method(String name, String descriptor) {
      this.name = name;
      this.descriptor = descriptor;
    }

    /** Returns the class whose version of this method a type has. */
    public Class<?> declarerIn(Class<?> type) {
      try {
        return (this == EQUALS ? type.getMethod(name, Object.class) : type.getMethod(name))
            .getDeclaringClass();
      } catch (NoSuchMethodException ofAnInterface) {
        return Object.class;
      }
    }
  }

  /** The type and its superclasses, up to the first of the JDK's. */
  private final List<Class<?>> classes = new ArrayList<>();

  /** The methods of each of those, or none if its class file cannot be read. */
  private final List<List<MethodModel>> methods = new ArrayList<>();

  public Equality(Class<?> type) {
    for (Class<?> next = type; next != null && !isOfJdk(next); next = next.getSuperclass()) {
      classes.add(next);
      methods.add(methodsOf(next));
    }
  }

  public static boolean isOfJdk(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    return loader == null || loader.equals(ClassLoader.getPlatformClassLoader());
  }

  private static List<MethodModel> methodsOf(Class<?> type) {
    try (InputStream bytes = type.getResourceAsStream("/" + internalName(type) + ".class")) {
      return bytes == null ? List.of() : ClassFile.of().parse(bytes.readAllBytes()).methods();
    } catch (IOException | IllegalArgumentException unreadable) {
      return List.of();
    }
  }

  private static String internalName(Class<?> type) {
    return type.getName().replace('.', '/');
  }

  /** Returns whether the type is a record that has the compiler's version of a method. */
  public boolean isImplicit(Method method) {
    String generator = ObjectMethods.class.descriptorString();
    return codeOf(0, method.name, method.descriptor).stream()
        .anyMatch(
            element ->
                element instanceof InvokeDynamicInstruction call
                    && call.bootstrapMethod().owner().descriptorString().equals(generator));
  }

  /** Returns the fields that hold an instance's own state, in an order that all JVMs share. */
  public List<Field> stateFields() {
    List<Field> fields = allFields();
    fields.removeIf(
        field ->
            Modifier.isTransient(field.getModifiers())
                || (field.isSynthetic() && field.getName().startsWith("this$")));
    return fields;
  }

  /** Returns the fields that {@code equals} reads, or else the {@link #stateFields}. */
  public List<Field> comparedFields() {
    List<Field> compared = fieldsReadBy(Method.EQUALS);
    List<Field> hashed = fieldsReadBy(Method.HASH_CODE);
    if (compared.size() > 1) {
      compared.removeIf(field -> isCachedHash(field, hashed));
    }
    return compared.isEmpty() ? stateFields() : compared;
  }

  /** Comparing cached hashes first is a common shortcut, and they may differ between JVMs. */
  private static boolean isCachedHash(Field field, List<Field> hashed) {
    return field.getType() == int.class
        && field.getName().toLowerCase(Locale.ROOT).contains("hash")
        && hashed.contains(field)
        && (hashed.size() == 1 || !Modifier.isFinal(field.getModifiers()));
  }

  private List<Field> allFields() {
    List<Field> fields = new ArrayList<>();
    for (Class<?> type : classes) {
      List.of(type.getDeclaredFields()).stream()
          .filter(field -> !Modifier.isStatic(field.getModifiers()))
          .sorted(Comparator.comparing(Field::getName))
          .forEach(fields::add);
    }
    return fields;
  }

  private List<Field> fieldsReadBy(Method method) {
    Set<String> read = new HashSet<>();
    follow(0, method.name, method.descriptor, new HashSet<>(), read);
    List<Field> fields = allFields();
    fields.removeIf(field -> !read.contains(field.getName()));
    return fields;
  }

  /** Collects the fields that a method reads, itself or through other methods of the type. */
  private void follow(
      int level, String name, String descriptor, Set<String> seen, Set<String> read) {
    if (!seen.add(level + name + descriptor)) {
      return;
    }
    List<String> owners = classes.stream().map(Equality::internalName).toList();
    for (CodeElement element : codeOf(level, name, descriptor)) {
      if (element instanceof FieldInstruction use
          && use.opcode() == Opcode.GETFIELD
          && owners.contains(use.owner().asInternalName())) {
        read.add(use.name().stringValue());
      } else if (element instanceof InvokeInstruction call) {
        int owner = owners.indexOf(call.owner().asInternalName());
        if (owner >= 0) {
          int start = call.opcode() == Opcode.INVOKEVIRTUAL ? 0 : owner;
          follow(start, call.name().stringValue(), call.type().stringValue(), seen, read);
        }
      }
    }
  }

  /** Returns the code of the nearest method, from the class at {@code level} upwards. */
  private List<CodeElement> codeOf(int level, String name, String descriptor) {
    return methods.stream()
        .skip(level)
        .flatMap(List::stream)
        .filter(
            method ->
                method.methodName().equalsString(name)
                    && method.methodType().equalsString(descriptor))
        .findFirst()
        .flatMap(MethodModel::code)
        .map(code -> code.elementList())
        .orElse(List.of());
  }
}

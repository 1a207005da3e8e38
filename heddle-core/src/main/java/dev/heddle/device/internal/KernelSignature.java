package dev.heddle.device.internal;

import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.ElementType;
import dev.heddle.device.DeviceMemory;
import dev.heddle.device.Kernel;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A kernel's parameters, against which arguments are checked without a compiler. Immutable. */
public final class KernelSignature {
  /** Stands for a buffer that does not exist yet. */
  public record Marker(Layout layout, boolean writable) {}

  private final String kernel;
  private final List<Parameter> parameters;

  /** The indices of the symmetric parameters. */
  private final BitSet symmetric = new BitSet();

  /** The first word of the kernel that needs a collective launch, if there is one. */
  private final @Nullable String collectiveWord;

  KernelSignature(String kernel, List<Parameter> parameters, @Nullable String collectiveWord) {
    this.collectiveWord = collectiveWord;
    for (int i = 0; i < parameters.size(); i++) {
      symmetric.set(i, collectiveWord != null && parameters.get(i).isSymmetric());
    }
    this.kernel = kernel;
    this.parameters = List.copyOf(parameters);
  }

  public static KernelSignature of(Kernel kernel) {
    return ((KernelDefinition) kernel).signature();
  }

  List<Parameter> parameters() {
    return parameters;
  }

  boolean isCollective() {
    return collectiveWord != null;
  }

  /**
   * Checks an ordinary launch's arguments, each a {@link Marker}, a {@link DeviceMemory} or a boxed
   * number.
   *
   * @throws IllegalArgumentException for a wrong count or type, data of another type than its
   *     pointer's, a read-only buffer for a pointer that is not {@code const}, or a kernel that
   *     needs a collective launch
   */
  public void check(@Nullable Object[] arguments) {
    checkOrdinary();
    checkCollective(arguments);
  }

  /** Like {@link #check}, for a collective launch. A symmetric parameter takes a {@link Layout}. */
  public void checkCollective(@Nullable Object[] arguments) {
    checkCount(arguments);
    for (int i = 0; i < arguments.length; i++) {
      Object _ = convert(i, arguments[i]);
    }
  }

  /** Checks arguments, and returns a copy in which each number has its parameter's exact type. */
  Object[] convert(@Nullable Object[] arguments, boolean collective) {
    if (!collective) {
      checkOrdinary();
    }
    checkCount(arguments);
    Object[] converted = new Object[arguments.length];
    for (int i = 0; i < arguments.length; i++) {
      converted[i] = convert(i, arguments[i]);
    }
    return converted;
  }

  private void checkOrdinary() {
    if (collectiveWord != null) {
      throw new IllegalArgumentException(
          "Kernel %s uses %s, so it runs only in a collective task"
              .formatted(kernel, collectiveWord));
    }
  }

  private void checkCount(@Nullable Object[] arguments) {
    if (arguments.length != parameters.size()) {
      throw new IllegalArgumentException(
          "Kernel %s(%s) takes %d arguments, not %d"
              .formatted(
                  kernel,
                  String.join(", ", parameters.stream().map(Parameter::declaration).toList()),
                  parameters.size(),
                  arguments.length));
    }
  }

  private Object convert(int index, @Nullable Object argument) {
    Parameter.Type type = parameters.get(index).type();
    if (symmetric.get(index)) {
      if (argument instanceof Layout layout) {
        checkElements(index, layout);
        return argument;
      }
      throw refusal(index, "is a symmetric buffer, and takes its Layout");
    }
    if (argument instanceof Marker || argument instanceof DeviceMemory) {
      if (argument instanceof Marker marker && !marker.writable && type == Parameter.Type.POINTER) {
        throw refusal(index, "is not const, but the task only reads the parcel given for it");
      }
      if (!type.isPointer() && type != Parameter.Type.POINTER_OR_LONG) {
        throw refusal(index, "takes " + type.description() + ", not a parcel");
      }
      checkElements(
          index,
          argument instanceof Marker marker ? marker.layout : ((DeviceBuffer) argument).layout());
      return argument;
    }
    Object value = parameters.get(index).convert(argument);
    if (value == null) {
      String given = argument == null ? "null" : "the " + argument.getClass().getSimpleName();
      throw refusal(
          index,
          "takes %s, not %s%s"
              .formatted(
                  type.description(),
                  given,
                  argument instanceof Number ? " " + argument : " given"));
    }
    return value;
  }

  private void checkElements(int index, @Nullable Layout layout) {
    ElementType element = parameters.get(index).element();
    if (element != null && layout != null && !Pointees.fits(element, layout.fields())) {
      throw refusal(
          index,
          "points to %s, but the data given for it holds %s"
              .formatted(element, Pointees.namesOf(layout.fields())));
    }
  }

  private IllegalArgumentException refusal(int index, String reason) {
    return new IllegalArgumentException(
        "Parameter %d of kernel %s (%s) %s"
            .formatted(index + 1, kernel, parameters.get(index).declaration(), reason));
  }
}

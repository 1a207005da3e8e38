package dev.heddle.linalg.api;

import static dev.heddle.linalg.api.PublicApi.TYPES;
import static dev.heddle.linalg.api.PublicApi.visible;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.cluster.Codec;
import dev.heddle.copy.Accessor;
import dev.heddle.device.DeviceStream;
import dev.heddle.graph.Access;
import dev.heddle.graph.TaskSpace;
import dev.heddle.machine.Settings;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.TypeVariable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A null is refused by the call that gets it, and not later by a worker. */
class NullArgumentsTest {
  /** Users implement the first, and the others exist only inside a body. */
  private static final Set<Class<?>> OUT_OF_REACH =
      Set.of(Codec.class, Access.class, DeviceStream.class);

  @Test
  @Timeout(60)
  void everyMethodRefusesEveryNullThatItDoesNotDeclare(@TempDir Path folder) throws Exception {
    List<String> faults = new ArrayList<>();
    int calls = 0;
    try (Heddle heddle = Heddle.builder().settings(Settings.empty()).threads(1).start()) {
      for (Method method : methods()) {
        Parameter[] parameters = method.getParameters();
        for (int index = 0; index < parameters.length; index++) {
          if (refusesNull(parameters[index])) {
            calls++;
            // The other arguments must be in range: 0 for an index, and 1 for a size.
            Throwable thrown = null;
            for (int number = 0;
                number <= 1 && !(thrown instanceof NullPointerException);
                number++) {
              try (var samples = new Samples(heddle, folder, number)) {
                thrown = callWithNull(method, index, samples);
              }
            }
            if (!(thrown instanceof NullPointerException)) {
              faults.add("%s, argument %d, threw %s".formatted(method, index, thrown));
            }
          }
        }
      }
    }
    assertThat(calls).isGreaterThan(300);
    assertThat(String.join("\n", faults)).isEmpty();
  }

  private static List<Method> methods() {
    return TYPES.stream()
        .filter(type -> !OUT_OF_REACH.contains(type))
        .filter(type -> type.getEnclosingClass() != Accessor.class) // They only call the segment.
        .filter(type -> !type.isAnnotationPresent(FunctionalInterface.class))
        .flatMap(type -> visible(type.getDeclaredMethods()).stream())
        .filter(method -> !method.getName().equals("blockTeams")) // Only in a collective.
        .toList();
  }

  private static boolean refusesNull(Parameter parameter) {
    boolean mayBeNull =
        parameter.getAnnotatedType().isAnnotationPresent(Nullable.class)
            || (parameter.getParameterizedType() instanceof TypeVariable<?> variable
                && Stream.of(variable.getAnnotatedBounds())
                    .anyMatch(bound -> bound.isAnnotationPresent(Nullable.class)));
    return !parameter.getType().isPrimitive() && !mayBeNull;
  }

  /** Returns what the call throws, or null. */
  private static Throwable callWithNull(Method method, int index, Samples samples)
      throws IllegalAccessException {
    Object receiver =
        Modifier.isStatic(method.getModifiers()) ? null : samples.of(method.getDeclaringClass());
    if (receiver instanceof TaskSpace<?> space && method.getName().startsWith("create")) {
      space.define((_, task) -> task.run(() -> {}));
    }
    Object[] arguments = Stream.of(method.getParameterTypes()).map(samples::of).toArray();
    arguments[index] = null;
    try {
      method.invoke(receiver, arguments);
      return null;
    } catch (InvocationTargetException e) {
      return e.getCause();
    }
  }
}

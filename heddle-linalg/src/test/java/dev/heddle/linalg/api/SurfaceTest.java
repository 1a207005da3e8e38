package dev.heddle.linalg.api;

import static dev.heddle.linalg.api.PublicApi.TYPES;
import static dev.heddle.linalg.api.PublicApi.visible;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.cluster.Codec;
import dev.heddle.graph.Task;
import dev.heddle.linalg.SparseCholesky;
import java.lang.reflect.Executable;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

/** The rules that let the API grow without breaking a program, as far as a machine can see them. */
class SurfaceTest {
  private static final Pattern TYPE_NAME = Pattern.compile("(?:[a-z]\\w*\\.)+[A-Z][\\w$]*");

  @Test
  void theSurfaceIsFound() {
    assertThat(TYPES).contains(Heddle.Builder.class, Task.Body.class, SparseCholesky.class);
  }

  @Test
  void signaturesNameOnlyTheJdkAndTheApi() {
    Set<String> api = TYPES.stream().map(Class::getName).collect(Collectors.toSet());
    for (Class<?> type : TYPES) {
      for (String signature : signatures(type)) {
        assertThat(TYPE_NAME.matcher(signature).results().map(MatchResult::group))
            .as(signature)
            .allMatch(name -> name.startsWith("java.") || api.contains(name));
      }
    }
  }

  private static List<String> signatures(Class<?> type) {
    List<String> signatures = new ArrayList<>(List.of(type.toGenericString()));
    List<Type> supertypes = new ArrayList<>(List.of(type.getGenericInterfaces()));
    if (type.getGenericSuperclass() != null) {
      supertypes.add(type.getGenericSuperclass());
    }
    supertypes.forEach(above -> signatures.add(type + " extends " + above.getTypeName()));
    List<Executable> calls = new ArrayList<>(visible(type.getDeclaredMethods()));
    calls.addAll(visible(type.getDeclaredConstructors()));
    calls.forEach(call -> signatures.add(call.toGenericString()));
    return signatures;
  }

  @Test
  void usersImplementOnlyBodiesAndCodecs() {
    assertThat(TYPES)
        .filteredOn(type -> !type.isSealed() && !Modifier.isFinal(type.getModifiers()))
        .allMatch(
            type -> type == Codec.class || type.isAnnotationPresent(FunctionalInterface.class));
  }

  /** A switch over a type whose kinds are all public would stop compiling when one is added. */
  @Test
  void noSwitchCanListAllKindsOfASealedType() {
    assertThat(TYPES)
        .filteredOn(type -> type.isSealed() && Modifier.isAbstract(type.getModifiers()))
        .noneMatch(type -> TYPES.containsAll(List.of(type.getPermittedSubclasses())));
  }

  @Test
  void stateIsHiddenAndOnlyExceptionsHaveConstructors() {
    for (Class<?> type : TYPES) {
      assertThat(type.isRecord()).as("%s is a record, which cannot grow", type).isFalse();
      assertThat(visible(type.getDeclaredFields())).allMatch(field -> field.isEnumConstant());
      if (!Throwable.class.isAssignableFrom(type)) {
        assertThat(visible(type.getDeclaredConstructors())).isEmpty();
      }
    }
  }

  /** On the class path, tools do not see the module's own mark. */
  @Test
  void everyPackageIsNullMarked() {
    assertThat(TYPES.stream().map(Class::getPackage).distinct())
        .allMatch(exported -> exported.isAnnotationPresent(NullMarked.class));
  }

  /** The compiler then keeps the solver to what any user has. */
  @Test
  void coreExportsNothingMoreToTheSolver() {
    assertThat(PublicApi.declaration("core")).doesNotContain("dev.heddle.linalg");
  }
}

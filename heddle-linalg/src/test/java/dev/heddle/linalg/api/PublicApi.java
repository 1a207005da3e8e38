package dev.heddle.linalg.api;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the published modules export to everyone. This module is the lowest that sees all of it. */
final class PublicApi {
  private static final Path ROOT = Path.of(System.getProperty("heddle.test.root"));
  private static final Pattern EXPORT = Pattern.compile("exports ([\\w.]+);");
  private static final List<String> MODULES =
      List.of("core", "linalg", "cli", "cuda", "opencl", "mpi");

  /** The public types, nested ones included. */
  static final List<Class<?>> TYPES =
      MODULES.stream().flatMap(PublicApi::topLevelTypes).flatMap(PublicApi::withNested).toList();

  private PublicApi() {}

  /** Returns a module's declaration. Tests run on the class path, where it cannot be asked for. */
  static String declaration(String module) {
    try {
      return Files.readString(sources(module).resolve("module-info.java"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the members that a user's code can name. */
  static <M extends Member> List<M> visible(M[] members) {
    List<M> visible = new ArrayList<>();
    for (M member : members) {
      if (isVisible(member.getModifiers()) && !member.isSynthetic()) {
        visible.add(member);
      }
    }
    return visible;
  }

  private static boolean isVisible(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }

  private static Path sources(String module) {
    return ROOT.resolve("heddle-" + module, "src", "main", "java");
  }

  private static Stream<Class<?>> topLevelTypes(String module) {
    return EXPORT
        .matcher(declaration(module))
        .results()
        .flatMap(export -> typesIn(module, export.group(1)));
  }

  private static Stream<Class<?>> typesIn(String module, String exported) {
    try (Stream<Path> files = Files.list(sources(module).resolve(exported.replace('.', '/')))) {
      return files
          .map(file -> file.getFileName().toString().replace(".java", ""))
          .filter(name -> !name.contains("-") && Character.isUpperCase(name.charAt(0)))
          .sorted()
          .<Class<?>>map(name -> load(exported + "." + name))
          .toList()
          .stream();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Class<?> load(String name) {
    try {
      return Class.forName(name, false, PublicApi.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new AssertionError(name + " is exported, but not by core or linalg", e);
    }
  }

  private static Stream<Class<?>> withNested(Class<?> type) {
    return isVisible(type.getModifiers())
        ? Stream.concat(
            Stream.of(type), Stream.of(type.getDeclaredClasses()).flatMap(PublicApi::withNested))
        : Stream.empty();
  }
}

package dev.heddle.apicheck;

import static japicmp.model.JApiCompatibilityChangeType.METHOD_ABSTRACT_ADDED_IN_IMPLEMENTED_INTERFACE;
import static japicmp.model.JApiCompatibilityChangeType.METHOD_ADDED_TO_INTERFACE;

import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.filter.JavadocLikePackageFilter;
import japicmp.model.AccessModifier;
import japicmp.model.JApiClass;
import japicmp.model.JApiCompatibility;
import japicmp.model.JApiCompatibilityChangeType;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleDescriptor.Exports;
import java.lang.module.ModuleDescriptor.Requires;
import java.lang.module.ModuleFinder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javassist.CtClass;

/**
 * Finds what in a new version of a module breaks the binaries or the sources of its users. The API
 * is what the old version exports to everyone. japicmp compares its types; modules and sealing,
 * which japicmp does not know, are compared here.
 */
final class Breaks {
  /** Changes that break only those who implement an interface. */
  private static final Set<JApiCompatibilityChangeType> GROWTH =
      Set.of(METHOD_ADDED_TO_INTERFACE, METHOD_ABSTRACT_ADDED_IN_IMPLEMENTED_INTERFACE);

  /** One version of a module: its jar, and the jars that it needs. */
  record Version(Path jar, List<Path> libraries) {
    ModuleDescriptor descriptor() {
      return ModuleFinder.of(jar).findAll().iterator().next().descriptor();
    }

    List<String> classPath() {
      return Stream.concat(Stream.of(jar), libraries.stream()).map(Path::toString).toList();
    }
  }

  private Breaks() {}

  /** Returns a line for each break. */
  static List<String> between(Version old, Version current) {
    List<String> breaks = new ArrayList<>();
    Set<String> lost = new HashSet<>(promises(old.descriptor()));
    lost.removeAll(promises(current.descriptor()));
    lost.forEach(promise -> breaks.add("module-info.java no longer says: " + promise));
    compare(old, current).forEach(type -> addBreaks(type, breaks));
    return breaks;
  }

  private static Set<String> promises(ModuleDescriptor module) {
    Stream<String> transitive =
        module.requires().stream()
            .filter(required -> required.modifiers().contains(Requires.Modifier.TRANSITIVE))
            .map(required -> "requires transitive " + required.name());
    return Stream.of(
            Stream.of("module " + module.name()),
            api(module).map(name -> "exports " + name),
            transitive)
        .flatMap(lines -> lines)
        .collect(Collectors.toSet());
  }

  private static Stream<String> api(ModuleDescriptor module) {
    return module.exports().stream().filter(export -> !export.isQualified()).map(Exports::source);
  }

  private static List<JApiClass> compare(Version old, Version current) {
    var options = new JarArchiveComparatorOptions();
    options.setAccessModifier(AccessModifier.PROTECTED);
    options.setClassPathMode(JarArchiveComparatorOptions.ClassPathMode.TWO_SEPARATE_CLASSPATHS);
    options.setOldClassPath(old.classPath());
    options.setNewClassPath(current.classPath());
    api(old.descriptor())
        .forEach(
            name ->
                options
                    .getFilters()
                    .getIncludes()
                    .add(new JavadocLikePackageFilter(name, /* exclusive= */ true)));
    return new JarArchiveComparator(options)
        .compare(
            new JApiCmpArchive(old.jar().toFile(), "old"),
            new JApiCmpArchive(current.jar().toFile(), "new"));
  }

  private static void addBreaks(JApiClass type, List<String> breaks) {
    if (type.getOldClass().isEmpty()) {
      return;
    }
    String name = type.getFullyQualifiedName();
    boolean mayGrow = isSealed(type.getOldClass().orElseThrow());
    if (!mayGrow && type.getNewClass().filter(Breaks::isSealed).isPresent()) {
      breaks.add(name + ": CLASS_NOW_SEALED");
    }
    List<Part> parts = new ArrayList<>();
    parts.add(new Part(name, type));
    parts.add(new Part(name, type.getSuperclass()));
    type.getInterfaces().forEach(parent -> parts.add(new Part(name, parent)));
    type.getGenericTemplates().forEach(variable -> parts.add(new Part(name, variable)));
    type.getFields().forEach(field -> parts.add(new Part(name + "." + field.getName(), field)));
    Stream.concat(type.getConstructors().stream(), type.getMethods().stream())
        .forEach(
            method -> {
              String label = name + "." + method.getName() + "()";
              parts.add(new Part(label, method));
              method.getParameters().forEach(parameter -> parts.add(new Part(label, parameter)));
            });
    type.getMethods()
        .forEach(
            method ->
                parts.add(new Part(name + "." + method.getName() + "()", method.getReturnType())));
    for (Part part : parts) {
      part.element().getCompatibilityChanges().stream()
          .filter(change -> !change.isBinaryCompatible() || !change.isSourceCompatible())
          .filter(change -> !(mayGrow && GROWTH.contains(change.getType())))
          .forEach(change -> breaks.add(part.label() + ": " + change.getType()));
    }
  }

  private record Part(String label, JApiCompatibility element) {}

  private static boolean isSealed(CtClass type) {
    return !type.isEnum() && type.getClassFile2().getAttribute("PermittedSubclasses") != null;
  }
}

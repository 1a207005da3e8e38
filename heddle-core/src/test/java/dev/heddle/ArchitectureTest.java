package dev.heddle;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.GeneralCodingRules;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  /** Lowest first; {@code dev.heddle} itself is above them all. */
  private static final List<String> LAYERS =
      List.of(
          "machine", "memory", "trace", "queue", "loop", "copy", "device", "cluster", "data",
          "graph");

  private static final JavaClasses CORE =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPath(Path.of("target", "classes"));

  @Test
  void eachPackageUsesOnlyThoseBelowIt() {
    for (int layer = 0; layer < LAYERS.size(); layer++) {
      String[] above =
          Stream.concat(LAYERS.stream().skip(layer + 1).map(this::tree), Stream.of("dev.heddle"))
              .toArray(String[]::new);
      noClasses()
          .that()
          .resideInAPackage(tree(LAYERS.get(layer)))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(above)
          .allowEmptyShould(true)
          .check(CORE);
    }
  }

  @Test
  void everyPackageHasALayer() {
    noClasses()
        .that()
        .resideInAPackage("dev.heddle.*..")
        .should()
        .resideOutsideOfPackages(LAYERS.stream().map(this::tree).toArray(String[]::new))
        .check(CORE);
  }

  @Test
  void theRuntimePrintsNothingAndUsesNoUnsafe() {
    GeneralCodingRules.NO_CLASSES_SHOULD_ACCESS_STANDARD_STREAMS.check(CORE);
    noClasses().should().dependOnClassesThat().resideInAPackage("sun..").check(CORE);
  }

  private String tree(String layer) {
    return "dev.heddle." + layer + "..";
  }
}

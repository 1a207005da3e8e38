package dev.heddle.cli.ranks;

/**
 * Adds the Vector API to a JVM that the launcher started without it.
 *
 * <p>With {@code --add-modules jdk.incubator.vector}, a JVM takes neither its module graph nor
 * linked classes from an archive, which makes a small job half again as slow, and it prints a
 * warning that no flag turns off. So the launcher exports the JDK's own way to add a system module
 * later. The module has the same class loader and privileges either way, and C2 compiles it alike.
 */
public final class VectorModule {
  private static final String NAME = "jdk.incubator.vector";

  private VectorModule() {}

  /**
   * Makes the module present if it can, and tells whether it is. The solver looks for it once, so
   * this comes first in every process that factors. Any thread, any number of times.
   */
  public static boolean load() {
    if (ModuleLayer.boot().findModule(NAME).isPresent()) {
      return true;
    }
    try {
      Class.forName("jdk.internal.module.Modules")
          .getMethod("loadModule", String.class)
          .invoke(null, NAME);
      return true;
    } catch (ReflectiveOperationException notExportedOrNotInThisJdk) {
      return false;
    }
  }
}

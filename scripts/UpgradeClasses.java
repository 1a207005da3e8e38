import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassFileVersion;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeTransform;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.stream.Stream;

/**
 * Rewrites the Java 5 classes of a jar as Java 8 classes with the same instructions. The JVM's
 * class archive takes only classes that have stack maps, and picocli's have none.
 */
final class UpgradeClasses {
  private static final String NOTICE =
      "For the heddle command, these classes were given stack maps and the version of Java 8.\n";

  private static final ClassTransform UPGRADE =
      ClassTransform.transformingMethodBodies(CodeTransform.ACCEPT_ALL)
          .andThen(
              (built, element) ->
                  built.with(
                      element instanceof ClassFileVersion
                          ? ClassFileVersion.of(ClassFile.JAVA_8_VERSION, 0)
                          : element));

  private UpgradeClasses() {}

  /** Replaces the jar that the one argument names. */
  public static void main(String[] arguments) throws IOException {
    Path jar = Path.of(arguments[0]);
    Path draft = Files.copy(jar, Path.of(jar + ".draft"), StandardCopyOption.REPLACE_EXISTING);
    try (var original = new URLClassLoader(new URL[] {jar.toUri().toURL()});
        FileSystem files = FileSystems.newFileSystem(draft);
        Stream<Path> entries = Files.walk(files.getPath("/"))) {
      ClassFile format =
          ClassFile.of(
              ClassFile.ClassHierarchyResolverOption.of(
                  ClassHierarchyResolver.ofResourceParsing(original)));
      for (Path entry : entries.filter(each -> each.toString().endsWith(".class")).toList()) {
        var model = format.parse(entry);
        if (model.majorVersion() < ClassFile.JAVA_6_VERSION) {
          Files.write(entry, format.transformClass(model, UPGRADE));
        }
      }
      Files.writeString(files.getPath("META-INF/NOTICE-heddle"), NOTICE);
    }
    Files.move(draft, jar, StandardCopyOption.REPLACE_EXISTING);
  }
}

package dev.heddle.apicheck;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.apicheck.Breaks.Version;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the comparison to the promise of the manual, on one edit at a time of a small module. */
class BreaksTest {
  private static final String MODULE =
      "module m { requires transitive java.sql; exports p; exports p.spi to other; }";
  private static final String API =
      """
      package p;
      import java.util.List;
      public class Api {
        public static final int LIMIT = 1;
        public int size() { return 0; }
        public void add(List<String> names) {}
        public List<Long> counts() { return null; }
        public void close() {}
        void hidden() {}
        public sealed interface Graph permits Open { /* graph */ }
        non-sealed interface Open extends Graph {}
        public interface Body { void run(); }
        public record Point(int x) {}
        public enum Mode { READ, WRITE }
        public static class Box<T> implements Cloneable {}
        static class Helper { public void help() {} }
      }
      """;
  private static final String SPI = "package p.spi; public interface Backend { void open(); }";

  @TempDir static Path work;
  private static Version old;

  @BeforeAll
  static void compileTheOldVersion() throws IOException {
    Requires.fullCheck();
    old = edited("", "");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          public int size    | public int length        | p.Api.size(): METHOD_REMOVED
          public int size    | public long size         | METHOD_RETURN_TYPE_CHANGED
          public void close  | void close               | METHOD_LESS_ACCESSIBLE
          close()            | close() throws Exception | METHOD_NOW_THROWS_CHECKED_EXCEPTION
          List<String>       | List<Long>               | METHOD_PARAMETER_GENERICS_CHANGED
          List<Long>         | List<String>             | METHOD_RETURN_TYPE_GENERICS_CHANGED
          Box<T>             | Box<T extends Number>    | CLASS_GENERIC_TEMPLATE
          implements Cloneable | ''                     | INTERFACE_REMOVED
          LIMIT              | MOST                     | p.Api.LIMIT: FIELD_REMOVED
          READ, WRITE        | READ                     | p.Api$Mode.WRITE: FIELD_REMOVED
          Point(int x)       | Point(int x, int y)      | CONSTRUCTOR_REMOVED
          record Point       | record Spot              | p.Api$Point: CLASS_REMOVED
          public record      | record                   | p.Api$Point: CLASS_
          public class       | public final class       | CLASS_NOW_NOT_EXTENDABLE
          void run();        | void run(); void stop(); | METHOD_ADDED_TO_INTERFACE
          interface Body {   | sealed interface Body { non-sealed interface A extends Body {} | CLASS_NOW_SEALED
          exports p;         | exports p to other;      | exports p
          transitive         | ''                       | requires transitive java.sql
          module m           | module n                 | module m
          """)
  void aBreakIsNamed(String text, String replacement, String message) throws IOException {
    assertThat(Breaks.between(old, edited(text, replacement)))
        .anyMatch(line -> line.contains(message));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          /* graph */  | void cancel();
          permits Open | extends Runnable permits Open
          void run();  | void run(); default void stop() {}
          void hidden  | public void shown
          READ, WRITE  | READ, WRITE, UPDATE
          void help    | void assist
          Helper       | Assistant
          void open(); | int start();
          """)
  void growthAndHiddenChangesPass(String text, String replacement) throws IOException {
    assertThat(Breaks.between(old, edited(text, replacement))).isEmpty();
  }

  private static Version edited(String text, String replacement) throws IOException {
    assertThat(MODULE + API + SPI).contains(text);
    Path sources = Files.createTempDirectory(work, "sources");
    Files.createDirectories(sources.resolve("p/spi"));
    Files.writeString(sources.resolve("module-info.java"), MODULE.replace(text, replacement));
    Files.writeString(sources.resolve("p/Api.java"), API.replace(text, replacement));
    Files.writeString(sources.resolve("p/spi/Backend.java"), SPI.replace(text, replacement));
    return new Version(Jars.compile(sources, List.of(), work), List.of());
  }
}

package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs programs one after another in one JVM, which costs far less than a JVM for each. */
final class InTurn {
  private static final String END = "-- the program has ended --";

  private InTurn() {}

  /** Runs the main method of each named class, which may be that of a compact source file. */
  public static void main(String[] classes) throws ReflectiveOperationException {
    boolean firstRank =
        Stream.of("PMI_RANK", "OMPI_COMM_WORLD_RANK")
            .allMatch(rank -> System.getenv().getOrDefault(rank, "0").equals("0"));
    for (String name : classes) {
      Class<?> program = Class.forName(name);
      if (program.getPackageName().isEmpty()) {
        var constructor = program.getDeclaredConstructor();
        Method main = program.getDeclaredMethod("main");
        constructor.setAccessible(true);
        main.setAccessible(true);
        main.invoke(constructor.newInstance());
      } else {
        program.getMethod("main", String[].class).invoke(null, (Object) new String[0]);
      }
      if (firstRank) {
        System.out.println(END);
      }
    }
  }

  /** Divides the output of a run that succeeded among its programs. */
  static Map<String, String> outputs(List<String> classes, int status, String output) {
    assertThat(status).as(output).isZero();
    String[] parts = output.split(END + "\\R", -1);
    assertThat(parts).hasSize(classes.size() + 1).endsWith("");
    Map<String, String> byClass = new LinkedHashMap<>();
    classes.forEach(name -> byClass.put(name, parts[byClass.size()]));
    return byClass;
  }
}

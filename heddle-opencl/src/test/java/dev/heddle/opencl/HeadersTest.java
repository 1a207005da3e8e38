package dev.heddle.opencl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.Requires;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Holds the binding against Khronos's headers. */
class HeadersTest {
  private static final Path FOLDER = Path.of("/usr/include/CL");

  private String headers;

  @BeforeEach
  void readHeaders() throws Exception {
    Requires.component(
        Files.exists(FOLDER.resolve("cl.h")), "the OpenCL headers (Debian: opencl-c-headers)");
    headers =
        Files.readString(FOLDER.resolve("cl.h")) + Files.readString(FOLDER.resolve("cl_ext.h"));
  }

  @Test
  void constantsAndErrorsHaveTheirValues() throws Exception {
    for (Field field : Cl.class.getDeclaredFields()) {
      if (Modifier.isStatic(field.getModifiers()) && field.getType() == int.class) {
        assertThat(field.getInt(null))
            .as(field.getName())
            .isEqualTo(value("CL_" + field.getName()));
      }
    }
    for (int status = -1; status > -100; status--) {
      String name = Cl.errorName(status).replaceAll(" .*", "");
      if (!name.equals("error")) {
        assertThat(value(name)).as(name).isEqualTo(status);
      }
    }
  }

  @Test
  void functionsHaveTheirParametersAndNoneIsFloating() {
    for (Call call : Call.values()) {
      // A callback's own parameters do not count.
      String parameters =
          find("\\n" + call.symbol + "\\(([^;]*)\\) *CL_API_SUFFIX").replaceAll("\\([^()]*\\)", "");
      assertThat(parameters.split(",", -1)).as(call.symbol).hasSize(call.parameters);
      assertThat(parameters).doesNotContain("float", "double");
    }
  }

  private int value(String name) {
    String text = find("#define " + name + " +(\\(1 << \\d+|\\S+)");
    return text.startsWith("(") ? 1 << Integer.parseInt(text.substring(6)) : Integer.decode(text);
  }

  private String find(String pattern) {
    Matcher matcher = Pattern.compile(pattern).matcher(headers);
    assertThat(matcher.find()).as(pattern).isTrue();
    return matcher.group(1);
  }
}

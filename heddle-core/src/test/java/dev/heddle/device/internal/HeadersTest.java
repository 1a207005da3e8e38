package dev.heddle.device.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HeadersTest {
  @TempDir Path folder;

  private String including(String name) {
    return "#include \"" + folder.resolve(name) + "\"\n";
  }

  @Test
  void oldFilesAreTrustedUntilOneChangesOrAppears() throws IOException {
    Files.writeString(folder.resolve("a.h"), "#include <b.h>\n#if __has_include(\"c.h\")\n#endif");
    Files.writeString(folder.resolve("b.h"), "#include \"./a.h\"");
    String source = including("a.h");
    var first = new Headers(source, Instant.MAX);
    assertThat(first.areUntouched()).isTrue();
    assertThat(first.areComplete()).isFalse();

    Files.writeString(folder.resolve("c.h"), "");
    var second = new Headers(source, Instant.MAX);
    assertThat(first.areUntouched()).isFalse();
    assertThat(second.areComplete()).isTrue();
    assertThat(second.digest()).isNotEqualTo(first.digest());

    Files.writeString(folder.resolve("b.h"), "edited");
    assertThat(second.areUntouched()).isFalse();
  }

  @Test
  void aFileThatWasJustWrittenIsNotTrustedButKeepsItsDigest() throws IOException {
    Instant before = Instant.now();
    Files.writeString(folder.resolve("a.h"), "int a;");
    var headers = new Headers(including("a.h"), before);

    assertThat(headers.areUntouched()).isFalse();
    assertThat(new Headers(including("a.h"), Instant.MAX).digest()).isEqualTo(headers.digest());
  }

  @Test
  void aCommentIncludesNothing() {
    var headers = new Headers("// " + including("a.h") + "/*\n#include NAME\n*/", Instant.MAX);

    assertThat(headers.areComplete()).isTrue();
    assertThat(headers.digest()).isEmpty();
  }
}

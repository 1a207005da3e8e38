package dev.heddle.machine.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.heddle.testkit.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class WholeFileTest {
  @TempDir Path folder;

  @Test
  void failedWriteKeepsTheOldFileAndLeavesNoDraft() throws IOException {
    Path file = Files.writeString(folder.resolve("x"), "old");
    WholeFile.Content failing =
        out -> {
          out.write('n');
          throw new IOException("disk full");
        };
    assertThatIOException()
        .isThrownBy(() -> WholeFile.write(file, failing))
        .withMessage("cannot write " + file + ": disk full");
    assertThat(file).hasContent("old");
    assertThat(folder.toFile().list()).containsExactly("x");
  }

  @Test
  void replacingFollowsLinksAndKeepsPermissions() throws IOException {
    Path file = Files.writeString(folder.resolve("x"), "old");
    var owner = PosixFilePermissions.fromString("rw-------");
    Files.setPosixFilePermissions(file, owner);
    Path link = Files.createSymbolicLink(folder.resolve("link"), file);
    WholeFile.write(link, out -> out.write('n'));
    assertThat(link).isSymbolicLink();
    assertThat(file).hasContent("n");
    assertThat(Files.getPosixFilePermissions(file)).isEqualTo(owner);
  }

  @Test
  void exitInTheMiddleLeavesNothing() throws Exception {
    var child = ChildJvm.run(Duration.ofSeconds(60), List.of(), Quitter.class, folder + "/x");
    assertThat(child.status()).as(child.output()).isEqualTo(7);
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aDraftHasNoNameThatAKillWouldLeaveBehind() throws IOException {
    Path file = folder.resolve("x");
    WholeFile.write(
        file,
        out -> {
          out.write('n');
          assertThat(folder).isEmptyDirectory();
        });
    assertThat(folder.toFile().list()).containsExactly("x");
    assertThat(file).hasContent("n");
    assertThat(Files.getPosixFilePermissions(file))
        .isEqualTo(Files.getPosixFilePermissions(Files.createFile(folder.resolve("plain"))));
  }

  static final class Quitter {
    public static void main(String[] arguments) throws IOException {
      WholeFile.write(
          Path.of(arguments[0]),
          out -> {
            out.write('n');
            System.exit(7);
          });
    }
  }
}

package dev.heddle.mpi;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A launcher's processes join, or say what is missing. */
class JoiningTest {
  private static final Duration LIMIT = Duration.ofSeconds(100);

  /** Prints the size of its job. Given an argument, it also starts a child that does. */
  static final class Program {
    private Program() {}

    public static void main(String[] arguments) throws Exception {
      try (Heddle heddle = Heddle.start()) {
        System.out.println("a job of " + heddle.ranks());
        if (arguments.length > 0 && heddle.rank() == 1) {
          List<String> shell = List.of("sh", "-c", "\"$@\"; exit", "shell");
          ChildJvm child = ChildJvm.runUnder(shell, LIMIT, MpiLauncher.JVM_FLAGS, Program.class);
          System.out.println("child: " + child.output());
        }
      }
    }
  }

  /** Runs two ranks, with more words after the launcher's. */
  private static ChildJvm run(MpiLauncher mpi, List<String> flags, String... words)
      throws Exception {
    List<String> wrapper = new ArrayList<>(mpi.prefix(2, Network.SHARED_MEMORY));
    wrapper.addAll(List.of(words));
    return ChildJvm.runUnder(wrapper, LIMIT, flags, Program.class);
  }

  private static void assertJoined(ChildJvm job) {
    assertThat(job.output().split("a job of 2", -1)).as(job.output()).hasSize(3);
    assertThat(job.status()).isZero();
  }

  private static void assertRefused(ChildJvm job, String reason) {
    assertThat(job.output()).contains(reason, "cluster=none").doesNotContain("a job of");
    assertThat(job.status()).isNotZero();
  }

  @Test
  void hydraInPortModeGivesNoSize() throws Exception {
    assertJoined(run(MpiLauncher.MPICH, MpiLauncher.JVM_FLAGS, "-pmi-port"));
  }

  @Test
  void aRankOfPmixAloneJoinsThroughAShell() throws Exception {
    Requires.fullCheck();
    String script = "unset OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_RANK; \"$@\"; exit";
    assertJoined(run(MpiLauncher.OPENMPI, MpiLauncher.JVM_FLAGS, "sh", "-c", script, "shell"));
  }

  @Test
  void aSettingNamesTheLibrary() throws Exception {
    Requires.fullCheck();
    // The flavour alone would choose the wrong library.
    String[] settings = {"env", "HEDDLE_MPI=openmpi", "HEDDLE_MPI_LIBRARY=libmpich.so.12"};
    assertJoined(run(MpiLauncher.MPICH, MpiLauncher.JVM_FLAGS, settings));
  }

  @ParameterizedTest
  @CsvSource({
    "env HEDDLE_MPI_LIBRARY=/absent.so, None of [/absent.so] can be loaded",
    "env HEDDLE_MPI_LIBRARY=libm.so.6,  libm.so.6 is no MPI library",
    "env PMI_FD=999,                    (PMI_FD=999) was closed",
    "-pmi-port env HEDDLE_MPI=openmpi,  belongs to another MPI"
  })
  void whatIsMissingIsNamed(String words, String reason) throws Exception {
    Requires.fullCheck();
    MpiLauncher.OPENMPI.require();
    assertRefused(run(MpiLauncher.MPICH, MpiLauncher.JVM_FLAGS, words.split(" ")), reason);
  }

  @Test
  void missingNativeAccessIsNamed() throws Exception {
    assertRefused(run(MpiLauncher.MPICH, List.of()), "--enable-native-access");
  }

  @ParameterizedTest
  @EnumSource
  void aRanksChildIsNoRank(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    ChildJvm job = mpi.run(2, Program.class, "spawn");
    assertJoined(job);
    assertThat(job.output()).contains("child: a job of 1");
  }
}

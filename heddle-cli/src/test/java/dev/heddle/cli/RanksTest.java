package dev.heddle.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The command as real processes under both MPIs. */
class RanksTest {
  /** An idle machine takes a second or two. It is far below the heartbeats' time limit. */
  private static final Duration SOON = Duration.ofSeconds(30);

  @TempDir Path streams;
  @TempDir Path work;
  @TempDir Path temporary;
  private final List<ProcessHandle> processes = new ArrayList<>();

  @BeforeEach
  void onlyInTheFullCheck() {
    Requires.fullCheck();
  }

  @AfterEach
  void endWhatAFailedTestLeft() {
    processes.forEach(ProcessHandle::destroyForcibly);
  }

  @ParameterizedTest
  @CsvSource({"OPENMPI,2", "MPICH,4"})
  void selftestPassesOnRanksThatItStarts(MpiLauncher mpi, int ranks) throws Exception {
    Process job = start(List.of(), mpi, "selftest cluster --json --device none --ranks " + ranks);
    assertPassed(finish(job), ranks);
    assertThat(temporary).isEmptyDirectory();
  }

  @ParameterizedTest
  @CsvSource({"OPENMPI,4", "MPICH,2"})
  void selftestJoinsALaunchersJobInstead(MpiLauncher mpi, int ranks) throws Exception {
    List<String> launcher = mpi.prefix(ranks, Network.SHARED_MEMORY);
    String command = "selftest graph.stall cluster --json --device none --ranks 3";
    assertPassed(finish(start(launcher, mpi, command)), ranks);
  }

  private static void assertPassed(Invocation selftest, int ranks) {
    Map<String, Object> json = selftest.json();
    assertThat(json).containsEntry("/ranks", (double) ranks).containsValue("cluster.withheld");
    assertThat(json.values()).doesNotContain("failed").filteredOn("skipped"::equals).hasSize(1);
  }

  /** MPICH's launcher gives up on an input this long, and both take a colon for their own. */
  @Test
  void aLongInputAndOddArgumentsReachRankZero() throws Exception {
    Process job = start(List.of(), MpiLauncher.MPICH, "solve - --ranks 2 --json --out :");
    try (OutputStream in = job.getOutputStream()) {
      in.write("%%MatrixMarket matrix coordinate real symmetric\n".getBytes(UTF_8));
      in.write("% a remark\n".repeat(300_000).getBytes(UTF_8));
      in.write("2 2 2\n1 1 4\n2 2 9\n".getBytes(UTF_8));
    }
    assertThat(finish(job).json()).containsEntry("/n", 2.0).containsKey("/tasksPerRank/1");
    assertThat(work.toFile().list()).containsExactly(":");
  }

  @Test
  void aFailureOnOneRankGivesOneLine() throws Exception {
    finish(start(List.of(), MpiLauncher.OPENMPI, "solve $(missing);.mtx --ranks 3"))
        .assertRefused("$(missing);.mtx: no such file");
  }

  @ParameterizedTest
  @EnumSource
  void aKilledRankEndsTheJobAndLeavesNothing(MpiLauncher mpi) throws Exception {
    Process job =
        start(List.of(), mpi, "solve poisson3d:20 --repeat 1000000 --ranks 2 --out x.mtx");
    workingRanks(job).getLast().destroyForcibly();

    assertThat(job.waitFor(SOON)).isTrue();
    finish(job).assertRefused("was killed or crashed");
    assertNothingIsLeft();
  }

  @ParameterizedTest
  @CsvSource({"OPENMPI,true", "MPICH,true", "MPICH,false"})
  void ranksDoNotOutliveTheirParent(MpiLauncher mpi, boolean outright) throws Exception {
    Process job = start(List.of(), mpi, "solve poisson3d:20 --repeat 1000000 --ranks 2");
    var _ = workingRanks(job);
    var _ = outright ? job.toHandle().destroyForcibly() : job.toHandle().destroy();

    assertThat(finish(job).status()).isNotZero();
    assertNothingIsLeft();
  }

  @ParameterizedTest
  @CsvSource({"OPENMPI,MPICH", "MPICH,OPENMPI"})
  void anotherMpisLauncherIsOneClearError(MpiLauncher launcher, MpiLauncher library)
      throws Exception {
    library.require();
    List<String> flags = List.of("-Dheddle.mpi=" + library.setting());
    ChildJvm job =
        launcher.run(2, Network.SHARED_MEMORY, flags, Main.class, "solve", "poisson2d:3");
    assertThat(job.output())
        .containsOnlyOnce("the launcher belongs to another MPI")
        .doesNotContain("backward error");
    assertThat(job.status()).isEqualTo(1);
  }

  @Test
  void withoutALauncherTheErrorAndTheDoctorSayWhatIsMissing() throws Exception {
    List<String> noPath = List.of("env", "PATH=" + work);
    finish(start(noPath, MpiLauncher.MPICH, "selftest --ranks 2"))
        .assertRefused("mpiexec of MPICH", "heddle doctor");
    List<String> noDevice = List.of("env", "PATH=" + work, "OCL_ICD_VENDORS=" + work);
    assertThat(finish(start(noDevice, MpiLauncher.MPICH, "doctor")).out())
        .containsPattern("mpi.mpich +degraded .*not on the PATH.*\\R +Fix: .*install MPICH");
  }

  private Process start(List<String> wrapper, MpiLauncher mpi, String arguments)
      throws IOException {
    mpi.require();
    List<String> command = new ArrayList<>(wrapper);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(MpiLauncher.JVM_FLAGS);
    command.addAll(List.of("-Dheddle.mpi=" + mpi.setting(), "-Djava.io.tmpdir=" + temporary));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Main.class.getName()));
    command.addAll(List.of(arguments.split(" ")));
    Process process =
        new ProcessBuilder(command)
            .directory(work.toFile())
            .redirectOutput(streams.resolve("out").toFile())
            .redirectError(streams.resolve("err").toFile())
            .start();
    processes.add(process.toHandle());
    return process;
  }

  private Invocation finish(Process job) throws Exception {
    return new Invocation(
        job.waitFor(),
        Files.readString(streams.resolve("out")),
        Files.readString(streams.resolve("err")));
  }

  /** Waits until both ranks have joined and begun the command, which has a thread of its own. */
  private List<ProcessHandle> workingRanks(Process job) throws Exception {
    List<ProcessHandle> ranks = new ArrayList<>();
    await(
        Duration.ofSeconds(90),
        () -> {
          ranks.clear();
          job.descendants().filter(RanksTest::isWorking).forEach(ranks::add);
          return ranks.size() == 2;
        });
    processes.addAll(job.descendants().toList());
    return ranks;
  }

  private static boolean isWorking(ProcessHandle process) {
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + process.pid() + "/task"))) {
      return threads.anyMatch(thread -> read(thread.resolve("comm")).equals("heddle-command\n"));
    } catch (IOException gone) {
      return false;
    }
  }

  private void assertNothingIsLeft() throws Exception {
    // Java counts a process as alive until somebody has collected its status.
    await(
        SOON,
        () ->
            processes.stream()
                .allMatch(
                    process -> read(Path.of("/proc/" + process.pid() + "/cmdline")).isEmpty()));
    assertThat(work).isEmptyDirectory();
    assertThat(temporary).isEmptyDirectory();
  }

  private static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException gone) {
      return "";
    }
  }

  private static void await(Duration limit, Callable<Boolean> condition) throws Exception {
    long start = System.nanoTime();
    while (!condition.call()) {
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(limit);
      Thread.sleep(50);
    }
  }
}

package dev.heddle.cli;

import dev.heddle.cli.Finding.Status;
import dev.heddle.cli.ranks.Job;
import dev.heddle.cli.ranks.Launcher;
import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.machine.Settings;
import dev.heddle.machine.Topology;
import dev.heddle.mpi.Flavour;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** What {@code heddle doctor} says about MPI. It loads each library, and asks each launcher. */
final class RankExamination {
  private RankExamination() {}

  static List<Finding> all(Topology machine, Job job) {
    Optional<Flavour> chosen;
    try {
      chosen = Flavour.chosenBy(Settings.load());
    } catch (IllegalArgumentException e) {
      String fix = "Correct or remove that setting.";
      return List.of(new Finding("mpi", Status.BROKEN, Failures.describe(e), fix));
    }
    List<Launcher> launchers = Launcher.onPath().toList();
    List<Finding> findings = new ArrayList<>();
    for (Flavour flavour : Flavour.values()) {
      Optional<Launcher> launcher =
          launchers.stream().filter(found -> found.flavour() == flavour).findFirst();
      findings.add(examine(flavour, launcher, chosen.equals(Optional.of(flavour))));
    }
    findings.add(Launch.current().isJob() ? job(machine, job) : localRanks());
    return findings;
  }

  private static Finding examine(Flavour flavour, Optional<Launcher> launcher, boolean chosen) {
    String name = "mpi." + Json.name(flavour);
    String install =
        "install %s (Debian: %s), or load its environment module"
            .formatted(flavour.title(), flavour == Flavour.OPENMPI ? "openmpi-bin" : "mpich");
    String library;
    try {
      library = flavour.load();
    } catch (ClusterException e) {
      if (launcher.isPresent()) {
        String detail = launcher.get().program() + " is there, but its ranks could not join. ";
        String fix = "Put its library's folder on LD_LIBRARY_PATH, and enable native access.";
        return new Finding(name, Status.DEGRADED, detail + e.getMessage(), fix);
      }
      return chosen
          ? new Finding(
              name,
              Status.DEGRADED,
              "the setting mpi names it, but it is not installed",
              "Remove that setting, or " + install + ".")
          : new Finding(name, Status.ABSENT, "not found", "For ranks, " + install + ".");
    }
    return launcher.isPresent()
        ? new Finding(name, Status.OK, library + ", started by " + launcher.get().program(), null)
        : new Finding(
            name,
            Status.DEGRADED,
            library + " loads, but its mpiexec is not on the PATH: only srun can start its ranks",
            "For --ranks, " + install + ".");
  }

  private static Finding localRanks() {
    try {
      Launcher launcher = Launcher.find(Settings.load());
      return new Finding("ranks", Status.OK, "--ranks uses " + launcher.program(), null);
    } catch (ClusterException e) {
      String fix = "Follow the fix for one MPI above.";
      return new Finding("ranks", Status.ABSENT, "only in-process ranks are possible", fix);
    }
  }

  private static Finding job(Topology machine, Job job) {
    String detail =
        "this is rank %d of %d (%s)"
            .formatted(job.rank(), job.ranks(), Launch.current().evidence());
    long ownCores =
        machine.cores().stream()
            .filter(core -> !Collections.disjoint(core.cpus(), machine.allowedCpus()))
            .count();
    if (ownCores == 1 && machine.cores().size() > 1) {
      return new Finding(
          "ranks",
          Status.DEGRADED,
          detail + ", bound to one core, which its workers share with the JVM's own threads",
          "Give mpirun --bind-to none, or srun --cpus-per-task.");
    }
    return new Finding("ranks", Status.OK, detail, null);
  }
}

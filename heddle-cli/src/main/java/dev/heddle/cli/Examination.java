package dev.heddle.cli;

import dev.heddle.Heddle;
import dev.heddle.cli.Finding.Status;
import dev.heddle.cli.ranks.Job;
import dev.heddle.cli.ranks.VectorModule;
import dev.heddle.linalg.Blas;
import dev.heddle.linalg.Ordering;
import dev.heddle.linalg.TileKernels;
import dev.heddle.machine.Settings;
import dev.heddle.machine.ThreadBinding;
import dev.heddle.machine.Topology;
import dev.heddle.memory.NumaArena;
import dev.heddle.memory.PageKind;
import dev.heddle.memory.Placement;
import dev.heddle.memory.PlacementException;
import dev.heddle.memory.Residency;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What {@code heddle doctor} looks at. It tries each facility rather than trusting a flag. */
final class Examination {
  private static final long LOCK_TRIAL_BYTES = 1 << 20;
  private static final List<String> SETTINGS =
      List.of(
          "affinity",
          "busy-wait",
          "checking",
          "checking-seed",
          "cluster",
          "collective-timeout",
          "config",
          "cuda-driver",
          "device",
          "device-memory",
          "device-staging",
          "device-task-cpu-ids",
          "donate",
          "efficiency-cores",
          "kernel-cache",
          "max-threads",
          "memory-limit",
          "message-delay",
          "message-seed",
          "mpi",
          "mpi-library",
          "nvrtc",
          "rank-timeout",
          "replay-order",
          "report",
          "resident-workers",
          "opencl-device-type",
          "opencl-sub-devices",
          "opencl-svm",
          "threads",
          "trace",
          "trace-memory",
          "watchdog",
          "window");

  private final Topology machine = Topology.detect();
  private final List<Finding> findings = new ArrayList<>();

  private Examination() {}

  static List<Finding> all(Job job) {
    var examination = new Examination();
    examination.java();
    examination.machine();
    examination.settings();
    examination.pinning();
    examination.memory();
    examination.libraries();
    examination.findings.addAll(DeviceExamination.all(examination.machine));
    examination.findings.addAll(RankExamination.all(examination.machine, job));
    return examination.findings;
  }

  private void java() {
    String system = System.getProperty("os.name") + " " + System.getProperty("os.arch");
    ok("java", Runtime.version() + " on " + system);
    Module core = Topology.class.getModule();
    javaFlag(
        "native-access",
        core.isNativeAccessEnabled(),
        "no pinning, NUMA placement, huge pages or native libraries",
        "--enable-native-access=" + (core.isNamed() ? core.getName() : "ALL-UNNAMED"));
    javaFlag(
        "vector-api",
        VectorModule.load(),
        "the solver's Java kernels are scalar",
        "--add-modules=jdk.incubator.vector");
  }

  private void javaFlag(String name, boolean enabled, String otherwise, String flag) {
    if (enabled) {
      ok(name, "enabled");
    } else {
      add(name, Status.DEGRADED, "not enabled: " + otherwise, "Start Java with " + flag + ".");
    }
  }

  private void machine() {
    if (machine.notes().isEmpty()) {
      ok("topology", TopologyText.summary(machine));
    } else {
      add(
          "topology",
          Status.DEGRADED,
          TopologyText.summary(machine) + ". " + String.join(" ", machine.notes()),
          "If that gives the wrong number of workers, set HEDDLE_THREADS.");
    }
  }

  private void settings() {
    try {
      Settings settings = Settings.load();
      // Starting checks every value, exactly as a program's start would.
      try (Heddle heddle = Heddle.builder().settings(settings).start()) {
        workers(heddle.workers());
        ok("memory", "parcels may take " + Units.bytes(heddle.memoryLimitBytes()));
      }
      if (settings.keys().isEmpty()) {
        ok("settings", "none: every default applies");
      }
      settings.keys().forEach(key -> setting(settings, key));
    } catch (IllegalArgumentException e) {
      add("settings", Status.BROKEN, Failures.describe(e), "Correct or remove that setting.");
    }
  }

  /** An unknown setting's value is not shown: the variable may be another program's, and secret. */
  private void setting(Settings settings, String key) {
    String name = "settings." + key;
    String source = settings.source(key).orElseThrow();
    if (SETTINGS.contains(key)) {
      ok(name, settings.get(key).orElseThrow() + ", from " + source);
    } else {
      String fix = "Remove it, or name one of " + String.join(", ", SETTINGS) + ".";
      add(name, Status.DEGRADED, "set by " + source + ", but Heddle has no such setting", fix);
    }
  }

  private void workers(int workers) {
    double cpus =
        Math.min(machine.allowedCpus().size(), machine.cpuQuota().orElse(Double.MAX_VALUE));
    String detail = workers + " on " + TopologyText.cpus(machine.allowedCpus());
    if (machine.cpuQuota().isPresent()) {
      detail += ", under a quota of " + Units.figure(machine.cpuQuota().getAsDouble()) + " CPUs";
    }
    if (workers <= cpus) {
      ok("workers", detail);
    } else {
      String fix = workers > 1 ? "Lower the setting threads." : "Raise the quota to a whole CPU.";
      add("workers", Status.DEGRADED, detail + ": they will wait for CPU time", fix);
    }
  }

  private void pinning() {
    try (ThreadBinding binding = ThreadBinding.toCpus(machine.allowedCpus().subList(0, 1))) {
      binding
          .failure()
          .ifPresentOrElse(
              why ->
                  add(
                      "pinning",
                      Status.DEGRADED,
                      "workers run unpinned: " + why,
                      "Run on Linux with native access, where sched_setaffinity is allowed."),
              () -> ok("pinning", "threads can be bound to CPUs"));
    }
  }

  private void memory() {
    Status withoutNuma = machine.nodes().size() > 1 ? Status.DEGRADED : Status.ABSENT;
    int node = machine.nearestMemoryNode(machine.nodeOfCpu(machine.allowedCpus().getFirst()));
    attempt(
        "numa-binding",
        "memory can be bound to nodes",
        withoutNuma,
        () -> allocate(NumaArena.builder().placement(Placement.bind(node)), 1));
    attempt(
        "page-queries",
        "the kernel says where pages are",
        Status.ABSENT,
        () -> {
          try (Arena arena = Arena.ofConfined()) {
            var _ = Residency.of(arena.allocate(1));
          }
        });
    attempt(
        "transparent-huge-pages",
        "can be asked for",
        Status.DEGRADED,
        () -> allocate(NumaArena.builder().pages(PageKind.TRANSPARENT_HUGE), 1));
    attempt(
        "hugetlb-pages",
        "at least one is free",
        Status.ABSENT,
        () -> allocate(NumaArena.builder().pages(PageKind.HUGETLB), 1));
    attempt(
        "memory-locking",
        "at least " + Units.bytes(LOCK_TRIAL_BYTES) + " can be locked",
        Status.ABSENT,
        () -> allocate(NumaArena.builder().locked(true), LOCK_TRIAL_BYTES));
  }

  private static void allocate(NumaArena.Builder builder, long bytes) {
    try (Arena arena = builder.strict(true).openConfined()) {
      arena.allocate(bytes);
    }
  }

  private void attempt(String name, String success, Status otherwise, Runnable trial) {
    try {
      trial.run();
      ok(name, success);
    } catch (PlacementException e) {
      add(name, otherwise, e.reason(), e.fix());
    }
  }

  private void libraries() {
    ok("kernels", TileKernels.of(Blas.AUTO).description());
    library("openblas", Blas.NATIVE.whyUnavailable(), "libopenblas0");
    library("metis", Ordering.METIS.whyUnavailable(), "libmetis5");
  }

  private void library(String name, Optional<String> whyUnavailable, String debianPackage) {
    String fix = "Install it (Debian: " + debianPackage + ") and enable native access.";
    whyUnavailable.ifPresentOrElse(
        why -> add(name, Status.ABSENT, why, fix), () -> ok(name, "loaded"));
  }

  private void ok(String name, String detail) {
    findings.add(new Finding(name, Status.OK, detail, null));
  }

  private void add(String name, Status status, String detail, String fix) {
    findings.add(new Finding(name, status, detail, fix));
  }
}

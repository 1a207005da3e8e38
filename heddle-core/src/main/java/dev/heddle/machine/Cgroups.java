package dev.heddle.machine;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The limits that control groups of either version put on this process. */
final class Cgroups {
  private static final String USUAL_MOUNT = "/sys/fs/cgroup";
  private static final long DEFAULT_PERIOD_MICROS = 100_000;
  private static final int PATH_MAX = 4096;
  private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-3][0-7][0-7])");

  /** Version 1 writes "no limit" as the largest multiple of the page size. */
  private static final long NO_MEMORY_LIMIT = 1L << 62;

  /** A hierarchy whose group {@code top} is visible at {@code point}. */
  private record Mount(String top, String point, String type, List<String> options) {
    boolean isVersion1Of(String controller) {
      return type.equals(controller) || (type.equals("cgroup") && options.contains(controller));
    }
  }

  private final Sysroot files;
  private final List<Mount> mounts = new ArrayList<>();
  private final List<String> memberships;

  Cgroups(Sysroot files) {
    this.files = files;
    memberships = files.lines("proc/self/cgroup");
    readMountInfo();
    if (mounts.isEmpty()) {
      readMounts("proc/mounts");
    }
    if (mounts.isEmpty()) {
      readMounts("proc/self/mounts");
    }
    if (mounts.isEmpty()) {
      assumeUsualMounts();
    }
  }

  /** Returns the CPUs of the process's cpuset, which may include offline ones. */
  @Nullable BitSet cpus() {
    return cpuset("cpus");
  }

  /** Returns the memory nodes of the process's cpuset. */
  @Nullable BitSet memoryNodes() {
    return cpuset("mems");
  }

  private @Nullable BitSet cpuset(String kind) {
    // Version 1's effective files lag behind hot-plugging, so its configured ones come first.
    List<String> names =
        List.of(
            "cpuset." + kind + ".effective", "cpuset." + kind, kind, "cpuset.effective_" + kind);
    for (String group : groupAndAncestors("cpuset")) {
      for (String name : names) {
        BitSet ids = files.list(group + "/" + name);
        if (ids != null && !ids.isEmpty()) {
          return ids;
        }
      }
    }
    return null;
  }

  /** Returns the tightest CPU quota of the group and its ancestors, in CPUs. */
  OptionalDouble cpuQuota() {
    double tightest = Double.POSITIVE_INFINITY;
    for (String group : groupAndAncestors("cpu")) {
      Double quota = files.parse(group + "/cpu.max", Cgroups::parseQuota);
      Long micros = files.number(group + "/cpu.cfs_quota_us");
      if (quota == null && micros != null && micros > 0) {
        Long period = files.number(group + "/cpu.cfs_period_us");
        quota = (double) micros / (period != null && period > 0 ? period : DEFAULT_PERIOD_MICROS);
      }
      if (quota != null) {
        tightest = Math.min(tightest, quota);
      }
    }
    return Double.isFinite(tightest) ? OptionalDouble.of(tightest) : OptionalDouble.empty();
  }

  private static double parseQuota(String text) {
    String[] words = text.split("\\s+", -1);
    if (words[0].equals("max")) {
      return Double.POSITIVE_INFINITY;
    }
    long micros = Long.parseLong(words[0]);
    long period = words.length > 1 ? Long.parseLong(words[1]) : DEFAULT_PERIOD_MICROS;
    if (micros <= 0 || period <= 0 || words.length > 2) {
      throw new IllegalArgumentException("not a quota and a period");
    }
    return (double) micros / period;
  }

  /** Returns the tightest memory limit of the group and its ancestors. */
  OptionalLong memoryLimitBytes() {
    long tightest = NO_MEMORY_LIMIT;
    for (String group : groupAndAncestors("memory")) {
      for (String name : List.of("/memory.max", "/memory.high", "/memory.limit_in_bytes")) {
        Long limit =
            files.parse(
                group + name, text -> text.equals("max") ? -1 : Long.parseUnsignedLong(text));
        if (limit != null && limit > 0) {
          tightest = Math.min(tightest, limit);
        }
      }
    }
    return tightest < NO_MEMORY_LIMIT ? OptionalLong.of(tightest) : OptionalLong.empty();
  }

  /** Returns the folders of the process's group and of its visible ancestors, innermost first. */
  private List<String> groupAndAncestors(String controller) {
    boolean version1 = mounts.stream().anyMatch(mount -> mount.isVersion1Of(controller));
    String group = group(controller, version1);
    if (group.length() > PATH_MAX) {
      group = "/";
    }
    List<String> folders = new ArrayList<>();
    List<String> tops = new ArrayList<>();
    for (Mount mount : mounts) {
      if (version1 ? !mount.isVersion1Of(controller) : !mount.type().equals("cgroup2")) {
        continue;
      }
      String base = mount.point().replaceAll("^/+|/+$", "");
      String top = mount.top().equals("/") ? "" : mount.top();
      if (!files.isFolder(base)) {
        continue;
      }
      tops.add(base);
      // A group outside the cgroup namespace is written with "..", and has no folder here.
      if ((group + "/").startsWith(top + "/") && !(group + "/").contains("/../")) {
        String path = group.substring(top.length());
        for (; path.length() > 1; path = path.substring(0, path.lastIndexOf('/'))) {
          folders.add(base + path);
        }
        folders.add(base);
      }
    }
    return folders.isEmpty() ? tops : folders;
  }

  private String group(String controller, boolean version1) {
    for (String line : memberships) {
      String[] parts = line.split(":", 3);
      if (parts.length == 3
          && parts[2].startsWith("/")
          && (version1
              ? List.of(parts[1].split(",", -1)).contains(controller)
              : parts[1].isEmpty())) {
        return parts[2];
      }
    }
    String cpuset =
        !version1 || controller.equals("cpuset") ? files.text("proc/self/cpuset") : null;
    return cpuset != null && cpuset.startsWith("/") ? cpuset : "/";
  }

  private void readMountInfo() {
    for (String line : files.lines("proc/self/mountinfo")) {
      List<String> words = words(line);
      int dash = words.indexOf("-");
      if (dash >= 5 && dash + 3 < words.size()) {
        add(words.get(3), words.get(4), words.get(dash + 1), words.get(dash + 3));
      }
    }
  }

  private void readMounts(String file) {
    for (String line : files.lines(file)) {
      List<String> words = words(line);
      if (words.size() >= 4) {
        add("/", words.get(1), words.get(2), words.get(3));
      }
    }
  }

  private static List<String> words(String line) {
    boolean relevant = line.contains("cgroup") || line.contains("cpuset");
    return relevant ? List.of(line.replace('\t', ' ').split(" +", -1)) : List.of();
  }

  private void assumeUsualMounts() {
    add("/", USUAL_MOUNT, "cgroup2", "");
    for (String controllers : List.of("cpuset", "cpu", "cpu,cpuacct", "memory")) {
      if (files.isFolder(USUAL_MOUNT.substring(1) + "/" + controllers)) {
        add("/", USUAL_MOUNT + "/" + controllers, "cgroup", controllers);
      }
    }
  }

  private void add(String top, String point, String type, String options) {
    if (List.of("cgroup", "cgroup2", "cpuset").contains(type) && point.length() <= PATH_MAX) {
      mounts.add(new Mount(unescape(top), unescape(point), type, List.of(options.split(",", -1))));
    }
  }

  private static String unescape(String path) {
    return OCTAL_ESCAPE
        .matcher(path)
        .replaceAll(
            code ->
                Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 8))));
  }
}

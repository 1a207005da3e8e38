package dev.heddle.cli;

import dev.heddle.cli.DeviceSurvey.Found;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.machine.NumaNode;
import dev.heddle.machine.PciDevice;
import dev.heddle.machine.Settings;
import dev.heddle.machine.Topology;
import dev.heddle.machine.WorkerPlan;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code heddle topology}: a machine's parts, and the workers that Heddle would start on it. */
@Command(
    name = "topology",
    description = "Show packages, nodes, cores and devices, and the workers Heddle would start.")
final class TopologyCommand extends Subcommand {
  private static final List<String> PCI_FIELDS =
      List.of("address", "classCode", "vendorId", "deviceId", "node", "memoryNode");

  @Option(
      names = "--sysroot",
      paramLabel = "DIR",
      description = "Read a copy of another machine's /sys and /proc.")
  @Nullable Path sysroot;

  @Override
  Report run(ProgressBar progress) {
    Topology machine = sysroot == null ? Topology.detect() : Topology.read(sysroot);
    Settings settings = Settings.load();
    WorkerPlan plan = WorkerPlan.of(machine, settings.with("affinity", "core"));
    List<Integer> pinned =
        IntStream.range(0, plan.workers())
            .mapToObj(worker -> plan.cpus(worker).getFirst())
            .toList();
    int unpinned = WorkerPlan.of(machine, settings.with("affinity", "none")).workers();
    List<PciDevice> pciDevices = machine.pciDevices();
    List<PciDevice> accelerators = pciDevices.stream().filter(PciDevice::isAccelerator).toList();
    List<Found> opened;
    // A snapshot has no drivers to ask.
    try (var survey = new DeviceSurvey(machine, settings, _ -> sysroot == null)) {
      opened = survey.devices();
    }

    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("onlineCpus", machine.onlineCpus());
    json.put("offlineCpus", machine.offlineCpus());
    json.put("allowedCpus", machine.allowedCpus());
    json.put("packages", machine.packageCount());
    json.put("cores", machine.cores().size());
    json.put("performanceCpus", machine.performanceCpus());
    json.put("cpuQuota", machine.cpuQuota().isPresent() ? machine.cpuQuota().getAsDouble() : null);
    json.put("memoryLimitBytes", orNull(machine.memoryLimitBytes()));
    json.put("nodes", machine.nodes().stream().map(node -> json(node, machine)).toList());
    json.put("pinnedWorkers", pinned);
    json.put("unpinnedWorkers", unpinned);
    json.put("devices", devices(opened, accelerators));
    json.put("pciDevices", pciDevices.stream().map(TopologyCommand::json).toList());
    json.put("notes", machine.notes());
    return new Report(
        json, new TopologyText(machine, accelerators, opened).write(pinned, unpinned));
  }

  /** Lists the devices that run tasks, then the accelerators that no back end has opened. */
  private static List<Object> devices(List<Found> opened, List<PciDevice> accelerators) {
    List<Object> devices = new ArrayList<>();
    opened.forEach(device -> devices.add(json(Optional.of(device), device.pci())));
    accelerators.stream()
        .map(Optional::of)
        .filter(pci -> opened.stream().noneMatch(device -> device.pci().equals(pci)))
        .forEach(pci -> devices.add(json(Optional.empty(), pci)));
    return devices;
  }

  private static Map<String, @Nullable Object> json(
      Optional<Found> device, Optional<PciDevice> pci) {
    Optional<DeviceInfo> info = device.map(Found::info);
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("backend", device.map(Found::backend).orElse(null));
    json.put("index", device.map(Found::index).orElse(null));
    json.put("name", info.map(DeviceInfo::name).orElse(null));
    json.put("computeUnits", info.map(DeviceInfo::computeUnits).orElse(null));
    json.put("memoryBytes", info.map(DeviceInfo::memoryBytes).orElse(null));
    json.put("hasResidentWorkers", info.map(DeviceInfo::hasSharedMemory).orElse(null));
    PCI_FIELDS.forEach(field -> json.put(field, null));
    pci.map(TopologyCommand::json).ifPresent(json::putAll);
    return json;
  }

  private static Map<String, @Nullable Object> json(NumaNode node, Topology machine) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("id", node.id());
    json.put("cpus", node.cpus());
    json.put("gpuMemory", node.isGpuMemory());
    json.put("hasMemory", node.hasMemory());
    json.put("memoryAllowed", node.isMemoryAllowed());
    json.put("totalBytes", orNull(node.totalBytes()));
    json.put("freeBytes", orNull(node.freeBytes()));
    json.put("distances", machine.nodes().stream().map(to -> node.distanceTo(to.id())).toList());
    return json;
  }

  private static Map<String, @Nullable Object> json(PciDevice device) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("address", device.address());
    json.put("classCode", TopologyText.hex(OptionalInt.of(device.classCode())));
    json.put("vendorId", TopologyText.hex(device.vendorId()));
    json.put("deviceId", TopologyText.hex(device.deviceId()));
    json.put("node", orNull(device.node()));
    json.put("memoryNode", orNull(device.memoryNode()));
    return json;
  }

  private static @Nullable Long orNull(OptionalLong value) {
    return value.isPresent() ? value.getAsLong() : null;
  }

  private static @Nullable Integer orNull(OptionalInt value) {
    return value.isPresent() ? value.getAsInt() : null;
  }
}

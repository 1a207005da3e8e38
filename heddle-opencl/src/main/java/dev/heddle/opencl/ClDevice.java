package dev.heddle.opencl;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Language;
import java.lang.foreign.Arena;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A {@code cl_device_id} and what its driver says about it.
 *
 * @param nameSuffix tells sub-devices apart
 * @param sharers how many sub-devices share its memory
 */
record ClDevice(long platform, long id, String nameSuffix, int sharers) {
  private static final Pattern VERSION = Pattern.compile("OpenCL (?:C )?(\\d)\\.(\\d)");
  private static final int INTEL = 0x8086;

  /** An Intel GPU counts its execution units, of which one work-group may fill this many. */
  private static final int INTEL_UNITS_PER_GROUP = 16;

  String name() {
    return text(Cl.DEVICE_NAME) + nameSuffix;
  }

  boolean isCpu() {
    return has(Cl.DEVICE_TYPE, Cl.DEVICE_TYPE_CPU);
  }

  int computeUnits() {
    return (int) number(Cl.DEVICE_MAX_COMPUTE_UNITS);
  }

  int maxSubDevices() {
    return (int) number(Cl.DEVICE_PARTITION_MAX_SUB_DEVICES);
  }

  /** OpenCL promises no count. One group on each compute unit is what drivers deliver. */
  int coResidentGroups() {
    boolean intelGpu = !isCpu() && number(Cl.DEVICE_VENDOR_ID) == INTEL;
    return intelGpu ? Math.max(1, computeUnits() / INTEL_UNITS_PER_GROUP) : computeUnits();
  }

  /** Returns why Heddle cannot use the device, if it cannot. */
  Optional<String> obstacle() {
    if (version(Cl.DEVICE_VERSION) < 12) {
      return Optional.of(name() + " is older than OpenCL 1.2");
    }
    if (number(Cl.DEVICE_AVAILABLE) == Cl.FALSE) {
      return Optional.of(name() + " is not available");
    }
    return number(Cl.DEVICE_COMPILER_AVAILABLE) == Cl.FALSE
        ? Optional.of(name() + " has no compiler")
        : Optional.empty();
  }

  boolean hasFineGrainedSvm() {
    return languageVersion() >= 20
        && Call.SVM_ALLOC.exists()
        && has(Cl.DEVICE_SVM_CAPABILITIES, Cl.DEVICE_SVM_FINE_GRAIN_BUFFER | Cl.DEVICE_SVM_ATOMICS);
  }

  /** Warnings are off since some drivers print them. Floats divide as in Java and CUDA. */
  String buildOptions() {
    int language = languageVersion();
    boolean exact = has(Cl.DEVICE_SINGLE_FP_CONFIG, Cl.FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
    return (language >= 30 ? "-w -cl-std=CL3.0" : language >= 20 ? "-w -cl-std=CL2.0" : "-w")
        + (exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  }

  String compilerIdentity() {
    return String.join(
        "\n",
        new Query(Call.GET_PLATFORM_INFO, platform).text(Cl.PLATFORM_VERSION),
        text(Cl.DEVICE_NAME),
        text(Cl.DEVICE_VERSION),
        text(Cl.DRIVER_VERSION),
        buildOptions());
  }

  DeviceInfo describe(boolean svm) {
    long memoryBytes = number(Cl.DEVICE_GLOBAL_MEM_SIZE) / sharers;
    return new DeviceInfo(
        name(),
        Language.OPENCL,
        pciAddress(),
        memoryBytes,
        Math.min(memoryBytes, number(Cl.DEVICE_MAX_MEM_ALLOC_SIZE)),
        (int) number(Cl.DEVICE_MEM_BASE_ADDR_ALIGN) / Byte.SIZE,
        computeUnits(),
        (int) number(Cl.DEVICE_MAX_WORK_GROUP_SIZE),
        warpSize(),
        isCpu(),
        has(Cl.DEVICE_SINGLE_FP_CONFIG, Cl.FP_DENORM | Cl.FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        /* readsPageableMemory= */ svm && isCpu(),
        /* hasSharedMemory= */ svm);
  }

  private int warpSize() {
    if (isCpu()) {
      return 1;
    } else if (supports("cl_nv_device_attribute_query")) {
      return (int) number(Cl.DEVICE_WARP_SIZE_NV);
    } else if (supports("cl_amd_device_attribute_query")) {
      return (int) number(Cl.DEVICE_WAVEFRONT_WIDTH_AMD);
    }
    return version(Cl.DEVICE_VERSION) >= 30
        ? (int) number(Cl.DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
        : 1;
  }

  private Optional<String> pciAddress() {
    try (Arena arena = Arena.ofConfined()) {
      if (supports("cl_khr_pci_bus_info")) {
        int[] at = info().bytes(arena, Cl.DEVICE_PCI_BUS_INFO_KHR).toArray(JAVA_INT);
        return pciAddress(at[0], at[1], at[2], at[3]);
      }
      if (!isCpu() && supports("cl_amd_device_attribute_query")) {
        // Bus, device and function are the last three of 24 bytes. There is no domain.
        byte[] at = info().bytes(arena, Cl.DEVICE_TOPOLOGY_AMD).toArray(JAVA_BYTE);
        return pciAddress(0, Byte.toUnsignedInt(at[21]), at[22], at[23]);
      }
      return Optional.empty();
    }
  }

  private static Optional<String> pciAddress(int domain, int bus, int device, int function) {
    return Optional.of(
        String.format(Locale.ROOT, "%04x:%02x:%02x.%x", domain, bus, device, function));
  }

  /** A device of OpenCL 3.0 takes OpenCL C 3.0, even where the older query answers 1.2. */
  private int languageVersion() {
    return version(Cl.DEVICE_VERSION) >= 30 ? 30 : version(Cl.DEVICE_OPENCL_C_VERSION);
  }

  /** Returns 12 for version 1.2. */
  private int version(int name) {
    Matcher version = VERSION.matcher(text(name));
    return version.lookingAt() ? Integer.parseInt(version.group(1) + version.group(2)) : 0;
  }

  private boolean supports(String extension) {
    return (" " + text(Cl.DEVICE_EXTENSIONS) + " ").contains(" " + extension + " ");
  }

  private boolean has(int name, int bits) {
    return (number(name) & bits) == bits;
  }

  private long number(int name) {
    return info().number(name);
  }

  private String text(int name) {
    return info().text(name);
  }

  private Query info() {
    return new Query(Call.GET_DEVICE_INFO, id);
  }
}

package dev.heddle.opencl;

/** Constants of the OpenCL headers, without the prefix {@code CL_}. */
final class Cl {
  // Statuses
  static final int SUCCESS = 0;
  static final int DEVICE_NOT_FOUND = -1;
  static final int BUILD_PROGRAM_FAILURE = -11;
  static final int PROFILING_INFO_NOT_AVAILABLE = -7;
  static final int PLATFORM_NOT_FOUND_KHR = -1001;
  static final int COMPLETE = 0x0;

  // Platforms and devices
  static final int PLATFORM_NAME = 0x0902;
  static final int PLATFORM_VERSION = 0x0901;
  static final int CONTEXT_PLATFORM = 0x1084;
  static final int DEVICE_TYPE = 0x1000;
  static final int DEVICE_TYPE_CPU = 1 << 1;
  static final int DEVICE_TYPE_GPU = 1 << 2;
  static final int DEVICE_TYPE_ACCELERATOR = 1 << 3;
  static final int DEVICE_NAME = 0x102B;
  static final int DEVICE_VENDOR_ID = 0x1001;
  static final int DEVICE_VERSION = 0x102F;
  static final int DRIVER_VERSION = 0x102D;
  static final int DEVICE_OPENCL_C_VERSION = 0x103D;
  static final int DEVICE_EXTENSIONS = 0x1030;
  static final int DEVICE_AVAILABLE = 0x1027;
  static final int DEVICE_COMPILER_AVAILABLE = 0x1028;
  static final int DEVICE_MAX_COMPUTE_UNITS = 0x1002;
  static final int DEVICE_MAX_WORK_GROUP_SIZE = 0x1004;
  static final int DEVICE_GLOBAL_MEM_SIZE = 0x101F;
  static final int DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010;
  static final int DEVICE_MEM_BASE_ADDR_ALIGN = 0x1019;
  static final int DEVICE_SINGLE_FP_CONFIG = 0x101B;
  static final int FP_DENORM = 1;
  static final int FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7;
  static final int DEVICE_SVM_CAPABILITIES = 0x1053;
  static final int DEVICE_SVM_FINE_GRAIN_BUFFER = 1 << 1;
  static final int DEVICE_SVM_ATOMICS = 1 << 3;
  static final int DEVICE_PARTITION_MAX_SUB_DEVICES = 0x1043;
  static final int DEVICE_PARTITION_EQUALLY = 0x1086;
  static final int DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 0x1067;
  static final int DEVICE_PCI_BUS_INFO_KHR = 0x410F;
  static final int DEVICE_TOPOLOGY_AMD = 0x4037;
  static final int DEVICE_WAVEFRONT_WIDTH_AMD = 0x4043;
  static final int DEVICE_WARP_SIZE_NV = 0x4003;

  // Memory
  static final int MEM_READ_WRITE = 1 << 0;
  static final int MEM_USE_HOST_PTR = 1 << 3;
  static final int MEM_SVM_FINE_GRAIN_BUFFER = 1 << 10;
  static final int MEM_SVM_ATOMICS = 1 << 11;
  static final int BUFFER_CREATE_TYPE_REGION = 0x1220;
  static final int MAP_READ = 1 << 0;
  static final int MAP_WRITE = 1 << 1;

  // Programs and kernels
  static final int PROGRAM_BINARY_SIZES = 0x1165;
  static final int PROGRAM_BINARIES = 0x1166;
  static final int PROGRAM_BUILD_LOG = 0x1183;
  static final int KERNEL_WORK_GROUP_SIZE = 0x11B0;
  static final int KERNEL_EXEC_INFO_SVM_PTRS = 0x11B6;

  // Queues and events
  static final int FALSE = 0;
  static final int TRUE = 1;
  static final int QUEUE_PROFILING_ENABLE = 1 << 1;
  static final int EVENT_COMMAND_EXECUTION_STATUS = 0x11D3;
  static final int PROFILING_COMMAND_START = 0x1282;
  static final int PROFILING_COMMAND_END = 0x1283;

  private Cl() {}

  /** Returns the name and number of an error that Heddle's calls can give. */
  static String errorName(int status) {
    String name =
        switch (status) {
          case -1 -> "CL_DEVICE_NOT_FOUND";
          case -2 -> "CL_DEVICE_NOT_AVAILABLE";
          case -3 -> "CL_COMPILER_NOT_AVAILABLE";
          case -4 -> "CL_MEM_OBJECT_ALLOCATION_FAILURE";
          case -5 -> "CL_OUT_OF_RESOURCES";
          case -6 -> "CL_OUT_OF_HOST_MEMORY";
          case -7 -> "CL_PROFILING_INFO_NOT_AVAILABLE";
          case -8 -> "CL_MEM_COPY_OVERLAP";
          case -11 -> "CL_BUILD_PROGRAM_FAILURE";
          case -12 -> "CL_MAP_FAILURE";
          case -13 -> "CL_MISALIGNED_SUB_BUFFER_OFFSET";
          case -14 -> "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST";
          case -18 -> "CL_DEVICE_PARTITION_FAILED";
          case -30 -> "CL_INVALID_VALUE";
          case -31 -> "CL_INVALID_DEVICE_TYPE";
          case -32 -> "CL_INVALID_PLATFORM";
          case -33 -> "CL_INVALID_DEVICE";
          case -34 -> "CL_INVALID_CONTEXT";
          case -35 -> "CL_INVALID_QUEUE_PROPERTIES";
          case -36 -> "CL_INVALID_COMMAND_QUEUE";
          case -37 -> "CL_INVALID_HOST_PTR";
          case -38 -> "CL_INVALID_MEM_OBJECT";
          case -42 -> "CL_INVALID_BINARY";
          case -43 -> "CL_INVALID_BUILD_OPTIONS";
          case -44 -> "CL_INVALID_PROGRAM";
          case -45 -> "CL_INVALID_PROGRAM_EXECUTABLE";
          case -46 -> "CL_INVALID_KERNEL_NAME";
          case -47 -> "CL_INVALID_KERNEL_DEFINITION";
          case -48 -> "CL_INVALID_KERNEL";
          case -49 -> "CL_INVALID_ARG_INDEX";
          case -50 -> "CL_INVALID_ARG_VALUE";
          case -51 -> "CL_INVALID_ARG_SIZE";
          case -52 -> "CL_INVALID_KERNEL_ARGS";
          case -53 -> "CL_INVALID_WORK_DIMENSION";
          case -54 -> "CL_INVALID_WORK_GROUP_SIZE";
          case -55 -> "CL_INVALID_WORK_ITEM_SIZE";
          case -56 -> "CL_INVALID_GLOBAL_OFFSET";
          case -57 -> "CL_INVALID_EVENT_WAIT_LIST";
          case -58 -> "CL_INVALID_EVENT";
          case -59 -> "CL_INVALID_OPERATION";
          case -61 -> "CL_INVALID_BUFFER_SIZE";
          case -63 -> "CL_INVALID_GLOBAL_WORK_SIZE";
          case -64 -> "CL_INVALID_PROPERTY";
          case -68 -> "CL_INVALID_DEVICE_PARTITION_COUNT";
          default -> "error";
        };
    return name + " (" + status + ")";
  }
}

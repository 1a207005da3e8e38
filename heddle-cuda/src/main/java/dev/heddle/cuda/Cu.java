package dev.heddle.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.StructLayout;
import java.util.ArrayList;
import java.util.List;

/** Constants and structures of {@code cuda.h} and {@code nvrtc.h}, under their own names. */
final class Cu {
  static final int CUDA_SUCCESS = 0;
  static final int CUDA_ERROR_STUB_LIBRARY = 34;
  static final int CUDA_ERROR_NO_DEVICE = 100;
  static final int CUDA_ERROR_ECC_UNCORRECTABLE = 214;
  static final int CUDA_ERROR_NOT_READY = 600;
  static final int CUDA_ERROR_ILLEGAL_ADDRESS = 700;
  static final int CUDA_ERROR_LAUNCH_TIMEOUT = 702;
  static final int CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704;
  static final int CUDA_ERROR_ASSERT = 710;
  static final int CUDA_ERROR_HARDWARE_STACK_ERROR = 714;
  static final int CUDA_ERROR_ILLEGAL_INSTRUCTION = 715;
  static final int CUDA_ERROR_MISALIGNED_ADDRESS = 716;
  static final int CUDA_ERROR_INVALID_ADDRESS_SPACE = 717;
  static final int CUDA_ERROR_INVALID_PC = 718;
  static final int CUDA_ERROR_LAUNCH_FAILED = 719;
  static final int NVRTC_SUCCESS = 0;
  static final int NVRTC_ERROR_COMPILATION = 6;

  static final int CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1;
  static final int CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10;
  static final int CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;
  static final int CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17;
  static final int CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY = 19;
  static final int CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS = 31;
  static final int CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING = 41;
  static final int CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75;
  static final int CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;
  static final int CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES = 100;

  static final int CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
  static final int CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3;
  static final int CU_LIMIT_STACK_SIZE = 0;
  static final int CU_JIT_ERROR_LOG_BUFFER = 5;
  static final int CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6;
  static final int CU_MEMHOSTALLOC_PORTABLE = 1;
  static final int CU_MEMHOSTALLOC_DEVICEMAP = 2;
  static final int CU_MEMHOSTREGISTER_PORTABLE = 1;
  static final int CU_MEMORYTYPE_HOST = 1;
  static final int CU_MEMORYTYPE_DEVICE = 2;
  static final int CU_STREAM_NON_BLOCKING = 1;
  static final int CU_EVENT_DEFAULT = 0;
  static final int CU_EVENT_DISABLE_TIMING = 2;

  /** {@code CUDA_MEMCPY3D} differs only in that its two contexts are reserved, and must be null. */
  static final StructLayout CUDA_MEMCPY3D_PEER = copy3d();

  private Cu() {}

  private static StructLayout copy3d() {
    List<MemoryLayout> members = new ArrayList<>();
    for (String side : List.of("src", "dst")) {
      addWords(members, side, "XInBytes", "Y", "Z", "LOD");
      members.add(JAVA_INT.withName(side + "MemoryType"));
      members.add(MemoryLayout.paddingLayout(Integer.BYTES));
      addWords(members, side, "Host", "Device", "Array", "Context", "Pitch", "Height");
    }
    addWords(members, "", "WidthInBytes", "Height", "Depth");
    return MemoryLayout.structLayout(members.toArray(MemoryLayout[]::new));
  }

  private static void addWords(List<MemoryLayout> members, String prefix, String... names) {
    for (String name : names) {
      members.add(JAVA_LONG.withName(prefix + name));
    }
  }
}

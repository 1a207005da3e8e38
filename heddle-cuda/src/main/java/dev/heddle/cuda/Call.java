package dev.heddle.cuda;

/**
 * The functions that are used, by the symbols that {@code cuda.h} and {@code nvrtc.h} map their
 * names to. The unversioned symbols of old functions still exist, but take 32-bit sizes.
 */
enum Call {
  INIT("cuInit", 1),
  DRIVER_VERSION("cuDriverGetVersion", 1),
  ERROR_NAME("cuGetErrorName", 2),
  ERROR_STRING("cuGetErrorString", 2),
  DEVICE_COUNT("cuDeviceGetCount", 1),
  DEVICE_GET("cuDeviceGet", 2),
  DEVICE_NAME("cuDeviceGetName", 3),
  DEVICE_PCI_BUS_ID("cuDeviceGetPCIBusId", 3),
  DEVICE_ATTRIBUTE("cuDeviceGetAttribute", 3),
  DEVICE_TOTAL_MEMORY("cuDeviceTotalMem_v2", 2),
  DEVICE_CAN_ACCESS_PEER("cuDeviceCanAccessPeer", 3),
  CONTEXT_RETAIN("cuDevicePrimaryCtxRetain", 2),
  CONTEXT_RELEASE("cuDevicePrimaryCtxRelease_v2", 1),
  CONTEXT_SET_CURRENT("cuCtxSetCurrent", 1),
  CONTEXT_GET_LIMIT("cuCtxGetLimit", 2),
  CONTEXT_SET_LIMIT("cuCtxSetLimit", 2),
  CONTEXT_ENABLE_PEER("cuCtxEnablePeerAccess", 2),
  MEMORY_INFO("cuMemGetInfo_v2", 2),
  ALLOCATE("cuMemAlloc_v2", 2),
  FREE("cuMemFree_v2", 1),
  HOST_ALLOCATE("cuMemHostAlloc", 3),
  HOST_FREE("cuMemFreeHost", 1),
  HOST_DEVICE_POINTER("cuMemHostGetDevicePointer_v2", 3),
  HOST_REGISTER("cuMemHostRegister_v2", 3),
  HOST_UNREGISTER("cuMemHostUnregister", 1),
  COPY("cuMemcpyAsync", 4),
  COPY_PEER("cuMemcpyPeerAsync", 6),
  COPY_3D("cuMemcpy3DAsync_v2", 2),
  COPY_3D_PEER("cuMemcpy3DPeerAsync", 2),
  SET_BYTES("cuMemsetD8Async", 4),
  MODULE_LOAD("cuModuleLoadDataEx", 5),
  MODULE_UNLOAD("cuModuleUnload", 1),
  MODULE_FUNCTION("cuModuleGetFunction", 3),
  /** Missing from older drivers. */
  FUNCTION_LOAD("cuFuncLoad", 1),
  FUNCTION_ATTRIBUTE("cuFuncGetAttribute", 3),
  OCCUPANCY("cuOccupancyMaxActiveBlocksPerMultiprocessor", 4),
  LAUNCH("cuLaunchKernel", 11),
  LAUNCH_COOPERATIVE("cuLaunchCooperativeKernel", 10),
  STREAM_CREATE("cuStreamCreate", 2),
  STREAM_QUERY("cuStreamQuery", 1),
  STREAM_DESTROY("cuStreamDestroy_v2", 1),
  EVENT_CREATE("cuEventCreate", 2),
  EVENT_RECORD("cuEventRecord", 2),
  EVENT_QUERY("cuEventQuery", 1),
  /** Older drivers have only the unversioned symbol, which takes the same arguments. */
  EVENT_ELAPSED("cuEventElapsedTime_v2", 3),
  EVENT_DESTROY("cuEventDestroy_v2", 1),

  NVRTC_VERSION("nvrtcVersion", 2),
  NVRTC_ARCHITECTURE_COUNT("nvrtcGetNumSupportedArchs", 1),
  NVRTC_ARCHITECTURES("nvrtcGetSupportedArchs", 1),
  NVRTC_CREATE("nvrtcCreateProgram", 6),
  NVRTC_COMPILE("nvrtcCompileProgram", 3),
  NVRTC_LOG_SIZE("nvrtcGetProgramLogSize", 2),
  NVRTC_LOG("nvrtcGetProgramLog", 2),
  NVRTC_CUBIN_SIZE("nvrtcGetCUBINSize", 2),
  NVRTC_CUBIN("nvrtcGetCUBIN", 2),
  NVRTC_PTX_SIZE("nvrtcGetPTXSize", 2),
  NVRTC_PTX("nvrtcGetPTX", 2),
  NVRTC_DESTROY("nvrtcDestroyProgram", 1);

  final String symbol;
  final int arity;

  Call(String symbol, int arity) {
    this.symbol = symbol;
    this.arity = arity;
  }

  /** Returns the name in NVIDIA's documentation. */
  String documentedName() {
    return symbol.replaceFirst("_v\\d+$", "");
  }
}

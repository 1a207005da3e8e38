// The stand-in's controls, devices and contexts.
#include <algorithm>
#include <cstring>
#include <utility>

#include "stand_in.h"

State &state = *new State;  // never destroyed: streams may outlive main

namespace {

thread_local CUcontext bound = nullptr;

void check_device(CUdevice device) {
  require(device >= 0 && device < knob("devices", 1), CUDA_ERROR_INVALID_DEVICE, "there is no such device");
}

const char *name_of(CUresult code) {
  switch (code) {
#define X(name) case name: return #name;
    X(CUDA_ERROR_INVALID_VALUE) X(CUDA_ERROR_OUT_OF_MEMORY) X(CUDA_ERROR_NOT_INITIALIZED) X(CUDA_ERROR_NO_DEVICE)
    X(CUDA_ERROR_INVALID_DEVICE) X(CUDA_ERROR_INVALID_IMAGE) X(CUDA_ERROR_INVALID_CONTEXT) X(CUDA_ERROR_INVALID_PTX)
    X(CUDA_ERROR_NO_BINARY_FOR_GPU) X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION) X(CUDA_ERROR_INVALID_HANDLE)
    X(CUDA_ERROR_NOT_FOUND) X(CUDA_ERROR_NOT_READY) X(CUDA_ERROR_ILLEGAL_ADDRESS) X(CUDA_ERROR_LAUNCH_TIMEOUT)
    X(CUDA_ERROR_MISALIGNED_ADDRESS) X(CUDA_ERROR_LAUNCH_FAILED) X(CUDA_ERROR_ILLEGAL_INSTRUCTION)
    X(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) X(CUDA_ERROR_DEVICE_UNAVAILABLE)
    X(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
#undef X
    default: return nullptr;
  }
}

template <class Handles>
long count_in(CUcontext context, const Handles &live) {
  return std::count_if(live.begin(), live.end(), [&](auto handle) { return handle->context == context; });
}

// Resets a context whose last hold has gone.
void reset(CUcontext context) {
  context->abandoned = true;
  state.progressed.wait(state.lock, [&] { return context->pending == 0; });
  long left = count_in(context, state.streams) + count_in(context, state.events) + count_in(context, state.modules);
  for (auto next = state.regions.begin(); next != state.regions.end();) {
    auto &[address, region] = *next++;
    if (region.context == context) left++, forget(address);
  }
  if (left > 0 && context->fault == CUDA_SUCCESS) complain(std::to_string(left) + " resources were never given back");
  auto goes = [&](auto handle) { return handle->context == context; };
  std::erase_if(state.functions, [&](CUfunction function) { return goes(function->module); });
  std::erase_if(state.modules, goes);
  std::erase_if(state.events, goes);
  std::erase_if(state.streams, [&](CUstream stream) { return stream->fed.notify_one(), goes(stream); });
  for (CUctx_st &other : state.contexts) other.peers.erase(context);
  context->peers.clear();
  context->fault = CUDA_SUCCESS;
}

}  // namespace

long knob(const std::string &name, long otherwise) {
  auto found = state.knobs.find(name);
  return found == state.knobs.end() ? otherwise : found->second;
}

long attribute(CUdevice_attribute which) {
  static const std::map<CUdevice_attribute, long> usual = {
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024}, {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},     {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
      {CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS, 1},       {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9}, {CU_DEVICE_ATTRIBUTE_MAX_PITCH, INT32_MAX}};
  return knob("attribute " + std::to_string(which), usual.count(which) ? usual.at(which) : 0);
}

void complain(const std::string &complaint) {
  if (state.complaints.find(complaint) == std::string::npos) state.complaints += complaint + "\n";
}

CUresult api(const char *name, const std::function<void()> &body) {
  std::lock_guard guard(state.lock);
  state.calling = name;
  // A knob with a function's name makes its next call fail with that code.
  if (auto planned = state.knobs.extract(name)) return CUresult(planned.mapped());
  try {
    require(state.initialised || state.calling == "cuInit", CUDA_ERROR_NOT_INITIALIZED, "cuInit comes first");
    body();
    return CUDA_SUCCESS;
  } catch (const Fault &fault) {
    bool misuse = fault.code == CUDA_ERROR_NOT_INITIALIZED || fault.code == CUDA_ERROR_INVALID_CONTEXT ||
                  fault.code == CUDA_ERROR_INVALID_HANDLE;
    if (misuse) complain(name + (": " + fault.reason));
    return fault.code;
  }
}

CUcontext current() {
  require(bound && bound->holds > 0, CUDA_ERROR_INVALID_CONTEXT, "the thread has no live context");
  require(bound->fault == CUDA_SUCCESS, bound->fault, "a fault is reported until the context is reset");
  return bound;
}

void synchronise(CUcontext context) {
  std::string call = state.calling;
  state.progressed.wait(state.lock, [&] { return context->pending == 0 || context->persistent_kernels > 0; });
  if (context->pending == 0) return;
  complain(call + " would wait for a persistent kernel");
  throw Fault{CUDA_ERROR_LAUNCH_TIMEOUT, "a card would hang here"};
}

extern "C" {

void standInSet(const char *name, long value) {
  std::lock_guard guard(state.lock);
  state.knobs[name] = value;
}

long standInGet(const char *name) {
  std::lock_guard guard(state.lock);
  return knob(name, 0);
}

// Returns the complaints since the last call, a line each.
const char *standInComplaints() {
  static std::string taken;
  std::lock_guard guard(state.lock);
  taken = std::exchange(state.complaints, "");
  return taken.c_str();
}

CUresult cuInit(unsigned flags) {
  API({
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    require(knob("devices", 1) > 0, CUDA_ERROR_NO_DEVICE, "there is no device");
    const char *connections = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    if (!state.initialised) state.knobs["connections"] = connections ? atoi(connections) : 8;
    state.initialised = true;
  });
}

CUresult cuDriverGetVersion(int *version) { API({ *version = knob("version", CUDA_VERSION); }); }

CUresult cuGetErrorName(CUresult code, const char **text) {
  return (*text = name_of(code)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult code, const char **text) {
  return (*text = name_of(code) ? "from the stand-in" : nullptr) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) { API({ *count = knob("devices", 1); }); }

CUresult cuDeviceGet(CUdevice *device, int ordinal) { API({ check_device(*device = ordinal); }); }

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  API({ check_device(device), snprintf(name, length, "Stand-in %d", device); });
}

CUresult cuDeviceGetPCIBusId(char *id, int length, CUdevice device) {
  API({ check_device(device), snprintf(id, length, "00000000:%02X:00.0", 0x3b + device); });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
  API({ check_device(device), *value = attribute(which); });
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  API({ check_device(device), *bytes = knob("memory", 256 << 20); });
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  API({ check_device(device), check_device(peer), *can = device != peer && knob("peers", 1); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  API({
    check_device(device);
    CUcontext primary = *context = &state.contexts[device];
    if (primary->holds++ > 0) return;
    primary->abandoned = false;
    primary->stack_bytes = 1024;
    primary->free_block_slots = BLOCKS_PER_MULTIPROCESSOR * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  API({
    check_device(device);
    require(state.contexts[device].holds > 0, CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    if (--state.contexts[device].holds == 0) reset(&state.contexts[device]);
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  API({
    bool known = context >= state.contexts && context < state.contexts + MOST_DEVICES;
    require(!context || (known && context->holds > 0), CUDA_ERROR_INVALID_CONTEXT, "the context is not alive");
    bound = context;
  });
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
  API({
    require(limit == CU_LIMIT_STACK_SIZE, CUDA_ERROR_UNSUPPORTED_LIMIT, "only the stack has a limit");
    *value = current()->stack_bytes;
  });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  API({
    require(limit == CU_LIMIT_STACK_SIZE, CUDA_ERROR_UNSUPPORTED_LIMIT, "only the stack has a limit");
    synchronise(current());
    current()->stack_bytes = value;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  API({
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    require(peer != current() && peer->holds > 0, CUDA_ERROR_INVALID_CONTEXT, "the peer is no other live context");
    require(knob("peers", 1), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the devices are not connected");
    require(current()->peers.insert(peer).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "it is enabled already");
  });
}

}  // extern "C"

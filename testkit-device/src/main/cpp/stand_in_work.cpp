// The stand-in's streams, events, modules and launches.
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "stand_in.h"

namespace {

void serve(CUstream stream) {
  std::unique_lock guard(state.lock);
  CUcontext context = stream->context;
  while (true) {
    stream->fed.wait(guard, [&] { return !stream->work.empty() || !state.streams.count(stream); });
    if (stream->work.empty()) return;
    std::function<void()> work = stream->work.front();
    guard.unlock();
    CUresult result = CUDA_SUCCESS;
    try {
      if (!context->abandoned) work();
    } catch (const Fault &fault) {
      fprintf(stderr, "The stand-in's device faults: %s\n", fault.reason.c_str());
      result = fault.code;
    }
    guard.lock();
    stream->work.pop_front();
    context->pending--;
    if (result != CUDA_SUCCESS && !context->abandoned.exchange(true)) {
      // A fault is reported only once all of the context's work has stopped.
      state.progressed.wait(guard, [&] { return context->pending == int(stream->work.size()); });
      context->fault = result;
    }
    state.progressed.notify_all();
  }
}

// Returns the PTX that a cubin keeps beside its line table.
std::string ptx_of(const char *image) {
  auto header = (const Elf64_Ehdr *)image;
  require(header->e_machine == EM_CUDA, CUDA_ERROR_INVALID_IMAGE, "the image is no cubin");
  auto sections = (const Elf64_Shdr *)(image + header->e_shoff);
  for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
    if (strcmp(image + sections[header->e_shstrndx].sh_offset + section->sh_name, ".nv_debug_ptx_txt") != 0) continue;
    std::string text(image + section->sh_offset, section->sh_size);
    std::replace(text.begin(), text.end(), '\0', '\n');
    return text;
  }
  throw Fault{CUDA_ERROR_INVALID_IMAGE, "the stand-in runs only cubins that have line information"};
}

// Returns an image's PTX, if the device and the driver could run the image.
std::string admit(const char *image) {
  bool cubin = strncmp(image, ELFMAG, SELFMAG) == 0;
  std::string text = cubin ? ptx_of(image) : image;
  auto header = [&](const char *word) { return text.c_str() + std::min(text.find(word), text.size()); };
  int major = 0, minor = 0, target = 0;
  require(sscanf(header(".version"), ".version %d.%d", &major, &minor) == 2, CUDA_ERROR_INVALID_IMAGE, "no .version");
  require(sscanf(header(".target"), ".target sm_%d", &target) == 1, CUDA_ERROR_INVALID_PTX, "no .target");
  int release = 1000 * (major + 4) + 10 * minor, driver = knob("version", CUDA_VERSION);  // PTX 9.0 is CUDA 13.0's
  int device = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (cubin) {
    require(release / 1000 <= driver / 1000, CUDA_ERROR_INVALID_IMAGE, "the cubin is of a later major release");
    require(target <= device && target / 10 == device / 10, CUDA_ERROR_NO_BINARY_FOR_GPU, "the cubin is for other cards");
  } else {
    require(release <= driver, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is of a later release");
    require(target <= device, CUDA_ERROR_INVALID_PTX, "the PTX is for later cards");
  }
  state.knobs[cubin ? "cubins loaded" : "PTX modules loaded"]++;
  return text;
}

CUfunction own(CUfunction function) {
  require(valid(state.functions, function)->module->context == current(), CUDA_ERROR_INVALID_HANDLE,
          "the function belongs to another context");
  return function;
}

// A kernel counts as persistent from when it first polls the host's memory.
void run_kernel(CUcontext context, ptx::Launch launch) {
  bool persistent = false;
  launch.find = [&](u64 address) {
    std::lock_guard guard(state.lock);
    Region *region = region_at(address);
    bool reachable = region && region->mapped &&
                     (region->context == context || region->portable || context->peers.count(region->context));
    return reachable ? region->range : ptx::Range{};
  };
  launch.on_poll = [&](u64 address) {
    std::lock_guard guard(state.lock);
    Region *region = region_at(address);
    if (persistent || !region || region->kind == Region::device) return;
    persistent = true;
    context->persistent_kernels++;
    state.knobs["persistent kernels"]++;
    state.progressed.notify_all();
  };
  std::shared_ptr<void> at_end(nullptr, [&](void *) {
    std::lock_guard guard(state.lock);
    context->persistent_kernels -= persistent;
  });
  ptx::run(launch);
}

}  // namespace

void enqueue(CUstream stream, std::function<void()> work) {
  CUcontext context = current();
  require(valid(state.streams, stream)->context == context, CUDA_ERROR_INVALID_HANDLE, "the stream belongs to another context");
  long streams = std::count_if(state.streams.begin(), state.streams.end(), [&](CUstream s) { return s->context == context; });
  if (context->persistent_kernels > 0 && streams > knob("connections", 0)) {
    complain("a stream may share its hardware queue with a persistent kernel");
  }
  stream->work.push_back(std::move(work));
  context->pending++;
  stream->fed.notify_one();
}

extern "C" {

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  API({
    if (flags != CU_STREAM_NON_BLOCKING) complain("the default stream would wait for this stream's persistent kernel");
    CUcontext context = current();
    state.streams.insert(*stream = new CUstream_st);  // never freed, so that no handle comes twice
    (*stream)->context = context;
    std::thread(serve, *stream).detach();
  });
}

CUresult cuStreamQuery(CUstream stream) {
  API({
    CUcontext context = current();
    require(valid(state.streams, stream)->work.empty() && !context->abandoned, CUDA_ERROR_NOT_READY, "it has work");
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  API({ current(), state.streams.erase(valid(state.streams, stream)), stream->fed.notify_one(); });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  API({ state.events.insert(*event = new CUevent_st{current(), !(flags & CU_EVENT_DISABLE_TIMING), nullptr}); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  API({
    require(valid(state.events, event)->context == current(), CUDA_ERROR_INVALID_HANDLE, "the event belongs to another context");
    auto mark = std::make_shared<CUevent_st::Mark>();
    enqueue(stream, [mark] { mark->time = std::chrono::steady_clock::now(), mark->reached = true; });
    event->mark = mark;
  });
}

CUresult cuEventQuery(CUevent event) {
  API({
    current();
    if (!valid(state.events, event)->mark) complain("an event that was never recorded was asked after");
    require(!event->mark || event->mark->reached, CUDA_ERROR_NOT_READY, "its work goes on");
  });
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  API({
    current();
    for (CUevent event : {start, end}) {
      require(valid(state.events, event)->timed && event->mark, CUDA_ERROR_INVALID_HANDLE, "the event has no time");
      require(event->mark->reached, CUDA_ERROR_NOT_READY, "its work goes on");
    }
    *milliseconds = std::chrono::duration<float, std::milli>(end->mark->time - start->mark->time).count();
  });
}

CUresult cuEventDestroy(CUevent event) { API({ current(), state.events.erase(valid(state.events, event)); }); }

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
  API({
    CUcontext context = current();
    synchronise(context);
    std::map<CUjit_option, void *> given;
    for (unsigned i = 0; i < count; i++) given[options[i]] = values[i];
    std::vector<u64> variables;
    try {
      ptx::Program program = ptx::parse(admit((const char *)image), [&](const std::vector<uint8_t> &content) {
        variables.push_back(allocate_on_device(context, content.size()));
        memcpy(region_at(variables.back())->range.bytes, content.data(), content.size());
        return variables.back();
      });
      state.modules.insert(*module = new CUmod_st{context, std::move(program), variables, {}});
    } catch (const Fault &fault) {
      for (u64 variable : variables) forget(variable);
      snprintf((char *)given[CU_JIT_ERROR_LOG_BUFFER], size_t(given[CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]), "%s", fault.reason.c_str());
      throw;
    }
  });
}

CUresult cuModuleUnload(CUmodule module) {
  API({
    synchronise(current());
    require(valid(state.modules, module)->context == current(), CUDA_ERROR_INVALID_CONTEXT, "the module belongs to another context");
    for (u64 variable : module->variables) forget(variable);
    for (CUfunc_st &function : module->functions) state.functions.erase(&function);
    state.modules.erase(module);
  });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  API({
    synchronise(current());  // lazy loading happens here
    auto &all = valid(state.modules, module)->program.functions;
    auto found = std::find_if(all.begin(), all.end(), [&](auto &each) { return each.entry && each.name == name; });
    require(found != all.end(), CUDA_ERROR_NOT_FOUND, "the module has no such kernel");
    state.functions.insert(*function = &module->functions.emplace_back(CUfunc_st{module, &*found}));
  });
}

CUresult cuFuncLoad(CUfunction function) { API({ own(function); }); }

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function) {
  API({
    bool stack = which == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
    require(stack || which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CUDA_ERROR_INVALID_VALUE, "unknown attribute");
    *value = stack ? own(function)->module->program.local_bytes : own(function)->code->max_threads;
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads, size_t) {
  API({
    require(threads > 0 && unsigned(threads) <= own(function)->code->max_threads, CUDA_ERROR_INVALID_VALUE, "wrong block size");
    *blocks = BLOCKS_PER_MULTIPROCESSOR;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments,
                        void **extra) {
  API({
    CUcontext context = current();
    const ptx::Program &program = own(function)->module->program;
    const std::vector<ptx::Slot> &parameters = function->code->parameters;
    u64 threads = u64(block_x) * block_y * block_z;
    require(grid_x && grid_y && grid_z && grid_x <= INT32_MAX && grid_y <= 65535 && grid_z <= 65535 && block_z <= 64 &&
                threads > 0 && threads <= function->code->max_threads,
            CUDA_ERROR_INVALID_VALUE, "the grid is outside the device's limits");
    require(!extra && shared_bytes == 0, CUDA_ERROR_NOT_SUPPORTED, "the stand-in has neither");
    require(arguments || parameters.empty(), CUDA_ERROR_INVALID_VALUE, "the arguments are missing");
    if (program.local_bytes > context->stack_bytes) synchronise(context), context->stack_bytes = program.local_bytes;
    ptx::Launch launch{&program, function->code, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, {},
                       &context->free_block_slots, &context->abandoned, nullptr, nullptr};
    for (size_t i = 0; i < parameters.size(); i++) {
      launch.locals.resize(parameters[i].offset + parameters[i].size);
      memcpy(&launch.locals[parameters[i].offset], arguments[i], parameters[i].size);
    }
    enqueue(stream, [=] { run_kernel(context, launch); });
  });
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                                   unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void **arguments) {
  CUresult admitted = api(__func__, [&] {
    own(function);
    u64 room = BLOCKS_PER_MULTIPROCESSOR * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    require(u64(grid_x) * grid_y * grid_z <= room, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "the blocks do not fit together");
    if (current()->persistent_kernels > 0) complain("a cooperative launch would wait for a persistent kernel");
    state.knobs["cooperative launches"]++;
  });
  if (admitted != CUDA_SUCCESS) return admitted;
  return cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments, nullptr);
}

}  // extern "C"

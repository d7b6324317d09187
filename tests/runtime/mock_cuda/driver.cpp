// A stand-in for NVIDIA's driver, so that the CUDA back end and its kernels are tested where there is no GPU.
//
// It is compiled against NVIDIA's header, which checks the back end's declarations. It is as awkward as the real one
// may be: nothing queued happens until it is waited for, a copy must lie inside one block, and a page is mapped only
// once. It runs the kernels of the mock NVRTC.
#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "grid.hpp"

struct CUctx_st {};
struct CUevent_st {
  std::size_t position = 0;
  bool has_timing = false;
};
struct CUgraphNode_st {
  std::size_t index = 0;
};
struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
  std::vector<std::function<void()>> work;
};
struct CUgraphExec_st {
  std::vector<std::function<void()>> work;
};

namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t device_bytes = std::size_t{4} << 30;

struct Block {
  CUdeviceptr end = 0;
  CUmemorytype type = CU_MEMORYTYPE_DEVICE;
};
struct State {
  std::mutex mutex;
  std::map<CUdeviceptr, Block> blocks;
  std::deque<std::function<void()>> queue;
  std::size_t done = 0;
  std::deque<CUevent_st> events;
  CUctx_st context;
};
State& state = *new State;
thread_local CUcontext current = nullptr;

template <class T = char>
T* at(CUdeviceptr address) {
  return reinterpret_cast<T*>(address);
}

auto block_holding(CUdeviceptr address, std::size_t bytes) {
  auto block = state.blocks.upper_bound(address);
  if (block == state.blocks.begin()) return state.blocks.end();
  --block;
  return address + bytes <= block->second.end ? block : state.blocks.end();
}
bool is_mapped(CUdeviceptr address, std::size_t bytes) { return block_holding(address, bytes) != state.blocks.end(); }

/// Does what a call that needs a context does.
CUresult in_context(const std::function<bool()>& action) {
  const std::lock_guard lock(state.mutex);
  if (!current) return CUDA_ERROR_INVALID_CONTEXT;
  return action() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult enqueue(const std::function<bool()>& is_valid, const std::function<void()>& work) {
  return in_context([&] { return is_valid() && state.queue.emplace_back(work); });
}

bool run_until(std::size_t position) {
  for (; state.done < position && !state.queue.empty(); ++state.done, state.queue.pop_front()) state.queue.front()();
  return true;
}

/// It ends as near to its fence as its alignment allows.
CUdeviceptr allocate(std::size_t bytes, std::size_t alignment) {
  return CUdeviceptr(allocate_fenced(bytes)) + (page - bytes % page) % page / alignment * alignment;
}

bool add_block(CUdeviceptr first, std::size_t bytes, CUmemorytype type) {
  const auto next = state.blocks.lower_bound(first);
  if (bytes == 0 || is_mapped(first, 1) || (next != state.blocks.end() && next->first < first + bytes)) return false;
  return state.blocks.emplace(first, Block{first + bytes, type}).second;
}

const MockKernel* kernel_of(CUfunction function) { return reinterpret_cast<const MockKernel*>(function); }

std::function<void()> kernel(const CUDA_KERNEL_NODE_PARAMS& node) {
  MockLaunch launch{kernel_of(node.func), node.gridDimX, node.blockDimX, node.sharedMemBytes};
  for (int word = 0; word < launch.kernel->words; ++word)
    launch.words.push_back(*static_cast<const std::uint64_t*>(node.kernelParams[word]));
  return [launch] { run_grid(launch); };
}

template <class T, class Value>
CUresult give(T* place, const Value& value) {
  *place = static_cast<T>(value);
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return give(version, 99'000); }
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, "refused by the mock driver"); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "mock");
  return CUDA_SUCCESS;
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return give(bytes, device_bytes); }
/// An H100's. With fewer multiprocessors, a small grid is cut into long tiles, as a large one would be.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const char* const units = std::getenv("MOCK_CUDA_UNITS");
  const std::map<CUdevice_attribute, int> known{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, units ? std::stoi(units) : 132},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 228 << 10}};
  return give(value, known.at(attribute));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return give(context, &state.context); }
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&current, context); }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return give(stream, nullptr); }
CUresult cuStreamSynchronize(CUstream) {
  return in_context([] { return run_until(SIZE_MAX); });
}
CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return in_context([&] {
    *event = &state.events.emplace_back(CUevent_st{0, flags == CU_EVENT_DEFAULT});
    return flags == CU_EVENT_DEFAULT || flags == CU_EVENT_DISABLE_TIMING;
  });
}
CUresult cuEventDestroy(CUevent event) {
  return in_context([&] { return give(&event->has_timing, false) == CUDA_SUCCESS; });
}
CUresult cuEventQuery(CUevent event) {
  if (!current) return CUDA_ERROR_INVALID_CONTEXT;
  return in_context([&] { return event->position <= state.done; }) == CUDA_SUCCESS ? CUDA_SUCCESS
                                                                                   : CUDA_ERROR_NOT_READY;
}
#undef cuEventElapsedTime  // Newer headers rename it, but drivers keep the first name.
/// Each piece of work takes a millisecond.
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent first, CUevent last) {
  return in_context([&] {
    *milliseconds = static_cast<float>(last->position - first->position);
    return first->has_timing && last->has_timing && last->position <= state.done;
  });
}
/// All streams share one queue, so they wait for each other anyway.
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned flags) {
  return in_context([&] { return flags == CU_EVENT_WAIT_DEFAULT; });
}
CUresult cuEventRecord(CUevent event, CUstream) {
  return in_context([&] { return give(&event->position, state.done + state.queue.size()) == CUDA_SUCCESS; });
}
CUresult cuEventSynchronize(CUevent event) {
  return in_context([&] { return run_until(event->position); });
}

CUresult cuMemGetInfo(size_t* unused, size_t* total) { return give(unused, *total = device_bytes); }
CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return in_context([&] { return add_block(*address = allocate(bytes, 256), bytes, CU_MEMORYTYPE_DEVICE); });
}
CUresult cuMemFree(CUdeviceptr address) {
  return in_context([&] {
    const auto block = state.blocks.extract(address);
    if (block) free_fenced(at<std::byte>(address / page * page), block.mapped().end - address);
    return !block.empty();
  });
}
CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned) {
  return in_context(
      [&] { return add_block(CUdeviceptr(*address = at(allocate(bytes, page))), bytes, CU_MEMORYTYPE_HOST); });
}
CUresult cuMemFreeHost(void* address) { return cuMemFree(CUdeviceptr(address)); }
CUresult cuMemHostRegister(void* address, size_t bytes, unsigned flags) {
  if ((CUdeviceptr(address) | bytes) % page != 0 || !(flags & CU_MEMHOSTREGISTER_DEVICEMAP))
    return CUDA_ERROR_INVALID_VALUE;
  return in_context([&] { return add_block(CUdeviceptr(address), bytes, CU_MEMORYTYPE_HOST); });
}
CUresult cuMemHostUnregister(void* address) {
  return in_context([&] { return state.blocks.erase(CUdeviceptr(address)) == 1; });
}
CUresult cuMemHostGetDevicePointer(CUdeviceptr* mapped, void* address, unsigned) {
  return in_context([&] { return is_mapped(*mapped = CUdeviceptr(address), 1); });
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values, CUdeviceptr address) {
  return in_context([&] {
    const auto block = block_holding(address, 1);
    for (unsigned index = 0; index < count && block != state.blocks.end(); ++index) switch (attributes[index]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: give(static_cast<unsigned*>(values[index]), block->second.type); break;
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: give(static_cast<CUdeviceptr*>(values[index]), address); break;
        case CU_POINTER_ATTRIBUTE_BUFFER_ID: give(static_cast<unsigned long long*>(values[index]), block->first); break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: give(static_cast<int*>(values[index]), 0); break;
        default: return false;
      }
    return true;
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream) {
  return enqueue([&] { return is_mapped(to, bytes); }, [=] { std::memset(at(to), value, bytes); });
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) {
  return enqueue([&] { return is_mapped(to, bytes) && is_mapped(from, bytes); },
                 [=] { std::memcpy(at(to), at(from), bytes); });
}
/// Ordinary memory is read before the call returns.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  const std::vector<char> staged(at(CUdeviceptr(from)), at(CUdeviceptr(from)) + bytes);
  return enqueue([&] { return is_mapped(to, bytes) && !is_mapped(CUdeviceptr(from), 1); },
                 [=] { std::memcpy(at(to), staged.data(), bytes); });
}
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  if (copy->srcMemoryType != CU_MEMORYTYPE_UNIFIED || copy->dstMemoryType != CU_MEMORYTYPE_UNIFIED)
    return CUDA_ERROR_INVALID_VALUE;
  CUresult result = CUDA_SUCCESS;
  for (std::size_t row = 0; row < copy->Height && result == CUDA_SUCCESS; ++row)
    result = cuMemcpyAsync(copy->dstDevice + row * copy->dstPitch, copy->srcDevice + row * copy->srcPitch,
                           copy->WidthInBytes, stream);
  return result;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context([&] {
    if (std::memcmp(image, ELFMAG, SELFMAG) != 0) return false;
    Elf64_Ehdr header;
    std::memcpy(&header, image, sizeof header);
    const auto bytes = static_cast<ssize_t>(header.e_shoff + header.e_shnum * header.e_shentsize);
    std::string path = std::filesystem::temp_directory_path() / "mock-cubin-XXXXXX";
    const int file = mkstemp(path.data());
    *module = write(file, image, bytes) == bytes ? static_cast<CUmodule>(dlopen(path.c_str(), RTLD_NOW)) : nullptr;
    close(file);
    unlink(path.c_str());
    return *module != nullptr;
  });
}
CUresult cuModuleUnload(CUmodule module) {
  return in_context([&] { return dlclose(module) == 0; });
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return dlsym(module, name) != nullptr ? give(function, dlsym(module, "mock_kernel")) : CUDA_ERROR_NOT_FOUND;
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  const std::map<CUfunction_attribute, int> known{
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel_of(function)->most_threads},
      {CU_FUNC_ATTRIBUTE_NUM_REGS, 32},
      {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 0},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 48 << 10}};
  return give(value, known.at(attribute));
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute attribute, int value) {
  return in_context([&] { return attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= 227 << 10; });
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int, size_t) { return give(blocks, 1); }
CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                        unsigned shared_bytes, CUstream, void** arguments, void**) {
  return enqueue([&] { return blocks > 0; }, kernel({function, blocks, 1, 1, threads, 1, 1, shared_bytes, arguments}));
}

CUresult cuGraphCreate(CUgraph* graph, unsigned) { return give(graph, new CUgraph_st); }
CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* parameters) {
  if (!graph->nodes.empty() && (count != 1 || *after != &graph->nodes.back())) return CUDA_ERROR_INVALID_VALUE;
  graph->work.push_back(kernel(*parameters));
  return give(node, &graph->nodes.emplace_back(CUgraphNode_st{graph->nodes.size()}));
}
CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return give(executable, new CUgraphExec_st{graph->work});
}
CUresult cuGraphUpload(CUgraphExec, CUstream) { return CUDA_SUCCESS; }
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return give(&executable->work.at(node->index), kernel(*parameters));
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream) {
  return enqueue([] { return true; },
                 [all = executable->work] {
                   for (const auto& work : all) work();
                 });
}
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}

#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/shared_library.hpp"

namespace shoal::runtime {
class Backend;
}

/// The part of NVIDIA's driver API that Shoal uses, declared here so that building needs no CUDA headers.
namespace shoal::runtime::cuda {

using Result = int;
using Address = unsigned long long;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Graph = struct OpaqueGraph*;
using GraphNode = struct OpaqueGraphNode*;
using GraphExec = struct OpaqueGraphExec*;

constexpr Result success = 0;
constexpr Result out_of_memory = 2;
constexpr Result not_ready = 600;
constexpr unsigned event_with_timing = 0, event_without_timing = 2;
constexpr unsigned stream_apart_from_default = 1;
constexpr unsigned pinned_for_every_context = 1;
constexpr unsigned register_portable_and_mapped = 1 | 2;

enum class DeviceAttribute : int {
  max_block_threads = 1,
  warp = 10,
  multiprocessors = 16,
  l2_bytes = 38,
  max_unit_threads = 39,
  capability_major = 75,
  capability_minor = 76,
  unit_shared_bytes = 81,
  unit_registers = 82,
  default_block_shared_bytes = 8,
  max_block_shared_bytes = 97,
};
enum class FunctionAttribute : int {
  max_block_threads = 0,
  local_bytes = 3,
  registers = 4,
  max_dynamic_shared_bytes = 8
};
enum class PointerAttribute : int { memory_type = 2, device_pointer = 3, buffer_id = 7, is_managed = 8, device = 9 };
enum class MemoryType : unsigned { unknown = 0, host = 1, device = 2, unified = 4 };

/// CUDA_MEMCPY2D
struct Copy2D {
  struct Side {
    std::size_t x = 0, y = 0;
    MemoryType type = MemoryType::unknown;
    const void* host = nullptr;
    Address device = 0;
    void* array = nullptr;
    std::size_t pitch = 0;
  };
  Side from, to;
  std::size_t width = 0, height = 0;
};

/// CUDA_KERNEL_NODE_PARAMS_v2
struct KernelNode {
  Function function = nullptr;
  unsigned grid_x = 1, grid_y = 1, grid_z = 1;
  unsigned block_x = 1, block_y = 1, block_z = 1;
  unsigned shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  void* kernel = nullptr;
  Context context = nullptr;
};

struct Driver {
  SharedLibrary library{"libcuda.so.1", "install NVIDIA's driver, version 525 or later"};

  Result (*init)(unsigned flags) = library["cuInit"];
  Result (*version)(int*) = library["cuDriverGetVersion"];
  Result (*error_text)(Result, const char**) = library["cuGetErrorString"];

  Result (*device_count)(int*) = library["cuDeviceGetCount"];
  Result (*device_get)(int* device, int ordinal) = library["cuDeviceGet"];
  Result (*device_name)(char*, int size, int device) = library["cuDeviceGetName"];
  Result (*device_attribute)(int*, DeviceAttribute, int device) = library["cuDeviceGetAttribute"];
  Result (*device_bytes)(std::size_t*, int device) = library["cuDeviceTotalMem_v2"];
  Result (*retain_primary_context)(Context*, int device) = library["cuDevicePrimaryCtxRetain"];
  Result (*get_context)(Context*) = library["cuCtxGetCurrent"];
  Result (*set_context)(Context) = library["cuCtxSetCurrent"];

  Result (*stream_create)(Stream*, unsigned flags) = library["cuStreamCreate"];
  Result (*stream_wait)(Stream) = library["cuStreamSynchronize"];
  Result (*stream_wait_for_event)(Stream, Event, unsigned flags) = library["cuStreamWaitEvent"];
  Result (*event_create)(Event*, unsigned flags) = library["cuEventCreate"];
  Result (*event_record)(Event, Stream) = library["cuEventRecord"];
  Result (*event_wait)(Event) = library["cuEventSynchronize"];
  Result (*event_query)(Event) = library["cuEventQuery"];
  Result (*event_milliseconds)(float*, Event first, Event last) = library["cuEventElapsedTime"];
  Result (*event_destroy)(Event) = library["cuEventDestroy_v2"];

  Result (*memory_info)(std::size_t* free, std::size_t* total) = library["cuMemGetInfo_v2"];
  Result (*allocate)(Address*, std::size_t) = library["cuMemAlloc_v2"];
  Result (*free)(Address) = library["cuMemFree_v2"];
  Result (*allocate_pinned)(void**, std::size_t, unsigned flags) = library["cuMemHostAlloc"];
  Result (*free_pinned)(void*) = library["cuMemFreeHost"];
  Result (*register_host)(void*, std::size_t, unsigned flags) = library["cuMemHostRegister_v2"];
  Result (*unregister_host)(void*) = library["cuMemHostUnregister"];
  Result (*mapped_address)(Address*, void*, unsigned flags) = library["cuMemHostGetDevicePointer_v2"];
  Result (*pointer_attributes)(unsigned count, PointerAttribute*, void** values,
                               Address) = library["cuPointerGetAttributes"];

  Result (*set_bytes)(Address, unsigned char, std::size_t, Stream) = library["cuMemsetD8Async"];
  Result (*copy)(Address to, Address from, std::size_t, Stream) = library["cuMemcpyAsync"];
  Result (*copy_up)(Address to, const void* from, std::size_t, Stream) = library["cuMemcpyHtoDAsync_v2"];
  Result (*copy_2d)(const Copy2D*, Stream) = library["cuMemcpy2DAsync_v2"];

  Result (*module_load)(Module*, const void* image) = library["cuModuleLoadData"];
  Result (*module_unload)(Module) = library["cuModuleUnload"];
  Result (*module_function)(Function*, Module, const char*) = library["cuModuleGetFunction"];
  Result (*function_attribute)(int*, FunctionAttribute, Function) = library["cuFuncGetAttribute"];
  Result (*set_function_attribute)(Function, FunctionAttribute, int) = library["cuFuncSetAttribute"];
  Result (*occupancy)(int* blocks, Function, int threads,
                      std::size_t shared_bytes) = library["cuOccupancyMaxActiveBlocksPerMultiprocessor"];
  Result (*launch)(Function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared_bytes, Stream, void** arguments,
                   void** extra) = library["cuLaunchKernel"];

  Result (*graph_create)(Graph*, unsigned flags) = library["cuGraphCreate"];
  Result (*graph_destroy)(Graph) = library["cuGraphDestroy"];
  Result (*graph_add_kernel)(GraphNode*, Graph, const GraphNode* after, std::size_t count,
                             const KernelNode*) = library["cuGraphAddKernelNode_v2"];
  Result (*graph_instantiate)(GraphExec*, Graph, unsigned long long flags) = library["cuGraphInstantiateWithFlags"];
  Result (*graph_upload)(GraphExec, Stream) = library["cuGraphUpload"];
  Result (*graph_update_kernel)(GraphExec, GraphNode, const KernelNode*) = library["cuGraphExecKernelNodeSetParams_v2"];
  Result (*graph_launch)(GraphExec, Stream) = library["cuGraphLaunch"];
  Result (*graph_exec_destroy)(GraphExec) = library["cuGraphExecDestroy"];
};

/// Opens and initialises the driver on first use; an Error says why that failed.
const Driver& driver();

[[noreturn]] void raise(Result result, const char* action);
/// `action` completes "CUDA could not...".
inline void check(Result result, const char* action) {
  if (result != success) raise(result, action);
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// What the driver knows of an address. Ordinary host memory is of unknown type.
struct PointerFacts {
  MemoryType type = MemoryType::unknown;
  Address device_address = 0;
  unsigned long long buffer = 0;
  unsigned managed = 0;
  int device = 0;
};
PointerFacts facts_about(Address address);

/// A device's primary context and Shoal's one stream in it.
struct Queue {
  Context context = nullptr;
  Stream stream = nullptr;
};

/// For libraries that queue work of their own on a CUDA back end.
const Queue& queue_of(Backend& backend);

/// Makes a context current on this thread, and afterwards puts back any that the program had there.
class ContextScope {
 public:
  explicit ContextScope(const Queue& queue) {
    driver().get_context(&previous_);
    if (previous_ == queue.context) {
      previous_ = nullptr;
    } else {
      driver().set_context(queue.context);
    }
  }
  ~ContextScope() {
    if (previous_) driver().set_context(previous_);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  Context previous_ = nullptr;
};

}  // namespace shoal::runtime::cuda

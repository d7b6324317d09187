#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/shared_library.hpp"

/// The part of OpenCL 1.2 that Shoal uses, declared here so that building needs no OpenCL headers.
namespace shoal::runtime::opencl {

using Result = std::int32_t;
using Uint = std::uint32_t;
using Bits = std::uint64_t;
using Platform = struct OpaquePlatform*;
using DeviceId = struct OpaqueDevice*;
using Context = struct OpaqueContext*;
using Queue = struct OpaqueQueue*;
using Buffer = struct OpaqueBuffer*;
using Program = struct OpaqueProgram*;
using Function = struct OpaqueKernel*;
using Event = struct OpaqueEvent*;

constexpr Result success = 0;
constexpr Result allocation_failure = -4;
constexpr Result out_of_host_memory = -6;
constexpr Result invalid_buffer_size = -61;

constexpr Uint blocking = 1, queued = 0;
constexpr Bits cpu_type = 1 << 1, gpu_type = 1 << 2, any_type = 0xffffffff;
constexpr Bits read_write = 1 << 0, use_host_pointer = 1 << 3;
constexpr Bits queue_with_timing = 1 << 1;
constexpr Bits keeps_subnormals = 1 << 0, rounds_division = 1 << 7;

enum class DeviceInfo : Uint {
  type = 0x1000,
  units = 0x1002,
  max_block_threads = 0x1004,
  max_buffer_bytes = 0x1010,
  float_abilities = 0x101B,
  cache_bytes = 0x101E,
  memory_bytes = 0x101F,
  local_bytes = 0x1023,
  name = 0x102B,
  driver_version = 0x102D,
  version = 0x102F,
  extensions = 0x1030,
};
enum class ProgramInfo : Uint { binary_sizes = 0x1165, binaries = 0x1166 };
enum class EventInfo : Uint { status = 0x11D3 };
enum class EventTime : Uint { end = 0x1283 };
enum class BuildInfo : Uint { log = 0x1183 };
enum class FunctionInfo : Uint { max_block_threads = 0x11B0, local_bytes = 0x11B2 };

struct Api {
  using Size = std::size_t;
  SharedLibrary library{"libOpenCL.so.1",
                        "install an OpenCL loader and driver (apt install pocl-opencl-icd runs on the CPU)"};

  Result (*platforms)(Uint room, Platform*, Uint* count) = library["clGetPlatformIDs"];
  Result (*devices)(Platform, Bits type, Uint room, DeviceId*, Uint* count) = library["clGetDeviceIDs"];
  Result (*device_info)(DeviceId, DeviceInfo, Size room, void*, Size* size) = library["clGetDeviceInfo"];
  Context (*create_context)(const std::intptr_t* properties, Uint, const DeviceId*, void* notify, void*,
                            Result*) = library["clCreateContext"];
  Queue (*create_queue)(Context, DeviceId, Bits properties, Result*) = library["clCreateCommandQueue"];
  Result (*flush)(Queue) = library["clFlush"];
  Result (*finish)(Queue) = library["clFinish"];
  Result (*wait_for_events)(Uint count, const Event*) = library["clWaitForEvents"];
  Result (*release_event)(Event) = library["clReleaseEvent"];
  Result (*event_info)(Event, EventInfo, Size room, void*, Size* size) = library["clGetEventInfo"];
  Result (*event_time)(Event, EventTime, Size room, void*, Size* size) = library["clGetEventProfilingInfo"];

  // Each command ends with the events that it waits for, and the one that it makes.
  Buffer (*create_buffer)(Context, Bits flags, Size, void* host, Result*) = library["clCreateBuffer"];
  Result (*release_buffer)(Buffer) = library["clReleaseMemObject"];
  Result (*mark)(Queue, Uint, const Event*, Event*) = library["clEnqueueMarkerWithWaitList"];
  Result (*fill)(Queue, Buffer, const void* pattern, Size pattern_bytes, Size offset, Size, Uint, const Event*,
                 Event*) = library["clEnqueueFillBuffer"];
  Result (*copy)(Queue, Buffer from, Buffer to, Size from_offset, Size to_offset, Size, Uint, const Event*,
                 Event*) = library["clEnqueueCopyBuffer"];
  Result (*read)(Queue, Buffer, Uint block, Size offset, Size, void*, Uint, const Event*,
                 Event*) = library["clEnqueueReadBuffer"];
  Result (*write)(Queue, Buffer, Uint block, Size offset, Size, const void*, Uint, const Event*,
                  Event*) = library["clEnqueueWriteBuffer"];
  Result (*read_rows)(Queue, Buffer, Uint block, const Size* origin, const Size* host_origin, const Size* region,
                      Size pitch, Size slice, Size host_pitch, Size host_slice, void*, Uint, const Event*,
                      Event*) = library["clEnqueueReadBufferRect"];
  Result (*write_rows)(Queue, Buffer, Uint block, const Size* origin, const Size* host_origin, const Size* region,
                       Size pitch, Size slice, Size host_pitch, Size host_slice, const void*, Uint, const Event*,
                       Event*) = library["clEnqueueWriteBufferRect"];

  Program (*program_from_source)(Context, Uint count, const char** texts, const Size* sizes,
                                 Result*) = library["clCreateProgramWithSource"];
  Program (*program_from_binary)(Context, Uint count, const DeviceId*, const Size* sizes, const char** binaries,
                                 Result*, Result*) = library["clCreateProgramWithBinary"];
  Result (*build)(Program, Uint count, const DeviceId*, const char* options, void* notify,
                  void*) = library["clBuildProgram"];
  Result (*program_info)(Program, ProgramInfo, Size room, void*, Size* size) = library["clGetProgramInfo"];
  Result (*build_info)(Program, DeviceId, BuildInfo, Size room, void*, Size* size) = library["clGetProgramBuildInfo"];
  Result (*release_program)(Program) = library["clReleaseProgram"];
  Result (*release_function)(Function) = library["clReleaseKernel"];
  Function (*create_function)(Program, const char* name, Result*) = library["clCreateKernel"];
  Result (*function_info)(Function, DeviceId, FunctionInfo, Size room, void*,
                          Size* size) = library["clGetKernelWorkGroupInfo"];
  Result (*set_argument)(Function, Uint index, Size, const void*) = library["clSetKernelArg"];
  Result (*launch)(Queue, Function, Uint rank, const Size* offset, const Size* threads, const Size* block, Uint,
                   const Event*, Event*) = library["clEnqueueNDRangeKernel"];
};

/// Opens the loader on first use; an Error says why that failed.
inline const Api& api() {
  static const Api& opened = *new Api;
  return opened;
}

/// `action` completes "OpenCL could not...".
inline void check(Result result, const char* action) {
  if (result == allocation_failure || result == out_of_host_memory)
    throw OutOfMemory(fmt::format(
        "OpenCL is out of memory and could not {}; use smaller arrays, or free those no longer needed", action));
  if (result != success) fail("OpenCL could not {} (code {})", action, result);
}

/// The answer of one of the functions that describe an object; zero or empty where it has none.
template <class Value, class Query, class... Subject>
Value ask(Query query, Subject... subject) {
  Value value{};
  if constexpr (std::is_same_v<Value, std::string>) {
    std::size_t size = 0;
    if (query(subject..., 0, nullptr, &size) != success) return value;
    value.resize(size + 1);
    query(subject..., size, value.data(), nullptr);
    value.resize(value.find('\0'));
  } else {
    query(subject..., sizeof value, &value, nullptr);
  }
  return value;
}

}  // namespace shoal::runtime::opencl

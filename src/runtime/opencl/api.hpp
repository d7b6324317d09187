#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "runtime/shared_library.hpp"

/// OpenCL's loader is opened at run time, so that Shoal runs where there is none.
namespace shoal::runtime::opencl {

struct Api {
  SharedLibrary library{"libOpenCL.so.1",
                        "install an OpenCL loader and driver (apt install pocl-opencl-icd runs on the CPU)"};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that it declares.
#define SHOAL_ENTRY(function) decltype(&::function) function = library[#function]
  SHOAL_ENTRY(clBuildProgram);
  SHOAL_ENTRY(clCreateBuffer);
  SHOAL_ENTRY(clCreateCommandQueue);
  SHOAL_ENTRY(clCreateContext);
  SHOAL_ENTRY(clCreateKernel);
  SHOAL_ENTRY(clCreateProgramWithBinary);
  SHOAL_ENTRY(clCreateProgramWithSource);
  SHOAL_ENTRY(clEnqueueCopyBuffer);
  SHOAL_ENTRY(clEnqueueFillBuffer);
  SHOAL_ENTRY(clEnqueueMarkerWithWaitList);
  SHOAL_ENTRY(clEnqueueNDRangeKernel);
  SHOAL_ENTRY(clEnqueueReadBuffer);
  SHOAL_ENTRY(clEnqueueReadBufferRect);
  SHOAL_ENTRY(clEnqueueWriteBuffer);
  SHOAL_ENTRY(clEnqueueWriteBufferRect);
  SHOAL_ENTRY(clFinish);
  SHOAL_ENTRY(clFlush);
  SHOAL_ENTRY(clGetDeviceIDs);
  SHOAL_ENTRY(clGetDeviceInfo);
  SHOAL_ENTRY(clGetEventInfo);
  SHOAL_ENTRY(clGetEventProfilingInfo);
  SHOAL_ENTRY(clGetKernelWorkGroupInfo);
  SHOAL_ENTRY(clGetPlatformIDs);
  SHOAL_ENTRY(clGetProgramBuildInfo);
  SHOAL_ENTRY(clGetProgramInfo);
  SHOAL_ENTRY(clReleaseEvent);
  SHOAL_ENTRY(clReleaseKernel);
  SHOAL_ENTRY(clReleaseMemObject);
  SHOAL_ENTRY(clReleaseProgram);
  SHOAL_ENTRY(clSetKernelArg);
  SHOAL_ENTRY(clWaitForEvents);
#undef SHOAL_ENTRY
};

/// Opens the loader on first use; an Error says why that failed.
inline const Api& api() {
  static const Api& opened = *new Api;
  return opened;
}

/// `action` completes "OpenCL could not...".
inline void check(cl_int result, const char* action) {
  if (result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY)
    throw OutOfMemory(fmt::format(
        "OpenCL is out of memory and could not {}; use smaller arrays, or free those no longer needed", action));
  if (result != CL_SUCCESS) fail("OpenCL could not {} (code {})", action, result);
}

/// The answer of one of the functions that describe an object; zero or empty where it has none.
template <class Value, class Query, class... Subject>
Value ask(Query query, Subject... subject) {
  Value value{};
  if constexpr (std::is_same_v<Value, std::string>) {
    std::size_t size = 0;
    if (query(subject..., 0, nullptr, &size) != CL_SUCCESS) return value;
    value.resize(size + 1);
    query(subject..., size, value.data(), nullptr);
    value.resize(value.find('\0'));
  } else {
    query(subject..., sizeof value, &value, nullptr);
  }
  return value;
}

}  // namespace shoal::runtime::opencl

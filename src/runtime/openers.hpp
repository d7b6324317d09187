#pragma once

#include "runtime/backend.hpp"

// What each back end offers the registry. Any of these throws an Error that says why the device is missing.
namespace shoal::runtime {

std::unique_ptr<Backend> open_reference();
std::unique_ptr<Backend> open_cpu();

int count_cuda_devices();
std::unique_ptr<Backend> open_cuda(int ordinal);

int count_opencl_devices();
std::unique_ptr<Backend> open_opencl(int ordinal);
/// Whether the first OpenCL device is a GPU fit to be the default.
bool has_opencl_gpu();

/// What default_backend() gave last; null if nobody has asked. It opens nothing.
Backend* known_default_backend();

}  // namespace shoal::runtime

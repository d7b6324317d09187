#pragma once

#include "runtime/backend.hpp"
#include "runtime/opencl/device.hpp"

namespace shoal::runtime::opencl {

struct OpenClKernel final : Kernel {
  OpenClKernel() = default;
  OpenClKernel(const OpenClKernel&) = delete;
  OpenClKernel& operator=(const OpenClKernel&) = delete;
  ~OpenClKernel() override {
    if (function) api().clReleaseKernel(function);
  }

  cl_kernel function = nullptr;
};

/// From the disk cache, or compiled.
std::unique_ptr<Kernel> build_kernel(const Device& device, cl_context context, const KernelSource& source);

}  // namespace shoal::runtime::opencl

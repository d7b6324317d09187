#pragma once

#include <string_view>
#include <vector>

#include "runtime/opencl/api.hpp"
#include "support/target.hpp"

namespace shoal::runtime::opencl {

struct Device {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;

  template <class Value>
  [[nodiscard]] Value info(cl_device_info which) const {
    return ask<Value>(api().clGetDeviceInfo, id, which);
  }
  [[nodiscard]] bool is_gpu() const { return (info<cl_bitfield>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0; }
  [[nodiscard]] bool has_extension(std::string_view name) const;
  [[nodiscard]] bool rounds_as_others_do() const;
  [[nodiscard]] Target target() const;
};

/// Those of every platform, GPUs first. An Error says why there are none.
const std::vector<Device>& devices();

}  // namespace shoal::runtime::opencl

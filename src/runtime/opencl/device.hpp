#pragma once

#include <string_view>
#include <vector>

#include "runtime/opencl/api.hpp"
#include "support/target.hpp"

namespace shoal::runtime::opencl {

struct Device {
  Platform platform = nullptr;
  DeviceId id = nullptr;

  template <class Value>
  [[nodiscard]] Value info(DeviceInfo which) const {
    return ask<Value>(api().device_info, id, which);
  }
  [[nodiscard]] bool is_gpu() const { return (info<Bits>(DeviceInfo::type) & gpu_type) != 0; }
  [[nodiscard]] bool has_extension(std::string_view name) const;
  [[nodiscard]] bool rounds_as_others_do() const;
  [[nodiscard]] Target target() const;
};

/// Those of every platform, GPUs first. An Error says why there are none.
const std::vector<Device>& devices();

}  // namespace shoal::runtime::opencl

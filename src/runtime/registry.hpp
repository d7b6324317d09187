#pragma once

#include "runtime/backend.hpp"

namespace shoal::runtime {

struct DeviceStatus {
  std::string name;
  Backend* backend = nullptr;  ///< Null if the device is missing.
  std::string why_missing;
};

/// Opens every device there is, and tells for each kind that has none why not.
std::vector<DeviceStatus> survey_devices();

[[noreturn]] void refuse_inherited(std::string_view device);

}  // namespace shoal::runtime

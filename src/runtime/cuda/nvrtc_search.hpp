#pragma once

#include <string>
#include <vector>

namespace shoal::runtime::cuda {

/// What to try opening, best first: SHOAL_NVRTC alone if it is set; else the names that the system's loader may know,
/// then the copies in CUDA toolkits and in conda and pip environments.
std::vector<std::string> nvrtc_candidates();

}  // namespace shoal::runtime::cuda

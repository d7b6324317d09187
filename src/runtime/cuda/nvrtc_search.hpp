#pragma once

#include <string>
#include <vector>

namespace shoal::runtime::cuda {

/// What to try opening, best first: SHOAL_NVRTC alone if it is set; else the names that the system's loader may know,
/// then the copies in CUDA toolkits and in conda and pip environments.
std::vector<std::string> nvrtc_candidates();
/// The same for cuFFT, with SHOAL_CUFFT. Its version 12 comes with CUDA 13, and 11 with CUDA 12.
std::vector<std::string> cufft_candidates();

}  // namespace shoal::runtime::cuda

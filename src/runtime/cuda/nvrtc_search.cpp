#include "runtime/cuda/nvrtc_search.hpp"

#include <algorithm>

#include "runtime/system.hpp"
#include "support/installed.hpp"

namespace shoal::runtime::cuda {
namespace {

std::vector<std::string> candidates(const char* variable, const char* pip_folder,
                                    const std::vector<std::string>& names) {
  if (const std::string chosen = environment(variable); !chosen.empty()) return {chosen};
  std::vector<std::string> found = names;
  for (const Paths& folders :
       {matches(prefixes(), {"lib64", "lib"}), matches(package_folders(), {"nvidia/cu13/lib", pip_folder})}) {
    for (const std::filesystem::path& file : matches(folders, names))
      if (std::ranges::count(found, file.string()) == 0) found.push_back(file);
  }
  return found;
}

}  // namespace

std::vector<std::string> nvrtc_candidates() {
  return candidates("SHOAL_NVRTC", "nvidia/cuda_nvrtc/lib", {"libnvrtc.so.13", "libnvrtc.so.12"});
}

std::vector<std::string> cufft_candidates() {
  return candidates("SHOAL_CUFFT", "nvidia/cufft/lib", {"libcufft.so.12", "libcufft.so.11"});
}

}  // namespace shoal::runtime::cuda

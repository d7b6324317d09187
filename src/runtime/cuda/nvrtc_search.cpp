#include "runtime/cuda/nvrtc_search.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "runtime/system.hpp"

namespace shoal::runtime::cuda {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

/// Adds what a pattern matches under `base`, highest version first. A part of the pattern may end in a star.
void add_matches(Paths& found, const fs::path& base, std::span<const std::string> pattern) {
  std::error_code error;
  if (!base.is_absolute() || !fs::exists(base, error)) return;
  if (pattern.empty()) return found.push_back(base);
  const std::string& part = pattern.front();
  if (!part.ends_with('*')) return add_matches(found, base / part, pattern.subspan(1));
  Paths children;
  for (fs::directory_iterator next(base, error), end; !error && next != end; next.increment(error))
    if (next->path().filename().string().starts_with(part.substr(0, part.size() - 1))) children.push_back(next->path());
  std::sort(children.rbegin(), children.rend());
  for (const fs::path& child : children) add_matches(found, child, pattern.subspan(1));
}

Paths matches(const Paths& bases, std::initializer_list<const char*> patterns) {
  Paths found;
  for (const fs::path& base : bases)
    for (const char* pattern : patterns) add_matches(found, base, split(pattern, '/'));
  return found;
}

void append(Paths& paths, const Paths& more) { paths.insert(paths.end(), more.begin(), more.end()); }

/// Folders that may have a `lib` of their own.
Paths prefixes() {
  Paths found;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"})
    found.emplace_back(environment(variable));
  std::error_code error;
  found.push_back(fs::read_symlink("/proc/self/exe", error).parent_path().parent_path());  // It may be a Python.
  append(found, matches({"/usr/local", "/opt"}, {"cuda", "cuda-*"}));
  for (const std::string& folder : split(environment("PATH"), ':')) found.push_back(fs::path(folder).parent_path());
  append(found, {fs::path(environment("HOME")) / ".local", "/usr/local", "/usr"});
  return found;
}

/// Folders that pip may have installed into.
Paths package_folders(const Paths& roots) {
  Paths found = matches(roots, {"lib/python3*/site-packages", "lib/python3*/dist-packages", "share/shoal/python"});
  for (const std::string& folder : split(environment("PYTHONPATH"), ':')) found.emplace_back(folder);
  // As a Python package, Shoal lies beside the others even if their environment has not been activated.
  if (Dl_info self{}; ::dladdr(reinterpret_cast<void*>(&package_folders), &self) != 0 && self.dli_fname != nullptr) {
    const fs::path folder = fs::path(self.dli_fname).parent_path();
    if (folder.is_absolute() && folder.filename() == "shoal") found.push_back(folder.parent_path());
  }
  return found;
}

std::vector<std::string> candidates(const char* variable, const char* pip_folder,
                                    std::initializer_list<const char*> names) {
  if (const std::string chosen = environment(variable); !chosen.empty()) return {chosen};
  const Paths roots = prefixes();
  Paths folders = matches(roots, {"lib64", "lib"});
  append(folders, matches(package_folders(roots), {"nvidia/cu13/lib", pip_folder}));

  std::vector<std::string> found(names.begin(), names.end());
  for (const fs::path& file : matches(folders, names))
    if (std::find(found.begin(), found.end(), file.string()) == found.end()) found.push_back(file);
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

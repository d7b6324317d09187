#include "io/library.hpp"

#include <dlfcn.h>

#include <set>

#include "support/fail.hpp"
#include "support/installed.hpp"

namespace shoal::io {
namespace {

constexpr const char* wheels_folder = "rasterio.libs";

}  // namespace

Library::Library(const std::string& stem, const std::filesystem::path& usual) {
  const auto load_any = [&](const Paths& files) {
    for (const std::filesystem::path& file : files) {
      if (load(file)) return true;
    }
    return false;
  };
  const std::string in_wheel = fmt::format("{}/{}-*", wheels_folder, stem);
  if (load_any(matches({own_package().parent_path()}, {in_wheel})) || load(usual) ||
      load_any(matches(package_folders(), {in_wheel})) ||
      load_any(matches(prefixes(), {"lib/" + stem + ".so.*", "lib64/" + stem + ".so.*"})))
    problem_.clear();
}

/// The libraries of a wheel don't say where those that they need lie: beside them. The loader names one at a time.
bool Library::load(const std::filesystem::path& file) {
  for (std::set<std::string> tried;;) {
    if (void* const handle = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
      handle_ = handle;
      file_ = file;
      return true;
    }
    problem_ = ::dlerror();
    const std::string missing = problem_.substr(0, problem_.find(':'));
    if (file.parent_path().filename() != wheels_folder || missing.find('/') != std::string::npos) return false;
    if (!tried.insert(missing).second || !load(file.parent_path() / missing)) return false;
  }
}

void* Library::find(const char* name) const { return handle_ != nullptr ? ::dlsym(handle_, name) : nullptr; }

void* Library::symbol(const char* name) const {
  if (!problem_.empty()) fail("a library can't be loaded ({}); install it, or run pip install rasterio", problem_);
  void* const address = find(name);
  if (address == nullptr) fail("{} lacks {}; install a later version", file_.string(), name);
  return address;
}

std::filesystem::path Library::rasterio() const {
  const std::filesystem::path folder = file_.parent_path();
  return folder.filename() == wheels_folder ? folder.parent_path() / "rasterio" : "";
}

}  // namespace shoal::io

#include "support/installed.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace shoal {
namespace {

namespace fs = std::filesystem;

void add_matches(Paths& found, const fs::path& base, std::string_view pattern) {
  std::error_code error;
  if (!base.is_absolute() || !fs::exists(base, error)) return;
  if (pattern.empty()) return found.push_back(base);
  const std::string_view part = pattern.substr(0, pattern.find('/'));
  pattern.remove_prefix(std::min(part.size() + 1, pattern.size()));
  if (!part.ends_with('*')) return add_matches(found, base / part, pattern);
  Paths children;
  for (fs::directory_iterator next(base, error), end; !error && next != end; next.increment(error))
    if (next->path().filename().string().starts_with(part.substr(0, part.size() - 1))) children.push_back(next->path());
  std::sort(children.rbegin(), children.rend());
  for (const fs::path& child : children) add_matches(found, child, pattern);
}

Paths folders_in(const char* variable) {
  const char* const value = std::getenv(variable);
  std::istringstream list(value != nullptr ? value : "");
  Paths folders;
  for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  return folders;
}

void append(Paths& paths, const Paths& more) { paths.insert(paths.end(), more.begin(), more.end()); }

}  // namespace

Paths matches(const Paths& bases, const std::vector<std::string>& patterns) {
  Paths found;
  for (const fs::path& base : bases)
    for (const std::string& pattern : patterns) add_matches(found, base, pattern);
  return found;
}

fs::path own_package() {
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&folders_in), &self) == 0 || self.dli_fname == nullptr) return {};
  const fs::path folder = fs::path(self.dli_fname).parent_path();
  return matches({folder}, {"__init__.py"}).empty() ? fs::path() : folder;
}

Paths prefixes() {
  Paths found;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"})
    append(found, folders_in(variable));
  std::error_code error;
  found.push_back(fs::read_symlink("/proc/self/exe", error).parent_path().parent_path());  // It may be a Python.
  append(found, matches({"/usr/local", "/opt"}, {"cuda", "cuda-*"}));
  for (const fs::path& folder : folders_in("PATH")) found.push_back(folder.parent_path());
  for (const fs::path& home : folders_in("HOME")) found.push_back(home / ".local");
  append(found, {"/usr/local", "/usr"});
  return found;
}

Paths package_folders() {
  Paths found = {own_package().parent_path()};  // Even if its environment has not been activated.
  append(found,
         matches(prefixes(), {"lib/python3*/site-packages", "lib/python3*/dist-packages", "share/shoal/python"}));
  append(found, folders_in("PYTHONPATH"));
  return found;
}

}  // namespace shoal

#include <mutex>

#include "runtime/openers.hpp"
#include "runtime/system.hpp"
#include "support/fail.hpp"

namespace shoal::runtime {
namespace {
std::mutex mutex;
std::vector<Backend*>& opened() {
  static auto& backends = *new std::vector<Backend*>;
  return backends;
}
}  // namespace

Backend& open_backend(std::string_view name) {
  const std::lock_guard lock(mutex);
  for (Backend* backend : opened())
    if (backend->name() == name) return *backend;
  if (name != "cpu" && name != "reference") fail("there is no device \"{}\": use cpu or reference", name);
  return *opened().emplace_back((name == "cpu" ? open_cpu() : open_reference()).release());
}

Backend& default_backend() {
  const std::string name = environment("SHOAL_DEVICE");
  return open_backend(name.empty() ? "cpu" : name);
}

std::vector<Backend*> open_backends() {
  const std::lock_guard lock(mutex);
  return opened();
}

}  // namespace shoal::runtime

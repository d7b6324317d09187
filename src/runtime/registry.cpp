#include "runtime/registry.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <mutex>

#include "runtime/intercept.hpp"
#include "runtime/openers.hpp"
#include "runtime/system.hpp"
#include "runtime/transport/launcher.hpp"
#include "support/fail.hpp"

namespace shoal::runtime {
namespace {

struct Kind {
  std::string_view name;
  int (*count)();  ///< Null for a kind of which there is always just one, with no number in its name.
  std::unique_ptr<Backend> (*open)(int ordinal);

  [[nodiscard]] int devices() const { return count ? count() : 1; }
  /// The one that is meant where no number is given. The ranks on a machine take one each.
  [[nodiscard]] int usual() const {
    const int rank = transport::this_launch().rank_on_host;
    return rank > 0 && name == "cuda" ? rank % devices() : 0;
  }
  [[nodiscard]] std::string name_of(int ordinal) const {
    return count ? fmt::format("{}:{}", name, ordinal) : std::string(name);
  }
};

/// Counting starts the driver, which then serves only the process that started it.
template <int (*Count)()>
int count_unless_forked() {
  static std::atomic<pid_t> starter{0};
  if (starter != 0 && starter != ::getpid()) refuse_inherited("its driver");
  const int count = Count();
  starter = ::getpid();
  return count;
}

constexpr Kind cuda{"cuda", count_unless_forked<count_cuda_devices>, open_cuda};
constexpr Kind opencl{"opencl", count_unless_forked<count_opencl_devices>, open_opencl};
constexpr Kind cpu{"cpu", nullptr, [](int) { return open_cpu(); }};
constexpr Kind reference{"reference", nullptr, [](int) { return open_reference(); }};
constexpr std::array kinds{cpu, cuda, opencl, reference};

std::atomic<Backend*> known_default{nullptr};

/// Never destroyed, so that arrays in static storage can be released at any time.
struct Opened {
  std::mutex mutex;
  std::vector<Backend*> backends;
};
Opened& opened() {
  static auto& state = *new Opened;
  return state;
}

Backend& open(const Kind& kind, int ordinal) {
  const std::string name = kind.name_of(ordinal);
  const std::lock_guard lock(opened().mutex);
  for (Backend* backend : opened().backends)
    if (backend->name() == name) return *backend;
  if (const int count = kind.devices(); ordinal >= count)
    fail("the last of its kind is {}; \"shoal devices\" lists them", kind.name_of(count - 1));
  return *opened().backends.emplace_back(interceptable(kind.open(ordinal)).release());
}

/// `origin` says where the name came from, if not from the program.
Backend& open_named(std::string_view name, std::string_view origin) {
  const std::size_t colon = name.find(':');
  int ordinal = 0;
  if (colon != std::string_view::npos) {
    const char* const last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + colon + 1, last, ordinal);
    if (error != std::errc() || end != last) ordinal = -1;
  }
  for (const Kind& kind : kinds) {
    if (kind.name != name.substr(0, colon) || ordinal < 0 || (ordinal > 0 && !kind.count)) continue;
    try {
      return open(kind, colon == std::string_view::npos ? kind.usual() : ordinal);
    } catch (const Error& error) {
      fail("the device \"{}\"{} is not available: {}", name, origin, error.what());
    }
  }
  fail(
      "there is no device \"{}\"{}: use cpu, cuda, opencl or reference, with a number as in cuda:1 if there are "
      "several",
      name, origin);
}

/// Null if there is none. One that is there but can't be used is worth a word, since the CPU is much slower.
template <class Probe>
Backend* first_gpu(const Kind& kind, const Probe& is_present) {
  bool present = false;
  try {
    present = is_present();
    return present ? &open(kind, kind.usual()) : nullptr;
  } catch (const Error& error) {
    if (present) warn_once(fmt::format("not using {}: {}", kind.name_of(0), error.what()));
    return nullptr;
  }
}

/// Asking OpenCL loads every driver, PoCL's compiler too; so look first for any sign of a GPU.
bool may_have_gpu() {
  constexpr std::array nodes{"/dev/dri/renderD128", "/dev/kfd", "/dev/nvidiactl", "/dev/dxg", "/dev/mali0"};
  return std::ranges::any_of(nodes, [](const char* node) { return ::access(node, F_OK) == 0; });
}

Backend& fastest() {
  if (Backend* backend = first_gpu(cuda, [] { return cuda.devices() > 0; })) return *backend;
  if (Backend* backend = first_gpu(opencl, [] { return may_have_gpu() && opencl.devices() > 0 && has_opencl_gpu(); }))
    return *backend;
  return open(cpu, 0);
}

}  // namespace

Backend& open_backend(std::string_view name) { return open_named(name, ""); }

Backend& default_backend() {
  if (const std::string name = environment("SHOAL_DEVICE"); !name.empty())
    return *(known_default = &open_named(name, " (from SHOAL_DEVICE)"));
  static Backend& best = fastest();
  return *(known_default = &best);
}

Backend* known_default_backend() { return known_default; }

std::vector<Backend*> open_backends() {
  const std::lock_guard lock(opened().mutex);
  std::vector<Backend*> backends = opened().backends;
  std::erase_if(backends, [](const Backend* backend) { return backend->is_inherited(); });
  return backends;
}

void refuse_inherited(std::string_view device) {
  fail(
      "{} was started before this process was forked, and can't be used after a fork; start the workers afresh, as "
      "with multiprocessing.get_context(\"spawn\"), or give them the cpu device",
      device);
}

std::vector<DeviceStatus> survey_devices() {
  std::vector<DeviceStatus> survey;
  for (const Kind& kind : kinds) {
    int count = 0;
    try {
      count = kind.devices();
    } catch (const Error& error) {
      survey.push_back({std::string(kind.name), nullptr, error.what()});
    }
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      DeviceStatus& status = survey.emplace_back(DeviceStatus{kind.name_of(ordinal)});
      try {
        status.backend = &open(kind, ordinal);
      } catch (const Error& error) {
        status.why_missing = error.what();
      }
    }
  }
  return survey;
}

}  // namespace shoal::runtime

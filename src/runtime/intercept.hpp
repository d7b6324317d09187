#pragma once

#include <atomic>
#include <functional>

#include "runtime/backend.hpp"

namespace shoal::runtime {

/// Something besides a launch that takes time on a device, or on the host for a device's sake.
struct Call {
  enum class Kind : std::uint8_t {
    zero,
    copy,
    library,
    upload,
    download,
    start_upload,
    start_download,
    finish_upload,
    finish_download,
    wait,
    compile,
    allocate,
  };

  Kind kind;
  std::size_t bytes = 0;
  std::string_view name;  ///< Of a library's work, such as an FFT.
};

/// Stands between the library and every device while something is being measured. It must carry each call out.
class Interceptor {
 public:
  virtual ~Interceptor() = default;
  /// A batch arrives as single launches, so that each can be timed.
  virtual void launch(Backend& device, const Launch& launch) = 0;
  virtual void call(Backend& device, const Call& call, const std::function<void()>& perform) = 0;
};

/// Null almost always, and then a call costs one load more. What it has pointed to must never be destroyed.
inline std::atomic<Interceptor*> interceptor{nullptr};

template <class Perform>
void perform_call(Backend& device, const Call& call, const Perform& perform) {
  Interceptor* const between = interceptor.load(std::memory_order_acquire);
  between ? between->call(device.direct(), call, std::cref(perform)) : perform();
}

/// Installs what SHOAL_TRACE and SHOAL_PROFILE ask for. The measuring layer defines it, and the first device calls it.
void intercept_as_environment_asks();

std::unique_ptr<Backend> interceptable(std::unique_ptr<Backend> device);

}  // namespace shoal::runtime

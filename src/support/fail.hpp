#pragma once

#include <fmt/core.h>

#include <shoal/error.hpp>
#include <stdexcept>
#include <string>

namespace shoal {

/// Reports a mistake of the caller's.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// The device has no room. The planner catches this to fall back on a leaner schedule.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// Reports a fault of Shoal's own, which no input should reach.
[[noreturn]] inline void internal_error(const char* what) {
  throw std::logic_error(std::string("internal error in Shoal: ") + what);
}

}  // namespace shoal

#pragma once

// What the bindings of the two models share.

#include <functional>

#include "array/gradient/hooks.hpp"
#include "native.hpp"

namespace shoal::python {

/// The model's Python object keeps `function` alive. A reference from here would hide cycles from the collector.
template <class Result, class... Arguments>
std::function<Result(Arguments...)> callback(nb::handle function) {
  if (function.is_none()) return {};
  return [function](Arguments... arguments) {
    const detail::Glance users_code(false);
    return with_gil([&] { return nb::cast<Result>(function(nb::cast(arguments, nb::rv_policy::copy)...)); });
  };
}

template <class T>
void take(T& field, nb::handle from, const char* key) {
  field = nb::cast<T>(from[key]);
}

/// From None, or contiguous float64.
inline std::vector<double> doubles_of(nb::handle values) {
  if (values.is_none()) return {};
  const HostBytes bytes(values, false);
  const auto* first = static_cast<const double*>(bytes.data());
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  return {first, first + bytes.size() / sizeof(double)};
}

template <class T>
nb::bytearray bytes_of(const std::vector<T>& values) {
  return nb::bytearray(values.data(), values.size() * sizeof(T));
}

/// A model reads its state on the host only to check it, and to choose into how many equal steps to cut a span of time.
/// Neither has a derivative, so under a gradient it may.
using Deciding = detail::Glance;

template <class Work>
auto without_gil(const Work& work) {
  const GilReleased released;
  return work();
}

void bind_shallow_water(nb::module_& module);

}  // namespace shoal::python

// Devices, and what the ranks of a distributed one must do together.
#include <span>

#include "array/access.hpp"
#include "native.hpp"
#include "runtime/transport/transport.hpp"

namespace shoal::python {
namespace {

/// Every rank must call it.
std::int64_t as_on_first_rank(const Device& device, std::int64_t value) {
  if (device.ranks() > 1) transport::broadcast(std::as_writable_bytes(std::span(&value, 1)), 0);
  return value;
}

/// Every rank must call it.
bool is_same_on_all_ranks(const Device& device, std::int64_t value) {
  return device.ranks() == 1 || transport::first_rank_where(as_on_first_rank(device, value) != value) == device.ranks();
}

}  // namespace

std::optional<Device> device_of(runtime::Backend* backend) {
  return backend != nullptr ? std::optional(detail::Access::device(*backend)) : std::nullopt;
}

void bind_devices(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def(nb::init<>())
      .def(nb::init<std::string>())
      .def_static("distributed", &Device::distributed)
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("hardware", &Device::hardware)
      .def_prop_ro("memory_bytes", &Device::memory_bytes)
      .def_prop_ro("rank", &Device::rank)
      .def_prop_ro("ranks", &Device::ranks)
      .def("is_same", [](const Device& a, const Device& b) { return a == b; })
      .def("as_on_first_rank", as_on_first_rank, ReleaseGil())
      .def("is_same_on_all_ranks", is_same_on_all_ranks, ReleaseGil())
      .def("synchronize", &Device::synchronize, ReleaseGil());
  module.def("synchronize", &synchronize, ReleaseGil());
  module.def("all_ranks_have_failed", transport::all_have_failed);
  module.def("end_all_ranks", transport::end_all_ranks);
}

}  // namespace shoal::python

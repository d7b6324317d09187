#include <shoal/diverged.hpp>

#include "native.hpp"

namespace shoal::python {
namespace {

void bind_errors(nb::module_& module) {
  const auto present = [](nb::handle type, const char* doc) {
    type.attr("__module__") = "shoal";
    type.attr("__doc__") = doc;
  };
  present(nb::exception<Error>(module, "Error", PyExc_RuntimeError),
          "A mistake of the caller's, or something missing on the machine. The message names the cause and the fix.");
  present(nb::exception<Diverged>(module, "Diverged", PyExc_RuntimeError),
          "A model's solution stopped being finite or stable. The message says when and where.");
}

void bind_devices(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def(nb::init<>())
      .def(nb::init<std::string>())
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("hardware", &Device::hardware)
      .def_prop_ro("memory_bytes", &Device::memory_bytes)
      .def("synchronize", &Device::synchronize, ReleaseGil());
  module.def("synchronize", &synchronize, ReleaseGil());
}

}  // namespace
}  // namespace shoal::python

NB_MODULE(_native, module) {
  using namespace shoal::python;
  // Other libraries may hold exported arrays until after the interpreter has ended.
  nb::set_leak_warnings(false);
  module.attr("version") = SHOAL_VERSION;
  bind_errors(module);
  bind_devices(module);
  bind_arrays(module);
  bind_programs(module);
  bind_dlpack(module);
#ifdef SHOAL_MODELS
  bind_models(module);
#endif
}

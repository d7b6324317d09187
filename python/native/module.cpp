#include "native.hpp"

NB_MODULE(_native, module) {
  using namespace shoal::python;
  // Other libraries may hold exported arrays until after the interpreter has ended.
  nb::set_leak_warnings(false);
  module.attr("version") = SHOAL_VERSION;
  bind_errors(module);
  bind_interruptions();
  bind_devices(module);
  bind_arrays(module);
  bind_programs(module);
  bind_dlpack(module);
  bind_queue(module);
  bind_gradients(module);
#ifdef SHOAL_MODELS
  bind_models(module);
#endif
}

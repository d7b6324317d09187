// The transforms behind shoal.numpy.fft.
#include "array/access.hpp"
#include "array/fourier_plans.hpp"
#include "array/opaque.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "marked.hpp"
#include "support/fail.hpp"

namespace shoal::python {

void bind_fourier(nb::module_& module) {
  using runtime::FourierPlans;
  nb::class_<FourierPlans>(module, "FourierPlans")
      .def("__init__",
           [](FourierPlans* self, const Device& device, std::int64_t batch, const Lengths& lengths, bool is_double,
              bool is_complex) {
             runtime::Backend& backend = detail::Access::backend(device);
             if (execute::DistributedBackend::of(backend) != nullptr) fail("ranks can't share this transform");
             runtime::FourierShape shape{.batch = batch, .is_double = is_double, .is_complex = is_complex};
             for (const std::int64_t length : lengths) shape.lengths.push_back(length);
             new (self) FourierPlans(detail::plan_transforms(shape, backend));
           })
      .def("run", [](const FourierPlans& plans, nb::handle values, nb::handle spectrum, bool forward) {
        detail::submit_opaque(forward ? plans.forward : plans.backward, {view_of(values), view_of(spectrum)});
      });
}

}  // namespace shoal::python

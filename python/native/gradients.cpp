// The tape of a gradient.
#include <shoal/adjoint.hpp>

#include "array/access.hpp"
#include "array/gradient/hooks.hpp"
#include "array/gradient/tape.hpp"
#include "array/queue/lock.hpp"
#include "array/queue/taped.hpp"
#include "queue/marked.hpp"

namespace shoal::python {
namespace {

using detail::Access;
using detail::VersionPtr;

class Tape {
 public:
  Tape(const std::vector<RuntimeView>& inputs, std::optional<std::int64_t> memory) : tape_(memory) {
    for (const RuntimeView& input : inputs) {
      backend_ = detail::common_backend(backend_, &Access::buffer(input)->backend);
      inputs_.push_back(tape_.watch(Access::buffer(input)));
    }
  }

  void add_result(const RuntimeView& result) { results_.push_back(tape_.varied_version(*Access::buffer(result))); }
  [[nodiscard]] bool has_varied_result() const { return std::ranges::count(results_, nullptr) < std::ssize(results_); }

  /// What is still queued adds nothing to the results, and runs later as ordinary statements.
  void close() { tape_.close(); }

  std::vector<RuntimeView> pull_back(const std::vector<std::optional<RuntimeView>>& seeds) {
    if (inputs_.empty()) return {};
    const Stoppable stoppable;
    std::vector<std::pair<VersionPtr, detail::AnyView>> given;
    for (std::size_t at = 0; at < results_.size(); ++at) {
      if (const std::optional<RuntimeView>& seed = seeds.at(at); seed && results_[at])
        given.emplace_back(results_[at], *seed);
    }
    const std::vector<detail::AnyView> gradients = tape_.pull_back(given, inputs_, *backend_);
    return {gradients.begin(), gradients.end()};
  }

  [[nodiscard]] std::string source() const {
    std::string text;
    for (const auto& block : tape_.blocks()) text += block->source() + "\n";
    return text;
  }

 private:
  detail::Tape tape_;
  runtime::Backend* backend_ = nullptr;
  std::vector<VersionPtr> inputs_, results_;
};

}  // namespace

void bind_gradients(nb::module_& module) {
  nb::class_<Tape>(module, "Tape")
      .def(nb::init<const std::vector<RuntimeView>&, std::optional<std::int64_t>>(), nb::arg("inputs"),
           nb::arg("memory").none())
      .def("add_result", &Tape::add_result)
      .def_prop_ro("has_varied_result", &Tape::has_varied_result)
      .def("close", &Tape::close)
      .def("source", &Tape::source, nb::call_guard<queue::Lock>())
      .def("pull_back", &Tape::pull_back);
  module.def("stop_gradient", [](const Expr& a) { return stop_gradient(a); });
  module.def("stop_marked_gradient", [](nb::handle a) {
    const queue::Lock lock;
    queue::Strided copy = queue::stop_gradient(require_marked(a).array);
    return is_scalar(a) ? wrap_result(std::move(copy)) : wrap(std::move(copy));
  });
  module.def("is_taping", detail::is_taping);
  module.def("is_varied", [](const RuntimeView& view) { return detail::is_varied(*Access::buffer(view)); });
  module.def("glance", [](const nb::callable& look) {
    const detail::Glance glance;
    return into_python(look);
  });
}

}  // namespace shoal::python

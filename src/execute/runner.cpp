#include "execute/runner.hpp"

#include "ir/print.hpp"

namespace shoal::execute {

Runner::Runner(ir::Program program, runtime::Backend& backend, const Options& options)
    : program_(std::move(program)),
      backend_(backend),
      options_(options),
      executable_(std::make_unique<Executable>(plan::make_plan(program_, backend.target()), backend,
                                               emit::Settings{options})) {}

void Runner::prepare(const Bindings& /*bindings*/, std::int64_t /*steps*/) {
  executable_->load();
  executable_->allocate();
}

void Runner::run(const Bindings& bindings, std::int64_t steps) {
  prepare(bindings, steps);
  executable_->run(bindings, steps);
}

std::string Runner::source() {
  std::string text = "// schedule: map\n" + ir::to_string(program_);
  for (const emit::Emitted& kernel : executable_->emitted()) text += "\n" + kernel.source.text;
  return text;
}

}  // namespace shoal::execute

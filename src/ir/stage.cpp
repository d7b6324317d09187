#include "ir/stage.hpp"

namespace shoal::ir {

void ExternalCall::run(const std::function<void*(int)>& handle_of) const {
  std::array<void*, OpaqueWork::most_arrays> handles{};
  std::ranges::transform(fields, handles.begin(), std::cref(handle_of));
  work->run({handles.data(), fields.size()});
}

void fix_variable(Graph& graph, std::span<Stage> stages, int variable, std::int64_t value) {
  Graph::Substitution fixed = Graph::no_substitution();
  fixed[static_cast<std::size_t>(variable)] = graph.integer(value);
  for_each_stage(stages, [&](Stage& stage) {
    stage.box[variable] = {};
    stage.change_roots([&](std::span<Value> roots) { graph.substitute(roots, fixed); });
  });
}

}  // namespace shoal::ir

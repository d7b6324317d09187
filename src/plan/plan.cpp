#include "plan/plan.hpp"

namespace shoal::plan {

Pass::Share Pass::share_of(std::int64_t steps) const {
  const std::int64_t granules = std::max<std::int64_t>(steps - last_steps, 0) / granule;
  const std::int64_t most = depth / granule;
  std::int64_t passes = ir::ceil_div(granules, most);
  // An even number: one more if there are steps enough to go round, else one fewer.
  if (in_pairs && passes % 2 == 1) passes += passes < granules ? 1 : -1;
  const std::int64_t taken = std::min(granules, passes * most) * granule;
  return taken > 1 ? Share{passes, taken} : Share{};
}

std::vector<int> buffers_read(const ir::Graph& graph, const Kernel& kernel) {
  std::vector<ir::Value> roots;
  if (const auto* tiled = std::get_if<TiledKernel>(&kernel.body)) {
    for (const Chain::Field& field : tiled->chain.fields) roots.insert(roots.end(), {field.value, field.element});
    roots.insert(roots.end(), tiled->chain.probe_cell.begin(), tiled->chain.probe_cell.end());
  } else {
    for (const Part& part : std::get<LoopKernel>(kernel.body).parts) {
      roots.push_back(part.term);
      for (const Store& store : part.stores)
        roots.insert(roots.end(), {store.value, store.condition, graph[store.element].in[0]});
    }
  }
  std::vector<int> buffers;
  for (const ir::Value load : graph.loads(roots)) {
    if (!loads_field(graph[load])) buffers.push_back(graph[load].id());
  }
  return buffers;
}

}  // namespace shoal::plan

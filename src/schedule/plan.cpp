#include "schedule/plan.hpp"

namespace shoal::schedule {

Way::Share Way::share_of(std::int64_t turns) const {
  const std::int64_t granules = std::max<std::int64_t>(turns, 0) / granule;
  const std::int64_t most = depth / granule;
  std::int64_t launches = ir::ceil_div(granules, most);
  // An even number, if there are turns enough to go round; else the run ends with a copy.
  if (in_pairs && launches % 2 == 1 && 2 * launches < granules) ++launches;
  const std::int64_t taken = granules * granule;
  return is_pass && taken == 1 && !is_last ? Share{} : Share{launches, taken};
}

std::vector<Block*> Action::blocks() {
  std::vector<Block*> found;
  if (auto* loop = std::get_if<Loop>(&what)) {
    for (Way& way : loop->ways) found.push_back(&way.block);
    for (Loop::Event& event : loop->events) found.push_back(&event.block);
  }
  if (auto* every = std::get_if<Every>(&what)) found.push_back(&every->block);
  if (auto* index = std::get_if<IndexPoints>(&what)) found.push_back(&index->block);
  return found;
}

std::vector<const Block*> Action::blocks() const {
  const std::vector<Block*> found = const_cast<Action*>(this)->blocks();
  return {found.begin(), found.end()};
}

ir::FieldSet fields_read(const ir::Graph& graph, const Kernel& kernel) {
  std::vector<ir::Value> roots;
  ir::FieldSet fields;
  if (const auto* tiled = std::get_if<TiledKernel>(&kernel.body)) {
    for (const Chain::Field& field : tiled->chain.fields)
      roots.insert(roots.end(), {field.value, field.element, field.update});
    for (const Chain::Sink& sink : tiled->chain.sinks) roots.insert(roots.end(), {sink.offset, sink.condition});
    if (tiled->points) fields.insert(tiled->point_field);
  } else {
    const auto& loops = std::get<LoopKernel>(kernel.body);
    const auto add = [&](const Store& store) {
      roots.insert(roots.end(), {store.value, store.condition, graph[store.element].in[0]});
    };
    for (const Part& part : loops.parts) {
      roots.push_back(part.term);
      std::ranges::for_each(part.stores, add);
    }
    if (loops.fold) add(loops.fold->result);
  }
  for (const ir::Value load : graph.loads(roots)) {
    if (!loads_field(graph[load])) fields.insert(graph[load].id());
  }
  return fields;
}

ir::FieldSet fields_written(const ir::Graph& graph, const Kernel& kernel) {
  ir::FieldSet fields;
  if (const auto* tiled = std::get_if<TiledKernel>(&kernel.body)) {
    for (const Chain::Output& output : tiled->chain.outputs) fields.insert(graph[output.element].id());
    for (const Chain::Sink& sink : tiled->chain.sinks) fields.insert(graph[sink.element].id());
    if (tiled->scratch != ir::no_field) fields.insert(tiled->scratch);
    return fields;
  }
  const auto& loops = std::get<LoopKernel>(kernel.body);
  for (const Part& part : loops.parts) {
    for (const Store& store : part.stores) fields.insert(graph[store.element].id());
  }
  if (loops.fold) fields.insert(graph[loops.fold->result.element].id());
  return fields;
}

}  // namespace shoal::schedule

#include "schedule/loops/loop_kernel.hpp"

namespace shoal::schedule {

std::vector<ir::Value> Part::roots() const {
  std::vector<ir::Value> values{term};
  for (const Store& store : stores) values.insert(values.end(), {store.value, store.element, store.condition});
  return values;
}

void Part::change_roots(const std::function<void(std::span<ir::Value>)>& change) {
  std::vector<ir::Value> values = roots();
  change(values);
  auto next = values.begin();
  term = *next++;
  for (Store& store : stores) {
    for (ir::Value* field : {&store.value, &store.element, &store.condition}) *field = *next++;
  }
}

void Part::specialize(ir::Graph& graph) {
  change_roots([&](std::span<ir::Value> values) { ir::Bounds(graph, box).specialize(values); });
}

const Part& LoopKernel::largest_part() const {
  return *std::ranges::max_element(parts, {}, [](const Part& part) { return part.box.points(); });
}

std::vector<ir::Value> LoopKernel::roots() const {
  std::vector<ir::Value> values;
  for (const Part& part : parts) std::ranges::copy(part.roots(), std::back_inserter(values));
  if (fold) values.insert(values.end(), {fold->result.value, fold->result.element});
  return values;
}

}  // namespace shoal::schedule

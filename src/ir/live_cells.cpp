#include "ir/live_cells.hpp"

#include <numeric>
#include <ranges>

namespace shoal::ir {
namespace {

/// More are replaced by their hull.
constexpr std::size_t most_boxes = 16;

void add(Boxes& boxes, const Box& box) {
  const auto holds = [](const Box& outer, const Box& inner) { return common(inner, outer).has_points_of(inner); };
  if (box.points() == 0 || std::ranges::any_of(boxes, [&](const Box& known) { return holds(known, box); })) return;
  std::erase_if(boxes, [&](const Box& known) { return holds(box, known); });
  boxes.push_back(box);
  if (boxes.size() > most_boxes) boxes = {std::accumulate(boxes.begin(), boxes.end(), box, hull)};
}

void add_reads(Program& program, LiveCells& live, const Stage& stage, const Box& points) {
  Bounds bounds(program.graph, points);
  for (const Value load : points.points() > 0 ? program.reads(stage) : std::vector<Value>()) {
    Box cells = program.field_of(load).extent();
    int axis = 0;
    for (const Value index : program.graph[load].operands()) cells[axis] = cells[axis] & bounds.of(index), ++axis;
    add(live[program.graph[load].id()], cells);
  }
}

}  // namespace

LiveCells live_cells(Program& program, std::span<const Stage> stages, const FieldSet& results) {
  LiveCells live;
  for (const int field : results) live[field] = {program.field(field).extent()};
  for (const Stage& stage : stages | std::views::reverse) {
    if (!program.writes_own_cell(stage) || (program.uses(stage) & uses_check) != 0) {
      for (const int field : program.inputs(stage)) live[field] = {program.field(field).extent()};
      continue;
    }
    for (const Box& cells : live[program.target_of(stage)]) {
      add_reads(program, live, stage, common(stage.box, cells));
      for (const Box& rest : stage.base != no_field ? outside({cells}, stage.box) : Boxes())
        add(live[stage.base], rest);
    }
  }
  return live;
}

}  // namespace shoal::ir

#include "lower/independence.hpp"

#include "ir/dependence.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

std::string describe(const ir::Program& program, const Survey& survey, ir::Value element) {
  return survey.buffers()[static_cast<std::size_t>(program.graph[element].id())]->describe();
}

/// Whether the target's indices can take fewer values than the statement has points.
bool is_crowded(ir::Program& program, const ir::Stage& statement) {
  ir::Bounds bounds(program.graph, statement.box);
  double places = 1;
  for (const ir::Value index : program.graph[statement.target].operands()) {
    const ir::Interval range = bounds.of(index);
    places *= static_cast<double>(range.last) - static_cast<double>(range.first) + 1;
  }
  return places < static_cast<double>(statement.box.points());
}

}  // namespace

void check_independence(ir::Program& program, const Survey& survey, const std::vector<ir::Stage>& body, int axis,
                        ir::Uses outer) {
  struct Touch {
    ir::Access access;
    bool writes;
    bool adds;
  };
  std::vector<Touch> touches;
  ir::for_each_stage(body, [&](const ir::Stage& statement) {
    if (!statement.stores()) return;
    for (const ir::Value load : program.reads(statement)) touches.push_back({{load, statement.box}, false, false});
    const bool adds = statement.kind == ir::Stage::Kind::scatter && statement.combine;
    touches.push_back({{statement.target, statement.box}, true, adds});
  });

  for (const Touch& write : touches) {
    if (!write.writes || program.field_of(write.access.element).temporary) continue;
    for (const Touch& other : touches) {
      if (&other == &write || (write.adds && other.adds)) continue;
      if (!ir::may_collide(program, write.access, other.access, outer, axis)) continue;
      fail(
          "the iterations of a parallel loop depend on each other: one writes an element of {} that another may {}. "
          "For a recurrence use serial; to read the old values assign whole views, as in a(from(1)) = a(upto(-1)); "
          "to add into shared elements use sum or scatter_add",
          describe(program, survey, write.access.element), other.writes ? "write too" : "read");
    }
  }
}

bool needs_scatter(ir::Program& program, const Survey& survey, const ir::Stage& statement, int loop_axes) {
  const ir::Node& target = program.graph[statement.target];
  const ir::Access access{statement.target, statement.box};
  ir::Uses earlier = ir::uses_counters;
  bool scatters = false;
  for (int axis = 0; axis < ir::max_coordinates; earlier |= ir::bit(axis++)) {
    if (!ir::may_collide(program, access, access, earlier, axis)) continue;
    scatters = true;
    const bool is_linear = std::ranges::all_of(
        target.operands(), [&](ir::Value index) { return program.graph.stride(index, axis).has_value(); });
    const bool from_data = std::ranges::any_of(
        target.operands(), [&](ir::Value index) { return (program.graph[index].uses & ir::uses_memory) != 0; });
    if (axis < loop_axes && (is_linear || (!from_data && is_crowded(program, statement)))) {
      fail(
          "the iterations of a parallel loop depend on each other: several write the same element of {}. For a "
          "recurrence use serial, to add up use sum or scatter_add, or assign whole views outside the loop",
          describe(program, survey, statement.target));
    }
  }
  return scatters;
}

}  // namespace shoal::detail

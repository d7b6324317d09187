// Makes a field of each slice along a short axis that counts components, and is no dimension of space:
//
//     f[q, j, i] = g(f[0, j, i], f[1, j, i], q)  for q in [0, 2)    becomes    t0 = g(f0, f1, 0);  t1 = g(f0, f1, 1)
//                                                                              f0 = t0;  f1 = t1
//
// The components of an array stay in its memory.
#include <fmt/core.h>

#include <numeric>

#include "ir/taps.hpp"
#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Stage;
using ir::Value;

/// D3Q27 is the largest lattice in common use.
constexpr std::int64_t most_components = 32;
/// So few are a vector or a tensor, even where some are never named alone.
constexpr std::int64_t few_components = 9;
constexpr std::int64_t fewest_cells = 64;
/// Of all the stages that are written out for each component; it bounds the time to compile.
constexpr std::int64_t most_values = 40'000;

struct Axis {
  int field;
  std::size_t axis;
};

std::vector<Value> indices_along(const ir::Program& program, const Stage& stage, Axis along) {
  std::vector<Value> indices;
  if (!stage.stores()) return indices;
  for (const Value load : program.graph.loads({{stage.target, stage.value}})) {
    if (program.graph[load].id() == along.field) indices.push_back(program.graph[load].in[along.axis]);
  }
  return indices;
}

/// The coordinate that runs along the axis, if any does.
std::optional<int> coordinate_along(const ir::Program& program, const Stage& stage, Axis along) {
  for (const Value index : indices_along(program, stage, along)) {
    if (!program.graph.as_integer(index)) return std::countr_zero(program.graph[index].uses);
  }
  return {};
}

/// Whether a coordinate also runs along a long axis, as it does across an absorbing strip.
bool moves_in_space(const ir::Program& program, const Stage& stage, int coordinate) {
  return std::ranges::any_of(program.graph.loads({{stage.target, stage.value}}), [&](Value load) {
    const auto is_short_or_still = [&](Value index, std::int64_t length) {
      return length <= most_components || !program.graph[index].varies_with(coordinate);
    };
    return !std::ranges::equal(program.graph[load].operands(), program.field_of(load).layout.shape, is_short_or_still);
  });
}

bool counts_components(const ir::Program& program, Axis along) {
  const ir::Graph& graph = program.graph;
  const ir::Field& field = program.field(along.field);
  const std::int64_t length = field.layout.shape[along.axis];
  if (length < 2 || length > most_components || field.cells() < fewest_cells * length) return false;
  std::set<std::int64_t> named;
  std::int64_t values = 0;
  bool can_split = true;
  ir::for_each_stage(program.stages, [&](const Stage& stage) {
    can_split = can_split && std::ranges::count(stage.call.fields, along.field) == 0;
    std::set<Value> moving;
    for (const Value index : indices_along(program, stage, along)) {
      if (const auto component = graph.as_integer(index)) {
        if (4 * length * stage.box.points() >= field.cells()) named.insert(*component);
      } else {
        moving.insert(index);
      }
    }
    if (moving.empty()) return;
    // Two offsets along it would make it an axis of space.
    const std::optional<int> coordinate = ir::sole_axis(graph[*moving.begin()]);
    can_split = can_split && moving.size() == 1 && coordinate && stage.kind != Stage::Kind::scatter &&
                stage.box[*coordinate].count() <= most_components && !moves_in_space(program, stage, *coordinate);
    values += length * std::ssize(graph.walk({&stage.value, 1}));
  });
  const bool is_last = along.axis + 1 == field.layout.shape.size();
  return can_split && values <= most_values &&
         (std::ssize(named) == length || (length <= few_components && (is_last || !named.empty())));
}

/// The stage at one position along a coordinate. The later coordinates move down by one.
Stage at_position(ir::Graph& graph, Stage stage, int coordinate, std::int64_t position) {
  ir::Graph::Substitution renaming = ir::Graph::no_substitution();
  renaming[static_cast<std::size_t>(coordinate)] = graph.integer(position);
  for (int later = coordinate + 1; later < ir::max_coordinates; ++later) {
    renaming[static_cast<std::size_t>(later)] = graph.variable(later - 1);
    stage.box[later - 1] = stage.box[later];
  }
  stage.box[ir::max_coordinates - 1] = {};
  const ir::Uses earlier = ir::bit(coordinate) - 1;
  stage.folded = (stage.folded & earlier) | ((stage.folded >> 1U) & ~earlier);
  stage.change_roots([&](std::span<Value> roots) { graph.substitute(roots, renaming); });
  return stage;
}

std::vector<Stage> written_out(ir::Program& program, const Stage& stage, int coordinate) {
  ir::Graph& graph = program.graph;
  std::vector<Stage> parts;
  for (std::int64_t position = stage.box[coordinate].first; position < stage.box[coordinate].end(); ++position)
    parts.push_back(at_position(graph, stage, coordinate, position));
  if ((stage.folded & ir::bit(coordinate)) != 0) {
    for (const Stage& part : std::span(parts).subspan(1))
      parts[0].value = graph.apply(stage.combine.value(), {parts[0].value, part.value});
    return {parts[0]};
  }
  const auto is_target = [&](Value load) { return graph[load].id() == program.target_of(stage); };
  if (stage.kind != Stage::Kind::assign || std::ranges::none_of(program.reads(stage), is_target)) return parts;

  // All of them read before any writes.
  std::vector<Stage> copies = parts;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    parts[at].target = copies[at].value =
        program.temporary_over(parts[at].box, ir::variables_in(ir::uses_coordinates), graph[stage.target].type,
                               "new_" + program.field_of(stage.target).name);
  }
  parts.insert(parts.end(), copies.begin(), copies.end());
  return parts;
}

void make_indices_constant(ir::Program& program, std::vector<Stage>& stages, Axis along) {
  std::vector<Stage> result;
  for (Stage& stage : stages) {
    make_indices_constant(program, stage.body, along);
    std::vector<Stage> parts{stage};
    if (stage.kind == Stage::Kind::swap && std::ranges::count(stage.swapped, along.field) > 0) {
      const auto [a, b] = stage.swapped;
      const ir::Layout layout = program.field(a).layout;
      const int held = program.add_temporary(ir::Layout::owned(layout.type, layout.shape), "held");
      parts = {program.copy(held, a), program.copy(a, b), program.copy(b, held)};
    }
    for (const Stage& part : parts) {
      const std::optional<int> coordinate = coordinate_along(program, part, along);
      std::ranges::move(coordinate ? written_out(program, part, *coordinate) : std::vector{part},
                        std::back_inserter(result));
    }
  }
  stages = std::move(result);
}

ir::Field component(const ir::Program& program, Axis along, std::int64_t number) {
  ir::Field field = program.field(along.field);
  ir::Layout& layout = field.layout;
  const std::int64_t stride = layout.strides[along.axis];
  Shape shape, strides;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (axis == along.axis) continue;
    shape.push_back(layout.shape[axis]);
    strides.push_back(layout.strides[axis]);
  }
  field.name += fmt::format("[{}]", number);
  if (field.temporary) return {.layout = ir::Layout::owned(layout.type, shape), .name = field.name, .temporary = true};
  layout.shape = shape;
  layout.strides = strides;
  layout.origin += number * stride;
  // A chunk that holds an element of this one must hold none of the next.
  layout.alignment = static_cast<int>(std::gcd<std::int64_t>(layout.alignment, stride * ir::size_of(layout.type)));
  if (field.component_of == ir::no_field) field.component_of = along.field;
  return field;
}

void split(ir::Program& program, Axis along) {
  ir::Graph& graph = program.graph;
  make_indices_constant(program, program.stages, along);
  const auto first = static_cast<int>(program.fields.size());
  for (std::int64_t number = 0; number < program.field(along.field).layout.shape[along.axis]; ++number)
    program.add(component(program, along, number));
  const auto in_component = [&](Value old, Value rebuilt) {
    if (graph[old].op != ir::Op::load || graph[old].id() != along.field) return rebuilt;
    std::vector<Value> indices(graph[rebuilt].operands().begin(), graph[rebuilt].operands().end());
    const auto number = static_cast<int>(graph.as_integer(indices[along.axis]).value());
    indices.erase(indices.begin() + static_cast<std::ptrdiff_t>(along.axis));
    return graph.load(first + number, graph[old].type, indices);
  };
  ir::for_each_stage(program.stages, [&](Stage& stage) {
    stage.change_roots([&](std::span<Value> roots) { graph.rewrite(roots, in_component); });
  });
}

std::optional<Axis> next_to_split(const ir::Program& program) {
  for (const int field : program.written(program.stages)) {
    if (program.field(field).alias_group >= 0) continue;
    for (std::size_t axis = 0; axis < program.field(field).layout.shape.size(); ++axis) {
      if (counts_components(program, {field, axis})) return Axis{field, axis};
    }
  }
  return {};
}

}  // namespace

// Splitting one field leaves constant indices in those that it meets, which follow.
void split_components(ir::Program& program) {
  while (const std::optional<Axis> along = next_to_split(program)) split(program, *along);
}

}  // namespace shoal::transform

#include "schedule/tiles/embedding.hpp"

#include <ranges>

namespace shoal::schedule {
namespace {

using ir::Stage;
using ir::Value;

/// The middle of the longest run between the edges of the stages.
std::int64_t usual_position(const std::set<std::int64_t>& edges) {
  ir::Interval longest = ir::nothing;
  for (auto edge = edges.begin(), next = std::next(edge); next != edges.end(); edge = next++) {
    if (*next - *edge > longest.count()) longest = {*edge, *next - 1};
  }
  return longest.middle();
}

Shape grid_of(const ir::Program& program, const Stage& stage) {
  if (stage.kind != Stage::Kind::reduce) return program.field_of(stage.target).layout.shape;
  Shape shape;
  for (const int axis : ir::variables_in(stage.folded)) shape.push_back(stage.box[axis].end());
  return shape;
}

}  // namespace

Embedding::Embedding(ir::Program& program, std::span<const Stage> stages, std::span<const std::pair<int, int>> same)
    : program_(program), graph_(program.graph) {
  ir::FieldSet members;
  const auto link = [&](int a, int b) {
    same_.insert({{a, b}, {b, a}});
    members.insert({a, b});
  };
  for (const auto& [a, b] : same) link(a, b);
  for (const Stage& stage : stages) {
    if (stage.kind != Stage::Kind::reduce) members.insert(program.target_of(stage));
  }
  for (const Stage& stage : stages) {
    if (members.contains(stage.base)) link(stage.base, program.target_of(stage));
  }

  // Fields of nearly the largest one's shape start where it does.
  const Shape largest = grid_of(
      program, std::ranges::max(stages, {}, [&](const Stage& stage) { return grid_of(program, stage).count(); }));
  frame.rank = largest.rank();
  for (const Stage& stage : stages) {
    const Shape grid = grid_of(program, stage);
    const auto is_near = [](std::int64_t a, std::int64_t b) {
      return std::abs(a - b) <= std::min<std::int64_t>(ir::longest_offset, b / 2 + 2);
    };
    const bool is_aligned = std::ranges::equal(grid, largest, is_near);
    if (is_aligned && stage.kind != Stage::Kind::reduce) settle(program.target_of(stage), aligned());
    for (int axis = 0;
         axis < frame.rank && grid.rank() == frame.rank && (is_aligned || stage.kind == Stage::Kind::reduce); ++axis)
      frame.extent[axis] = std::max(frame.extent[axis], grid[static_cast<std::size_t>(axis)]);
  }
  // The others lie where they are read.
  for (std::size_t before = 0; before != places_.size();) {
    before = places_.size();
    for (const Stage& stage : stages | std::views::reverse) {
      if (!program.writes_own_cell(stage) || !has(program.target_of(stage))) continue;
      for (const Value load : program.reads(stage)) {
        const int field = graph_[load].id();
        const std::optional<Place> place =
            members.contains(field) && !has(field) ? place_for(load, stage) : std::nullopt;
        if (place) settle(field, *place);
      }
    }
  }
  for (const int field : members) {
    if (!has(field) && program.field(field).rank() == frame.rank) settle(field, aligned());
    if (!has(field) || ir::hull(frame.whole(), cells_of(field)) != frame.whole())
      throw NoTile{program.field(field).name + " is not on the same grid"};
  }
  if (frame.axes().empty()) throw NoTile{"its arrays have one cell"};
  if (std::ranges::max(frame.extent) > beyond_any_axis / 2) throw NoTile{"an axis has more than 2^29 cells"};
  find_usual_cell(stages);
}

Embedding::Place Embedding::aligned() const {
  Place place;
  for (int axis = 0; axis < frame_axes; ++axis) place.own_axis[axis] = axis < frame.rank ? axis : -1;
  return place;
}

void Embedding::settle(int field, const Place& place) {
  if (!places_.try_emplace(field, place).second) return;
  for (auto [other, end] = same_.equal_range(field); other != end; ++other) settle(other->second, place);
}

std::optional<Embedding::Place> Embedding::place_for(Value load, const Stage& reader) const {
  const ir::Node& node = graph_[load];
  const Shape& shape = program_.field_of(load).layout.shape;
  const Place& around = places_.at(program_.target_of(reader));
  ir::Box middle;
  Place place;
  place.own_axis.fill(-1);
  for (int axis = 0; axis < frame.rank; ++axis) {
    const int coordinate = around.own_axis[axis];
    const std::int64_t position = coordinate < 0 ? 0 : reader.box[coordinate].middle();
    if (coordinate >= 0) middle[coordinate] = {position, position};
    place.origin[axis] = around.origin[axis] + position;
  }
  int axis = -1;
  for (int own = 0; own < node.arity; ++own) {
    const Value index = node.in[static_cast<std::size_t>(own)];
    const std::optional<int> coordinate = ir::sole_axis(graph_[index]);
    const int before = axis;
    axis = node.arity == frame.rank ? own
           : coordinate ? static_cast<int>(std::ranges::find(around.own_axis, *coordinate) - around.own_axis.begin())
                        : -1;
    const ir::Interval there = ir::Bounds(graph_, middle).of(index);
    if (axis <= before || axis >= frame.rank || !there.is_point()) return {};
    const std::int64_t room = frame.extent[axis] - shape[static_cast<std::size_t>(own)];
    place.own_axis[axis] = own;
    place.origin[axis] = std::clamp<std::int64_t>(place.origin[axis] - there.first, 0, std::max<std::int64_t>(room, 0));
  }
  return place;
}

void Embedding::find_usual_cell(std::span<const Stage> stages) {
  PerAxis<std::set<std::int64_t>> edges;
  for (int axis = 0; axis < frame.rank; ++axis) edges[axis] = {0, frame.extent[axis]};
  for (Stage stage : stages) {
    if (!program_.writes_own_cell(stage)) continue;
    stage.value = ir::no_value;
    const ir::Box box = on_frame(stage).box;
    for (int axis = 0; axis < frame.rank; ++axis) edges[axis].insert({box[axis].first, box[axis].end()});
  }
  for (int axis = 0; axis < frame.rank; ++axis) frame.usual[axis] = usual_position(edges[axis]);
}

int Embedding::shifted_along(int axis) const {
  const auto found = std::ranges::find_if(places_, [&](const auto& entry) { return entry.second.origin[axis] != 0; });
  return found == places_.end() ? ir::no_field : found->first;
}

ir::Box Embedding::cells_of(int field) const {
  const Place& place = places_.at(field);
  const ir::Box own = program_.field(field).extent();
  ir::Box cells;
  for (int axis = 0; axis < frame.rank; ++axis)
    cells[axis] = (place.own_axis[axis] < 0 ? ir::Interval{} : own[place.own_axis[axis]]).shifted(place.origin[axis]);
  return cells;
}

Value Embedding::element_of(int field) const {
  const Place& place = places_.at(field);
  std::vector<Value> indices;
  for (int axis = 0; axis < frame.rank; ++axis) {
    if (place.own_axis[axis] < 0) continue;
    indices.push_back(frame.extent[axis] == 1 ? ir::Graph::zero
                                              : graph_.affine(graph_.variable(axis), 1, -place.origin[axis]));
  }
  return graph_.load(field, program_.field(field).layout.type, indices);
}

Value Embedding::with_frame_indices(Value value) const {
  graph_.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    const ir::Node& load = graph_[rebuilt];
    if (graph_[old].op != ir::Op::load || !has(load.id())) return rebuilt;
    const Place& place = places_.at(load.id());
    std::vector<Value> indices;
    for (int axis = 0; axis < frame.rank; ++axis) {
      const Value index =
          place.own_axis[axis] < 0 ? ir::Graph::zero : load.in[static_cast<std::size_t>(place.own_axis[axis])];
      indices.push_back(graph_.affine(index, 1, place.origin[axis]));
    }
    return graph_.load(load.id(), load.type, indices);
  });
  return value;
}

Stage Embedding::on_frame(Stage stage) const {
  const Place place = stage.kind == Stage::Kind::reduce ? aligned() : places_.at(program_.target_of(stage));
  ir::Graph::Substitution coordinates = ir::Graph::no_substitution();
  ir::Box box = stage.box;
  for (int axis = 0; axis < frame.rank; ++axis) {
    const int own = place.own_axis[axis];
    box[axis] = (own < 0 ? ir::Interval{} : stage.box[own]).shifted(place.origin[axis]);
    if (own >= 0)
      coordinates[static_cast<std::size_t>(own)] = graph_.affine(graph_.variable(axis), 1, -place.origin[axis]);
  }
  graph_.substitute({&stage.value, 1}, coordinates);
  stage.value = with_frame_indices(stage.value);
  stage.box = box;
  return stage;
}

}  // namespace shoal::schedule

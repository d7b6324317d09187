#include "emit/cpu/row_loop.hpp"

#include <ranges>
#include <set>

#include "schedule/loops/row_access.hpp"

namespace shoal::emit {
namespace {

using ir::Value;
using schedule::Region;

/// Whether a value comes from position alone, by way of an index. Those are 64 bits wide, and would halve the lanes.
bool goes_lane_by_lane(const ir::Graph& graph, Value value, int axis) {
  const auto is_index = [&](Value v) { return graph[v].type == DType::int64 && graph[v].varies_with(axis); };
  const ir::Node& node = graph[value];
  return node.varies_with(axis) && !schedule::tested_axis(graph, value) && !is_narrow_position(graph, value, axis) &&
         (is_index(value) || std::ranges::any_of(node.operands(), is_index)) &&
         std::ranges::none_of(graph.loads({&value, 1}), [&](Value load) { return schedule::loads_field(graph[load]); });
}

/// The values of a stage that are vectors, each after its operands.
std::vector<Value> vector_values(const ir::Graph& graph, Value root, int axis) {
  const auto is_scalar = [&](Value v) { return !graph[v].varies_with(axis); };
  std::vector<Value> values = graph.walk({&root, 1}, [&](Value v) {
    return is_scalar(v) || graph[v].op == ir::Op::load || schedule::tested_axis(graph, v) ||
           is_narrow_position(graph, v, axis) || goes_lane_by_lane(graph, v, axis);
  });
  std::erase_if(values, is_scalar);
  return values;
}

}  // namespace

int widest_lane(const Tiles& tiles) {
  int widest = 4;
  for (const schedule::Chain::Field& field : tiles.chain.fields) {
    widest = std::max(widest, ir::size_of(field.type));
    for (const Value value : vector_values(tiles.unit.graph, field.value, tiles.tiling.lane_axis))
      widest = std::max(widest, ir::size_of(tiles.unit.graph[value].type));
  }
  return widest;
}

std::string Rings::slot_pointer(int field, const std::string& z, const std::string& step) const {
  const schedule::CpuLayout::Ring& ring = layout.rings[layout.ring_of[field]];
  const std::int64_t cells = slot.rows * slot.pitch;
  const std::string place =
      ring.skew == 0 ? z : fmt::format("{} - {} * {}", z, plus(step, layout.steps_on[field]), ring.skew);
  std::string number =
      fmt::format("(u32)({} + {}) % {}U", place, ir::round_down(schedule::beyond_any_axis, ring.slots), ring.slots);
  if (ring.for_each_step) number += fmt::format(" + {} * {}", step, ring.slots);
  return fmt::format("({}*)(rings + {}) + (i64)({}) * {} - left", tiles.unit.stored_type(tiles.chain[field].type),
                     ring.start * cells, number, cells);
}

std::string Rings::row_offset(const std::string& y) const {
  return tiles.tiling.row_axis == schedule::no_row_axis ? "0" : fmt::format("({} - top) * {}", y, slot.pitch);
}

RowLoop::RowLoop(const Rings& rings, Vectors& vectors, CpuSinks& sinks, std::span<const int> stages)
    : rings_(rings),
      tiles_(rings.tiles),
      unit_(tiles_.unit),
      code_(unit_.code),
      vectors_(vectors),
      sinks_(sinks),
      stages_(stages.begin(), stages.end()),
      lag_(tiles_.kernel.lags.lag) {
  for (const int stage : stages_) {
    for (const Region region : {Region::inner, Region::general}) {
      for (const schedule::Chain::Tap& read : tiles_.chain.taps(unit_.graph, tiles_.regions.value(region, stage))) {
        const int dx = read.offset[tiles_.tiling.lane_axis];
        for (int row = 0; row < tiles_.tiling.rows; ++row) {
          Use& use = uses_[line_of(stage, row, read)];
          use.offsets = use.offsets | ir::Interval{dx, dx};
          use.slides += region == Region::inner && dx != 0 ? 1 : 0;
        }
      }
    }
  }
  choose_carried();
}

RowLoop::Line RowLoop::line_of(int stage, int row, const schedule::Chain::Tap& tap) const {
  return {tap.field, row - lag_[stage] + tap.offset[tiles_.tiling.march_axis], tap.offset[tiles_.tiling.row_axis]};
}

bool RowLoop::is_made_here(const Line& line) const {
  return line.dy == 0 && line.dz + lag_[line.field] >= 0 && std::ranges::count(stages_, line.field) > 0;
}

std::pair<int, int> RowLoop::slot_of(const Line& line) const {
  const int ring = rings_.layout.ring_of[line.field];
  return {ring, line.dz - rings_.layout.steps_on[line.field] * rings_.layout.rings[ring].skew};
}

ir::Interval RowLoop::vectors_of(const Use& use) const {
  return {ir::floor_div(use.offsets.first, vectors_.lanes()), ir::ceil_div(use.offsets.last, vectors_.lanes())};
}

/// A line is carried in registers if it must be, since memory lacks it or is overwritten under it; or if that is
/// faster.
void RowLoop::choose_carried() {
  std::set<std::pair<int, int>> overwritten;
  for (const int stage : stages_) {
    for (int row = 0; row < tiles_.tiling.rows && rings_.layout.ring_of[stage] >= 0; ++row)
      overwritten.insert(slot_of({stage, row - lag_[stage], 0}));
  }
  std::int64_t wanted = 0;
  int number = 0;
  for (auto& [line, use] : uses_) {
    use.number = number++;
    use.is_carried =
        !use.offsets.is_point() && (is_made_here(line) || (line.dy == 0 && overwritten.contains(slot_of(line))));
    if (use.is_carried || use.slides > 0) wanted += vectors_of(use).count() - 1;
  }
  // An unaligned load of a whole cache line always spans two, so it pays to slide where there are registers for it.
  if (unit_.target.vector_bytes < 64 || 2 * wanted > unit_.target.vector_registers) return;
  for (Use& use : uses_ | std::views::values) use.is_carried = use.is_carried || use.slides > 0;
}

void RowLoop::print_slots() {
  const auto declare = [&](const Line& line) {
    const auto [entry, is_new] = slots_.try_emplace(slot_of(line), fmt::format("slot{}", slots_.size()));
    if (is_new)
      code_.line("auto* const {} = {};", entry->second, rings_.slot_pointer(line.field, plus("at", line.dz), "step"));
  };
  for (const Line& line : uses_ | std::views::keys) {
    if (!is_made_here(line)) declare(line);
  }
  for (const int stage : stages_) {
    for (int row = 0; row < tiles_.tiling.rows && rings_.layout.ring_of[stage] >= 0; ++row)
      declare({stage, row - lag_[stage], 0});
  }
}

std::string RowLoop::address(const Line& line, int dx) {
  return fmt::format("{}_y + {}", slots_.at(slot_of(line)), plus("x", dx + line.dy * rings_.slot.pitch));
}

/// The vector so many after the one at x, of a line that is carried or made here.
std::string RowLoop::whole_vector(const Line& line, int index) {
  const Use& use = uses_.at(line);
  if (index < vectors_of(use).last) return fmt::format("kept{}_{}", use.number, index - vectors_of(use).first);
  const auto [entry, is_new] = newest_.try_emplace(line, fmt::format("t{}", names_++));
  const DType type = tiles_.chain[line.field].type;
  if (is_new)
    code_.line("const auto {} = {};", entry->second, vectors_.load(type, address(line, index * vectors_.lanes())));
  return entry->second;
}

std::string RowLoop::tap(const Line& line, int dx) {
  if (const auto known = taps_.find({line, dx}); known != taps_.end()) return known->second;
  const DType type = tiles_.chain[line.field].type;
  std::string expression;
  if (uses_.at(line).is_carried || is_made_here(line)) {
    const auto index = static_cast<int>(ir::floor_div(dx, vectors_.lanes()));
    const int by = dx - index * vectors_.lanes();
    expression = whole_vector(line, index);
    if (by != 0) expression = vectors_.slide(type, expression, whole_vector(line, index + 1), by);
  } else {
    expression = vectors_.load(type, address(line, dx));
  }
  code_.line("const auto t{} = {};", names_, expression);
  return taps_[{line, dx}] = fmt::format("t{}", names_++);
}

std::string RowLoop::positions(DType type) {
  const int axis = tiles_.tiling.lane_axis;
  std::string cells = vectors_.ramp(type, tiles_.wrapped(axis, "x"));
  if (!tiles_.chain.frame.wraps[axis]) return cells;
  const std::int64_t period = tiles_.chain.frame.extent[axis];
  return fmt::format(fmt::runtime(period < vectors_.lanes() ? "({0} % {1})" : "({0} - (({0} >= {1}) & {1}))"), cells,
                     period);
}

std::string RowLoop::lanes_passing(const ir::Node& test) {
  const std::string type = vectors_.type(vectors_.mask_type());
  const std::string cells = positions(vectors_.mask_type());
  const ir::Interval passing = schedule::passing_cells(test);
  std::vector<std::string> sides;
  if (passing.first > -schedule::beyond_any_axis) sides.push_back(fmt::format("({} >= {})", cells, passing.first));
  if (passing.end() < schedule::beyond_any_axis || sides.empty())
    sides.push_back(fmt::format("({} < {})", cells, passing.end()));
  return fmt::format("({})({})", type, fmt::join(sides, " & "));
}

Values RowLoop::at_lane(Values scalars, const std::string& lane) {
  const int axis = tiles_.tiling.lane_axis;
  scalars.bind_variable(axis, fmt::format("((i64){})", tiles_.wrapped(axis, "(x + " + lane + ")")));
  return scalars;
}

/// Opens the branch for the vectors that can't be loaded at once.
bool RowLoop::print_whole_load(Values scalars, Value value, const std::string& name) {
  const ir::Node& load = unit_.graph[value];
  const auto access =
      load.op == ir::Op::load ? schedule::row_access(unit_.graph, load.in[0], tiles_.tiling.lane_axis) : std::nullopt;
  if (!access) return false;
  const std::string first = at_lane(scalars, "0")(access->position);
  const std::string last = at_lane(scalars, std::to_string(vectors_.lanes() - 1))(access->position);
  const std::string row = fmt::format("{} + ({})", unit_.pointer(load.id()), scalars.sum(access->row));
  code_.open("if (__builtin_expect({} - {} == {}{}, 1))", last, first, vectors_.lanes() - 1,
             access->end ? fmt::format(" && {} >= 0 && {} < {}", first, last, *access->end) : "");
  code_.line("{} = {};", name,
             access->is_halved ? vectors_.load_halved(load.type, row, first, "")
                               : vectors_.load(load.type, row + " + " + first));
  code_.otherwise();
  return true;
}

std::string RowLoop::lane_by_lane(const Values& scalars, Value value) {
  const DType type = unit_.graph[value].type;
  std::string name = fmt::format("t{}", names_++);
  code_.line("{} {};", vectors_.type(type), name);
  const bool is_branch = print_whole_load(scalars, value, name);
  // A vector that is filled by lanes lives in memory, which the other branch must not pay for.
  code_.line("{} {}_lanes;", vectors_.type(type), name);
  code_.open("for (int l = 0; l < {}; ++l)", vectors_.lanes());
  const std::string result = at_lane(scalars, "l")(value);
  code_.line("{}_lanes[l] = {}{};", name, result, type == DType::boolean ? " ? -1 : 0" : "");
  code_.close();
  code_.line("{0} = {0}_lanes;", name);
  if (is_branch) code_.close();
  return name;
}

void RowLoop::print_stage(const Values& scalars, Region region, int stage, int row) {
  const ir::Graph& graph = unit_.graph;
  const int axis = tiles_.tiling.lane_axis;
  const Value root = tiles_.regions.value(region, stage);
  VectorValues values(scalars, vectors_, axis, "x");
  for (const Value value : vector_values(graph, root, axis)) {
    if (schedule::loads_field(graph[value])) {
      const schedule::Chain::Tap read = tiles_.chain.tap(graph, value);
      values.bind(value, tap(line_of(stage, row, read), read.offset[axis]));
    } else if (schedule::tested_axis(graph, value)) {
      values.bind(value, values.declare("auto", lanes_passing(graph[value])));
    } else if (is_narrow_position(graph, value, axis)) {
      values.bind(value, values.narrow_position(value, positions(DType::int32)));
    } else if (goes_lane_by_lane(graph, value, axis)) {
      values.bind(value, lane_by_lane(scalars, value));
    } else {
      values(value);
    }
  }
  const Line made{stage, row - lag_[stage], 0};
  const std::string result = newest_[made] = fmt::format("t{}", names_++);
  code_.line("auto {} = {};", result, values.vector(root));
  if (region == Region::general && tiles_.has_points(stage)) {
    tiles_.print_points(scalars, stage, {plus("at", made.dz), "y", "(int)x"}, vectors_.lanes(), "step",
                        fmt::format("auto cells = {};", result), result + " = cells;");
  }
  sinks_.print_vector(stage, row, result);
  if (rings_.layout.ring_of[stage] >= 0 && row >= rings_.layout.unstored_rows[stage]) print_store(made, result);
}

void RowLoop::print_store(const Line& made, const std::string& vector) {
  // What later stages need of the row that this replaces is loaded first.
  for (const auto& [line, use] : uses_) {
    if (line.dy != 0 || is_made_here(line) || slot_of(line) != slot_of(made)) continue;
    if (use.is_carried) {
      whole_vector(line, static_cast<int>(vectors_of(use).last));
    } else {
      tap(line, 0);
    }
  }
  code_.line("{}", vectors_.store(tiles_.chain[made.field].type, address(made, 0), vector));
}

void RowLoop::print_loop(const Values& outer, Region region, const std::string& head,
                         const std::vector<std::string>& each_vector) {
  std::vector<Values> scalars;
  for (int row = 0; row < tiles_.tiling.rows; ++row) {
    for (const int stage : stages_) {
      Values& values = scalars.emplace_back(outer);
      tiles_.bind(values, tiles_.cell(plus("at", row - lag_[stage]), "y", "x"));
      values.hoist({{tiles_.regions.value(region, stage)}}, ir::bit(tiles_.tiling.lane_axis));
    }
  }
  constexpr std::size_t few_lines = 24;
  if (region == Region::inner && uses_.size() < few_lines) code_.line("#pragma GCC unroll 2");
  code_.open("{}", head);
  for (const std::string& statement : each_vector) code_.line("{}", statement);
  taps_.clear();
  newest_.clear();
  auto values = scalars.begin();
  for (int row = 0; row < tiles_.tiling.rows; ++row) {
    for (const int stage : stages_) print_stage(*values++, region, stage, row);
  }
  for (const auto& [line, use] : uses_) {
    const ir::Interval held = vectors_of(use);
    for (auto index = static_cast<int>(held.first); use.is_carried && index < held.last; ++index) {
      const std::string next = whole_vector(line, index + 1);
      code_.line("{} = {};", whole_vector(line, index), next);
    }
  }
  code_.line("x += {};", vectors_.lanes());
  code_.close();
}

bool RowLoop::differ(Region a, Region b) const {
  return std::ranges::any_of(
      stages_, [&](int stage) { return tiles_.regions.value(a, stage) != tiles_.regions.value(b, stage); });
}

/// The test that these rows need Region::general; empty if none ever do.
std::string RowLoop::needs_general() {
  const schedule::Tiling& tiling = tiles_.tiling;
  const auto has_points = [&](int stage) { return tiles_.has_points(stage); };
  if (!differ(Region::side, Region::general) && std::ranges::none_of(stages_, has_points)) return {};
  std::vector<std::string> tests;
  if (const std::string special = tiles_.is_special(); !special.empty()) tests.push_back(special);
  if (tiles_.has_zones(tiling.march_axis)) {
    const auto [least, most] =
        std::ranges::minmax(stages_ | std::views::transform([&](int stage) { return lag_[stage]; }));
    tests.push_back(
        fmt::format("{} < {}", tiles_.calm_run(tiling.march_axis, plus("at", -most)), tiling.rows + most - least));
  }
  if (tiles_.has_zones(tiling.row_axis)) tests.push_back(tiles_.calm_run(tiling.row_axis, "y") + " == 0");
  return any_of(tests);
}

void RowLoop::print_row(const Values& outer, const std::vector<std::string>& each_vector) {
  const schedule::Tiling& tiling = tiles_.tiling;
  for (const std::string& slot : slots_ | std::views::values)
    code_.line("auto* const {0}_y = {0} + {1};", slot, rings_.row_offset("y"));
  code_.line("i64 x = x_first;");
  sinks_.open_rows(outer, stages_);
  for (const auto& [line, use] : uses_) {
    const ir::Interval held = vectors_of(use);
    const DType type = tiles_.chain[line.field].type;
    for (auto index = static_cast<int>(held.first); use.is_carried && index < held.last; ++index) {
      code_.line("{} {} = {};", vectors_.type(type), whole_vector(line, index),
                 is_made_here(line) ? "{}" : vectors_.load(type, address(line, index * vectors_.lanes())));
    }
  }

  if (const std::string test = needs_general(); !test.empty()) {
    code_.open("if (__builtin_expect({}, 0))", test);
    print_loop(outer, Region::general, "while (x < x_end)", {});
    code_.close();
  }
  code_.open("while (x < x_end)");
  const bool has_sides = differ(Region::inner, Region::side);
  code_.line("const i64 calm_end = {};", has_sides
                                             ? fmt::format("lesser(x_end, x + {} - {})",
                                                           tiles_.calm_run(tiling.lane_axis, "x"), vectors_.lanes() - 1)
                                             : "x_end");
  print_loop(outer, Region::inner, "while (x < calm_end)", each_vector);
  if (has_sides) print_loop(outer, Region::side, "if (x < x_end)", each_vector);
  code_.close();
  sinks_.close_rows(stages_);
}

}  // namespace shoal::emit

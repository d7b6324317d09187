#include "emit/tiles.hpp"

#include <ranges>

#include "plan/normalize.hpp"

namespace shoal::emit {

std::string plus(const std::string& text, std::int64_t number) {
  return number == 0 ? text : fmt::format("({} {} {})", text, number < 0 ? '-' : '+', std::abs(number));
}

Placement::Placement(const ir::Program& program, ir::Value element)
    : buffer(program.graph[element].id()), type(program.graph[element].type) {
  const ir::Layout& layout = program.buffer(buffer).layout;
  origin = layout.origin;
  cells.fill({-plan::beyond_any_axis, plan::beyond_any_axis});
  for (std::size_t at = 0; at < layout.shape.size(); ++at) {
    const ir::Value index = program.graph[element].in[at];
    const std::int64_t base = program.graph.linear(index).constant;
    origin += base * layout.strides[at];
    if (const std::optional<int> axis = plan::sole_axis(program.graph[index])) {
      stride[*axis] = layout.strides[at];
      cells[*axis] = cells[*axis] & ir::Interval::below(layout.shape[at]).shifted(-base);
    }
  }
}

std::string Placement::offset(const Cell& cell) const {
  std::vector<std::string> terms;
  for (int axis = 0; axis < max_rank; ++axis) {
    if (stride[axis] == 0 || cell[axis].empty() || cell[axis] == "0") continue;
    terms.push_back(stride[axis] == 1 ? cell[axis] : fmt::format("(i64){} * {}", cell[axis], stride[axis]));
  }
  if (origin != 0 || terms.empty()) terms.push_back(std::to_string(origin));
  return fmt::format("{}", fmt::join(terms, " + "));
}

Tiles::Tiles(Unit& of, const plan::TiledKernel& tiled, ir::Uses side_axes)
    : unit(of),
      kernel(tiled),
      chain(tiled.chain),
      tiling(tiled.tiling),
      regions(of.graph, chain, side_axes),
      reaches(chain.reaches(of.graph)),
      reach(chain.reach(of.graph)) {}

bool Tiles::has_role(int axis) const {
  return axis == tiling.march_axis || axis == tiling.row_axis || axis == tiling.lane_axis;
}

std::string Tiles::name(int axis) const {
  if (!has_role(axis)) return fmt::format("b{}", axis);
  return axis == tiling.march_axis ? "z" : axis == tiling.row_axis ? "y" : "x";
}

std::int64_t Tiles::tasks(bool counts_lane_tiles) const {
  return tiling.tiles() / (counts_lane_tiles ? 1 : tiling.cuts[tiling.lane_axis].count) + chain.probes;
}

void Tiles::print_place(const std::string& task, ir::Uses shrunk, const std::string& lane_tile) {
  Code& code = unit.code;
  unit.define_function("int", "lesser", "(int a, int b) { return a < b ? a : b; }");
  unit.define_function("int", "greater", "(int a, int b) { return a > b ? a : b; }");
  unit.has_short_axes = true;
  code.line("const int depth = {};", tiling.depth == 1 ? "1" : "(int)" + unit.host_variable(ir::depth_variable));
  const bool has_probes = chain.probes > 0;
  const std::int64_t tiles = tasks(lane_tile.empty()) - chain.probes;
  code.line("const int probe = {};", has_probes ? fmt::format("{0} < {1} ? -1 : (int)({0} - {1})", task, tiles) : "-1");
  Values values(unit);
  values.bind_variable(ir::chunk_variable, "(i64)greater(probe, 0)");

  std::string rest = task;
  for (const int axis : std::views::iota(0, plan::frame_axes) | std::views::reverse) {
    if (chain.frame.extent[axis] == 1 && !has_role(axis)) continue;
    const plan::Cut& cut = tiling.cuts[axis];
    if (has_probes) code.line("const int cell_{} = (int){};", name(axis), values(chain.probe_cell[axis]));
    std::string tile = lane_tile;
    if (axis != tiling.lane_axis || lane_tile.empty()) {
      tile = cut.count == 1 ? "0" : fmt::format("(int)({} % {})", rest, cut.count);
      if (cut.count > 1) rest += fmt::format(" / {}", cut.count);
      if (has_probes) {
        tile = fmt::format("probe < 0 ? {} : lesser(greater({}, 0) / {}, {})", tile,
                           plus("cell_" + name(axis), -cut.first - cut.before), cut.stride, cut.count - 1);
      }
    }
    print_bounds(axis, tile, has_probes && (shrunk & ir::bit(axis)) != 0);
  }
}

void Tiles::print_bounds(int axis, const std::string& tile, bool probes_shrink) {
  Code& code = unit.code;
  const plan::Cut& cut = tiling.cuts[axis];
  const std::string letter = name(axis);
  code.line("const int tile_{0} = {1}, origin_{0} = {2};", letter, tile,
            plus(fmt::format("tile_{} * {}", letter, cut.stride), cut.first));
  code.line("const int first_{0} = {1}tile_{0} == 0 ? 0 : origin_{0} + {2};", letter,
            probes_shrink ? fmt::format("probe >= 0 ? cell_{} : ", letter) : "", cut.before);
  code.line("const int end_{0} = {1}tile_{0} == {2} ? {3} : lesser(origin_{0} + {4}, {3});", letter,
            probes_shrink ? fmt::format("probe >= 0 ? cell_{} + 1 : ", letter) : "", cut.count - 1,
            chain.frame.extent[axis], cut.before + cut.stride);
  if (chain.probes == 0) return;
  // No cell has the second coordinate, so a tile that does not own the probe samples nothing.
  code.line("const int probe_{0} = probe >= 0 && cell_{0} >= first_{0} && cell_{0} < end_{0} ? cell_{0} : {1};", letter,
            -plan::beyond_any_axis);
}

std::string Tiles::wrapped(int axis, const std::string& coordinate) {
  if (!chain.frame.wraps[axis]) return coordinate;
  const std::string function = "wrap_" + name(axis);
  if (unit.lacks(function)) {
    const std::int64_t period = chain.frame.extent[axis];
    unit.define_function("int", function,
                         fmt::format("(int a) {{ return (int)((u32)(a + {}) % {}U); }}",
                                     ir::round_down(plan::beyond_any_axis, period), period));
  }
  return fmt::format("{}({})", function, coordinate);
}

Cell Tiles::cell(const std::string& z, const std::string& y, const std::string& x) {
  return owned_cell(wrapped(tiling.march_axis, z), wrapped(tiling.row_axis, y), wrapped(tiling.lane_axis, x));
}

Cell Tiles::owned_cell(const std::string& z, const std::string& y, const std::string& x) const {
  Cell at{};
  for (const int axis : chain.frame.axes()) at[axis] = "first_" + name(axis);
  at[tiling.march_axis] = z;
  at[tiling.row_axis] = y;
  at[tiling.lane_axis] = x;
  return at;
}

void Tiles::bind(Values& values, const Cell& cell) const {
  for (const int axis : chain.frame.axes()) values.bind_variable(axis, "((i64)" + cell[axis] + ")");
}

std::string Tiles::calm_run(int axis, const std::string& coordinate) {
  if (!has_zones(axis)) return std::to_string(plan::beyond_any_axis);
  const std::string function = "calm_run_" + name(axis);
  const std::string argument = wrapped(axis, coordinate);
  if (unit.lacks(function)) {
    std::string run;
    for (const ir::Interval zone : regions.zones(axis))
      run += fmt::format("a <= {} ? greater({} - a, 0) : ", zone.last, zone.first);
    run += chain.frame.wraps[axis] ? fmt::format("{} - a", regions.zones(axis)[0].first + chain.frame.extent[axis])
                                   : std::to_string(plan::beyond_any_axis);
    unit.define_function("int", function, fmt::format("(int a) {{ return {}; }}", run));
  }
  return fmt::format("{}({})", function, argument);
}

std::string Tiles::is_special() {
  std::vector<std::string> tests;
  if (chain.probes > 0) tests.emplace_back("probe >= 0");
  for (const int axis : chain.frame.axes()) {
    if (!has_role(axis) && has_zones(axis)) tests.push_back(calm_run(axis, "first_" + name(axis)) + " == 0");
  }
  return any_of(tests);
}

Placement Tiles::destination(std::size_t output) const {
  return {unit.program, plan::own_cell(unit.program, kernel.destinations[output])};
}

std::vector<std::string> Tiles::exists(const Placement& array, const Cell& cell, ir::Uses among) const {
  std::vector<std::string> tests;
  for (const int axis : chain.frame.axes()) {
    const ir::Interval have = array.cells[axis];
    const bool stays_in_frame = chain.frame.wraps[axis] || !has_role(axis);
    if ((among & ir::bit(axis)) == 0 || have.first == -plan::beyond_any_axis ||
        (stays_in_frame && have.contains(chain.frame.whole()[axis]))) {
      continue;
    }
    tests.push_back(fmt::format("(u32){} < {}U", plus(cell[axis], -have.first), have.count()));
  }
  return tests;
}

std::string Tiles::sample_element(const plan::Chain::Sample& sample, const std::string& step) {
  return fmt::format("{}[{} * {} + probe]", unit.pointer(sample.buffer, true), plus(step, sample.step), chain.probes);
}

}  // namespace shoal::emit

#include "emit/common/tiles.hpp"

#include <ranges>

namespace shoal::emit {

std::string plus(const std::string& text, std::int64_t number) {
  return number == 0 ? text : fmt::format("({} {} {})", text, number < 0 ? '-' : '+', std::abs(number));
}

Placement::Placement(const ir::Program& program, ir::Value element, const ir::Box& used)
    : field(program.graph[element].id()), type(program.graph[element].type) {
  const ir::Layout& layout = program.field(field).layout;
  origin = layout.origin;
  cells.fill({-schedule::beyond_any_axis, schedule::beyond_any_axis});
  for (std::size_t at = 0; at < layout.shape.size(); ++at) {
    const ir::Value index = program.graph[element].in[at];
    const std::int64_t base = program.graph.linear(index).constant;
    origin += base * layout.strides[at];
    if (const std::optional<int> axis = ir::sole_axis(program.graph[index])) {
      stride[*axis] = layout.strides[at];
      cells[*axis] = cells[*axis] & ir::Interval::below(layout.shape[at]).shifted(-base);
    }
  }
  for (int axis = 0; axis < max_rank; ++axis) {
    if (!program.graph[element].varies_with(axis) && used[axis].is_point()) cells[axis] = used[axis];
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

Tiles::Tiles(Unit& of, const schedule::TiledKernel& tiled, ir::Uses side_axes)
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
  return tiling.tiles() / (counts_lane_tiles ? 1 : tiling.cuts[tiling.lane_axis].count);
}

void Tiles::print_place(const std::string& task, const std::string& lane_tile) {
  unit.define_function("int", "lesser", "(int a, int b) { return a < b ? a : b; }");
  unit.define_function("int", "greater", "(int a, int b) { return a > b ? a : b; }");
  unit.is_tiled = true;
  unit.code.line("const int depth = {};", tiling.depth == 1 ? "1" : "(int)" + unit.host_variable(ir::depth_variable));
  std::string rest = task;
  for (const int axis : std::views::iota(0, schedule::frame_axes) | std::views::reverse) {
    if (chain.frame.extent[axis] == 1 && !has_role(axis)) continue;
    const schedule::Cut& cut = tiling.cuts[axis];
    std::string tile = lane_tile;
    if (axis != tiling.lane_axis || lane_tile.empty()) {
      tile = cut.count == 1 ? "0" : fmt::format("(int)({} % {})", rest, cut.count);
      if (cut.count > 1) rest += fmt::format(" / {}", cut.count);
    }
    print_bounds(axis, tile);
  }
}

void Tiles::print_bounds(int axis, const std::string& tile) {
  Code& code = unit.code;
  const schedule::Cut& cut = tiling.cuts[axis];
  const std::string letter = name(axis);
  code.line("const int tile_{0} = {1}, origin_{0} = {2};", letter, tile,
            plus(fmt::format("tile_{} * {}", letter, cut.stride), cut.first));
  code.line("const int first_{0} = tile_{0} == 0 ? 0 : origin_{0} + {1};", letter, cut.before);
  code.line("const int end_{0} = tile_{0} == {1} ? {2} : lesser(origin_{0} + {3}, {2});", letter, cut.count - 1,
            chain.frame.extent[axis], cut.before + cut.stride);
}

std::string Tiles::wrapped(int axis, const std::string& coordinate) {
  if (!chain.frame.wraps[axis]) return coordinate;
  const std::string function = "wrap_" + name(axis);
  if (unit.lacks(function)) {
    const std::int64_t period = chain.frame.extent[axis];
    unit.define_function("int", function,
                         fmt::format("(int a) {{ return (int)((u32)(a + {}) % {}U); }}",
                                     ir::round_down(schedule::beyond_any_axis, period), period));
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

void Tiles::bind_turn(Values& values, const std::string& turn) const {
  // A single turn may lie in any loop, whose counter it takes as it is.
  if (tiling.depth > 1)
    values.bind_variable(chain.counter, fmt::format("({} + {})", unit.host_variable(chain.counter), turn));
}

std::string Tiles::calm_run(int axis, const std::string& coordinate) {
  const std::string run = zone_free_run(axis, coordinate);
  return kernel.points && axis == tiling.march_axis ? fmt::format("lesser({}, {})", run, point_free_run(coordinate))
                                                    : run;
}

std::string Tiles::point_free_run(const std::string& z) {
  const schedule::PointTable& table = *kernel.points;
  const std::int64_t rows = chain.frame.extent[tiling.march_axis];
  if (unit.lacks("clear_rows")) {
    unit.define_function(
        "int", "clear_rows",
        fmt::format("({} column, int z) {{ return z >= {} ? {} : z < 0 ? column[0] - z : column[z]; }}",
                    unit.pointer_type("i32", false), rows, schedule::beyond_any_axis));
  }
  return fmt::format("clear_rows({} + {} + (tile_y * {} + tile_x) * {}, {})", unit.pointer(kernel.point_field),
                     table.clear_start(), table.across.count, rows, wrapped(tiling.march_axis, z));
}

std::string Tiles::zone_free_run(int axis, const std::string& coordinate) {
  if (regions.zones(axis).empty()) return std::to_string(schedule::beyond_any_axis);
  const std::string function = "calm_run_" + name(axis);
  const std::string argument = wrapped(axis, coordinate);
  if (unit.lacks(function)) {
    std::string run;
    for (const ir::Interval zone : regions.zones(axis))
      run += fmt::format("a <= {} ? greater({} - a, 0) : ", zone.last, zone.first);
    run += chain.frame.wraps[axis] ? fmt::format("{} - a", regions.zones(axis)[0].first + chain.frame.extent[axis])
                                   : std::to_string(schedule::beyond_any_axis);
    unit.define_function("int", function, fmt::format("(int a) {{ return {}; }}", run));
  }
  return fmt::format("{}({})", function, argument);
}

std::string Tiles::is_special() {
  std::vector<std::string> tests;
  // Warps that meet must take the same path.
  if (kernel.points && !tiling.marches()) tests.push_back(tiling.meets() ? "true" : point_free_run("0") + " == 0");
  for (const int axis : chain.frame.axes()) {
    if (!has_role(axis) && has_zones(axis)) tests.push_back(calm_run(axis, "first_" + name(axis)) + " == 0");
  }
  return any_of(tests);
}

Placement Tiles::destination(std::size_t output) const {
  return {unit.program, chain.outputs[output].element, chain.outputs[output].cells};
}

std::vector<std::string> Tiles::exists(const Placement& array, const Cell& cell, ir::Uses among) const {
  std::vector<std::string> tests;
  for (const int axis : chain.frame.axes()) {
    const ir::Interval have = array.cells[axis];
    const bool stays_in_frame = chain.frame.wraps[axis] || !has_role(axis);
    if ((among & ir::bit(axis)) == 0 || have.first == -schedule::beyond_any_axis ||
        (stays_in_frame && have.contains(chain.frame.whole()[axis]))) {
      continue;
    }
    tests.push_back(fmt::format("(u32){} < {}U", plus(cell[axis], -have.first), have.count()));
  }
  return tests;
}

bool Tiles::has_points(int stage) const {
  return chain[stage].update != ir::no_value ||
         std::ranges::any_of(chain.sinks, [&](const schedule::Chain::Sink& sink) {
           return sink.field == stage && sink.kind == schedule::Chain::Sink::Kind::samples;
         });
}

void Tiles::print_points(const Values& outer, int stage, const std::array<std::string, 3>& at, int count,
                         const std::string& turn, const std::string& fill, const std::string& keep) {
  Code& code = unit.code;
  const schedule::PointTable& table = *kernel.points;
  const schedule::Frame& frame = chain.frame;
  const std::string words = unit.pointer(kernel.point_field), pointer = unit.pointer_type("i32", false);
  const auto& [z, y, x] = at;
  const Cell first = cell(z, y, x);
  std::string row = "0";
  std::vector<std::string> tests;
  for (const int axis : frame.axes()) {
    if (axis == tiling.lane_axis) continue;
    tests.push_back(fmt::format("(u32){} < {}U", first[axis], frame.extent[axis]));
    row = fmt::format("({} * {} + {})", row, frame.extent[axis], first[axis]);
  }
  tests.push_back(fmt::format("{}[{}] != {}", words, row, table.pages_start()));
  if (unit.lacks("has_point")) {
    const std::int64_t width = frame.extent[tiling.lane_axis];
    unit.define_function(
        "bool", "has_point",
        fmt::format("({} pages, int x) {{ return (u32)x < {}U && ((u32)pages[x / 32 * 2] >> (x % 32) & 1); }}", pointer,
                    width));
    unit.define_function(
        "bool", "may_have_points",
        fmt::format("({} pages, int x) {{ return (u32)x < {}U && pages[x / 32 * 2] != 0; }}", pointer, width));
  }
  // Cells that cross at most one page, and no seam, need not be looked at one by one.
  if (count <= schedule::PointTable::page_cells && !frame.wraps[tiling.lane_axis]) {
    tests.push_back(
        fmt::format("(may_have_points({0} + {0}[{1}], {2}) || may_have_points({0} + {0}[{1}], lesser({3}, {4})))",
                    words, row, x, plus(x, count - 1), frame.extent[tiling.lane_axis] - 1));
  }
  code.open("if ({})", all_of(tests));
  code.line("{0} const pages = {1} + {1}[{2}];", pointer, words, row);
  code.line("{}", fill);
  code.line("#pragma {}unroll 1", unit.target.is_gpu() ? "" : "GCC ");
  code.open("for (int l = 0; l < {}; ++l)", count);
  code.line("const int column = {};", wrapped(tiling.lane_axis, fmt::format("({} + l)", x)));
  code.line("if (!has_point(pages, column)) continue;");
  code.line(
      "const int number = pages[column / 32 * 2 + 1] + {}((u32)pages[column / 32 * 2] & ((1U << (column % 32)) - 1));",
      unit.is_cuda()     ? "__popc"
      : unit.is_opencl() ? "popcount"
                         : "__builtin_popcount");

  const schedule::Chain::Field& field = chain[stage];
  const bool is_mask = field.type == DType::boolean && !unit.target.is_gpu();
  if (field.update != ir::no_value) {
    code.open("for (int entry = {0}[{1} + number]; entry < {0}[{1} + number + 1]; ++entry)", words,
              table.starts_start());
    code.line("const i64 point = {}[entry];", words);
    code.line("if (point < {} || point >= {}) continue;", field.points.first, field.points.end());
    Values values = outer;
    values.bind_variable(ir::chunk_variable, "point");
    values.bind(unit.graph.leaf(ir::Op::total, field.type), is_mask ? "(cells[l] != 0)" : "cells[l]");
    code.line("cells[l] = {}{};", values(field.update), is_mask ? " ? -1 : 0" : "");
    code.close();
  }
  for (const schedule::Chain::Sink& sink : chain.sinks) {
    if (sink.field != stage || sink.kind != schedule::Chain::Sink::Kind::samples) continue;
    code.line(
        "if ({0} < depth && {1} >= first_z && {1} < end_z && {2} >= first_y && {2} < end_y && {3} + l >= first_x && "
        "{3} + l < end_x)",
        turn, z, y, x);
    code.line("  {}[(i64){} * {} + number] = cells[l]{};", unit.pointer(unit.graph[sink.element].id(), true),
              plus(turn, sink.level), chain.points, is_mask ? " != 0" : "");
  }
  code.close();
  if (field.update != ir::no_value) code.line("{}", keep);
  code.close();
}

std::pair<std::string, std::string> Tiles::sink_offset(Values values, const schedule::Chain::Sink& sink,
                                                       const std::string& turn) {
  const std::string is_taken = turn + " < depth";
  return {sink.offset == ir::no_value ? "0" : values(sink.offset),
          sink.condition == ir::no_value ? is_taken : is_taken + " && " + values(sink.condition)};
}

}  // namespace shoal::emit

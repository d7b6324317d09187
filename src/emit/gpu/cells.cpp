#include "emit/gpu/cells.hpp"

#include <numeric>
#include <utility>

#include "emit/gpu/row_loads.hpp"
#include "emit/gpu/syntax.hpp"

namespace shoal::emit {

using ir::Value;

GpuCells::GpuCells(Tiles& tiles)
    : layout(tiles.chain, tiles.tiling, tiles.kernel.lags, schedule::taps_by_field(tiles.unit.graph, tiles.chain)),
      sinks(tiles),
      tiles_(tiles),
      unit_(tiles.unit),
      code_(unit_.code),
      chain_(tiles.chain),
      tiling_(tiles.tiling),
      lags_(tiles.kernel.lags) {}

int GpuCells::shared_bytes() const { return layout.bytes + schedule::shuffle_bytes(unit_.target, tiling_.threads()); }

void GpuCells::print_thread() {
  print_thread_numbers(unit_);
  print_shared_memory(unit_, shared_bytes());
  code_.line("const int lane = (u32)thread % {0}, band = {1}, group = {2};", tiling_.lanes,
             tiling_.bands > 1 ? fmt::format("(u32)thread / {}", tiling_.lanes) : "0",
             tiling_.groups > 1 ? fmt::format("(u32)thread / {}", tiling_.lanes) : "0");
}

void GpuCells::print_registers() {
  code_.line("const int x = origin_x + lane * {}, y = origin_y + band * {};", tiling_.cells, tiling_.rows);
  for (int field = 0; field < chain_.size(); ++field) {
    for (int age = 1; age <= lags_.window[field]; ++age)
      code_.line("{} {} = 0;", unit_.type(chain_[field].type), fmt::join(own(field, age), " = 0, "));
  }
  sinks.print_registers();
}

std::string GpuCells::is_at_side() {
  std::vector<std::string> tests;
  for (const auto& [axis, length] :
       {std::pair(tiling_.lane_axis, tiling_.width()), std::pair(tiling_.row_axis, tiling_.height())}) {
    if (!tiles_.has_zones(axis)) continue;
    if (tiling_.cuts[axis].count == 1 || tiling_.meets()) return "true";
    tests.push_back(fmt::format("{} < {}", tiles_.calm_run(axis, "origin_" + tiles_.name(axis)), length));
  }
  return any_of(tests);
}

GpuCells::Names GpuCells::own(int field, int age) const {
  if (age == 0) return newest_.at(field);
  Names names;
  for (int at = 0; at < tiling_.rows * tiling_.cells; ++at) names.push_back(fmt::format("w{}_{}_{}", field, age, at));
  return names;
}

void GpuCells::begin(std::map<int, Names> inputs) {
  newest_ = std::move(inputs);
  fetched_.clear();
  shown_.clear();
}

void GpuCells::print_shift() {
  for (int field = 0; field < chain_.size(); ++field) {
    for (int age = lags_.window[field]; age > 0; --age) {
      const Names to = own(field, age);
      const Names from = own(field, age - 1);
      std::string moves;
      for (std::size_t at = 0; at < to.size(); ++at)
        moves += fmt::format("{}{} = {}", at == 0 ? "" : ", ", to[at], from[at]);
      code_.line("{};", moves);
    }
  }
}

GpuCells::Names GpuCells::unpack(DType type, int count, const std::string& vector) {
  const std::string name = fmt::format("t{}", names_++);
  code_.line("const {} {} = {};", vector_type(unit_, type, count), name, vector);
  Names cells;
  for (int at = 0; at < count; ++at)
    cells.push_back(type == DType::boolean ? "(" + vector_lane(name, count, at) + " != 0)"
                                           : vector_lane(name, count, at));
  return cells;
}

GpuCells::Spot GpuCells::spot_of(int stage, int row, int cell, const schedule::Chain::Tap& tap) const {
  return {tap.field, lags_.age(stage, tap, tiling_.march_axis), row + tap.offset[tiling_.row_axis],
          cell + tap.offset[tiling_.lane_axis]};
}

/// Shows all the wanted halos that exist by now, so that one barrier serves as many stages as it can.
void GpuCells::show_halos(const std::set<std::pair<int, int>>& wanted) {
  for (const schedule::GpuLayout::Halo& halo : layout.halos) {
    if (!wanted.contains({halo.field, halo.age}) || (halo.age == 0 && !newest_.contains(halo.field)) ||
        !shown_.insert({halo.field, halo.age}).second) {
      continue;
    }
    const DType type = chain_[halo.field].type;
    const int count = schedule::vector_cells(type, tiling_.cells);
    const Names names = own(halo.field, halo.age);
    for (int slot = 0; slot < std::ssize(halo.rows); ++slot) {
      for (int cell = 0; cell < tiling_.cells; cell += count) {
        const auto first = names.begin() + halo.rows[slot] * tiling_.cells + cell;
        const std::string offset = fmt::format(
            "{} + thread * {}", halo.start + (slot * tiling_.bands * tiling_.width() + cell) * ir::size_of(type),
            tiling_.cells * ir::size_of(type));
        code_.line("{} = {};", shared_vector(unit_, type, count, offset),
                   make_vector(unit_, type, {first, first + count}));
      }
    }
  }
  code_.line("{}", barrier(unit_));
}

/// A cell in one of the thread's own columns: from its registers, or from the halo of another band.
std::string GpuCells::in_own_lane(const Spot& spot) {
  if (is_in_band(spot)) return own(spot.field, spot.age)[spot.row * tiling_.cells + spot.cell];
  if (!fetched_.contains(spot)) {
    const auto halo = std::ranges::find(layout.halos, std::pair(spot.field, spot.age),
                                        [](const auto& r) { return std::pair(r.field, r.age); });
    const DType type = chain_[spot.field].type;
    const int count = schedule::vector_cells(type, tiling_.cells);
    const int first = spot.cell / count * count;
    const auto slot = std::ranges::find(halo->rows, ir::floor_mod(spot.row, tiling_.rows)) - halo->rows.begin();
    const std::int64_t away = ir::floor_div(spot.row, tiling_.rows) * tiling_.lanes;
    const std::string neighbour =
        away < 0 ? fmt::format("greater({}, lane)", plus("thread", away))
                 : fmt::format("lesser({}, lane + {})", plus("thread", away), tiling_.threads() - tiling_.lanes);
    const std::string offset =
        fmt::format("{} + {} * {}", halo->start + (slot * tiling_.bands * tiling_.width() + first) * ir::size_of(type),
                    neighbour, tiling_.cells * ir::size_of(type));
    const Names cells = unpack(type, count, shared_vector(unit_, type, count, offset));
    for (int at = 0; at < count; ++at) fetched_[{spot.field, spot.age, spot.row, first + at}] = cells[at];
  }
  return fetched_.at(spot);
}

/// Fetches those of `spots` that lie in other lanes.
void GpuCells::shuffle(const std::set<Spot>& spots) {
  std::vector<std::string> reads;
  const auto finish_round = [&] {
    if (reads.empty()) return;
    code_.line("{}", barrier(unit_));
    for (const std::string& read : std::exchange(reads, {})) code_.line("{}", read);
    code_.line("{}", barrier(unit_));
  };
  for (const Spot& spot : spots) {
    const auto away = static_cast<int>(ir::floor_div(spot.cell, tiling_.cells));
    if (away == 0 || fetched_.contains(spot)) continue;
    const DType type = chain_[spot.field].type;
    const std::string mine = in_own_lane({spot.field, spot.age, spot.row, spot.cell - away * tiling_.cells});
    const std::string head = fmt::format("const {} t{} = ", unit_.type(type), names_);
    fetched_[spot] = fmt::format("t{}", names_++);
    if (unit_.is_cuda()) {
      code_.line("{}__shfl_{}_sync(0xffffffffU, {}{}, {});", head, away < 0 ? "up" : "down",
                 type == DType::boolean ? "(int)" : "", mine, std::abs(away));
      continue;
    }
    const std::int64_t start = layout.bytes + 8 * std::ssize(reads) * tiling_.threads();
    code_.line("{} = {};", shared_vector(unit_, type, 1, fmt::format("{} + 8 * thread", start)), mine);
    reads.push_back(
        head +
        shared_vector(unit_, type, 1,
                      fmt::format("{} + 8 * clamp(thread + ({}), 0, {})", start, away, tiling_.threads() - 1)) +
        ";");
    if (std::ssize(reads) == schedule::passed_at_once) finish_round();
  }
  finish_round();
}

/// A test of position. A boundary can only ever fall on some of a thread's cells, so the others need no select.
std::string GpuCells::passes(int stage, Value test, const Cell& at, int cell) {
  const int axis = schedule::tested_axis(unit_.graph, test).value();
  const ir::Interval passing = schedule::passing_cells(unit_.graph[test]);
  if (axis == tiling_.lane_axis || axis == tiling_.row_axis) {
    const schedule::Cut& cut = tiling_.cuts[axis];
    const bool is_lane = axis == tiling_.lane_axis;
    std::int64_t period =
        std::gcd<std::int64_t>(is_lane ? tiling_.cells : tiling_.rows, cut.count > 1 ? cut.stride : 0);
    if (chain_.frame.wraps[axis]) period = std::gcd(period, chain_.frame.extent[axis]);
    const std::int64_t phase = cut.first + (is_lane ? cell % tiling_.cells : cell / tiling_.cells);
    const ir::Interval needed = chain_[stage].needed[axis];
    const auto is_met = [&](ir::Interval cells) {
      cells = cells & needed;
      return !cells.empty() && cells.first + ir::floor_mod(phase - cells.first, period) <= cells.last;
    };
    if (!is_met(passing)) return "false";
    if (!is_met({needed.first, passing.first - 1}) && !is_met({passing.end(), needed.last})) return "true";
  }
  if (passing.first == -schedule::beyond_any_axis) return fmt::format("({} < {})", at[axis], passing.end());
  if (passing.end() == schedule::beyond_any_axis) return fmt::format("({} >= {})", at[axis], passing.first);
  return fmt::format("((u32){} < {}U)", plus(at[axis], -passing.first), passing.count());
}

void GpuCells::compute_stage(const Values& outer, Value root, int stage, const std::string& z) {
  const ir::Graph& graph = unit_.graph;
  const std::vector<Value> parts = graph.walk({&root, 1}, [&](Value v) { return schedule::loads_field(graph[v]); });
  Names results;
  for (int row = 0; row < tiling_.rows; ++row) {
    Values of_row = outer;
    tiles_.bind(of_row, tiles_.cell(z, plus("y", row), "x"));
    of_row.hoist({&root, 1}, ir::bit(tiling_.lane_axis));
    const RowLoads loaded = print_row_loads(tiles_, outer, root, z, plus("y", row));
    for (int cell = 0; cell < tiling_.cells; ++cell) {
      Values values = of_row;
      for (const auto& [load, names] : loaded) values.bind(load, names[cell]);
      const Cell at = tiles_.cell(z, plus("y", row), plus("x", cell));
      tiles_.bind(values, at);
      for (const Value part : parts) {
        if (schedule::tested_axis(graph, part)) values.bind(part, passes(stage, part, at, row * tiling_.cells + cell));
        if (!schedule::loads_field(graph[part])) continue;
        const Spot spot = spot_of(stage, row, cell, chain_.tap(graph, part));
        values.bind(part, fetched_.contains(spot) ? fetched_.at(spot) : in_own_lane(spot));
      }
      const std::string result = values(root);
      // A mere copy of a window must outlast the window's shift.
      results.push_back(schedule::loads_field(graph[root]) ? values.declare(unit_.type(chain_[stage].type), result)
                                                           : result);
    }
  }
  newest_[stage] = std::move(results);
}

void GpuCells::print_points(const Values& outer, int stage, const std::string& z, const std::string& turn) {
  Names& names = newest_.at(stage);
  const std::string type = unit_.type(chain_[stage].type);
  for (std::string& name : chain_[stage].update == ir::no_value ? std::span<std::string>() : names) {
    code_.line("{} t{} = {};", type, names_, name);
    name = fmt::format("t{}", names_++);
  }
  for (int row = 0; row < tiling_.rows; ++row) {
    const std::span own = std::span(names).subspan(static_cast<std::size_t>(row) * tiling_.cells,
                                                   static_cast<std::size_t>(tiling_.cells));
    std::vector<std::string> back;
    for (const std::string& name : own) back.push_back(fmt::format("{} = cells[{}]", name, back.size()));
    tiles_.print_points(outer, stage, {z, plus("y", row), "x"}, tiling_.cells, turn,
                        fmt::format("{} cells[] = {{{}}};", type, fmt::join(own, ", ")),
                        fmt::format("{};", fmt::join(back, ", ")));
  }
}

void GpuCells::compute(const Values& outer, schedule::Region region, const std::string& front,
                       const std::string& step) {
  std::map<int, std::set<Spot>> spots;
  std::set<std::pair<int, int>> halos;
  for (const int stage : chain_.stages()) {
    for (const schedule::Chain::Tap& tap : chain_.taps(unit_.graph, tiles_.regions.value(region, stage))) {
      for (int at = 0; at < tiling_.rows * tiling_.cells; ++at) {
        const Spot spot = *spots[stage].insert(spot_of(stage, at / tiling_.cells, at % tiling_.cells, tap)).first;
        if (!is_in_band(spot)) halos.insert({spot.field, spot.age});
      }
    }
  }
  for (const int stage : chain_.stages()) {
    const auto is_hidden = [&](const Spot& spot) {
      return !is_in_band(spot) && !shown_.contains({spot.field, spot.age});
    };
    if (std::ranges::any_of(spots[stage], is_hidden)) show_halos(halos);
    shuffle(spots[stage]);
    const std::string z = plus(front, -lags_.lag[stage]);
    compute_stage(outer, tiles_.regions.value(region, stage), stage, z);
    if (region == schedule::Region::general && tiles_.has_points(stage)) print_points(outer, stage, z, step);
    sinks.print_stage(outer, stage, newest_.at(stage), z, step);
  }
}

}  // namespace shoal::emit

// The stream schedule on a GPU. A block marches through its tile a row, or a plane, at a time, and keeps in registers
// the rows that later ones need. Rows come from memory through shared memory, a few turns ahead of their use.
//
// In two dimensions the steps of a pass are relayed: each warp takes a few and hands its rows to the next, so
// registers do not cap the depth. All warps share the traffic with memory.
//
//     for each front:
//       wait for the oldest fetch, and meet
//       start to fetch the row `ahead` of the front
//       in a relay, store what the last group handed on at the turn before
//       take this group's inputs from its tile, and compute its steps
//       hand the results on, or store them
//       shift the windows
#include "emit/gpu/arrays.hpp"
#include "emit/gpu/shared_tiles.hpp"
#include "emit/gpu/syntax.hpp"

namespace shoal::emit {
namespace {

using schedule::Region;

class GpuMarch {
 public:
  GpuMarch(Unit& unit, const schedule::TiledKernel& kernel)
      : unit_(unit),
        code_(unit.code),
        chain_(kernel.chain),
        tiling_(kernel.tiling),
        lags_(kernel.lags),
        tiles_(unit, kernel, ir::bit(tiling_.lane_axis) | ir::bit(tiling_.row_axis)),
        cells_(tiles_),
        shared_(tiles_, cells_),
        values_(unit),
        is_relay_(tiling_.groups > 1) {}

  Emitted emit(const std::string& name) {
    cells_.print_thread();
    tiles_.print_place("(u32)block");
    cells_.print_registers();
    print_bounds();
    plan_traffic();
    code_.open("for (int front = start - {}; front < start; ++front)", tiling_.ahead);
    print_fetch();
    code_.close();
    print_march();
    print_wait_for_copies(unit_, 0);
    cells_.sinks.print_totals(fmt::format("(group * {})", tiling_.levels));
    return unit_.finish(name, tiles_.tasks(), tiling_.threads(), cells_.shared_bytes(), tiling_.blocks_per_unit);
  }

 private:
  /// How far behind the front of its group an output leaves it.
  [[nodiscard]] int exit_lag(const schedule::Chain::Output& output) const {
    return is_relay_ ? lags_.lag[output.input] + lags_.skew : lags_.lag[output.field];
  }

  /// The offsets from the tile's own cells at which the first group needs a field.
  [[nodiscard]] std::pair<std::string, std::string> needed_range(int field, int axis) const {
    const ir::Interval own = tiles_.reaches[field][axis];
    const ir::Interval each = tiles_.reach[axis];
    const auto bound = [&](const char* side, std::int64_t offset, std::int64_t per_group) {
      const std::string cell = plus(side + tiles_.name(axis), offset);
      return is_relay_ && per_group != 0 ? fmt::format("({} + last_group * ({}))", cell, per_group) : cell;
    };
    return {bound("first_", own.first, each.first), bound("end_", own.last, each.last)};
  }

  void print_bounds() {
    const int axis = tiling_.march_axis;
    code_.line("const int last_group = {};", is_relay_ ? fmt::format("depth / {} - 1", tiling_.levels) : "0");
    int earliest = std::numeric_limits<int>::max();
    for (int field = 0; field < chain_.size(); ++field)
      earliest = std::min(earliest, static_cast<int>(tiles_.reaches[field][axis].first) + lags_.lag[field]);
    std::string start = fmt::format("first_z + last_group * ({}) + ({})", tiles_.reach[axis].first, earliest);
    if (!chain_.frame.wraps[axis])
      start = fmt::format("greater({}, {})", start, chain_.needed()[axis].first + std::ranges::min(lags_.lag));
    int latest = std::numeric_limits<int>::min();
    for (const schedule::Chain::Output& output : chain_.outputs)
      latest = std::max(latest, exit_lag(output) + (is_relay_ ? 1 : 0));
    for (const schedule::Chain::Sink& sink : chain_.sinks) latest = std::max(latest, lags_.lag[sink.field]);
    code_.line("const int start = {}, stop = end_z + last_group * {} + ({});", start, lags_.skew + 1, latest);

    // Groups past the last compute what nobody reads, and must not look up steps that are not taken.
    tiles_.bind_turn(values_, fmt::format("lesser(group, last_group) * {}", tiling_.levels));
    values_.hoist(tiles_.regions.values(Region::general), ir::uses_coordinates);
  }

  void plan_traffic() {
    const std::array axes{tiling_.march_axis, tiling_.row_axis, tiling_.lane_axis};
    std::vector<SharedTiles::Route> routes;
    for (const int input : chain_.inputs()) {
      routes.push_back({input, tiles_.source(input), plus("0", lags_.lag[input] - tiling_.ahead)});
      for (const int axis : axes) routes.back().range[axis] = needed_range(input, axis);
    }
    shared_.assign_fetches(routes);
    if (!is_relay_) return;
    routes.clear();
    for (std::size_t number = 0; number < chain_.outputs.size(); ++number) {
      const schedule::Chain::Output& output = chain_.outputs[number];
      routes.push_back({output.input, tiles_.destination(number),
                        fmt::format("last_group * {} + ({})", lags_.skew + 1, exit_lag(output) + 1)});
      for (const int axis : axes)
        routes.back().range[axis] = {"first_" + tiles_.name(axis), "end_" + tiles_.name(axis)};
    }
    shared_.assign_stores(routes);
  }

  /// Calm stretches of the march run unrolled in a simple region; between them lie single turns with all tests.
  void print_march() {
    if (!cells_.can_branch()) {
      code_.open("for (int front = start; front < stop;)");
      print_turn(Region::general);
      return code_.close();
    }
    const auto [least, most] = std::ranges::minmax(lags_.lag);
    const int behind = (tiling_.groups - 1) * (lags_.skew + 1) + most;
    const std::string special = tiles_.is_special();
    const bool has_general = !special.empty() || tiles_.has_zones(tiling_.march_axis);
    const std::string at_side = cells_.is_at_side();
    code_.open("for (int front = start; front < stop;)");
    std::string calm = "front < stop";
    if (has_general) {
      code_.line("const int calm_end = {}front + {} - {};", special.empty() ? "" : special + " ? front : ",
                 tiles_.calm_run(tiling_.march_axis, plus("front", -behind)), behind - least);
      calm = fmt::format("front < lesser(stop, {})", plus("calm_end", 1 - tiling_.unroll));
    }
    const auto print_turns = [&](Region region) {
      code_.line("#pragma unroll 1");
      code_.open("while ({})", calm);
      // Unrolled by the windows' length, their shifts are mere renamings.
      code_.line("#pragma unroll");
      code_.open("for (int turn = 0; turn < {}; ++turn)", tiling_.unroll);
      print_turn(region);
      code_.close(2);
    };
    if (at_side.empty() || at_side == "true") {
      print_turns(Region::side);
    } else {
      code_.open("if ({})", at_side);
      print_turns(Region::side);
      code_.otherwise();
      print_turns(Region::inner);
      code_.close();
    }
    if (has_general) {
      code_.open("if (front < stop)");
      print_turn(Region::general);
      code_.close();
    }
    code_.close();
  }

  void print_fetch() {
    shared_.print_fetch(
        fmt::format("(u32)(front - start + {}) % {} * {}", tiling_.ahead, tiling_.ahead + 1, cells_.layout.tile_bytes));
  }

  /// The shared-memory tile in which a group handed on its rows at the turn before, or with `next` does at this one.
  [[nodiscard]] std::string handed(const std::string& group, bool next) const {
    return fmt::format("({} + 2 * {} + ({}(front - start) & 1)) * {}", tiling_.ahead + 1, group, next ? "~" : "",
                       cells_.layout.tile_bytes);
  }

  void print_turn(Region region) {
    print_wait_for_copies(unit_, tiling_.ahead - 1);
    code_.line("{}", barrier(unit_));
    print_fetch();
    if (is_relay_) {
      shared_.print_stores(handed("last_group", false));
      // A relay has a power of two of shared-memory tiles for what arrives, so one formula serves all groups.
      code_.line(
          "const int taking = ((group == 0 ? 0 : {} + 2 * group) + ((front - start) & (group == 0 ? {} : 1))) * {};",
          tiling_.ahead - 1, tiling_.ahead, cells_.layout.tile_bytes);
    } else {
      code_.line("const int taking = (u32)(front - start) % {} * {};", tiling_.ahead + 1, cells_.layout.tile_bytes);
    }
    std::map<int, GpuCells::Names> inputs;
    for (const int input : chain_.inputs()) inputs[input] = shared_.take(input, "taking");
    cells_.begin(std::move(inputs));
    code_.line("const int z = front - group * {};", lags_.skew + 1);
    cells_.compute(values_, region, "z", fmt::format("(group * {})", tiling_.levels));
    if (is_relay_) {
      print_hand_on();
    } else {
      print_direct_stores();
    }
    cells_.print_shift();
    code_.line("++front;");
  }

  void print_hand_on() {
    code_.line("const int giving = {};", handed("group", true));
    for (const int input : chain_.inputs()) {
      const schedule::Chain::Output* output = chain_.successor(input);
      const int field = output != nullptr ? output->field : input;
      shared_.give(input, "giving", cells_.own(field, lags_.lag[input] + lags_.skew - lags_.lag[field]));
    }
  }

  void print_direct_stores() {
    std::vector<OwnStores> stores;
    for (const schedule::Chain::Output& output : chain_.outputs)
      stores.push_back({output.element, output.cells, cells_.own(output.field), plus("z", -exit_lag(output))});
    print_own_stores(tiles_, stores);
  }

  Unit& unit_;
  Code& code_;
  const schedule::Chain& chain_;
  const schedule::Tiling& tiling_;
  const schedule::Lags& lags_;
  Tiles tiles_;
  GpuCells cells_;
  SharedTiles shared_;
  Values values_;
  bool is_relay_;
};

}  // namespace

Emitted emit_gpu_march(Unit& unit, const schedule::TiledKernel& kernel, const std::string& name) {
  return GpuMarch(unit, kernel).emit(name);
}

}  // namespace shoal::emit

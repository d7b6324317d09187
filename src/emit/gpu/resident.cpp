// A GPU's tiles that stay in registers for all the steps of a launch: the resident schedule, and streams in one
// dimension. The warps of a resident line overlap, so they meet to renew their halos only once in several steps.
#include "emit/gpu/arrays.hpp"
#include "emit/gpu/syntax.hpp"

namespace shoal::emit {
namespace {

using schedule::Region;

class GpuResident {
 public:
  GpuResident(Unit& unit, const schedule::TiledKernel& kernel)
      : unit_(unit),
        code_(unit.code),
        chain_(kernel.chain),
        tiling_(kernel.tiling),
        tiles_(unit, kernel, ir::bit(tiling_.lane_axis) | ir::bit(tiling_.row_axis)),
        cells_(tiles_),
        values_(unit),
        meets_(tiling_.meets()) {}

  Emitted emit(const std::string& name) {
    cells_.print_thread();
    tiles_.print_place("(u32)block", meets_ ? "group" : "");
    cells_.print_registers();
    for (const int input : chain_.inputs()) print_load(input);
    for (const schedule::Chain::Output& output : chain_.outputs) {
      if (output.input < 0) declare_state(output.field, {});
    }
    values_.hoist(tiles_.regions.values(Region::general), ir::uses_coordinates | ir::bit(chain_.counter));

    if (cells_.can_branch()) {
      print_steps_by_region();
    } else {
      print_steps(Region::general);
    }
    std::vector<OwnStores> stores;
    for (const schedule::Chain::Output& output : chain_.outputs)
      stores.push_back({output.element, output.cells, state_of(output), "0"});
    print_own_stores(tiles_, stores);
    return unit_.finish(name, tiles_.tasks(!meets_), tiling_.threads(), cells_.shared_bytes(), tiling_.blocks_per_unit);
  }

 private:
  const GpuCells::Names& state_of(const schedule::Chain::Output& output) {
    return state_.at(output.input < 0 ? output.field : output.input);
  }

  void declare_state(int field, const GpuCells::Names& values) {
    for (int at = 0; at < tiling_.rows * tiling_.cells; ++at) {
      state_[field].push_back(fmt::format("state{}_{}", field, at));
      code_.line("{} {} = {};", unit_.type(chain_[field].type), state_[field].back(),
                 values.empty() ? "0" : values[at]);
    }
  }

  void print_load(int input) {
    const Placement array = tiles_.source(input);
    const int count = cells_loaded_together(tiles_, array, tiling_.cells);
    const std::string zeros = make_vector(unit_, array.type, GpuCells::Names(count, "0"));
    GpuCells::Names values;
    for (int at = 0; at < tiling_.rows * tiling_.cells; at += count) {
      const Cell cell = tiles_.cell("0", plus("y", at / tiling_.cells), plus("x", at % tiling_.cells));
      const std::string vector = fmt::format("{} ? {} : {}", all_of(tiles_.exists(array, cell), "true"),
                                             array_vector(unit_, array, cell, count, false), zeros);
      std::ranges::copy(cells_.unpack(array.type, count, vector), std::back_inserter(values));
    }
    declare_state(input, values);
  }

  void print_step(Region region) {
    if (!cells_.layout.halos.empty()) code_.line("{}", barrier(unit_));
    std::map<int, GpuCells::Names> inputs;
    for (const int input : chain_.inputs()) inputs[input] = state_.at(input);
    cells_.begin(std::move(inputs));
    Values values = values_;
    tiles_.bind_turn(values, "step");
    values.hoist(tiles_.regions.values(region), ir::uses_coordinates);
    cells_.compute(values, region, "0", "step");
    cells_.sinks.print_totals("step");
    for (const schedule::Chain::Output& output : chain_.outputs) {
      const GpuCells::Names made = cells_.own(output.field);
      for (std::size_t at = 0; at < made.size(); ++at) code_.line("{} = {};", state_of(output)[at], made[at]);
    }
  }

  void print_steps_by_region() {
    const std::string special = tiles_.is_special();
    const std::string at_side = cells_.is_at_side();
    if (!special.empty()) {
      code_.open("if ({})", special);
      print_steps(Region::general);
      code_.otherwise();
    }
    if (!at_side.empty() && at_side != "true") {
      code_.open("if (!({}))", at_side);
      print_steps(Region::inner);
      code_.otherwise();
    }
    print_steps(Region::side);
    code_.close_to(1);
  }

  void print_steps(Region region) {
    code_.open("for (int step = 0, side = 0; step < depth; side ^= 1)");
    code_.line("const int pause = {};", meets_ ? fmt::format("lesser(step + {}, depth)", tiling_.levels) : "depth");
    if (tiling_.unroll > 1 && region != Region::general) {
      code_.line("#pragma unroll 1");
      code_.open("while (step + {} <= pause)", tiling_.unroll);
      code_.line("#pragma unroll");
      code_.open("for (int turn = 0; turn < {}; ++turn, ++step)", tiling_.unroll);
      print_step(region);
      code_.close(2);
    }
    code_.line("#pragma unroll 1");
    code_.open("for (; step < pause; ++step)");
    print_step(region);
    code_.close();
    if (meets_) print_meeting();
    code_.close();
  }

  /// Each warp shows the cells that it owns and takes the others. Two shared-memory tiles take turns, so one barrier is
  /// enough.
  void print_meeting() {
    const int axis = tiling_.lane_axis;
    const auto for_each_cell = [&](bool shows) {
      for (int cell = 0; cell < tiling_.cells; ++cell) {
        const std::string x = plus("x", cell);
        const std::string at = tiles_.wrapped(axis, x);
        const std::string is_owned = fmt::format("(u32)({} - first_x) < (u32)(end_x - first_x)", x);
        code_.open("if ({})", shows ? is_owned : fmt::format("(u32){} < {}U", at, chain_.frame.extent[axis]));
        for (const schedule::Chain::Output& output : chain_.outputs) {
          const DType type = chain_[output.input].type;
          const std::string place =
              shared_vector(unit_, type, 1,
                            fmt::format("side * {} + {} + {} * {}", cells_.layout.tile_bytes,
                                        cells_.layout.start_in_tile[output.input], at, ir::size_of(type)));
          const std::string& state = state_of(output)[cell];
          code_.line("{} = {};", shows ? place : state, shows ? state : place);
        }
        code_.close();
      }
    };
    for_each_cell(true);
    code_.line("{}", barrier(unit_));
    for_each_cell(false);
  }

  Unit& unit_;
  Code& code_;
  const schedule::Chain& chain_;
  const schedule::Tiling& tiling_;
  Tiles tiles_;
  GpuCells cells_;
  Values values_;
  bool meets_;
  std::map<int, GpuCells::Names> state_;
};

}  // namespace

Emitted emit_gpu_resident(Unit& unit, const schedule::TiledKernel& kernel, const std::string& name) {
  return GpuResident(unit, kernel).emit(name);
}

}  // namespace shoal::emit

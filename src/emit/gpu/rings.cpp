// The stream schedule on a GPU, with its planes in ring buffers. See schedule::GpuRings.
//
//     for each front:
//       wait for the planes that were fetched, and meet
//       start to fetch the next
//       for each phase, after a meeting if it needs one:
//         each thread takes every so many vectors of its patch: loads, computes, and stores to arrays and rings
#include "schedule/tiles/gpu/rings.hpp"

#include "emit/gpu/arrays.hpp"
#include "emit/gpu/row_loads.hpp"
#include "emit/gpu/sinks.hpp"
#include "emit/gpu/syntax.hpp"

namespace shoal::emit {
namespace {

using ir::Value;
using schedule::Chain;
using schedule::GpuRings;
using schedule::Region;

class RingMarch {
 public:
  RingMarch(Unit& unit, const schedule::TiledKernel& kernel)
      : unit_(unit),
        code_(unit.code),
        chain_(kernel.chain),
        tiling_(kernel.tiling),
        lags_(kernel.lags),
        tiles_(unit, kernel, ir::bit(tiling_.lane_axis) | ir::bit(tiling_.row_axis)),
        layout_(chain_, tiling_, lags_, schedule::taps_by_field(unit.graph, chain_)),
        sinks_(tiles_),
        values_(unit) {
    layout_.lay_out(chain_, tiling_, tiles_.reaches);
  }

  Emitted emit(const std::string& name) {
    print_thread_numbers(unit_);
    print_shared_memory(unit_, layout_.bytes);
    tiles_.print_place("(u32)block");
    tiles_.bind_turn(values_, "0");
    values_.hoist(tiles_.regions.values(Region::general), ir::uses_coordinates);
    print_is_at_side();

    ir::Interval fronts = ir::nothing;
    for (int field = 0; field < chain_.size(); ++field) fronts = fronts | fronts_of(field);
    code_.line("const int start = {};", plus("first_z", fronts.first - 1));
    code_.line("#pragma unroll 1");
    code_.open("for (int front = start; front < {}; ++front)", plus("end_z", fronts.last));
    print_wait_for_copies(unit_, 0);
    code_.line("{}", barrier(unit_));
    for (const int input : chain_.inputs()) {
      if (layout_.rings.contains(input)) print_fetch(input);
    }
    print_end_of_copies(unit_);
    for (const GpuRings::Phase& phase : layout_.phases) print_phase(phase);
    code_.close();
    return unit_.finish(name, tiles_.tasks(), tiling_.threads(), layout_.bytes, tiling_.blocks_per_unit);
  }

 private:
  /// A cell of a field, from the thread's first.
  using Spot = std::tuple<int, int, int, int>;  // The field, age, row and column.

  /// From the tile's first and last plane.
  [[nodiscard]] ir::Interval fronts_of(int field) const {
    return tiles_.reaches[field][tiling_.march_axis].shifted(lags_.lag[field]);
  }

  [[nodiscard]] static std::string is_among(ir::Interval fronts) {
    return fmt::format("front >= {} && front < {}", plus("first_z", fronts.first), plus("end_z", fronts.last));
  }

  void print_is_at_side() {
    std::vector<std::string> tests;
    if (const std::string special = tiles_.is_special(); !special.empty()) tests.push_back(special);
    for (const int axis : {tiling_.row_axis, tiling_.lane_axis}) {
      const ir::Interval reach = tiles_.reach[axis];
      tests.push_back(fmt::format("{} < {}", tiles_.calm_run(axis, plus("origin_" + tiles_.name(axis), reach.first)),
                                  tiling_.cuts[axis].stride + reach.count() - 1));
    }
    code_.line("const bool is_at_side = {};", any_of(tests));
  }

  /// Opens the loop that deals a patch out to the threads, `count` cells at a time.
  void open_patch(const GpuRings::Patch& patch, int count) {
    const std::int64_t in_row = patch.columns.count() / count, items = in_row * patch.rows.count();
    if (items <= tiling_.threads()) {
      code_.open("if (thread < {})", items);
      code_.line("const u32 item = thread;");
    } else {
      code_.line("#pragma unroll 1");
      code_.open("for (u32 item = thread; item < {}; item += {})", items, tiling_.threads());
    }
    code_.line("const int row = {}, column = {};", plus(fmt::format("(int)(item / {})", in_row), patch.rows.first),
               plus(fmt::format("(int)(item % {}) * {}", in_row, count), patch.columns.first));
    code_.line("const int y = origin_y + row, x = origin_x + column;");
  }

  [[nodiscard]] std::string place_in_ring(const Spot& spot) const {
    const auto [field, age, row, column] = spot;
    const GpuRings::Ring& ring = layout_.rings.at(field);
    const int size = ir::size_of(chain_[field].type);
    return fmt::format("(int)((u32)(front - start + {}) % {} * {}) + (row * {} + column) * {} + ({})",
                       ring.planes - age, ring.planes, ring.plane_bytes, ring.patch.columns.count(), size,
                       ring.start + ring.patch.place(row, column) * size);
  }

  void print_fetch(int input) {
    const Placement array = tiles_.source(input);
    const int count = cells_loaded_together(tiles_, array, schedule::vector_words);
    code_.open("if ({})", is_among(fronts_of(input).shifted(-1)));
    open_patch(layout_.rings.at(input).patch, count);
    const Cell cell = tiles_.cell(plus("front", 1 - lags_.lag[input]), "y", "x");
    code_.open("if ({})", all_of(tiles_.exists(array, cell), "true"));
    print_copy_to_shared(unit_, array.type, count, place_in_ring({input, -1, 0, 0}),
                         fmt::format("{} + ({})", unit_.pointer(array.field), array.offset(cell)));
    code_.close(3);
  }

  void print_phase(const GpuRings::Phase& phase) {
    ir::Interval fronts = ir::nothing, lags = ir::nothing;
    bool has_tests = false;
    for (const int stage : phase.stages) {
      fronts = fronts | fronts_of(stage);
      lags = lags | ir::Interval{lags_.lag[stage], lags_.lag[stage]};
      has_tests = has_tests || tiles_.regions.value(Region::inner, stage) != chain_[stage].value;
    }
    if (phase.waits) code_.line("{}", barrier(unit_));
    code_.open("if ({})", is_among(fronts));
    if (has_tests) {
      code_.open("if (is_at_side || {} < {})", tiles_.calm_run(tiling_.march_axis, plus("front", -lags.last)),
                 lags.count());
      print_stages(phase, Region::general);
      code_.otherwise();
    }
    print_stages(phase, Region::inner);
    code_.close(has_tests ? 2 : 1);
  }

  [[nodiscard]] Spot spot_of(int stage, const Chain::Tap& tap, int cell) const {
    return {tap.field, lags_.age(stage, tap, tiling_.march_axis), tap.offset[tiling_.row_axis],
            cell + tap.offset[tiling_.lane_axis]};
  }

  /// Loads the vector that holds a cell, unless the thread has it.
  const std::string& name_of(const Spot& spot) {
    if (names_.contains(spot)) return names_.at(spot);
    const auto [field, age, row, column] = spot;
    const DType type = chain_[field].type;
    const bool is_in_ring = layout_.rings.contains(field);
    const int count = is_in_ring ? tiling_.cells : cells_loaded_together(tiles_, tiles_.source(field), tiling_.cells);
    const auto first = static_cast<int>(ir::round_down(column, count));
    const std::string vector =
        values_.declare(vector_type(unit_, type, count),
                        is_in_ring ? shared_vector(unit_, type, count, place_in_ring({field, age, row, first}))
                                   : direct_load({field, age, row, first}, count));
    for (int at = 0; at < count; ++at) {
      const std::string cell = vector_lane(vector, count, at);
      names_[{field, age, row, first + at}] = type == DType::boolean ? "(" + cell + " != 0)" : cell;
    }
    return names_.at(spot);
  }

  /// With few warps to hide a load's wait, the next plane is sent ahead to the L2 cache.
  std::string direct_load(const Spot& spot, int count) {
    const auto [field, age, row, column] = spot;
    const Placement array = tiles_.source(field);
    const auto cell_at = [&, plane = -lags_.lag[field] - age, y = plus("y", row), x = plus("x", column)](int ahead) {
      return tiles_.cell(plus("front", plane + ahead), y, x);
    };
    if (unit_.is_cuda() && tiling_.ahead > 0 && array.stride[tiling_.march_axis] != 0) {
      if (unit_.lacks("prefetch"))
        unit_.define_function("void", "prefetch",
                              R"((const void* a) { asm volatile("prefetch.global.L2 [%0];" :: "l"(a)); })");
      code_.line("if ({}) prefetch({} + ({}));", all_of(tiles_.exists(array, cell_at(1)), "true"),
                 unit_.pointer(array.field), array.offset(cell_at(1)));
    }
    return fmt::format("{} ? {} : {}", all_of(tiles_.exists(array, cell_at(0)), "true"),
                       array_vector(unit_, array, cell_at(0), count, false),
                       make_vector(unit_, array.type, std::vector<std::string>(count, "0")));
  }

  void print_stages(const GpuRings::Phase& phase, Region region) {
    open_patch(phase.patch, tiling_.cells);
    names_.clear();
    for (const int stage : phase.stages) {
      for (const Chain::Tap& tap : chain_.taps(unit_.graph, tiles_.regions.value(region, stage))) {
        if (!chain_[tap.field].is_input() || layout_.rings.contains(tap.field)) continue;
        for (int cell = 0; cell < tiling_.cells; ++cell) name_of(spot_of(stage, tap, cell));
      }
    }
    std::map<std::pair<int, int>, Values> scopes;  // By lag and cell.
    std::vector<OwnStores> stores;
    for (const int stage : phase.stages) {
      const Value root = tiles_.regions.value(region, stage);
      const std::string z = plus("front", -lags_.lag[stage]);
      const RowLoads loaded = print_row_loads(tiles_, values_, root, z, "y");
      for (int cell = 0; cell < tiling_.cells; ++cell) {
        Values& values = scopes.try_emplace({lags_.lag[stage], cell}, values_).first->second;
        for (const auto& [load, names] : loaded) values.bind(load, names[cell]);
        tiles_.bind(values, tiles_.cell(z, "y", plus("x", cell)));
        for (const Value load : unit_.graph.loads({&root, 1})) {
          if (schedule::loads_field(unit_.graph[load]))
            values.bind(load, name_of(spot_of(stage, chain_.tap(unit_.graph, load), cell)));
        }
        names_[{stage, 0, 0, cell}] = values(root);
      }
      for (const Chain::Output& output : chain_.outputs) {
        if (output.field == stage) stores.push_back({output.element, output.cells, own(stage), z});
      }
    }
    print_own_stores(tiles_, stores);
    for (const int stage : phase.stages) {
      sinks_.print_stage(values_, stage, own(stage), plus("front", -lags_.lag[stage]), "0");
      if (layout_.rings.contains(stage)) print_keep(stage, phase.patch);
    }
    code_.close();
  }

  [[nodiscard]] std::vector<std::string> own(int stage) const {
    std::vector<std::string> names;
    for (int cell = 0; cell < tiling_.cells; ++cell) names.push_back(names_.at({stage, 0, 0, cell}));
    return names;
  }

  void print_keep(int stage, const GpuRings::Patch& computed) {
    const GpuRings::Patch& kept = layout_.rings.at(stage).patch;
    std::vector<std::string> tests;
    for (const auto& [name, have, want] :
         {std::tuple("row", computed.rows, kept.rows), std::tuple("column", computed.columns, kept.columns)}) {
      if (have != want) tests.push_back(fmt::format("(u32){} < {}U", plus(name, -want.first), want.count()));
    }
    code_.line("if ({}) {} = {};", all_of(tests, "true"),
               shared_vector(unit_, chain_[stage].type, tiling_.cells, place_in_ring({stage, 0, 0, 0})),
               make_vector(unit_, chain_[stage].type, own(stage)));
  }

  Unit& unit_;
  Code& code_;
  const Chain& chain_;
  const schedule::Tiling& tiling_;
  const schedule::Lags& lags_;
  Tiles tiles_;
  GpuRings layout_;
  GpuSinks sinks_;
  Values values_;
  std::map<Spot, std::string> names_;  // Within a phase.
};

}  // namespace

Emitted emit_gpu_rings(Unit& unit, const schedule::TiledKernel& kernel, const std::string& name) {
  return RingMarch(unit, kernel).emit(name);
}

}  // namespace shoal::emit

// A task is a tile with its halo. A front marches through it: rows come in from the arrays, every step in turn
// takes the rows that have become ready for it, and the last step's rows go out.
//
//     for each front:
//       copy the newest rows of the inputs into their rings
//       for each step, `skew` rows behind the step before:
//         for each row loop: compute its stages, over the tile and what is left of the halo
//       copy the last step's rows out
#include "emit/cpu/row_loop.hpp"

namespace shoal::emit {
namespace {

using ir::Interval;

class CpuStream {
 public:
  CpuStream(Unit& unit, const schedule::TiledKernel& kernel)
      : unit_(unit),
        code_(unit.code),
        tiles_(unit, kernel, ir::bit(kernel.tiling.lane_axis)),
        chain_(kernel.chain),
        tiling_(kernel.tiling),
        lags_(kernel.lags),
        rings_{tiles_, schedule::CpuLayout(unit.graph, chain_, tiling_, lags_),
               schedule::slot_size(chain_, tiles_.reach, chain_.needed(), tiling_)},
        vectors_(unit, widest_lane(tiles_)),
        sinks_(tiles_, vectors_) {
    const double footprint = schedule::cell_bytes(unit.program, chain_).over(chain_.frame);
    const Target& target = unit.target;
    bypasses_cache_ = footprint > static_cast<double>(target.last_cache_bytes());
    for (const int input : chain_.inputs()) {
      const bool streams = tiling_.marches() && tiles_.source(input).stride[tiling_.lane_axis] == 1;
      if (streams && footprint > static_cast<double>(target.l2_bytes)) prefetched_.push_back(input);
    }
  }

  Emitted emit(const std::string& name) {
    const int scratch = tiles_.kernel.scratch;
    code_.line("u8* const rings = {} + (i64)worker * {};", unit_.pointer(scratch, true),
               unit_.program.field(scratch).layout.strides[0]);
    code_.open("for (i64 task = first_task; task < end_task; ++task)");
    tiles_.print_place("task");
    sinks_.print_start();
    const ir::Box needed = chain_.needed();
    code_.line("const int left = ({} & -{}) - {};", first(tiling_.lane_axis, "(depth - 1)", tiles_.reach, needed),
               schedule::cpu_tile_multiple, rings_.slot.margin);
    code_.line("const int top = {} - {};", first(tiling_.row_axis, "(depth - 1)", tiles_.reach, needed),
               tiles_.reach[tiling_.row_axis].count() - 1);

    const auto [least, most] = std::ranges::minmax(lags_.lag);
    code_.open("for (int front = {} + {}; front < end_z + (depth - 1) * {} + {}; front += {})",
               first(tiling_.march_axis, "(depth - 1)", tiles_.reach, needed), least, lags_.skew, most, tiling_.rows);
    for (const int input : chain_.inputs()) print_copy_in(input);
    print_next_rows();
    code_.open("for (int step = 0; step < depth; ++step)");
    code_.line("const int at = front - step * {}, later = depth - 1 - step;", lags_.skew);
    for (std::size_t loop = 0; loop < rings_.layout.loops.size(); ++loop) print_row_loop(loop);
    code_.close();
    for (std::size_t output = 0; tiling_.depth > 1 && output < chain_.outputs.size(); ++output) print_copy_out(output);
    code_.close(2);
    if (bypasses_cache_ || !chain_.sinks.empty()) code_.line("{}", vectors_.fence());
    return unit_.finish(name, tiles_.tasks());
  }

 private:
  /// The first cell at which fields of this reach matter, when so many steps come after theirs.
  [[nodiscard]] std::string first(int axis, const std::string& later, const ir::Box& reach,
                                  const ir::Box& needed) const {
    const std::string cell =
        plus(fmt::format("first_{} - {} * {}", tiles_.name(axis), later, -tiles_.reach[axis].first), reach[axis].first);
    return chain_.frame.wraps[axis] ? "(" + cell + ")" : fmt::format("greater({}, {})", cell, needed[axis].first);
  }

  [[nodiscard]] std::string end(int axis, const std::string& later, const ir::Box& reach, const ir::Box& needed) const {
    const std::string cell =
        plus(fmt::format("end_{} + {} * {}", tiles_.name(axis), later, tiles_.reach[axis].last), reach[axis].last);
    return chain_.frame.wraps[axis] ? "(" + cell + ")" : fmt::format("lesser({}, {})", cell, needed[axis].end());
  }

  void print_copy_in(int input) {
    const Placement array = tiles_.source(input);
    const auto from = [&](int axis) { return first(axis, "(depth - 1)", tiles_.reaches[input], chain_[input].needed); };
    const auto to = [&](int axis) { return end(axis, "(depth - 1)", tiles_.reaches[input], chain_[input].needed); };
    const int axis = tiling_.lane_axis;
    const int lanes = vectors_.lanes();
    code_.open("for (int z = greater({0}, {1}); z < lesser({0} + {2}, {3}); ++z)", plus("front", -lags_.lag[input]),
               from(tiling_.march_axis), tiling_.rows, to(tiling_.march_axis));
    code_.open("for (int y = {}; y < {}; ++y)", from(tiling_.row_axis), to(tiling_.row_axis));
    Cell row = tiles_.cell("z", "y", "0");
    row[axis] = "0";
    code_.line("if (!({})) continue;", all_of(tiles_.exists(array, row, ~ir::bit(axis)), "true"));
    code_.line("const auto* const from = {} + ({});", unit_.pointer(array.field), array.offset(row));
    code_.line("auto* const to = {} + {};", rings_.slot_pointer(input, "z", "0"), rings_.row_offset("y"));
    code_.open("for (int x = {} & -{}, end = {}; x < end; x += {})", from(axis), lanes, to(axis), lanes);
    if (array.stride[axis] == 1) {
      code_.open("for (; x >= {0} && x + {1} <= {2} && x < end; x += {1})", array.cells[axis].first, lanes,
                 array.cells[axis].end());
      code_.line("{}", vectors_.store(array.type, "to + x", vectors_.load(array.type, "from + x")));
      code_.close();
      code_.line("if (x >= end) break;");
    }
    if (array.stride[axis] == 1 && chain_.frame.wraps[axis]) {
      const Interval row_cells = array.cells[axis] & chain_.frame.whole()[axis];
      code_.open("if (const int at = {}; at >= {} && at + {} <= {})", tiles_.wrapped(axis, "x"), row_cells.first, lanes,
                 row_cells.end());
      code_.line("{}", vectors_.store(array.type, "to + x", vectors_.load(array.type, "from + at")));
      code_.line("continue;");
      code_.close();
    }
    code_.open("for (int l = x; l < x + {}; ++l)", lanes);
    const Cell cell = tiles_.cell("z", "y", "l");
    code_.line("to[l] = {} ? from[(i64){} * {}] : 0;", all_of(tiles_.exists(array, cell, ir::bit(axis)), "true"),
               cell[axis], array.stride[axis]);
    code_.close(4);
  }

  void print_copy_out(std::size_t output) {
    const int field = chain_.outputs[output].field;
    const Placement array = tiles_.destination(output);
    const int axis = tiling_.lane_axis;
    const int lanes = vectors_.lanes();
    code_.open(
        "for (int newest = front - (depth - 1) * {} - ({}), z = greater(newest, first_z); z < "
        "lesser(newest + {}, end_z); ++z)",
        lags_.skew, lags_.lag[field], tiling_.rows);
    code_.open("for (int y = first_y; y < end_y; ++y)");
    Cell row = tiles_.cell("z", "y", "0");
    row[axis] = "0";
    code_.line("if (!({})) continue;", all_of(tiles_.exists(array, row, ~ir::bit(axis)), "true"));
    code_.line("const auto* const from = {} + {};", rings_.slot_pointer(field, "z", "(depth - 1)"),
               rings_.row_offset("y"));
    code_.line("auto* const to = {} + ({});", unit_.pointer(array.field, true), array.offset(row));
    code_.line("int x = greater(first_x, {});", array.cells[axis].first);
    code_.line("const int end = lesser(end_x, {});", array.cells[axis].end());
    if (array.stride[axis] == 1) {
      const std::string value = vectors_.load(array.type, "from + x");
      if (bypasses_cache_)
        code_.line("for (; x < end && (u64)(to + x) % {} != 0; ++x) to[x] = from[x];", lanes * ir::size_of(array.type));
      code_.line("for (; x + {0} <= end; x += {0}) {1}", lanes,
                 bypasses_cache_ ? vectors_.store_past_cache(array.type, "to + x", value)
                                 : vectors_.store(array.type, "to + x", value));
    }
    code_.line("for (; x < end; ++x) to[(i64)x * {}] = from[x];", array.stride[axis]);
    code_.close(2);
  }

  /// A table of the rows that the next front will copy in.
  void print_next_rows() {
    if (prefetched_.empty()) return;
    std::vector<std::string> entries;
    for (int row = 0; row < tiling_.rows; ++row) {
      for (const int input : prefetched_) {
        const Placement array = tiles_.source(input);
        Cell start = tiles_.cell(plus("front", tiling_.rows + row - lags_.lag[input]), "0", "0");
        start[tiling_.row_axis] = start[tiling_.lane_axis] = "0";
        const int size = ir::size_of(array.type);
        entries.push_back(fmt::format("{{(i64){} + ({}) * {}, {}, {}}}", unit_.pointer(array.field),
                                      array.offset(start), size, array.stride[tiling_.row_axis] * size, size));
      }
    }
    code_.line("const struct {{ i64 start, pitch, size; }} next_rows[] = {{{}}};", fmt::join(entries, ", "));
  }

  /// Each row loop of each step fetches its share of the next rows while it computes. Returns what its loop must do.
  std::vector<std::string> print_prefetch(std::size_t loop) {
    constexpr std::int64_t most_streams = 6;
    if (prefetched_.empty()) return {};
    const std::int64_t rows = std::ssize(prefetched_) * tiling_.rows;
    const auto loops = std::ssize(rings_.layout.loops);
    const std::int64_t streams = std::min(ir::ceil_div(rows, tiling_.depth * loops), most_streams);
    const std::int64_t parts = std::clamp<std::int64_t>(tiling_.depth * loops / rows, 1, vectors_.lanes());
    std::vector<std::string> statements;
    for (std::int64_t stream = 0; stream < streams; ++stream) {
      code_.line("const u32 turn{0} = (step * {1} + {2}) * {3} + {0};", stream, loops, loop, streams);
      code_.line("const auto& next{0} = next_rows[lesser(turn{0} / {1}, {2})];", stream, parts, rows - 1);
      code_.line("const i64 pace{0} = (next{0}.size * {1} + {2}) / {3};", stream, vectors_.lanes(), parts - 1, parts);
      code_.line(
          "i64 soon{0} = next{0}.start + y * next{0}.pitch + (wide_first + turn{0} % {1} * (wide_end - wide_first) / "
          "{1}) * next{0}.size;",
          stream, parts);
      statements.push_back(fmt::format("__builtin_prefetch((const void*)soon{0}, 0, 2), soon{0} += pace{0};", stream));
    }
    return statements;
  }

  void print_row_loop(std::size_t number) {
    const std::vector<int>& stages = rings_.layout.loops[number];
    ir::Box reach = tiles_.reaches[stages[0]];
    ir::Box needed = chain_[stages[0]].needed;
    Interval lags = ir::nothing;
    for (const int stage : stages) {
      reach = ir::hull(reach, tiles_.reaches[stage]);
      needed = ir::hull(needed, chain_[stage].needed);
      lags = lags | Interval{lags_.lag[stage], lags_.lag[stage]};
    }
    const int axis = tiling_.lane_axis;
    code_.open("if ({} > {} && {} < {})", plus("at", tiling_.rows - lags.first),
               first(tiling_.march_axis, "later", reach, needed), plus("at", -lags.last),
               end(tiling_.march_axis, "later", reach, needed));
    code_.line("const int x_first = {} & -{}, x_end = {};", first(axis, "later", reach, needed), vectors_.lanes(),
               end(axis, "later", reach, needed));
    if (!prefetched_.empty()) {
      code_.line("const i64 wide_first = {}, wide_end = {};", first(axis, "(depth - 1)", tiles_.reach, needed),
                 end(axis, "(depth - 1)", tiles_.reach, needed));
    }
    RowLoop loop(rings_, vectors_, sinks_, stages);
    loop.print_slots();
    code_.open("for (int y = {}; y < {}; ++y)", first(tiling_.row_axis, "later", reach, needed),
               end(tiling_.row_axis, "later", reach, needed));
    Values values(unit_);
    tiles_.bind_turn(values, "step");
    loop.print_row(values, print_prefetch(number));
    code_.close(2);
  }

  Unit& unit_;
  Code& code_;
  Tiles tiles_;
  const schedule::Chain& chain_;
  const schedule::Tiling& tiling_;
  const schedule::Lags& lags_;
  Rings rings_;
  Vectors vectors_;
  CpuSinks sinks_;
  bool bypasses_cache_ = false;
  std::vector<int> prefetched_;
};

}  // namespace

Emitted emit_cpu_stream(Unit& unit, const schedule::TiledKernel& kernel, const std::string& name) {
  return CpuStream(unit, kernel).emit(name);
}

}  // namespace shoal::emit

// A thread takes a few adjacent cells, so that it moves 16 bytes at once. At a part's ends the same code runs with
// some of its lanes idle, and touches only what the others need.
#include <map>
#include <ranges>

#include "emit/common/loops.hpp"
#include "emit/gpu/reciprocals.hpp"
#include "emit/gpu/syntax.hpp"
#include "ir/print.hpp"
#include "schedule/loops/seams.hpp"

namespace shoal::emit {
namespace {

using ir::Value;
using schedule::Part;
using schedule::Store;

/// A bit for each of a thread's cells.
using Lanes = unsigned;

/// Threads of a block: usually, and where there are so few that they should spread over more multiprocessors.
constexpr int large_block = 256, small_block = 64;
constexpr int vector_bytes = 16;
/// For one multiprocessor.
constexpr std::int64_t few_threads = 512;

class GpuLoops {
 public:
  GpuLoops(Unit& unit, const schedule::LoopKernel& kernel)
      : unit_(unit),
        graph_(unit.graph),
        code_(unit.code),
        kernel_(kernel),
        axis_(kernel.lane_axis()),
        x_(ir::variable_name(axis_)),
        width_(choose_width()) {}

  Emitted emit(const std::string& name) {
    print_thread_numbers(unit_);
    Values values(unit_);
    if (kernel_.fold && kernel_.fold->across_lanes) return emit_fold_across_lanes(values, name);

    const std::span outer = std::span(kernel_.axes).first(kernel_.axes.size() - 1);
    std::int64_t threads = 1;
    int block = 1;
    if (kernel_.in_order) {
      for (const int axis : kernel_.axes) {
        code_.open("for (i64 {0} = {1}; {0} <= {2}; ++{0})", ir::variable_name(axis), kernel_.domain[axis].first,
                   kernel_.domain[axis].last);
        values.bind_variable(axis, ir::variable_name(axis));
      }
    } else if (!unit_.is_generic() && !outer.empty() && kernel_.tile(outer.back()) > 0 &&
               unit_.target.max_block_threads >= large_block) {
      block = large_block;
      threads = block * print_coordinates_in_blocks(values, block);
    } else {
      threads = count_items(kernel_.axes);
      const bool are_many = unit_.is_generic() || threads >= few_threads * unit_.target.units;
      block = std::min(are_many ? large_block : small_block, unit_.target.max_block_threads);
      code_.line("const {0} item = ({0})block * {1} + thread;", counting_type(threads), block);
      code_.line("if (item >= {}) return;", unit_.number(threads));
      print_coordinates(values, kernel_.axes, "item", counting_type(threads));
    }
    if (kernel_.fold) {
      print_column(values, outer);
    } else {
      print_parts(values, outer);
    }
    code_.close_to(1);
    const std::int64_t blocks = ir::ceil_div(threads, block);
    // A sweep with few threads may as well spend the registers that they leave on loading ahead.
    const std::int64_t on_a_unit = ir::ceil_div(blocks, unit_.target.units);
    const bool has_room = kernel_.sweeps() && !unit_.is_generic() && on_a_unit * block <= few_threads;
    return unit_.finish(name, blocks, block, 0, has_room ? static_cast<int>(on_a_unit) : 0);
  }

 private:
  static std::string counting_type(std::int64_t count) { return count < (std::int64_t{1} << 31U) ? "u32" : "u64"; }

  /// The cells of a thread: a vector of the widest type, if the largest part stores whole ones and loads some.
  [[nodiscard]] int choose_width() const {
    const Part& largest = kernel_.largest_part();
    if (kernel_.fold && !kernel_.fold->across_lanes) return 1;
    if (kernel_.fold && kernel_.fold->term_bytes > 0) return vector_bytes / kernel_.fold->term_bytes;
    if (!largest.vectorizes || kernel_.sweeps()) return 1;
    int widest = 4;
    for (const Value load : graph_.loads(kernel_.roots())) {
      if (graph_.stride(graph_[load].in[0], axis_) == 1) widest = std::max(widest, ir::size_of(graph_[load].type));
    }
    const int width = vector_bytes / widest;
    const std::vector<Value> loads = graph_.loads(largest.roots());
    const auto is_aligned = [&](Value load) { return moves_in_vectors(load, width); };
    const auto stores_whole = [&](const Store& store) {
      return is_aligned(store.element) && offset_of(store.element) % width == 0;
    };
    return std::ranges::any_of(loads, is_aligned) && std::ranges::all_of(largest.stores, stores_whole) ? width : 1;
  }

  [[nodiscard]] std::int64_t offset_of(Value load) const { return graph_.linear(graph_[load].in[0]).constant; }

  /// Whether the load runs along the lanes, in rows that start on a multiple of `width`.
  [[nodiscard]] bool moves_in_vectors(Value load, int width) const {
    const ir::Node& node = graph_[load];
    const auto keeps_alignment = [&](const ir::Linear::Term& term) {
      return term.value == graph_.variable(axis_) || term.factor % width == 0;
    };
    return (graph_.stride(node.in[0], axis_) == 1 || schedule::seam_of(graph_, node.in[0], axis_)) &&
           std::min(unit_.program.field(node.id()).layout.alignment, vector_bytes) >= width * ir::size_of(node.type) &&
           std::ranges::all_of(graph_.linear(node.in[0]).terms, keeps_alignment);
  }

  /// The items along an axis: cells, or along the lanes' axis vectors of them.
  [[nodiscard]] ir::Interval items_along(int axis) const {
    const ir::Interval range = kernel_.domain[axis];
    return axis == axis_ ? ir::Interval{range.first / width_, range.last / width_} : range;
  }

  [[nodiscard]] std::int64_t count_items(std::span<const int> axes) const {
    std::int64_t items = 1;
    for (const int axis : axes) items *= items_along(axis).count();
    return items;
  }

  void print_coordinates(Values& values, std::span<const int> axes, std::string item, const std::string& type) {
    for (const int axis : axes | std::views::reverse) {
      const std::string count =
          axis == axes.front() ? "" : fmt::format("({}){}", type, unit_.number(items_along(axis).count()));
      code_.line("const i64 {} = ((i64)({}) + {}){};", ir::variable_name(axis),
                 count.empty() ? item : item + " % " + count, unit_.number(items_along(axis).first),
                 axis == axis_ && width_ > 1 ? fmt::format(" * {}", width_) : "");
      values.bind_variable(axis, ir::variable_name(axis));
      item += " / " + count;
    }
  }

  /// Each block takes a tile of the outer axes, and as much of their rows as it has threads for. Returns their number.
  std::int64_t print_coordinates_in_blocks(Values& values, std::int64_t threads) {
    const auto tile = [&](int axis) { return std::max<std::int64_t>(kernel_.tile(axis), 1); };
    for (const int axis : kernel_.axes) threads /= tile(axis);
    std::int64_t blocks_before = 1;
    std::int64_t threads_before = 1;
    for (const int axis : kernel_.axes | std::views::reverse) {
      const ir::Interval items = items_along(axis);
      const std::int64_t side = axis == axis_ ? threads : tile(axis);
      const std::int64_t blocks = ir::ceil_div(items.count(), side);
      const std::string name = ir::variable_name(axis);
      code_.line("const i64 item_{} = (i64)((u32)block / {} % {}) * {} + (u32)thread / {} % {};", name, blocks_before,
                 blocks, side, threads_before, side);
      if (blocks * side > items.count()) code_.line("if (item_{} >= {}) return;", name, unit_.number(items.count()));
      code_.line("const i64 {0} = (item_{0} + {1}) * {2};", name, unit_.number(items.first),
                 axis == axis_ ? width_ : 1);
      values.bind_variable(axis, name);
      blocks_before *= blocks;
      threads_before *= side;
    }
    return blocks_before;
  }

  void print_chunk_bounds() {
    const bool is_split = !kernel_.domain[ir::chunk_variable].is_point();
    print_tile_bounds(unit_, kernel_, kernel_.fold->axes,
                      is_split ? "(u32)" + ir::variable_name(ir::chunk_variable) : "0");
  }

  /// A thread walks down its chunk of one column.
  void print_column(const Values& values, std::span<const int> outer) {
    const schedule::Fold& fold = *kernel_.fold;
    print_chunk_bounds();
    code_.line("{} total = {};", unit_.type(fold.type), identity_of(unit_, fold));
    Values inner = values;
    std::vector<int> tested(outer.begin(), outer.end());
    code_.open("");
    for (const int axis : fold.axes) {
      if (axis == fold.axes.back()) code_.line("#pragma unroll 4");
      open_tile_loops(unit_, inner, {&axis, 1});
      tested.push_back(axis);
    }
    print_parts(inner, tested);
    code_.close(fold.axes.size() + 1);
    print_result(unit_, values, fold, "total");
  }

  // A group of threads strides through one chunk, and then adds up its totals pairwise.
  Emitted emit_fold_across_lanes(Values& values, const std::string& name) {
    const schedule::Fold& fold = *kernel_.fold;
    const DType type = fold.type;
    const std::string element = unit_.type(type);
    const std::span outer = std::span(fold.axes).first(fold.axes.size() - 1);
    std::int64_t vectors = ir::ceil_div(kernel_.tile(axis_), width_);
    for (const int axis : outer) vectors *= kernel_.tile(axis);
    const auto block =
        static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(large_block, unit_.target.max_block_threads))));
    const std::int64_t items = count_items(kernel_.axes);
    // Few chunks take a block each, unless that would let the device change the order of a sum.
    const bool are_few = fold.term_bytes == 0 && items * large_block < few_threads * 4 * unit_.target.units;
    const int group = std::min(block, vectors >= (are_few ? 64 : 1024) ? large_block : vectors >= 64 ? 32 : 4);

    print_shared_memory(unit_, block * ir::size_of(type));
    code_.line("{0} const totals = ({0})shared;", shared_pointer_type(unit_, element));
    code_.line("const {0} item = ({0})block * {1} + thread / {2}, member = thread % {2};", counting_type(items),
               block / group, group);
    print_coordinates(values, kernel_.axes, "item", counting_type(items));
    code_.line("const bool exists = item < {};", unit_.number(items));
    code_.line("{} total = {};", element, identity_of(unit_, fold));
    code_.open("if (exists)");
    print_chunk_bounds();
    print_walk_through_chunk(values, group);
    code_.close();

    code_.line("totals[thread] = total;");
    code_.open("for (int half_group = {}; half_group > 0; half_group /= 2)", group / 2);
    code_.line("{}", barrier(unit_));
    code_.open("if (member < half_group)");
    print_gather(unit_, fold, "totals[thread]", "totals[thread + half_group]");
    code_.close(2);
    code_.open("if (exists && member == 0)");
    print_result(unit_, values, fold, "totals[thread]");
    code_.close();
    return unit_.finish(name, ir::ceil_div(items, block / group), block, block * ir::size_of(type));
  }

  /// Each `member` of a group takes every so many vectors of the chunk, row after row.
  void print_walk_through_chunk(Values inner, int group) {
    const std::span outer = std::span(kernel_.fold->axes).first(kernel_.fold->axes.size() - 1);
    code_.line("const u32 row = (end_{0} - first_{0} + {1}) / {2};", x_, width_ - 1, width_);
    std::string work = "row";
    for (const int axis : outer) work += fmt::format(" * (u32)(end_{0} - first_{0})", ir::variable_name(axis));
    code_.line("#pragma unroll 4");
    code_.open("for (u32 vector = member; vector < {}; vector += {})", work, group);
    code_.line("const i64 {0} = first_{0} + (i64)({1}) * {2};", x_, outer.empty() ? "vector" : "vector % row", width_);
    inner.bind_variable(axis_, x_);
    std::string rest = "vector / row";
    for (const int axis : outer | std::views::reverse) {
      const std::string count = fmt::format("(u32)(end_{0} - first_{0})", ir::variable_name(axis));
      code_.line("const i64 {0} = first_{0} + {1};", ir::variable_name(axis),
                 axis == outer.front() ? rest : rest + " % " + count);
      inner.bind_variable(axis, ir::variable_name(axis));
      rest += " / " + count;
    }
    print_parts(inner, outer);
    code_.close();
  }

  void print_parts(Values& values, std::span<const int> outer) {
    std::vector<int> tested(outer.begin(), outer.end());
    if (width_ == 1) tested.push_back(axis_);
    for (const Part& part : kernel_.parts) {
      open_serial_loops(unit_, values, part);
      open_part(unit_, kernel_, part, tested);
      if (width_ == 1) {
        print_point(unit_, values, kernel_, part);
      } else {
        code_.line("const i64 first = {}, end = {};", unit_.number(part.box[axis_].first),
                   unit_.number(part.box[axis_].end()));
        if (part.vectorizes) {
          print_vector(values, part);
        } else {
          print_cell_by_cell(values, part);
        }
      }
      code_.close(1 + static_cast<std::size_t>(part.closes));
    }
  }

  void print_cell_by_cell(Values values, const Part& part) {
    code_.open("for (i64 cell = {0} > first ? {0} : first; cell < {0} + {1} && cell < end; ++cell)", x_, width_);
    values.bind_variable(axis_, "cell");
    print_point(unit_, values, kernel_, part);
    code_.close();
  }

  /// The test that any, or all, of `lanes` are inside the part; empty where that is certain.
  std::string inside(const Part& part, Lanes lanes, bool all) {
    const auto is_certain = [&](int lane) {
      const ir::Interval range = part.box[axis_];
      return !unit_.is_generic() && lane >= range.first % width_ && lane <= range.last % width_;
    };
    std::vector<std::string> tests;
    for (int lane = 0; lane < width_; ++lane) {
      if ((lanes & ir::bit(lane)) == 0) continue;
      if (is_certain(lane) && !all) return {};
      if (!is_certain(lane)) tests.push_back(fmt::format("has{}", lane));
    }
    if (!all && lanes + 1 == ir::bit(width_)) return {};
    return fmt::format("{}", fmt::join(tests, all ? " && " : " || "));
  }

  void print_vector(Values values, const Part& part) {
    code_.open("if ({0} + {1} > first && {0} < end)", x_, width_);
    std::vector<Part> cells;
    std::map<Value, Lanes> needed_by;
    for (int lane = 0; lane < width_; ++lane) {
      code_.line("const bool has{0} = {1} + {0} >= first && {1} + {0} < end;", lane, x_);
      Part& cell = cells.emplace_back(part);
      cell.change_roots(
          [&](std::span<Value> all) { schedule::move_along(graph_, all, axis_, lane, part.box[axis_], width_); });
      std::vector<Value> roots{cell.term};
      for (const Store& store : cell.stores) roots.push_back(store.value);
      for (const Value load : graph_.loads(roots)) {
        if (graph_[load].varies_with(axis_)) needed_by[load] |= ir::bit(lane);
      }
    }
    print_loads(values, part, needed_by);

    std::vector<Value> stored;
    for (const Part& cell : cells) std::ranges::transform(cell.stores, std::back_inserter(stored), &Store::value);
    print_with_batched_reciprocals(unit_, values, stored);

    for (int lane = 0; lane < width_; ++lane) {
      const Part& cell = cells[static_cast<std::size_t>(lane)];
      for (const Store& store : cell.stores) values(store.value);
      if (cell.term == ir::no_value) continue;
      const std::string term = values(cell.term);
      code_.open("{}", when(inside(part, ir::bit(lane), true)));
      print_gather(unit_, *kernel_.fold, "total", term);
      code_.close();
    }
    for (std::size_t store = 0; store < part.stores.size(); ++store) print_store(values, part, cells, store);
    code_.close();
  }

  static std::string when(const std::string& test) { return test.empty() ? "" : "if (" + test + ")"; }

  void print_loads(Values& values, const Part& part, const std::map<Value, Lanes>& needed_by) {
    // Loads that fall in one aligned vector, by the load of its first cell.
    std::map<Value, std::vector<Value>> vectors;
    for (const Value load : needed_by | std::views::keys) {
      const std::int64_t lane = moves_in_vectors(load, width_) ? ir::floor_mod(offset_of(load), width_) : 0;
      const Value start = graph_.affine(graph_[load].in[0], 1, -lane);
      vectors[graph_.load(graph_[load].id(), graph_[load].type, {&start, 1})].push_back(load);
    }
    for (const auto& [start, loads] : vectors) {
      const DType type = graph_[start].type;
      const int count = loads.size() > 1 ? width_ : 1;
      Lanes lanes = 0;
      for (const Value load : loads) lanes |= needed_by.at(load);
      const std::string vector = vector_type(unit_, type, count);
      const std::string element = values.element(count > 1 ? start : loads[0], false);
      std::string read = count > 1 ? fmt::format("*({})&{}", unit_.pointer_type(vector, false), element) : element;
      if (const std::string test = inside(part, lanes, false); !test.empty()) {
        read = fmt::format("{} ? {} : {}", test, read,
                           make_vector(unit_, type, std::vector<std::string>(static_cast<std::size_t>(count), "0")));
      }
      const std::string name = values.declare(vector, read);
      for (const Value load : loads) {
        const std::string cell = vector_lane(name, count, static_cast<int>(offset_of(load) - offset_of(start)));
        values.bind(load, type == DType::boolean ? "(" + cell + " != 0)" : cell);
      }
    }
  }

  void print_store(Values& values, const Part& part, std::span<const Part> cells, std::size_t which) {
    const Value first = part.stores[which].element;
    const DType type = graph_[first].type;
    std::vector<std::string> lanes;
    for (const Part& cell : cells) lanes.push_back(values(cell.stores[which].value));
    const std::string element = values.element(first, true);
    code_.open("");
    code_.line("{} const to = &{};", unit_.pointer_type(unit_.stored_type(type), true), element);
    const std::string whole = inside(part, ir::bit(width_) - 1, true);
    const bool as_vector = moves_in_vectors(first, width_) && offset_of(first) % width_ == 0;
    if (as_vector) {
      code_.open("{}", when(whole));
      code_.line("*({})to = {};", unit_.pointer_type(vector_type(unit_, type, width_), true),
                 make_vector(unit_, type, lanes));
      if (!whole.empty()) code_.otherwise();
    }
    for (int lane = 0; lane < width_ && (!as_vector || !whole.empty()); ++lane) {
      code_.line("if (has{0}) to[{0}] = {1};", lane, lanes[static_cast<std::size_t>(lane)]);
    }
    code_.close(as_vector ? 2 : 1);
  }

  Unit& unit_;
  ir::Graph& graph_;
  Code& code_;
  const schedule::LoopKernel& kernel_;
  int axis_;
  std::string x_;
  int width_;
};

}  // namespace

Emitted emit_gpu_loops(Unit& unit, const schedule::LoopKernel& kernel, const std::string& name) {
  return GpuLoops(unit, kernel).emit(name);
}

}  // namespace shoal::emit

// A task is a tile of the domain. Each part takes a row of it in aligned vectors, with masked ones at its ends
// and seams.
#include <utility>

#include "emit/common/loops.hpp"
#include "emit/cpu/values.hpp"
#include "ir/print.hpp"
#include "schedule/loops/seams.hpp"

namespace shoal::emit {
namespace {

using schedule::Part;
using schedule::Store;

int widest_lane(const ir::Graph& graph, const schedule::LoopKernel& kernel) {
  int widest = kernel.fold && kernel.fold->term_bytes > 0 ? ir::size_of(kernel.fold->type) : 1;
  for (const Part& part : kernel.parts) {
    if (!part.vectorizes) continue;
    const int total = kernel.fold ? ir::size_of(kernel.fold->type) : 1;
    widest = std::max({widest, total, emit::widest_lane(graph, part.roots(), kernel.lane_axis())});
  }
  return widest;
}

/// All that the stored values are made from, each after its operands.
std::vector<ir::Value> stored_values(const ir::Graph& graph, const Part& part) {
  std::vector<ir::Value> roots;
  for (const Store& store : part.stores) roots.push_back(store.value);
  return graph.walk_to_loads(roots);
}

/// Whether each operation mostly waits for the one before, for longer than the processor looks ahead.
bool is_one_long_chain(const ir::Graph& graph, const Part& part, int axis) {
  constexpr int longest_overlapped = 24, most_interleaved = 600;
  std::unordered_map<ir::Value, int> depths;
  int longest = 0;
  for (const ir::Value value : stored_values(graph, part)) {
    if (!graph[value].varies_with(axis) || graph[value].op == ir::Op::load) continue;
    int depth = 0;
    for (const ir::Value operand : graph[value].operands())
      depth = std::max(depth, depths.contains(operand) ? depths.at(operand) : 0);
    longest = std::max(longest, depths[value] = depth + 1);
  }
  return longest > longest_overlapped && std::ssize(depths) < std::min(2 * longest, most_interleaved);
}

class CpuLoops {
 public:
  CpuLoops(Unit& unit, const schedule::LoopKernel& kernel)
      : unit_(unit),
        code_(unit.code),
        kernel_(kernel),
        vectors_(unit, widest_lane(unit.graph, kernel)),
        axis_(kernel.lane_axis()) {}

  Emitted emit(const std::string& name) {
    std::int64_t tasks = 1;
    for (const int axis : kernel_.axes) tasks *= kernel_.tiles_along(axis).count();
    code_.open("for (i64 task = first_task; task < end_task; ++task)");
    print_tile_bounds(unit_, kernel_, kernel_.axes, "task");
    Values values(unit_);
    if (kernel_.fold && kernel_.fold->across_lanes) {
      print_fold_across_lanes(values);
    } else {
      const std::span outer = std::span(kernel_.axes).first(kernel_.axes.size() - 1);
      if (!kernel_.fold) values.bind_variable(ir::chunk_variable, "(i64)worker");
      open_tile_loops(unit_, values, outer.first(outer.size() - (kernel_.band_axis() ? 1 : 0)));
      if (kernel_.fold) {
        print_columns(values, outer);
      } else {
        print_parts(values, outer);
      }
    }
    code_.close_to(1);
    if (bypasses_cache_) code_.line("{}", vectors_.fence());
    return unit_.finish(name, tasks);
  }

 private:
  /// Whether the term at x must go to the total of lane x % lanes, however the row is cut into parts.
  [[nodiscard]] bool has_fixed_lanes() const {
    return kernel_.fold && kernel_.fold->across_lanes && kernel_.fold->term_bytes > 0;
  }

  void print_chunk_bounds() {
    const bool is_split = !kernel_.domain[ir::chunk_variable].is_point();
    print_tile_bounds(unit_, kernel_, kernel_.fold->axes, is_split ? ir::variable_name(ir::chunk_variable) : "0");
  }

  /// The rows of a chunk come one after another, as they lie in memory, and add to a band of rows of totals.
  void print_columns(Values& values, std::span<const int> outer) {
    const schedule::Fold& fold = *kernel_.fold;
    const std::string x = ir::variable_name(axis_);
    const bool are_chunks = axis_ == ir::chunk_variable;
    if (are_chunks) code_.open("for (i64 {0} = first_{0}, end = end_{0}; {0} < end; ++{0})", x);
    if (are_chunks) code_.line("const i64 first_{0} = {0}, end_{0} = {0} + 1;", x);
    print_chunk_bounds();
    code_.line("{} all_totals[{}];", unit_.type(fold.type), schedule::most_folded_columns + vectors_.lanes());
    const std::span band = outer.last(kernel_.band_axis() ? 1 : 0);
    const auto open_row = [&](Values& scope) {
      open_tile_loops(unit_, scope, band);
      const std::string row = band.empty() ? "0" : fmt::format("({0} - first_{0})", ir::variable_name(band[0]));
      code_.line("auto* const totals = all_totals + {0} * (end_{1} - first_{1}) - first_{1};", row, x);
    };
    Values inner = values;
    code_.open("");
    open_row(inner);
    code_.line("for (i64 x = first_{0}; x < end_{0}; ++x) totals[x] = {1};", x, identity_of(unit_, fold));
    code_.close(band.size() + 1);

    std::vector<int> tested(outer.begin(), outer.end());
    tested.insert(tested.end(), fold.axes.begin(), fold.axes.end());
    code_.open("");
    open_tile_loops(unit_, inner, fold.axes);
    open_row(inner);
    print_parts(inner, tested);
    code_.close(fold.axes.size() + band.size() + 1);
    open_row(values);
    open_tile_loops(unit_, values, {&axis_, 1});
    print_result(unit_, values, fold, fmt::format("totals[{}]", x));
  }

  void print_fold_across_lanes(Values& values) {
    const schedule::Fold& fold = *kernel_.fold;
    const DType type = fold.type;
    open_tile_loops(unit_, values, kernel_.axes);
    print_chunk_bounds();
    code_.line("{} total = {};", unit_.type(type), identity_of(unit_, *kernel_.fold));
    const bool has_vectors = has_fixed_lanes() || std::ranges::any_of(kernel_.parts, &Part::vectorizes);
    if (has_vectors)
      code_.line("{} totals = {};", vectors_.type(type), vectors_.splat(type, identity_of(unit_, *kernel_.fold)));

    Values inner = values;
    const std::span outer = std::span(fold.axes).first(fold.axes.size() - 1);
    open_tile_loops(unit_, inner, outer);
    print_parts(inner, outer);
    code_.close(outer.size());
    if (has_vectors) {
      code_.open("for (int lane = 0; lane < {}; ++lane)", vectors_.lanes());
      print_gather(unit_, fold, "total", "totals[lane]");
      code_.close();
    }
    print_result(unit_, values, fold, "total");
  }

  void print_parts(Values& values, std::span<const int> outer) {
    for (const Part& part : kernel_.parts) {
      open_serial_loops(unit_, values, part);
      open_part(unit_, kernel_, part, outer);
      if (part.row_test == ir::no_value) {
        print_row(values, part);
      } else {
        Values inner = values;
        code_.open("if ({})", inner(part.row_test));
        print_row(inner, part);
        code_.close();
      }
      code_.close(1 + static_cast<std::size_t>(part.closes));
    }
  }

  void print_row(Values values, const Part& part) {
    const std::string name = ir::variable_name(axis_);
    const std::string first = unit_.number(part.box[axis_].first);
    const std::string end = unit_.number(part.box[axis_].end());
    code_.line("const i64 first = first_{0} > {1} ? first_{0} : {1}, end = end_{0} < {2} ? end_{0} : {2};", name, first,
               end);
    const bool folds_here = kernel_.fold && !kernel_.fold->across_lanes;
    if (!part.vectorizes) {
      code_.open("for (i64 {0} = first; {0} < end; ++{0})", name);
      values.bind_variable(axis_, name);
      if (folds_here) code_.line("auto& total = totals[{}];", name);
      const std::string lane = fmt::format("totals[{} % {}]", name, vectors_.lanes());
      if (has_fixed_lanes()) code_.line("auto total = {};", lane);
      print_point(unit_, values, kernel_, part);
      if (has_fixed_lanes()) code_.line("{} = total;", lane);
      return code_.close();
    }

    code_.open("if (first < end)");
    values.hoist(part.roots(), ir::bit(axis_));
    // One masked vector, then whole ones for as long as they fit, and so on. A single copy of each serves all.
    code_.open("for (i64 x = first, count = {}; x < end;)", cells_before_alignment(values, part));
    code_.open("if (count > 0)");
    code_.line("if (count > end - x) count = end - x;");
    print_vector(values, part, "count");
    code_.line("x += count;");
    code_.close();
    print_whole_vectors(values, part);
    code_.line("count = {};", vectors_.lanes());
    code_.close(2);
  }

  void print_whole_vectors(const Values& values, Part part) {
    const ir::Interval run = schedule::run_between_seams(unit_.graph, part, axis_);
    const bool has_seams = run != part.box[axis_];
    const char* stop = has_seams ? "stop" : "end";
    if (has_seams) {
      code_.line("const i64 stop = x < {0} ? x : end < {1} ? end : {1};", unit_.number(run.first),
                 unit_.number(run.end()));
      part.box[axis_] = run;
      part.specialize(unit_.graph);
    }
    if (!kernel_.fold && is_one_long_chain(unit_.graph, part, axis_)) print_interleaved(values, part, stop);
    code_.open("for (; x + {0} <= {1}; x += {0})", vectors_.lanes(), stop);
    print_prefetches(values, part);
    print_vector(values, part, "");
    code_.close();
  }

  /// Several vectors at once, operation by operation, so that their chains overlap.
  void print_interleaved(const Values& outer, const Part& part, const char* stop) {
    const int together = unit_.target.vector_registers / 4;
    code_.open("for (; x + {0} <= {1}; x += {0})", together * vectors_.lanes(), stop);
    std::vector<VectorValues> copies;
    for (int copy = 0; copy < together; ++copy)
      copies.emplace_back(outer, vectors_, axis_, fmt::format("(x + {})", copy * vectors_.lanes()));
    for (const ir::Value value : stored_values(unit_.graph, part)) {
      for (VectorValues& values : copies) values(value);
    }
    for (VectorValues& values : copies) {
      for (const Store& store : part.stores) print_store(values, store, store.value, "");
    }
    code_.close();
  }

  /// A sum has no stores to keep memory busy, and the processor's own prefetching stops at each page.
  void print_prefetches(const Values& outer, const Part& part) {
    constexpr int bytes_ahead = 2048;
    if (!kernel_.fold) return;
    VectorValues values(outer, vectors_, axis_, "x");
    std::set<int> streams;
    for (const ir::Value load : unit_.graph.loads(part.roots())) {
      const bool is_large = std::cmp_greater(unit_.program.field_of(load).layout.bytes(), unit_.target.l2_bytes);
      if (is_large && unit_.graph.stride(unit_.graph[load].in[0], axis_) == 1 &&
          streams.insert(unit_.graph[load].id()).second) {
        code_.line("__builtin_prefetch((const u8*)({}) + {});", values.address(load, false), bytes_ahead);
      }
    }
  }

  std::string cells_before_alignment(const Values& values, const Part& part) {
    // A reduction's lanes must not depend on addresses, or its rounding would.
    if (has_fixed_lanes()) return fmt::format("-first & {}", vectors_.lanes() - 1);
    if (kernel_.fold || part.stores.empty()) return "0";
    const ir::Value element = part.stores[0].element;
    const std::string address = VectorValues(values, vectors_, axis_, "first").address(element, true);
    return fmt::format("end - first < {} ? 0 : -(u64)({}) / {} % {}", 4 * vectors_.lanes(), address,
                       ir::size_of(unit_.graph[element].type), vectors_.lanes());
  }

  void print_vector(const Values& outer, const Part& part, const std::string& count) {
    VectorValues values(outer, vectors_, axis_, "x", count);
    if (part.term != ir::no_value) gather(values, part, count);
    for (const Store& store : part.stores) values(store.value);
    for (const Store& store : part.stores) print_store(values, store, store.value, count);
  }

  void print_store(VectorValues& values, const Store& store, ir::Value value, const std::string& count) {
    const DType type = unit_.graph[store.element].type;
    const std::string vector = values.vector(value);
    const std::string address = values.address(store.element, true);
    if (store.mode != Store::Mode::bypass_cache) return code_.line("{}", vectors_.store(type, address, vector, count));
    bypasses_cache_ = true;
    const std::string whole = vectors_.store_past_cache(type, address, vector);
    if (count.empty()) return code_.line("{}", whole);
    code_.line("if ({} == {}) {} else {}", count, vectors_.lanes(), whole,
               vectors_.store(type, address, vector, count));
  }

  void gather(VectorValues& values, const Part& part, const std::string& count) {
    const DType type = kernel_.fold->type;
    std::string term = values.vector(part.term);
    if (!kernel_.fold->across_lanes) {
      const std::string sum =
          vectors_.operation(kernel_.fold->combine, type, {vectors_.load(type, "totals + x"), term});
      return code_.line("{}", vectors_.store(type, "totals + x", sum, count));
    }
    if (!count.empty() && has_fixed_lanes()) {
      return code_.line("for (int l = 0; l < {}; ++l) totals[(x + l) % {}] += {}[l];", count, vectors_.lanes(),
                        values.declare(vectors_.type(type), term));
    }
    if (!count.empty()) {
      const DType mask = vectors_.mask_type();
      const std::string exists =
          vectors_.operation(ir::Op::less, mask, {vectors_.ramp(mask, "0"), vectors_.splat(mask, count)});
      term =
          values.declare(vectors_.type(type),
                         vectors_.operation(ir::Op::select, type,
                                            {exists, term, vectors_.splat(type, identity_of(unit_, *kernel_.fold))}));
    }
    code_.line("totals = {};", vectors_.operation(kernel_.fold->combine, type, {"totals", term}));
  }

  Unit& unit_;
  Code& code_;
  const schedule::LoopKernel& kernel_;
  Vectors vectors_;
  int axis_;
  bool bypasses_cache_ = false;
};

}  // namespace

Emitted emit_cpu_loops(Unit& unit, const schedule::LoopKernel& kernel, const std::string& name) {
  return CpuLoops(unit, kernel).emit(name);
}

}  // namespace shoal::emit

#include "schedule/loops/reduce.hpp"

#include <ranges>
#include <utility>

#include "schedule/loops/flatten.hpp"

namespace shoal::schedule {
namespace {

using ir::Op;
using ir::Stage;
using ir::Value;

constexpr std::int64_t most_terms_in_chunk = 32768;
/// So few are quick to add in any order.
constexpr std::int64_t few_terms = 4096;
/// Rows of partial results start on multiples of this, so that every turn's lie alike.
constexpr std::int64_t row_multiple = 16;

std::int64_t terms_per_chunk(const ir::Graph& graph, const LoopKernel& kernel, const Target& target,
                             std::int64_t points) {
  if (target.is_gpu()) {
    // A chunk is a block's work if the lanes share it, and else a thread's. So many of either fill a large card.
    constexpr std::int64_t enough_blocks = 2048, enough_threads = 1 << 18, too_few_to_share = 20'000;
    if (!kernel.fold->across_lanes) return std::clamp<std::int64_t>(points / enough_threads, 32, 1024);
    // Terms that take work are shared sooner, where that can't change the result.
    constexpr std::size_t few_values = 8;
    const bool are_costly = kernel.fold->term_bytes == 0 && graph.walk_to_loads(kernel.roots()).size() > few_values;
    const std::int64_t shrinking = are_costly ? 4 : 1;
    return points < too_few_to_share / shrinking
               ? points
               : std::clamp<std::int64_t>(points / enough_blocks, 4096 / shrinking, most_terms_in_chunk);
  }
  if (kernel.fold->across_lanes) return most_terms_in_chunk;
  std::int64_t columns = 1;
  for (const int axis : kernel.axes) columns *= kernel.domain[axis].count();
  return std::clamp<std::int64_t>(most_terms_in_chunk / columns, 64, 4096);
}

/// Sets the tiles of the folded axes, and returns how many chunks that makes.
std::int64_t cut_into_chunks(LoopKernel& kernel, std::int64_t room) {
  std::int64_t chunks = 1;
  for (const int axis : kernel.fold->axes | std::views::reverse) {
    const std::int64_t length = kernel.domain[axis].count();
    const bool holds_lanes = kernel.fold->across_lanes && axis == kernel.lane_axis();
    kernel.tile(axis) = 2 * room > length ? length : holds_lanes ? ir::round_up(room, 64) : room;
    room = std::max<std::int64_t>(room / kernel.tile(axis), 1);
    chunks *= kernel.tiles_along(axis).count();
  }
  return chunks;
}

DType type_of_total(const ir::Graph& graph, const Stage& reduction) {
  return graph[reduction.value].type == DType::boolean ? DType::int32 : graph[reduction.value].type;
}

Value finished(ir::Graph& graph, const Stage& reduction, Value total) {
  if (reduction.divisor != 1) {
    const Value divisor = graph.cast(graph.integer(reduction.divisor), DType::float64);
    total = graph.apply(Op::div, {graph.cast(total, DType::float64), divisor});
  }
  return graph.cast(total, graph[reduction.target].type);
}

Value padded_temporary(ir::Program& program, const ir::Box& box, const std::vector<int>& axes, DType type) {
  const Value element = program.temporary_over(box, axes, type, "partial");
  ir::Layout& layout = program.field(program.graph[element].id()).layout;
  Shape shape = layout.shape;
  if (shape.rank() > 1) shape[shape.size() - 1] = ir::round_up(shape[shape.size() - 1], row_multiple);
  const Shape unpadded = std::exchange(layout, ir::Layout::dense(type, shape)).shape;
  layout.shape = unpadded;
  return element;
}

/// The kernel, not yet cut into chunks.
LoopKernel fold_into(ir::Program& program, const Stage& reduction, std::vector<Part> parts, const Store& result,
                     std::int64_t chunks, std::optional<bool> across_lanes) {
  const DType type = type_of_total(program.graph, reduction);
  for (Part& part : parts) {
    if (part.term != ir::no_value) part.term = program.graph.cast(part.term, type);
    part.box[ir::chunk_variable] = ir::Interval::below(chunks);
  }
  LoopKernel kernel{.parts = std::move(parts),
                    .fold = Fold{reduction.combine.value(), type, ir::variables_in(reduction.folded), false, result}};
  if (is_ordered_sum(program, reduction)) {
    const ir::Node& term = program.graph[reduction.value];
    const bool is_widened = term.op == Op::cast && program.graph[term.in[0]].type == DType::float32;
    kernel.fold->term_bytes = ir::size_of(is_widened ? DType::float32 : type);
    kernel.fold->ignores_layout = !across_lanes && reduction.box.points() <= few_terms;
  }
  flatten(program, kernel);
  if (across_lanes) kernel.fold->across_lanes = *across_lanes && !kernel.fold->axes.empty();
  if (kernel.axes.empty()) kernel.axes = {ir::chunk_variable};
  return kernel;
}

/// With `is_rest`, each turn's terms are taken as they would be alone.
Actions plan_in_chunks(const Builder& builder, const Stage& reduction, std::vector<Part> parts, Stages sources,
                       bool is_rest) {
  ir::Program& program = builder.program;
  ir::Graph& graph = program.graph;
  const DType type = type_of_total(graph, reduction);
  const Value total = graph.leaf(Op::total, type);
  LoopKernel kernel = fold_into(program, reduction, parts, {reduction.target, finished(graph, reduction, total)}, 1,
                                is_rest ? std::optional(true) : std::nullopt);
  const std::int64_t points = kernel.domain.points() / (is_rest ? reduction.box[0].count() : 1);
  const std::int64_t chunks = cut_into_chunks(kernel, terms_per_chunk(graph, kernel, builder.target, points));
  if (chunks == 1) return {builder.launch_loops("reduce", std::move(kernel), sources)};

  // The first folded coordinate runs over the chunks.
  Stage rest = reduction;
  const std::vector<int> folded = ir::variables_in(reduction.folded);
  for (const int axis : folded) rest.box[axis] = {};
  rest.box[folded[0]] = ir::Interval::below(chunks);
  std::vector<int> axes = ir::variables_in(ir::uses_coordinates & ~reduction.folded);
  axes.insert(kernel.fold->across_lanes ? axes.end() : axes.begin(), folded[0]);
  rest.value = padded_temporary(program, rest.box, axes, type);

  // Where the partial results lie can change which kept axes merge, but not the folded ones.
  const Value partial = graph.substitute(rest.value, folded[0], graph.variable(ir::chunk_variable));
  LoopKernel split =
      fold_into(program, reduction, std::move(parts), {partial, total}, chunks, kernel.fold->across_lanes);
  split.tiles = kernel.tiles;
  Actions actions{builder.launch_loops("reduce", std::move(split), sources)};
  append(actions, plan_in_chunks(builder, rest, {{.box = rest.box, .term = rest.value}}, {&rest, 1}, is_rest));
  return actions;
}

bool takes_whole_grid(const Stage& reduction) {
  const int rank = std::popcount(reduction.folded);
  bool is_whole = reduction.folded == ir::bit(rank) - 1 && rank > 0;
  for (int axis = 0; axis < ir::max_coordinates; ++axis)
    is_whole = is_whole && reduction.box[axis].first == 0 && (axis < rank || reduction.box[axis].is_point());
  return is_whole && rank < max_rank;
}

}  // namespace

bool is_ordered_sum(const ir::Program& program, const Stage& reduction) {
  return reduction.combine == Op::add && ir::is_float(program.graph[reduction.value].type);
}

std::int64_t segment_of(const Builder& builder, const Stage& reduction) {
  constexpr std::int64_t fewest_points = 1024, shortest_row = 16, longest_segment = 64;
  /// So many columns fill a large GPU, and so many segments let a march be shared out.
  constexpr std::int64_t enough_columns = 1 << 17, enough_segments = 8;
  const ir::Graph& graph = builder.program.graph;
  const int last = std::popcount(reduction.folded) - 1;
  const std::int64_t points = reduction.box.points(), rows = reduction.box[0].count();
  if (!is_ordered_sum(builder.program, reduction) || !takes_whole_grid(reduction) || last < 1 || rows < 2 ||
      points < fewest_points || reduction.box[last].count() < shortest_row) {
    return 0;
  }
  const auto is_transposed = [&](Value load) {
    return graph[load].arity > 1 && graph[load].varies_with(last) &&
           graph[graph[load].in[graph[load].arity - 1U]].varies_with(0);
  };
  if (std::ranges::any_of(builder.program.reads(reduction), is_transposed)) return 0;
  const std::int64_t most = std::min(rows / enough_segments, builder.target.is_gpu() ? points / enough_columns : rows);
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(most, 1, longest_segment))));
}

bool must_keep_loads(const Builder& builder, const Stage& stage) {
  const auto moves = [&](int axis) { return !stage.box[axis].is_point(); };
  return stage.kind == Stage::Kind::reduce && is_ordered_sum(builder.program, stage) &&
         stage.box.points() > few_terms && std::ranges::count_if(ir::variables_in(stage.folded), moves) > 1;
}

bool can_be_fed(const Builder& builder, const Stage& reduction) {
  return takes_whole_grid(reduction) && builder.program.field_of(reduction.target).rank() == 0 &&
         (!is_ordered_sum(builder.program, reduction) || segment_of(builder, reduction) > 0);
}

Shape columns_of(const Stage& reduction, std::int64_t segment) {
  Shape shape;
  for (const int axis : ir::variables_in(reduction.folded))
    shape.push_back(ir::ceil_div(reduction.box[axis].count(), axis == 0 ? segment : 1));
  return shape;
}

Partials make_partials(ir::Program& program, const Stage& reduction, std::int64_t turns, const Shape& each_turn) {
  const DType type = type_of_total(program.graph, reduction);
  Shape shape{turns};
  for (const std::int64_t length : each_turn) shape.push_back(length);
  Shape padded = shape;
  padded[shape.size() - 1] = ir::round_up(shape[shape.size() - 1], row_multiple);
  ir::Layout layout = ir::Layout::dense(type, padded);
  layout.shape = shape;

  Partials partials{program.add_temporary(layout, "partial"), reduction};
  for (int axis = 0; axis < ir::max_coordinates; ++axis)
    partials.rest.box[axis] = program.field(partials.field).extent()[axis];
  partials.rest.value = program.own_cell(partials.field);
  partials.rest.folded = ir::bit(shape.rank()) - 2;
  return partials;
}

Actions plan_rest(const Builder& builder, const Stage& rest) {
  return plan_in_chunks(builder, rest, {{.box = rest.box, .term = rest.value}}, {&rest, 1}, true);
}

Actions plan_reduction(const Builder& builder, const Stage& reduction, std::vector<Part> parts, Stages sources) {
  const std::int64_t segment = segment_of(builder, reduction);
  if (segment == 0) return plan_in_chunks(builder, reduction, std::move(parts), sources, false);

  ir::Graph& graph = builder.program.graph;
  const Shape columns = columns_of(reduction, segment);
  const Partials partials = make_partials(builder.program, reduction, 1, columns);
  std::vector<Value> indices{ir::Graph::zero, graph.variable(segment == 1 ? 0 : ir::chunk_variable)};
  for (int axis = 1; axis < columns.rank(); ++axis) indices.push_back(graph.variable(axis));
  const Value element = graph.load(partials.field, DType::float64, indices);
  LoopKernel kernel;
  if (segment == 1) {
    kernel.parts = std::move(parts);
    kernel.parts[0].stores.push_back({element, std::exchange(kernel.parts[0].term, ir::no_value)});
    flatten(builder.program, kernel);
  } else {
    Stage first_axis = reduction;
    first_axis.folded = ir::bit(0);
    kernel = fold_into(builder.program, first_axis, std::move(parts), {element, graph.leaf(Op::total, DType::float64)},
                       columns[0], false);
    kernel.tile(0) = segment;
  }
  Actions actions{builder.launch_loops("reduce", std::move(kernel), sources)};
  append(actions, plan_rest(builder, partials.rest));
  return actions;
}

}  // namespace shoal::schedule

// The reduce schedule. How a reduction is cut into chunks depends on its shape and the kind of device alone, so its
// result is the same for any number of threads.
#include <ranges>

#include "plan/flatten.hpp"
#include "plan/loop_schedules.hpp"

namespace shoal::plan {
namespace {

using ir::Op;
using ir::Statement;
using ir::Value;

std::int64_t terms_per_chunk(const LoopKernel& kernel, const Target& target) {
  constexpr std::int64_t most = 32768;
  const std::int64_t points = kernel.domain.points();
  if (target.is_gpu()) {
    // A chunk is a block's work if the lanes share it, and else a thread's. So many of either fill a large card.
    constexpr std::int64_t enough_blocks = 2048, enough_threads = 1 << 18;
    return kernel.fold->across_lanes ? std::clamp<std::int64_t>(points / enough_blocks, 4096, most)
                                     : std::clamp<std::int64_t>(points / enough_threads, 32, 1024);
  }
  if (kernel.fold->across_lanes) return most;
  // A vector walks down the rows of its chunk, and the processor prefetches only so many rows at once.
  const std::int64_t row = kernel.axes.empty() ? 1 : kernel.domain[kernel.axes.back()].count();
  return std::clamp<std::int64_t>(most / row, 32, 4096);
}

/// Sets the tiles of the folded axes, and returns how many chunks that makes.
std::int64_t cut_into_chunks(LoopKernel& kernel, const Target& target) {
  std::int64_t room = terms_per_chunk(kernel, target);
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

Value finished(ir::Graph& graph, const Statement& reduction, Value total) {
  if (reduction.divisor != 1) {
    const Value divisor = graph.cast(graph.integer(reduction.divisor), DType::float64);
    total = graph.apply(Op::div, {graph.cast(total, DType::float64), divisor});
  }
  return graph.cast(total, graph[reduction.target].type);
}

/// The reduction of the partial results, with the first folded coordinate running over the chunks.
Statement over_partials(ir::Program& program, const Statement& reduction, std::int64_t chunks, DType type,
                        bool chunks_last) {
  Statement next = reduction;
  const std::vector<int> folded = ir::variables_in(reduction.folded);
  for (const int axis : folded) next.box[axis] = {};
  next.box[folded[0]] = ir::Interval::below(chunks);
  std::vector<int> axes = ir::variables_in(ir::uses_coordinates & ~reduction.folded);
  axes.insert(chunks_last ? axes.end() : axes.begin(), folded[0]);
  next.value = program.temporary_over(next.box, axes, type, "partial");
  return next;
}

/// The kernel, not yet cut into chunks.
LoopKernel fold_into(ir::Program& program, const Statement& reduction, std::span<const Statement> producers, Value term,
                     const Store& result) {
  LoopKernel kernel{.fold = Fold{*reduction.combine, ir::variables_in(reduction.folded), false, result}};
  for (const Statement& producer : producers) add_statement(program, kernel.parts, producer, true);
  Part& part = producers.empty() ? kernel.parts.emplace_back() : kernel.parts[0];
  program.graph.rewrite({&term, 1}, [&](Value old, Value rebuilt) {
    const auto stored = std::ranges::find(part.stores, old, &Store::element);
    return stored == part.stores.end() ? rebuilt : stored->value;
  });
  part.box = reduction.box;
  part.term = term;
  flatten(program, kernel);
  return kernel;
}

/// Whether `next` copies each element of the reduction's result to one place.
bool is_plain_copy(const ir::Graph& graph, const Statement& reduction, const Statement& next) {
  if (next.kind != Statement::Kind::assign || graph[next.value].op != Op::load) return false;
  const ir::Node& copied = graph[next.value];
  ir::Uses seen = 0;
  for (std::size_t axis = 0; axis < copied.arity && copied.a == graph[reduction.target].a; ++axis) {
    const ir::Node& from = graph[graph[reduction.target].in[axis]];
    const ir::Node& to = graph[copied.in[axis]];
    if (from.op != Op::variable || to.op != Op::variable || (seen & to.uses) != 0 ||
        (to.uses & ir::uses_coordinates) == 0 || next.box[to.id()] != reduction.box[from.id()]) {
      return false;
    }
    seen |= to.uses;
  }
  ir::Box rest = next.box;
  for (const int axis : ir::variables_in(seen)) rest[axis] = {};
  return copied.a == graph[reduction.target].a && rest.points() == 1 && (graph[next.target].uses & ir::uses_check) == 0;
}

}  // namespace

void plan_reduction(Builder& builder, const Statement& reduction, std::vector<Action>& actions,
                    std::vector<Statement> producers) {
  ir::Program& program = builder.program();
  ir::Graph& graph = program.graph;
  const bool on_masks = graph[reduction.value].type == DType::boolean;
  const Value term = on_masks ? graph.cast(reduction.value, DType::int32) : reduction.value;
  const Value total = graph.leaf(Op::total, graph[term].type);
  LoopKernel kernel =
      fold_into(program, reduction, producers, term, {reduction.target, finished(graph, reduction, total)});

  std::optional<Statement> rest;
  if (const std::int64_t chunks = cut_into_chunks(kernel, builder.target); chunks > 1) {
    rest = over_partials(program, reduction, chunks, graph[term].type, kernel.fold->across_lanes);
    const Value partial =
        graph.substitute(rest->value, std::countr_zero(reduction.folded), graph.variable(ir::chunk_variable));
    Statement chunked = reduction;
    chunked.box[ir::chunk_variable] = ir::Interval::below(chunks);
    // Where the partial results lie can change which kept axes merge, but not the folded ones.
    LoopKernel split = fold_into(program, chunked, producers, term, {partial, total});
    split.fold->across_lanes = kernel.fold->across_lanes;
    split.tiles = kernel.tiles;
    kernel = std::move(split);
  }
  if (kernel.axes.empty()) kernel.axes = {ir::chunk_variable};
  if (!kernel.fold->across_lanes) kernel.parts[0].stores = {kernel.fold->result};
  producers.push_back(reduction);
  actions.push_back(builder.launch_loops("reduce", std::move(kernel), producers));
  if (rest) plan_reduction(builder, *rest, actions);
}

void forward_reductions(ir::Program& program) {
  ir::Graph& graph = program.graph;
  std::vector<int> readers(program.buffers.size());
  ir::for_each_statement(program.statements, [&](const Statement& statement) {
    if (!statement.stores()) return;
    for (const Value load : program.reads(statement)) ++readers[static_cast<std::size_t>(graph[load].id())];
  });

  std::vector<Statement>& statements = program.statements;
  for (std::size_t at = 0; at + 1 < statements.size(); ++at) {
    Statement& reduction = statements[at];
    const Statement& copy = statements[at + 1];
    if (reduction.kind != Statement::Kind::reduce || !is_plain_copy(graph, reduction, copy)) continue;
    const bool reads_result = std::ranges::any_of(program.reads(reduction),
                                                  [&](Value load) { return graph[load].a == graph[copy.target].a; });
    if (reads_result || !program.buffer_of(reduction.target).temporary ||
        program.buffer_of(copy.target).alias_group >= 0 || program.reads(copy).size() != 1 ||
        readers[static_cast<std::size_t>(graph[reduction.target].id())] != 1) {
      continue;
    }
    ir::Graph::Substitution renaming = ir::Graph::no_substitution();
    std::fill_n(renaming.begin(), ir::first_counter, ir::Graph::zero);
    for (std::size_t axis = 0; axis < graph[copy.value].arity; ++axis) {
      renaming[static_cast<std::size_t>(graph[graph[copy.value].in[axis]].id())] = graph[reduction.target].in[axis];
    }
    reduction.target = copy.target;
    graph.substitute({&reduction.target, 1}, renaming);
    statements.erase(statements.begin() + static_cast<std::ptrdiff_t>(at) + 1);
  }
}

}  // namespace shoal::plan

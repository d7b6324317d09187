#include "schedule/tiles/tiled_kernel.hpp"

#include "schedule/frames.hpp"
#include "schedule/loops/reduce.hpp"
#include "schedule/tiles/build_chain.hpp"
#include "schedule/tiles/cpu/layout.hpp"
#include "support/fail.hpp"

namespace shoal::schedule {
namespace {

using ir::Stage;
using ir::Value;

/// Whether a kernel reads the array of an input at no cell but the one that it writes.
bool is_read_at_own_cell(const ir::Graph& graph, const Chain& chain, int input, const ir::Box& reach) {
  const int field = graph[chain[input].element].id();
  std::vector<Value> roots;
  for (const Chain::Field& other : chain.fields) roots.insert(roots.end(), {other.value, other.element});
  return reach == ir::Box() &&
         std::ranges::count(graph.loads(roots), field, [&](Value load) { return graph[load].id(); }) == 1;
}

void write_in_place(const Builder& builder, const Group& group, TiledGroup& tiled) {
  ir::Program& program = builder.program;
  ir::Graph& graph = program.graph;
  Chain& chain = tiled.chain;
  const std::vector<ir::Box> reaches = chain.reaches(graph);
  for (const bool only_kin : {true, false}) {
    for (Chain::Output& output : chain.outputs) {
      const ir::Field& result = program.field_of(output.element);
      const std::vector<int> inputs = chain.inputs();
      const auto input = std::ranges::find_if(inputs, [&](int candidate) {
        const Value element = chain[candidate].element;
        return output.input < 0 && graph[element].in == graph[output.element].in && group.dies(graph[element].id()) &&
               program.field_of(element).can_trade_with(result) && chain.successor(candidate) == nullptr &&
               (!only_kin || program.field_of(element).version_of == result.version_of) &&
               is_read_at_own_cell(graph, chain, candidate, reaches[static_cast<std::size_t>(candidate)]);
      });
      if (input == inputs.end()) continue;
      output.input = *input;
      Value& element = chain.fields[static_cast<std::size_t>(*input)].element;
      tiled.handovers.push_back({graph[element].id(), graph[output.element].id()});
      element = output.element;
    }
  }
}

PointTable::Columns columns_along(const Builder& builder, const Chain& chain, const Tiling& tiling, int axis) {
  const Cut& cut = tiling.cuts[axis];
  if (builder.target.is_gpu())
    return {axis, cut.first, cut.stride, cut.count, axis == tiling.lane_axis ? tiling.width() : tiling.height()};
  const std::int64_t halo = tiling.depth * chain.reach(builder.program.graph)[axis].count();
  return {axis, cut.first - halo, cut.stride, cut.count, cut.stride + 2 * halo};
}

/// Gives the sink of a reduction its partial results, and returns the stage that finishes them.
Stage add_partials(const Builder& builder, const Stage& reduction, const Tiling& tiling, Chain& chain,
                   Chain::Sink& sink) {
  ir::Graph& graph = builder.program.graph;
  if (sink.kind == Chain::Sink::Kind::totals) {
    const std::int64_t totals = !builder.target.is_gpu() ? cpu_tile_multiple : tiling.totals(builder.target);
    const Partials partials = make_partials(builder.program, reduction, tiling.depth, {tiling.tiles() * totals});
    sink.element = builder.program.own_cell(partials.field);
    return partials.rest;
  }
  const Shape columns = columns_of(reduction, sink.segment);
  const Partials partials = make_partials(builder.program, reduction, tiling.depth, columns);
  std::vector<Value> indices{ir::Graph::zero};
  for (int axis = 0; axis < columns.rank(); ++axis) indices.push_back(graph.variable(axis));
  sink.element = graph.load(partials.field, DType::float64, indices);
  const Value turn = graph.apply(ir::Op::sub, {graph.variable(chain.counter), graph.variable(ir::pass_variable)});
  sink.offset = graph.affine(turn, tiling.depth > 1 ? builder.program.field(partials.field).layout.strides[0] : 0, 0);
  return partials.rest;
}

}  // namespace

TiledGroup tile_group(const Builder& builder, const Group& group) {
  const ir::Program& program = builder.program;
  TiledGroup tiled{.sources = {group.stages.begin(), group.stages.end()}};
  ChainRequest request;
  std::vector<Stage> stages;
  for (const Stage& stage : group.stages) {
    if (const std::optional<Shape> frame = frame_of(program, stage)) {
      request.tapes.push_back({stage, in_first_frame(builder.program, stage, frame->rank())});
      tiled.handovers.push_back({stage.base, program.target_of(stage)});
      continue;
    }
    stages.push_back(stage);
    // A stage that checks an index is stored, so that the check is made.
    const bool is_output = group.live.contains(program.target_of(stage)) || (program.uses(stage) & ir::uses_check) != 0;
    if (stage.kind == Stage::Kind::reduce) tiled.reductions.push_back(stage);
    if (stage.kind != Stage::Kind::reduce && is_output) request.outputs.push_back(program.target_of(stage));
  }
  if (stages.empty()) throw NoTile{"it only copies frames"};
  request.stages = stages;
  const Embedding embedding(builder.program, stages, {});
  for (const ChainRequest::Tape& tape : request.tapes) {
    const auto reads_it = [&](const Stage& stage) {
      return program.target_of(stage) != program.target_of(tape.stage) &&
             program.inputs(stage).contains(tape.stage.base);
    };
    if (!group.dies(tape.stage.base) || std::ranges::any_of(group.stages, reads_it))
      throw NoTile{describe(program, tape.stage) + " writes an array that is still read"};
    if (frame_of(program, tape.stage)->rank() != embedding.frame.rank ||
        ir::hull(embedding.frame.whole(), tape.stage.box) != embedding.frame.whole())
      throw NoTile{describe(program, tape.stage) + " is on a larger grid"};
  }
  tiled.chain = build_chain(builder, embedding, request);
  write_in_place(builder, group, tiled);
  return tiled;
}

Actions plan_tiled(const Builder& builder, const TiledGroup& group, const Tiling& tiling) {
  ir::Program& program = builder.program;
  ir::Graph& graph = program.graph;
  const bool is_gpu = builder.target.is_gpu();
  Chain chain = group.chain;
  std::vector<Stage> rests;
  for (const Stage& reduction : group.reductions)
    rests.push_back(add_partials(builder, reduction, tiling, chain, chain.sinks[rests.size()]));

  TiledKernel kernel{.chain = unrolled(graph, chain, tiling.granule()), .tiling = tiling};
  if (tiling.depth > tiling.granule() && !kernel.chain.reads_every_output())
    internal_error("a chain that repeats does not read all that it writes");
  kernel.lags =
      choose_lags(graph, kernel.chain, tiling.march_axis, is_gpu ? tiling.groups > 1 : tiling.depth > 1, is_gpu);
  if (!is_gpu) {
    constexpr int page_bytes = 4096;
    const SlotSize slot = slot_size(chain, chain.reach(graph), chain.needed(), tiling);
    const std::int64_t bytes = CpuLayout(graph, chain, tiling, kernel.lags).bytes_per_cell * slot.rows * slot.pitch;
    kernel.scratch = program.add_temporary(
        ir::Layout::dense(DType::boolean, {builder.target.units, ir::round_up(bytes, page_bytes)}), "rings");
  }
  if (!group.sites.empty()) {
    kernel.points = {chain.frame, group.sites, tiling.march_axis,
                     columns_along(builder, chain, tiling, tiling.row_axis),
                     columns_along(builder, chain, tiling, tiling.lane_axis)};
    kernel.point_field = program.add_temporary(ir::Layout::dense(DType::int32, {kernel.points->words()}), "points");
  }

  Actions actions{
      builder.launch(tiling.schedule == Schedule::stream ? "stream" : "resident", std::move(kernel), group.sources)};
  actions[0].handovers = group.handovers;
  for (const Stage& rest : rests) append(actions, plan_rest(builder, rest));
  return actions;
}

}  // namespace shoal::schedule

#include "plan/tiled_kernel.hpp"

#include <utility>

#include "plan/cpu_layout.hpp"
#include "support/fail.hpp"

namespace shoal::plan {

bool can_write_in_place(const ir::Graph& graph, const Chain& chain, const Chain::Output& output) {
  return output.input < 0 || chain.reaches(graph)[static_cast<std::size_t>(output.input)] == ir::Box();
}

std::vector<Action> plan_tiled(Builder& builder, const Chain& chain, const Tiling& tiling,
                               std::span<const ir::Statement> statements) {
  ir::Graph& graph = builder.graph();
  const bool is_gpu = builder.target.is_gpu();
  TiledKernel kernel{.chain = unrolled(graph, chain, tiling.granule()), .tiling = tiling};
  if (tiling.depth > tiling.granule() && !kernel.chain.reads_every_output())
    internal_error("a chain that repeats does not read all that it writes");
  kernel.lags =
      choose_lags(graph, kernel.chain, tiling.march_axis, is_gpu ? tiling.groups > 1 : tiling.depth > 1, is_gpu);
  if (!is_gpu) {
    constexpr int page_bytes = 4096;
    const SlotSize slot = slot_size(chain, chain.reach(graph), chain.needed(), tiling);
    const std::int64_t bytes = CpuLayout(graph, chain, tiling, kernel.lags).bytes_per_cell * slot.rows * slot.pitch;
    kernel.scratch = builder.program().add_temporary(
        ir::Layout::dense(DType::boolean, {builder.target.units, ir::round_up(bytes, page_bytes)}), "rings");
  }

  std::vector<Action> actions(1);
  for (const Chain::Output& output : chain.outputs) {
    const bool in_place = tiling.depth == 1 && can_write_in_place(graph, chain, output);
    kernel.destinations.push_back(in_place ? output.buffer : builder.spares.of(builder.program(), output.buffer));
    if (!in_place)
      actions.push_back({.kind = Action::Kind::swap, .swapped = {output.buffer, kernel.destinations.back()}});
  }
  actions[0] =
      builder.launch(tiling.schedule == Schedule::stream ? "stream" : "resident", std::move(kernel), statements);
  return actions;
}

}  // namespace shoal::plan

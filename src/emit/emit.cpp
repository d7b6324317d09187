#include "emit/emit.hpp"

#include "emit/common/loops.hpp"
#include "emit/common/tiles.hpp"

namespace shoal::emit {

Emitted emit_kernel(schedule::Plan& plan, const schedule::Kernel& kernel, const Target& target,
                    const Settings& settings) {
  Unit unit(plan.program, target, {settings.options, settings.generic || kernel.is_generic});
  if (kernel.condition != ir::no_value) unit.code.line("if (!{}) return;", Values(unit)(kernel.condition));
  if (const auto* tiled = std::get_if<schedule::TiledKernel>(&kernel.body)) {
    const auto emit = !target.is_gpu()          ? emit_cpu_stream
                      : tiled->tiling.has_rings ? emit_gpu_rings
                      : tiled->tiling.marches() ? emit_gpu_march
                                                : emit_gpu_resident;
    return emit(unit, *tiled, kernel.name);
  }
  const auto& loops = std::get<schedule::LoopKernel>(kernel.body);
  const auto emit = !target.is_gpu() ? emit_cpu_loops : loops.is_for_blocks ? emit_gpu_ordered_scatter : emit_gpu_loops;
  return emit(unit, loops, kernel.name);
}

}  // namespace shoal::emit

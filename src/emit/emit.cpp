#include "emit/emit.hpp"

#include "emit/loops.hpp"
#include "emit/tiles.hpp"

namespace shoal::emit {

Emitted emit_kernel(plan::Plan& plan, const plan::Kernel& kernel, const Target& target, const Settings& settings) {
  Unit unit(plan.program, target, settings);
  if (const auto* tiled = std::get_if<plan::TiledKernel>(&kernel.body)) {
    const auto emit = !target.is_gpu() ? emit_cpu_stream : tiled->tiling.marches() ? emit_gpu_march : emit_gpu_still;
    return emit(unit, *tiled, kernel.name);
  }
  const auto& loops = std::get<plan::LoopKernel>(kernel.body);
  return target.is_gpu() ? emit_gpu_loops(unit, loops, kernel.name) : emit_cpu_loops(unit, loops, kernel.name);
}

}  // namespace shoal::emit

#include "emit/emit.hpp"

#include "emit/loops.hpp"

namespace shoal::emit {

Emitted emit_kernel(plan::Plan& plan, const plan::Kernel& kernel, const Target& target, const Settings& settings) {
  Unit unit(plan.program, target, settings);
  const auto& loops = std::get<plan::LoopKernel>(kernel.body);
  return target.is_gpu() ? emit_gpu_loops(unit, loops, kernel.name) : emit_cpu_loops(unit, loops, kernel.name);
}

}  // namespace shoal::emit

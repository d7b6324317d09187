#include "transform/passes.hpp"

#include "support/interruption.hpp"

namespace shoal::transform {

void run_passes(ir::Program& program, const Settings& settings, const Observer& observe) {
  // A shorter run would spend more on copying components in and out than it gains.
  constexpr std::int64_t shortest_repacked_run = 8;
  const auto run = [&](std::string_view name, const auto& pass, bool is_wanted = true) {
    if (!is_wanted) return;
    Interruptible::check();
    pass(program);
    if (observe) observe(name, program);
  };
  const bool repeats = settings.steps > 0;
  const auto with_settings = [&](auto pass) { return [&, pass](ir::Program& given) { pass(given, settings); }; };

  run("unroll", unroll_short_loops, repeats);
  run("split components", split_components, repeats);  // Before statements on components look like a loop.
  run("roll", roll_repeats, repeats);
  run("versions", with_settings(make_versions));
  run("dead stages", remove_dead_stages);
  run("mask strides", mask_strides, repeats);
  run("wrap ghost cells", with_settings(wrap_ghost_cells), repeats);
  run("hoist", with_settings(hoist_invariants), repeats);
  run("rotate", rotate_reductions, repeats);
  // A GPU's tiles carry a second array for less than it costs them to wait for loads along their sides.
  run("keep borders", with_settings(keep_borders), repeats && !settings.is_for_gpu);
  run("prune", prune_turns, repeats);  // After all that adds or removes a carry.
  run("repack", repack_components, settings.steps >= shortest_repacked_run);
  run("place", place_fields);
}

}  // namespace shoal::transform

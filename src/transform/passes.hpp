#pragma once

#include <shoal/options.hpp>
#include <string_view>

#include "ir/program.hpp"

/// The passes, each in a file of its name. None changes a bit of any array, but for the order of a sum's terms.
namespace shoal::transform {

struct Settings {
  Options options;
  /// The length of the runs to prepare for. With 0, the stages run once, and are kept as they were written.
  std::int64_t steps = 0;
  bool is_for_gpu = false;
};

/// Is shown the program after each pass, with that pass's name.
using Observer = std::function<void(std::string_view pass, const ir::Program&)>;

/// Takes a step as it was lowered to the form that is scheduled.
void run_passes(ir::Program& program, const Settings& settings, const Observer& observe = {});

// On arrays that change in place.
void unroll_short_loops(ir::Program& program);
void split_components(ir::Program& program);
void roll_repeats(ir::Program& program);

void make_versions(ir::Program& program, const Settings& settings);

// On versions.
void remove_dead_stages(ir::Program& program);
void mask_strides(ir::Program& program);
void wrap_ghost_cells(ir::Program& program, const Settings& settings);
void hoist_invariants(ir::Program& program, const Settings& settings);
void rotate_reductions(ir::Program& program);
void keep_borders(ir::Program& program, const Settings& settings);
void prune_turns(ir::Program& program);
void repack_components(ir::Program& program);
void place_fields(ir::Program& program);

/// A loop of at most this many turns is written out, and a longer one is rolled, however it was spelt.
inline constexpr int most_unrolled_turns = 8;

}  // namespace shoal::transform

#pragma once

#include <map>

#include "plan/tiled_run.hpp"
#include "plan/time_loop.hpp"

namespace shoal::plan {

/// One of the ways to run a program.
struct Strategy {
  /// Which runs of stencils within a single step go in tiles. The others go as maps.
  enum class Tiles : std::uint8_t {
    where_likely,    ///< Those that the cost model expects to gain.
    where_possible,  ///< Also those that it expects to lose a little.
    where_certain,   ///< Only those for which maps are not worth a trial.
    nowhere,
  };

  Tiles tiles = Tiles::where_likely;
  int tiling_rank = 0;         ///< Each of those takes its likeliest tiling at 0, its next at 1, and so on.
  std::optional<Tiling> pass;  ///< With one, single steps take only what the passes leave over.
};

/// Knows the ways to run one program on one device, and lays any of them out.
class Planner {
 public:
  Planner(ir::Program program, const Target& target, const Options& options);

  /// The tilings that take several steps to a pass, by the cost model's time for a run of `steps`, the best first.
  std::vector<Tiling> passes(std::int64_t steps);
  /// Up to `most` + 1 different strategies without passes that have a chance of being the fastest, the likeliest first.
  std::vector<Strategy> single_steps(int most);
  /// The cost model's choice, among those passes and single steps.
  Strategy likeliest(std::int64_t steps, const std::vector<Tiling>& passes);
  Strategy likeliest(std::int64_t steps) { return likeliest(steps, passes(steps)); }
  /// Whether the options ask for passes, be they faster or not.
  [[nodiscard]] bool is_forced() const { return options_.schedule != Schedule::automatic || options_.depth > 1; }

  /// The cost model's time for a run.
  double seconds(const std::optional<Tiling>& pass, std::int64_t steps);
  /// A run's time, from that of one full pass and of one single step.
  [[nodiscard]] double seconds(const Tiling& pass, std::int64_t steps, double pass_seconds, double step_seconds) const;

  Plan make(const Strategy& strategy);

 private:
  [[nodiscard]] std::vector<bool> scratch_within(Statements statements) const;
  void look_for_runs();
  void look_for_loops();
  /// Null if the strategy leaves these statements to maps.
  [[nodiscard]] const TiledRun* tiled_run(Statements statements, const Strategy& strategy) const;
  [[nodiscard]] const TimeLoop& loop_for(const Tiling& pass) const { return loops_[pass.shares_stages ? 0 : 1]; }
  [[nodiscard]] std::string why_not_blocked() const;

  ir::Program program_;
  std::vector<ir::Statement> statements_;  // Normalized.
  const Target& target_;
  Options options_;
  std::optional<double> step_seconds_;

  bool has_looked_for_runs_ = false;
  std::map<const ir::Statement*, TiledRun> runs_;  // By their first statements.
  std::string why_not_tiled_;

  bool has_looked_for_loops_ = false;
  std::vector<TimeLoop> loops_;  // With shared stages, and perhaps without.
  std::string why_no_loop_;
};

/// One step as maps, sweeps and reductions: quick to plan and to compile, for statements that run once.
Plan make_plan(ir::Program program, const Target& target);

}  // namespace shoal::plan

#pragma once

#include <map>

#include "plan/builder.hpp"

namespace shoal::plan {

/// One of the ways to run a program.
struct Strategy {
  static constexpr int mostly_maps = -1;
  static constexpr int only_maps = -2;

  /// How the runs of stencils within a single step go: 0 as the cost model thinks best, and from 1 on in tiles,
  /// each its best tiling, its second best, and so on.
  int step = 0;
  std::optional<Tiling> pass;
};

/// Knows the ways to run one program on one device, and lays any of them out.
class Planner {
 public:
  Planner(ir::Program program, const Target& target, const Options& options);

  /// The tilings that take several steps to a pass, by the cost model's time for a run of `steps`, the best first.
  std::vector<Tiling> passes(std::int64_t steps);
  /// The cost model's choice, among those passes and single steps.
  Strategy likeliest(std::int64_t steps, const std::vector<Tiling>& passes);
  Strategy likeliest(std::int64_t steps) { return likeliest(steps, passes(steps)); }
  /// Whether the options ask for passes, be they faster or not.
  [[nodiscard]] bool is_forced() const { return options_.schedule != Schedule::automatic || options_.depth > 1; }
  /// The cost model's time for a run.
  double seconds(const std::optional<Tiling>& pass, std::int64_t steps);
  /// A run's time, from that of one full pass and of one single step.
  [[nodiscard]] double seconds(const Tiling& pass, std::int64_t steps, double pass_seconds, double step_seconds) const;
  /// Those values of Strategy::step that have a chance of being the fastest, 0 first.
  std::vector<int> step_choices(int most);

  Plan make(const Strategy& strategy);

 private:
  /// Statements of a step that can run as one tiled kernel.
  struct Run {
    Chain chain;
    std::vector<Tiling> tilings;
    double map_seconds = 0;
    /// An array that ends as another was, and can take its old memory: {taker, giver}.
    std::optional<std::array<int, 2>> trade;
  };

  void find_time_loop();
  const Run* run_of(std::span<const ir::Statement> statements);
  std::optional<std::vector<Action>> plan_run(Builder& builder, std::span<const ir::Statement> statements, int choice);
  Pass plan_pass(Builder& builder, const Tiling& tiling);
  [[nodiscard]] Pass outline(const Tiling& tiling) const;
  std::vector<Tiling> tilings_of(const Chain& chain, std::int64_t most_steps);
  [[nodiscard]] std::vector<bool> scratch_within(std::span<const ir::Statement> statements) const;

  ir::Program program_;
  std::vector<ir::Statement> statements_;  // Normalized.
  const Target& target_;
  Options options_;
  std::map<const ir::Statement*, std::optional<Run>> runs_;
  std::optional<double> step_seconds_;

  bool has_looked_for_loop_ = false;
  std::vector<BuiltChain> loops_;  // With shared stages, and perhaps without.
  int last_steps_ = 0;
  std::string why_not_blocked_;
  std::string why_not_tiled_;
};

}  // namespace shoal::plan

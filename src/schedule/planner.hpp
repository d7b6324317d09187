#pragma once

#include <map>

#include "schedule/builder.hpp"

namespace shoal::schedule {

/// Measured seconds, by subject and option. An option that can't run has infinity. Where anything is measured, the
/// planner chooses among that alone.
using Timings = std::map<std::string, std::map<std::string, double>>;

/// One way to run a group or a pass that has a chance of being the fastest.
struct Trial {
  Choice choice;
  std::function<Actions()> make;
  double seconds;      ///< By the cost model.
  double run_seconds;  ///< What a run spends on the choice that this is an option of.
  /// Its place among the options: 0 for those of the likeliest plan and its rival, and then by promise.
  int rank;
  int counter = ir::step_variable;  ///< Of a pass,
  std::int64_t depth = 1;           ///< the turns to time,
  double share = 1;                 ///< and their share of those that `seconds` are for.
};

struct Request {
  const Target& target;
  Options options;
  std::int64_t steps = 0;  ///< Of a run; 0 for stages that run once, which get loops alone.
  Timings timings;
  /// Where memory or registers run short, a plan does with maps, and writes the most that it can in place.
  bool is_frugal = false;
  std::string why_frugal;
};

/// Schedules a program that has been through the passes, and assigns its storage.
Plan make_plan(ir::Program program, const Request& request);

/// What is worth timing for it. The trials add to `program`, and must not outlive it.
std::vector<Trial> list_trials(ir::Program& program, const Request& request);

}  // namespace shoal::schedule

#pragma once

#include "schedule/planner.hpp"

namespace shoal::schedule {

/// One way to run a group, or a pass.
struct Option {
  std::string name;
  double seconds;
  std::function<Actions()> make;
  std::optional<Tiling> tiling;
  double new_bytes = 0;
};

/// The ways to run one subject, the best first.
struct Menu {
  std::string subject;
  std::vector<Option> options;
  bool is_measured = false;

  /// Puts measured times in place of modelled ones, and drops the options that lost, or were not tried.
  void apply(const Timings& timings);
  [[nodiscard]] Actions make(const Option& option) const;
  /// The best, without tilings that differ only a little from a better one. `cost` ranks them.
  [[nodiscard]] std::vector<const Option*> varied(const std::function<double(const Option&)>& cost) const;
};

/// Whether anything about a subject has been timed.
bool is_measured(const Timings& timings, const std::string& subject);

/// What all parts of the planner share.
struct Context {
  Builder builder;
  const Request& request;
  std::vector<Trial>* trials = nullptr;

  [[nodiscard]] bool is_forced() const { return request.options.schedule != Schedule::automatic; }
};

/// Actions, with the time that they are expected to take.
struct Planned {
  Actions actions;
  double seconds = 0;

  void add(Planned more) {
    append(actions, std::move(more.actions));
    seconds += more.seconds;
  }
};

}  // namespace shoal::schedule

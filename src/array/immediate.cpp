#include "array/immediate.hpp"

#include <string_view>

#include "array/gradient/hooks.hpp"
#include "array/queue/handover.hpp"
#include "array/queue/plain_statements.hpp"
#include "execute/ranks/distributed_runner.hpp"
#include "execute/runner.hpp"
#include "lower/lower.hpp"
#include "lower/scratch.hpp"

namespace shoal::detail {
namespace {

/// A plan is quick to make again, since its kernels stay loaded; so a full cache is simply emptied.
constexpr std::size_t most_plans = 2048;

struct KeyHash {
  std::size_t operator()(const std::vector<std::uint64_t>& key) const {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.data()), key.size() * sizeof(key[0])});
  }
};

struct Workspace {
  Survey survey;
  std::vector<runtime::Memory*> arrays;
  std::vector<ir::Scalar> scalars;
  std::unordered_map<std::vector<std::uint64_t>, std::unique_ptr<execute::Executable>, KeyHash> plans;
  std::unordered_map<std::vector<std::uint64_t>, std::unique_ptr<execute::Runner>, KeyHash> loops;

  void bind(const std::vector<bool>& is_scratch = {}) {
    arrays.clear();
    scalars.clear();
    for (std::size_t at = 0; at < survey.buffers().size(); ++at) {
      if (is_scratch.empty() || !is_scratch[at]) arrays.push_back(&survey.buffers()[at]->memory());
    }
    for (const Node* scalar : survey.scalars()) scalars.push_back(Survey::value_of(*scalar));
  }

  void mark_written() const {
    for (Buffer* buffer : survey.written()) buffer->mark_written();
  }

  void run_statements(std::span<const Event> events) {
    bind();
    execute::Executable& executable = executable_for(events);
    executable.allocate();
    mark_written();
    executable.run({arrays, scalars}, 1);
    executable.release();
    if (events.size() == 1) queue::note_statement(events[0], &executable);
  }

  /// A repeat is worth planning as a program is. It keeps no memory from one call to the next.
  void run_region(std::uint64_t recording, std::span<const Event> events, std::int64_t steps) {
    const std::vector<bool> is_scratch = find_scratch(recording, events, survey);
    bind(is_scratch);
    std::vector<std::uint64_t> key = survey.key();
    key.insert(key.end(), is_scratch.begin(), is_scratch.end());
    if (loops.size() >= most_plans) loops.clear();
    std::unique_ptr<execute::Runner> once;
    // The key does not tell one transform from another.
    const bool has_call = std::ranges::count(events, Event::Kind::opaque, &Event::kind) > 0;
    std::unique_ptr<execute::Runner>& runner = has_call ? once : loops[key];
    if (!runner) {
      ir::Program program = lower(events, survey, true);
      make_temporary(program, is_scratch);
      runner = std::make_unique<execute::Runner>(std::move(program), *survey.backend(), Options());
    }
    runner->run_and_release({arrays, scalars}, steps);
    mark_written();
  }

  void run_on_ranks(std::span<const Event> events, execute::DistributedBackend& ranks, std::int64_t steps) {
    bind();
    survey.compare_among_ranks();
    if (survey.is_run()) {
      execute::DistributedRunner(lower(events, survey, true), ranks, Options()).run({arrays, scalars}, steps);
    } else {
      execute::run_once(lower(events, survey, true), ranks, {arrays, scalars});
    }
    mark_written();
  }

  execute::Executable& executable_for(std::span<const Event> events) {
    if (const auto found = plans.find(survey.key()); found != plans.end()) return *found->second;
    auto made = execute::build_once(lower(events, survey, true), *survey.backend());
    made->load();
    if (plans.size() >= most_plans) plans.clear();
    return *plans.emplace(survey.key(), std::move(made)).first->second;
  }
};

thread_local Workspace workspace;

}  // namespace

void run_now(std::uint64_t recording, std::span<const Event> events) {
  Survey& survey = workspace.survey;
  if (queue::is_deferring() && recording == 0) {
    survey.take(recording, events, 0, Survey::Purpose::run_now);
    if (queue::defer(events[0])) return;
  }
  const queue::Handover handover("a statement");
  survey.take(recording, events, 0, Survey::Purpose::run_now);
  if (survey.backend() == nullptr) return;
  const std::int64_t steps = survey.is_run() ? events[0].count : 1;
  if (steps > 1) survey.require_carried_unwritten();
  if (run_on_tape(recording, events, survey, steps)) return;
  if (execute::DistributedBackend* const ranks = execute::DistributedBackend::of(*survey.backend())) {
    workspace.run_on_ranks(events, *ranks, steps);
  } else if (std::ranges::any_of(events, &Event::opens_region)) {
    workspace.run_region(recording, events, steps);
  } else {
    workspace.run_statements(events);
  }
}

}  // namespace shoal::detail

// The public entry points: stats(), benchmark() and explain().
#include <cstdlib>
#include <mutex>
#include <ostream>
#include <shoal/measure.hpp>

#include "array/queue/handover.hpp"
#include "array/recorded.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "execute/scratch_copy.hpp"
#include "measure/explain/diagnosis.hpp"
#include "measure/timing/timer.hpp"
#include "measure/trace/recorder.hpp"
#include "support/counters.hpp"
#include "support/fail.hpp"

namespace shoal {

struct detail::ExplanationFactory {
  static Explanation make(std::shared_ptr<const Diagnosis> diagnosis) { return Explanation(std::move(diagnosis)); }
};

namespace measure {
namespace {

/// It runs on copies of the arrays that it writes.
class PreparedProgram {
 public:
  PreparedProgram(const Program& program, std::int64_t steps, std::string_view caller)
      : recorded_(detail::Access::recorded(program)), steps_(steps) {
    detail::refuse_while_recording(caller);
    if (steps < 1) fail("{} needs at least one step, not {}", caller, steps);
    runner_ = recorded_.runner();
    if (is_empty()) return;
    runner_->prepare(recorded_.bindings(), steps);
    reset();
  }

  [[nodiscard]] bool is_empty() const { return runner_ == nullptr; }
  [[nodiscard]] bool is_interpreted() const { return runner_->backend().target().dialect == Dialect::reference; }

  Subject subject() {
    return {.run = [this] { runner_->run(copy_->bindings(), steps_); },
            .wait = [this] { runner_->backend().wait(); },
            .reset = [this] { reset(); },
            .devices = [this] { return std::vector{&runner_->backend()}; },
            .needs_first_values = !loops_with_limits().empty()};
  }

  Floor floor() {
    // How many turns such loops take is known only from a run.
    const execute::Executable& executable = runner_->executable();
    std::map<const schedule::Loop*, execute::Executable::Turns> before;
    for (const schedule::Loop* loop : loops_with_limits()) before[loop] = executable.turns_of(*loop);
    if (!before.empty()) {
      reset();
      sample(subject(), 1);
    }
    const auto turns_taken = [&](const schedule::Loop& loop) {
      const auto [runs, total] = executable.turns_of(loop);
      return static_cast<double>(total - before[&loop].total) /
             static_cast<double>(std::max<std::int64_t>(runs - before[&loop].runs, 1));
    };
    const ir::Interval steps = ir::Interval::below(steps_).shifted(copy_->bindings().first_step);
    return count_floor({runner_->program(), recorded_.options, executable.plan(), steps, turns_taken});
  }

 private:
  [[nodiscard]] std::vector<const schedule::Loop*> loops_with_limits() const {
    std::vector<const schedule::Loop*> loops;
    schedule::for_each_action(runner_->executable().plan().actions, [&](const schedule::Action& action) {
      const auto* loop = std::get_if<schedule::Loop>(&action.what);
      if (loop != nullptr && loop->limit != ir::no_field) loops.push_back(loop);
    });
    return loops;
  }

  void reset() { copy_.emplace(runner_->program(), runner_->backend(), recorded_.bindings()); }

  queue::Measurement measurement_;
  queue::Handover handover_{"a measurement"};
  detail::Recorded& recorded_;
  std::int64_t steps_;
  execute::Runner* runner_ = nullptr;
  std::optional<execute::ScratchCopy> copy_;
};

/// Calls of explain() take turns, since each would see the others' work.
class Turn {
 public:
  Turn() {
    if (is_mine_) fail("explain() can't be called by the function that it explains");
    mutex_.lock();
    is_mine_ = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    is_mine_ = false;
    mutex_.unlock();
  }

 private:
  static inline std::mutex mutex_;
  static inline thread_local bool is_mine_ = false;
};

Subject subject_of(const std::function<void()>& work, std::string_view caller) {
  detail::refuse_while_recording(caller);
  if (!work) fail("{} was given an empty function", caller);
  const auto run = [&work, caller] {
    const execute::LocalOnly local_only(caller);
    work();
    queue::empty("a measurement");
  };
  return {.run = run, .wait = synchronize, .devices = runtime::open_backends};
}

Timing timing_of(const Subject& subject, double compiled_before) {
  Timing timing = time_runs(subject);
  timing.compile_seconds = compile_seconds() - compiled_before;
  return timing;
}

/// Times each piece of a run. Keeps the quickest of a few rounds, which others' use of the machine spoilt least.
Findings observe(const Subject& subject, const Timing& timing, Observation::Rules rules) {
  const double seconds = timing.median_seconds;
  const int runs = runs_in_sample(subject, seconds), rounds = seconds < 0.01 ? 9 : seconds < 0.5 ? 3 : 1;
  Tally tally;
  Findings best;
  for (int round = 0; round < rounds; ++round) {
    start_afresh(subject, seconds);
    double observed = 0;
    {
      const Observation observation(tally, rules);
      observed = sample(subject, runs);
    }
    Findings findings = tally.take(runs);
    findings.timing.median_seconds = observed;
    if (round == 0 || observed < best.timing.median_seconds) best = std::move(findings);
  }
  return best;
}

Explanation explanation_of(Findings findings) {
  return detail::ExplanationFactory::make(std::make_shared<detail::Diagnosis>(diagnose(std::move(findings))));
}

}  // namespace
}  // namespace measure

using measure::Findings;

namespace detail {
// For <shoal/count_allocations.hpp>, which only a program may include.
void* counted_block(std::size_t bytes, std::align_val_t alignment) noexcept {
  counters.host_allocations.fetch_add(1, std::memory_order_relaxed);
  void* block = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  return ::posix_memalign(&block, boundary, std::max<std::size_t>(bytes, 1)) == 0 ? block : nullptr;
}
}  // namespace detail

Stats stats() {
  queue::empty("stats()");
  return {counters.launches, counters.compilations, counters.allocations, counters.bytes_transferred};
}

Timing benchmark(const Program& program, std::int64_t steps) {
  const double compiled = measure::compile_seconds();
  measure::PreparedProgram prepared(program, steps, "benchmark()");
  return prepared.is_empty() ? Timing() : measure::timing_of(prepared.subject(), compiled);
}

Timing benchmark(const std::function<void()>& work) {
  const queue::Measurement measurement;
  return measure::timing_of(measure::subject_of(work, "benchmark()"), measure::compile_seconds());
}

Explanation explain(const Program& program, std::int64_t steps) {
  const measure::Turn turn;
  const double compiled = measure::compile_seconds();
  measure::PreparedProgram prepared(program, steps, "explain()");
  if (prepared.is_empty()) return measure::explanation_of({});
  const measure::Subject subject = prepared.subject();
  const Timing timing = measure::timing_of(subject, compiled);
  Findings findings = measure::observe(subject, timing, {.only_this_thread = true});
  if (std::ranges::any_of(findings.kernels, &measure::KernelRecord::met_subnormals)) {
    const Findings flushed = measure::observe(subject, timing, {.only_this_thread = true, .flush_subnormals = true});
    findings.subnormal_slowdown = findings.kernel_seconds() / flushed.kernel_seconds();
  }
  findings.steps = steps;
  findings.is_interpreted = prepared.is_interpreted();
  if (!findings.is_interpreted) findings.floor = prepared.floor();
  measure::fit_to(timing, findings);
  return measure::explanation_of(std::move(findings));
}

Explanation explain(const std::function<void()>& work) {
  const measure::Turn turn;
  const queue::Measurement measurement;
  const measure::Subject subject = measure::subject_of(work, "explain()");
  const Timing timing = measure::timing_of(subject, measure::compile_seconds());
  Findings findings = measure::observe(subject, timing, {});
  findings.subject = Findings::Subject::callable;
  measure::fit_to(timing, findings);
  return measure::explanation_of(std::move(findings));
}

Explanation::Explanation(std::shared_ptr<const detail::Diagnosis> diagnosis)
    : bound(diagnosis->whole.bound),
      verdict(diagnosis->whole.verdict),
      possible_gain(diagnosis->possible_gain),
      advice(diagnosis->whole.advice),
      timing(diagnosis->findings.timing),
      diagnosis_(std::move(diagnosis)) {}

std::string Explanation::text() const { return measure::text_of(*diagnosis_); }
std::string Explanation::json() const { return measure::json_of(*diagnosis_); }
std::string Explanation::roofline_svg() const { return measure::roofline_of(*diagnosis_); }

std::ostream& operator<<(std::ostream& out, Bound bound) { return out << measure::name_of(bound); }
std::ostream& operator<<(std::ostream& out, const Timing& timing) { return out << measure::text_of(timing); }
std::ostream& operator<<(std::ostream& out, const Explanation& explanation) { return out << explanation.text(); }

}  // namespace shoal

#include "execute/runner.hpp"

#include <chrono>
#include <utility>

#include "execute/tuner.hpp"
#include "ir/print.hpp"
#include "schedule/options.hpp"
#include "support/fail.hpp"
#include "transform/passes.hpp"

namespace shoal::execute {
namespace {

/// The best plan for a run of this many steps suits any longer one.
constexpr std::int64_t long_run = 64;
constexpr double seconds_before_tuning = 1;

bool interprets(const runtime::Backend& backend) { return backend.target().dialect == Dialect::reference; }

schedule::Plan interpreted(ir::Program program) {
  schedule::Plan plan{.description = "interpreted"};
  for (const ir::Field& field : program.fields) {
    if (!field.temporary) plan.memories.push_back({plan.arrays++});
  }
  plan.program = std::move(program);
  return plan;
}

}  // namespace

std::unique_ptr<Executable> build_once(ir::Program program, runtime::Backend& backend) {
  if (!interprets(backend)) transform::run_passes(program, {});
  return std::make_unique<Executable>(interprets(backend) ? interpreted(std::move(program))
                                                          : schedule::make_plan(std::move(program), {backend.target()}),
                                      backend, emit::Settings{.generic = true});
}

bool Runner::is_planned_for(std::int64_t steps) const {
  return planned_steps_ >= long_run || steps < 2 * planned_steps_;
}

ir::Program Runner::after_passes(std::int64_t steps) const {
  ir::Program program = program_;
  transform::run_passes(program, {options_, steps, backend_.target().is_gpu()});
  return program;
}

schedule::Plan Runner::modelled_plan(std::int64_t steps) const {
  return interprets(backend_) ? interpreted(program_)
                              : schedule::make_plan(after_passes(steps), {backend_.target(), options_, steps});
}

/// Only the compiler knows whether a tiling's registers suffice. Returns whether any was ruled out for that.
bool Runner::adopt(const ir::Program& program, schedule::Request& request) {
  constexpr int most_attempts = 4, tolerable_spill = 256;
  for (int attempt = 1;; ++attempt) {
    executable_ =
        std::make_unique<Executable>(schedule::make_plan(program, request), backend_, emit::Settings{options_});
    executable_->load();
    bool fits = true;
    for (const auto& kernel : executable_->plan().kernels) {
      const runtime::Kernel& loaded = *executable_->kernels()[kernel->number];
      const bool spills = loaded.spilled_bytes > tolerable_spill && attempt < most_attempts &&
                          !schedule::is_measured(request.timings, kernel->choice.subject);
      if (std::holds_alternative<schedule::LoopKernel>(kernel->body) || (loaded.blocks_per_unit > 0 && !spills))
        continue;
      request.timings[kernel->choice.subject][kernel->choice.option] = std::numeric_limits<double>::infinity();
      fits = false;
    }
    if (fits) return attempt > 1;
    if (attempt < most_attempts) continue;
    request.why_frugal = "its tiles need more registers than the device has";
    request.is_frugal = true;
  }
}

void Runner::choose_plan(const Bindings& bindings, std::int64_t steps, bool tunes) {
  executable_.reset();  // The old plan's spares make room for the new one's.
  const ir::Program program = after_passes(steps);
  schedule::Request request{backend_.target(), options_, steps};
  Tuner tuner(program, backend_, request);
  Tuner::Findings findings = tuner.recall();
  request.timings = findings.timings;
  is_settled_ = tunes || findings.is_tuned || !options_.tune;
  bool has_news = false;
  try {
    if (tunes && !findings.is_tuned && !backend_.target().emulated) {
      request.timings = tuner.measure(bindings);
      has_news = findings.is_tuned = true;
    }
  } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): the cost model's plan may yet fit.
  }
  has_news = adopt(program, request) || has_news;
  if (has_news) tuner.remember({request.timings, findings.is_tuned});
}

bool Runner::has_compiled() const { return planned_steps_ > 0 || compiled_steps_ > 0 || interprets(backend_); }

void Runner::compile_ahead(std::int64_t steps) {
  choose_plan({}, steps, false);
  compiled_steps_ = steps;
}

void Runner::replan(const Bindings& bindings, std::int64_t steps, bool tunes) {
  // After a failure, the next run plans again.
  steps = std::max(steps, std::exchange(planned_steps_, 0));
  if (interprets(backend_)) {
    executable_.reset();
    executable();
    executable_->load();
    planned_steps_ = long_run;
    is_settled_ = true;
    return;
  }
  if (std::exchange(compiled_steps_, 0) != steps || tunes) choose_plan(bindings, steps, tunes);
  try {
    executable_->allocate();
  } catch (const OutOfMemory&) {
    schedule::Request frugal{
        backend_.target(), options_, 1, {}, true, "there is no room for a spare copy of its arrays"};
    adopt(after_passes(1), frugal);
    executable_->allocate();
  }
  executable_->make_batch(steps);
  planned_steps_ = steps;
  seconds_run_ = 0;
}

void Runner::prepare(const Bindings& bindings, std::int64_t steps) {
  if (!is_planned_for(steps) || !is_settled_) replan(bindings, steps, options_.tune);
  executable_->index_fixed_points(bindings);
}

void Runner::look_ahead(const Bindings& bindings, std::int64_t steps, double seconds) {
  if (!is_planned_for(steps)) replan(bindings, steps, false);
  if (!is_settled_ && seconds_run_ + seconds + expected_seconds(steps) > seconds_before_tuning)
    replan(bindings, steps, true);
}

std::int64_t Runner::plan_ahead(std::int64_t steps) {
  replan({}, steps, false);
  executable_->release();
  return planned_steps_ >= long_run ? std::numeric_limits<std::int64_t>::max() : 2 * planned_steps_ - 1;
}

double Runner::expected_seconds(std::int64_t steps) const {
  return executable_->plan().seconds * static_cast<double>(steps) / static_cast<double>(planned_steps_);
}

void Runner::run(const Bindings& bindings, std::int64_t steps) {
  look_ahead(bindings, steps, 0);
  if (is_settled_) return executable_->run(bindings, steps);

  // A GPU is not waited for, so there the cost model tells the time.
  const auto start = std::chrono::steady_clock::now();
  executable_->run(bindings, steps);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  seconds_run_ += std::max(took.count(), backend_.target().is_gpu() ? expected_seconds(steps) : 0);
}

void Runner::run_and_release(const Bindings& bindings, std::int64_t steps) {
  if (planned_steps_ > 0) executable_->allocate();
  run(bindings, steps);
  executable_->release();
}

void Runner::run_as_planned(const Bindings& bindings, std::int64_t steps) {
  if (!is_planned_for(steps)) replan(bindings, steps, false);
  executable_->allocate();
  executable_->run(bindings, steps);
  executable_->release();
}

const Executable& Runner::executable() {
  if (!executable_)
    executable_ = std::make_unique<Executable>(modelled_plan(long_run), backend_, emit::Settings{options_});
  return *executable_;
}

std::string Runner::source() {
  const schedule::Plan& plan = executable().plan();
  std::string text = "// schedule: " + plan.description + "\n";
  if (!plan.why_not_blocked.empty()) text += "// not blocked in time: " + plan.why_not_blocked + "\n";
  text += schedule::to_string(plan) + "\n" + ir::to_string(plan.program);
  std::set<std::string_view> shown;
  for (const emit::Emitted& kernel : executable_->emitted()) {
    if (shown.insert(kernel.source.text).second) text += "\n" + kernel.source.text;
  }
  return text;
}

}  // namespace shoal::execute

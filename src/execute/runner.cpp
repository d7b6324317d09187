#include "execute/runner.hpp"

#include <chrono>

#include "execute/tuner.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::execute {
namespace {

/// The best plan for a run of this many steps suits any longer one.
constexpr std::int64_t long_run = 64;
constexpr double seconds_before_tuning = 1;

}  // namespace

Runner::Runner(ir::Program program, runtime::Backend& backend, const Options& options)
    : program_(std::move(program)),
      backend_(backend),
      options_(options),
      planner_(program_, backend.target(), options) {}

bool Runner::is_planned_for(std::int64_t steps) const {
  return planned_steps_ >= long_run || steps < 2 * planned_steps_;
}

std::unique_ptr<Executable> Runner::build(plan::Plan plan) const {
  return std::make_unique<Executable>(std::move(plan), backend_, emit::Settings{options_});
}

/// Where a plan does not fit, this gives up its passes, and then its tiles.
void Runner::adopt(plan::Strategy strategy) {
  using Tiles = plan::Strategy::Tiles;
  for (std::string excuse;;) {
    const bool is_last_resort = !strategy.pass && strategy.tiles == Tiles::nowhere;
    plan::Plan plan = planner_.make(strategy);
    if (!excuse.empty()) plan.why_not_blocked = excuse;
    executable_ = build(std::move(plan));
    executable_->load();
    if (executable_->can_launch() || is_last_resort) {
      try {
        return executable_->allocate();
      } catch (const OutOfMemory&) {
        if (is_last_resort) throw;
        excuse = "there is no room for a spare copy of its arrays";
      }
    } else {
      excuse = "its tiles need more registers than the device has";
    }
    if (!strategy.pass) strategy.tiles = Tiles::nowhere;
    strategy.pass.reset();
  }
}

void Runner::replan(const Bindings& bindings, std::int64_t steps, bool tunes) {
  steps = std::max(steps, planned_steps_);
  // The old plan's spares make room for the new one's. After a failure, the next run plans again.
  executable_.reset();
  planned_steps_ = 0;
  Tuner tuner(planner_, program_, backend_, options_, steps);
  const plan::Strategy strategy = tunes ? tuner.fastest(bindings) : tuner.likeliest();
  adopt(strategy);
  executable_->make_batch(steps);
  seconds_a_step_ = planner_.seconds(strategy.pass, steps) / static_cast<double>(steps);
  planned_steps_ = steps;
  is_settled_ = tunes || !options_.tune;
  seconds_run_ = 0;
}

void Runner::prepare(const Bindings& bindings, std::int64_t steps) {
  if (!is_planned_for(steps) || !is_settled_) replan(bindings, steps, options_.tune);
}

void Runner::look_ahead(const Bindings& bindings, std::int64_t steps, double seconds) {
  if (!is_planned_for(steps)) replan(bindings, steps, false);
  if (!is_settled_ && seconds_run_ + seconds + seconds_a_step_ * static_cast<double>(steps) > seconds_before_tuning)
    replan(bindings, steps, true);
}

void Runner::run(const Bindings& bindings, std::int64_t steps) {
  look_ahead(bindings, steps, 0);
  if (is_settled_) return executable_->run(bindings, steps);

  // A GPU is not waited for, so there the cost model tells the time.
  const auto start = std::chrono::steady_clock::now();
  executable_->run(bindings, steps);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  seconds_run_ += std::max(took.count(), backend_.target().is_gpu() ? seconds_a_step_ * static_cast<double>(steps) : 0);
}

const Executable& Runner::executable() {
  if (!executable_) executable_ = build(planner_.make(planner_.likeliest(long_run)));
  return *executable_;
}

std::string Runner::source() {
  const plan::Plan& plan = executable().plan();
  std::string text = "// schedule: " + plan.description + "\n";
  if (!plan.why_not_blocked.empty()) text += "// not blocked in time: " + plan.why_not_blocked + "\n";
  if (!plan.why_not_tiled.empty()) text += "// not all in tiles: " + plan.why_not_tiled + "\n";
  text += ir::to_string(program_);
  for (const emit::Emitted& kernel : executable_->emitted()) text += "\n" + kernel.source.text;
  return text;
}

}  // namespace shoal::execute

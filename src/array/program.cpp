#include "array/gradient/hooks.hpp"
#include "array/queue/handover.hpp"
#include "array/recorded.hpp"
#include "array/repetition.hpp"
#include "lower/lower.hpp"
#include "lower/scratch.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace detail {

Recorded::Recorded(Recording events, const Options& chosen) : recording(std::move(events)), options(chosen) {
  const queue::Handover handover("a Program");
  survey.take(recording.id, recording.events, 0, Survey::Purpose::program);
  survey.require_carried_unwritten();
  auto* const ranks = survey.backend() != nullptr ? execute::DistributedBackend::of(*survey.backend()) : nullptr;
  is_scratch_ = find_scratch(recording.id, recording.events, survey);
  // One rank may still hold an array that the others have let go.
  if (ranks != nullptr) is_scratch_ = execute::hold_on_all_ranks(is_scratch_);
  for (std::size_t at = 0; at < is_scratch_.size(); ++at) {
    Buffer* const buffer = survey.buffers()[at];
    if (is_scratch_[at]) buffer->mark_written();  // An Expr that reads it has no values from now on.
    if (!is_scratch_[at]) arrays_.push_back(&buffers_.emplace_back(buffer)->memory());
  }
  scalars_.resize(survey.scalars().size());
  versions_.resize(arrays_.size());
  if (ranks != nullptr) {
    ir::Program program = lower(recording.events, survey, options.contract);
    make_temporary(program, is_scratch_);
    distributed.emplace(std::move(program), *ranks, options);
  } else {
    runner();
  }
  count_as_user(1);
}

void Recorded::count_as_user(int change) const {
  for (Buffer* buffer : survey.buffers()) buffer->programs += change;
  for (const Node* scalar : survey.scalars()) scalar->cell->programs += change;
}

std::size_t Recorded::count_pinned() const {
  return static_cast<std::size_t>(std::ranges::count_if(survey.buffers(), &Buffer::pinned));
}

execute::Runner* Recorded::runner() {
  if (distributed) fail("explain() and benchmark() can't take a distributed program; its source() shows the messages");
  if (survey.backend() == nullptr || (runner_ && count_pinned() == pinned_)) return runner_.get();
  if (runner_) survey.take(recording.id, recording.events, 0, Survey::Purpose::program);
  ir::Program program = lower(recording.events, survey, options.contract);
  make_temporary(program, is_scratch_);
  runner_ = std::make_unique<execute::Runner>(std::move(program), *survey.backend(), options);
  pinned_ = count_pinned();
  return runner_.get();
}

execute::Bindings Recorded::bindings() {
  for (const SelectNode* read : survey.carried()) Survey::require_current(*read);
  for (const Buffer* buffer : survey.buffers()) require_unreplaced(*buffer);
  for (const auto& [cell, bits] : recording.fixed) {
    if (cell->bits == bits) continue;
    fail(
        "the step read the value of a Param on the host, which fixed that number, and the Param has changed since; use "
        "the Param itself in the statements");
  }
  for (std::size_t at = 0; at < scalars_.size(); ++at) scalars_[at] = Survey::value_of(*survey.scalars()[at]);
  if (distributed) survey.compare_among_ranks();
  for (std::size_t at = 0; at < versions_.size(); ++at) {
    const Buffer& buffer = *buffers_[at];
    versions_[at] = buffer.pinned() ? 0 : buffer.version() + 1;
  }
  return {arrays_, scalars_, steps_run, false, versions_};
}

Recorded& Access::recorded(const Program& program) {
  if (!program.recorded_) fail("a Program is used that holds nothing, or was moved from; give it one from compile()");
  return *program.recorded_;
}

Program Access::program(std::unique_ptr<Recorded> recorded) {
  Program program;
  program.recorded_ = std::move(recorded);
  return program;
}

}  // namespace detail

namespace {

using detail::Access;

void check_steps(std::int64_t steps) {
  if (steps < 0) fail("the number of steps must be 0 or more, not {}", steps);
}

/// Calls `use` with the runner of either kind, if there are any statements.
template <class Use>
void with_runner(detail::Recorded& recorded, const Use& use) {
  if (recorded.distributed) return use(*recorded.distributed);
  if (execute::Runner* runner = recorded.runner()) use(*runner);
}

}  // namespace

Program::Program() noexcept = default;
Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

void Program::run(std::int64_t steps) {
  check_steps(steps);
  const queue::Handover handover("a Program");
  detail::Recorded& recorded = Access::recorded(*this);
  if (detail::record_run(recorded, steps)) return;
  detail::refuse_while_recording("Program::run");
  if (steps > 0 && !detail::run_on_tape(recorded, steps)) {
    with_runner(recorded, [&](auto& runner) { runner.run(recorded.bindings(), steps); });
    for (detail::Buffer* buffer : recorded.survey.written()) buffer->mark_written();
  }
  recorded.steps_run += steps;
}

void Program::prepare(std::int64_t steps) {
  detail::refuse_while_recording("Program::prepare");
  check_steps(steps);
  const queue::Handover handover("a Program");
  detail::Recorded& recorded = Access::recorded(*this);
  with_runner(recorded, [&](auto& runner) { runner.prepare(recorded.bindings(), std::max<std::int64_t>(steps, 1)); });
}

std::int64_t Program::steps_run() const { return Access::recorded(*this).steps_run; }

void Program::set_steps_run(std::int64_t steps) {
  check_steps(steps);
  Access::recorded(*this).steps_run = steps;
}

std::string Program::source() const {
  std::string text = "// no statements\n";
  with_runner(Access::recorded(*this), [&](auto& runner) { text = runner.source(); });
  return text;
}

Program compile(const std::function<void()>& step, const Options& options) {
  if (options.depth < 0 || options.tile_width < 0 || options.tile_height < 0) {
    fail("compile: the depth and the tile's sides must be positive, or 0 to let Shoal choose");
  }
  return Access::program(std::make_unique<detail::Recorded>(detail::record_repeatable(step), options));
}

}  // namespace shoal

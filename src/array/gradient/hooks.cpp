#include "array/gradient/hooks.hpp"

#include "array/gradient/routine.hpp"
#include "array/queue/lock.hpp"
#include "array/recorded.hpp"
#include "lower/scratch.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

thread_local bool is_glancing = false;

Tape* tape_for(const Survey& survey) {
  if (!is_taping()) return nullptr;
  for (std::size_t at = 0; at < survey.buffers().size(); ++at) {
    if (survey.alias_group(at) >= 0 && is_varied(*survey.buffers()[at]))
      fail("{} shares memory with another array, which has no gradient yet", survey.buffers()[at]->describe());
  }
  return Tape::of_any(survey.buffers());
}

void run(Tape& tape, const Routine::Source& source, std::int64_t first_step, std::int64_t steps) {
  const queue::Lock lock;
  Routine::of(source, tape)->run(tape, Routine::operands_of(source, tape), first_step, steps);
}

}  // namespace

bool is_taping() { return Tape::is_any_open(); }

bool is_varied(const Buffer& buffer) { return is_taping() && Tape::of(buffer) != nullptr; }

void refuse_if_varied(const Buffer& buffer) {
  if (is_glancing || !is_varied(buffer)) return;
  fail(
      "{} depends on what is differentiated, so its values can't leave Shoal, as by float(), item() or a function that "
      "runs in NumPy: their gradient would be lost. Keep them in an array, or take stop_gradient() of them first",
      buffer.describe());
}

void mark_write_ahead(Buffer& buffer) {
  Tape* const tape = is_taping() ? Tape::of(buffer) : nullptr;
  tape != nullptr ? tape->mark_write_ahead(buffer) : buffer.mark_written();
}

Glance::Glance(bool allowed) : was_allowed_(std::exchange(is_glancing, allowed)) {}
Glance::~Glance() { is_glancing = was_allowed_; }

bool run_on_tape(std::uint64_t recording, std::span<const Event> events, const Survey& survey, std::int64_t steps) {
  Tape* const tape = tape_for(survey);
  if (tape == nullptr) return false;
  const std::vector<bool> is_scratch =
      recording != 0 ? find_scratch(recording, events, survey) : std::vector<bool>(survey.buffers().size());
  run(*tape, {events, survey, is_scratch}, 0, steps);
  return true;
}

bool run_on_tape(Recorded& program, std::int64_t steps) {
  Tape* const tape = tape_for(program.survey);
  if (tape == nullptr) return false;
  program.runner();  // It renews the survey if an array has been pinned.
  program.bindings();
  run(*tape, {program.recording.events, program.survey, program.is_scratch(), program.options}, program.steps_run,
      steps);
  return true;
}

}  // namespace shoal::detail

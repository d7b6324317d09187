#include <shoal/adjoint.hpp>

#include "array/allocation.hpp"
#include "array/gradient/hooks.hpp"
#include "array/gradient/routine.hpp"
#include "array/queue/handover.hpp"
#include "array/queue/lock.hpp"
#include "array/recorded.hpp"
#include "array/selection.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "ir/print.hpp"
#include "lower/scratch.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace detail {
namespace {

/// Statements that stay as they were recorded.
struct Statements {
  /// `is_scratch` is found out unless it is given.
  Statements(Recording events, const Options& chosen, bool is_function, std::vector<bool> scratch = {})
      : recording(std::move(events)),
        options(chosen),
        repeats_count_steps(is_function),
        is_scratch(std::move(scratch)) {
    take_survey();
    if (is_function) is_scratch = find_scratch(recording.id, recording.events, survey);
  }

  /// An array's address may have been handed out since the last time.
  void take_survey() { survey.take(recording.id, recording.events, 0, Survey::Purpose::program); }
  [[nodiscard]] Routine::Source source() const {
    return {recording.events, survey, is_scratch, options, repeats_count_steps};
  }

  void require_current() {
    take_survey();
    for (const Buffer* buffer : survey.buffers()) require_unreplaced(*buffer);
    for (const auto& [cell, bits] : recording.fixed) {
      if (cell->bits != bits)
        fail("a Param was read on the host while it was recorded, and has changed since; use the Param itself");
    }
  }

  Recording recording;
  Options options;
  bool repeats_count_steps;
  std::vector<bool> is_scratch;
  Survey survey;
};

class RunOfProgram final : public Routine::Call {
 public:
  RunOfProgram(const Recorded& program, std::int64_t steps)
      : step_(program.recording, program.options, false, program.is_scratch()),
        first_step_(program.steps_run),
        steps_(steps) {}

  void run_on(Tape& tape, std::span<const std::shared_ptr<Buffer>> arrays) override {
    step_.require_current();
    Routine::Operands operands = Routine::operands_of(step_.source(), tape);
    std::ranges::copy(arrays, operands.arrays.begin());
    Routine::of(step_.source(), tape)->run(tape, std::move(operands), first_step_, steps_);
  }

 private:
  Statements step_;
  std::int64_t first_step_, steps_;
};

/// While one lives, its thread records the function of an adjoint. The programs that ran in it then count as before.
struct RunsOfPrograms {
  static inline thread_local RunsOfPrograms* present = nullptr;

  RunsOfPrograms() { present = this; }
  RunsOfPrograms(const RunsOfPrograms&) = delete;
  RunsOfPrograms& operator=(const RunsOfPrograms&) = delete;
  ~RunsOfPrograms() {
    present = nullptr;
    for (const auto& [program, steps] : steps_before) program->steps_run = steps;
  }

  std::map<Recorded*, std::int64_t> steps_before;
};

Recording record_function(const std::function<Expr()>& function, std::shared_ptr<Buffer>& value) {
  refuse_while_recording("adjoint()");
  const RunsOfPrograms runs;
  return record([&] {
    const Expr result = function();
    if (result.rank() != 0 || !ir::is_float(result.dtype())) {
      fail(
          "the function of an adjoint must return one floating-point number, but it returns {} of shape {}; reduce it, "
          "as by sum()",
          ir::name(result.dtype()), ir::to_string(result.shape()));
    }
    runtime::Backend* const backend = Access::node(result)->backend;
    value = allocate_buffer(backend != nullptr ? *backend : runtime::default_backend(), result.dtype(), {});
    submit({.target = make_read(value, {}), .value = Access::node(result)});
  });
}

}  // namespace

bool record_run(Recorded& program, std::int64_t steps) {
  if (RunsOfPrograms::present == nullptr) return false;
  if (now().loop != 0) fail("in the function of an adjoint, Program::run can't be in a repeat; give it all the steps");
  RunsOfPrograms::present->steps_before.try_emplace(&program, program.steps_run);
  if (steps == 0 || program.survey.backend() == nullptr) return true;
  Event event{.kind = Event::Kind::opaque, .work = std::make_shared<RunOfProgram>(program, steps)};
  for (std::size_t at = 0; const SelectNode* read : program.survey.first_reads()) {
    if (!program.is_scratch()[at++])
      event.operands.push_back(make_read(read->buffer, select_all(read->source_shape())));
  }
  submit(std::move(event));
  program.steps_run += steps;
  return true;
}

class Differentiated {
 public:
  Differentiated(const std::function<Expr()>& function, std::vector<Independent> listed, const AdjointOptions& options)
      : function_(record_function(function, value_), options.options, true),
        listed_(std::move(listed)),
        memory_(options.memory) {
    Tape check(memory_);
    watch(check, {});
    for (const auto& [cell, bits] : function_.recording.fixed) {
      if (check.watches(cell.get()))
        fail(
            "the function of an adjoint reads a listed Param on the host, which loses its gradient; use the Param "
            "itself");
    }
    function_.survey.require_carried_unwritten();
  }

  double run() {
    refuse_while_recording("Adjoint::run");
    const queue::Handover handover("an Adjoint");
    const queue::Lock lock;
    gradients_.clear();
    function_.require_current();
    for (const Buffer* buffer : function_.survey.buffers()) {
      if (is_varied(*buffer)) fail("a gradient of a gradient is not supported");
    }
    Tape tape(memory_);
    StandIns stand_ins = copy_written();
    const std::vector<VersionPtr> watched = watch(tape, stand_ins);
    Routine::Operands operands = Routine::operands_of(function_.source(), tape);
    for (std::shared_ptr<Buffer>& array : operands.arrays) array = stand_in(stand_ins, array);
    if (!routine_ || count_pinned() != pinned_) routine_ = std::make_shared<Routine>(function_.source(), tape);
    pinned_ = count_pinned();
    routine_->run(tape, std::move(operands), 0, 1);

    const AnyView value = Access::view(stand_ins.at(value_.get()), {});
    stand_ins.clear();
    std::vector<std::pair<VersionPtr, AnyView>> seeds;
    if (VersionPtr version = tape.varied_version(*Access::buffer(value)))
      seeds.emplace_back(std::move(version), full<double>({}, 1, value.device()));
    gradients_ = tape.pull_back(seeds, watched, value_->backend);
    stored_bytes = tape.most_stored_bytes();
    blocks = tape.blocks();
    return value.item();
  }

  [[nodiscard]] AnyView gradient(const Independent& asked) const {
    const auto identity = [](const Independent& it) -> const Identity* {
      return it.array ? static_cast<const Identity*>(Access::buffer(*it.array).get()) : Access::cell(*it.param).get();
    };
    const auto found = std::ranges::find(listed_, identity(asked), identity);
    if (found == listed_.end()) {
      fail("{} was not listed in adjoint(), so it has no gradient",
           asked.array ? Access::buffer(*asked.array)->describe() : "the Param");
    }
    if (gradients_.empty()) fail("an Adjoint has a gradient only after run()");
    const AnyView& whole = gradients_[static_cast<std::size_t>(found - listed_.begin())];
    if (!asked.array) return whole;
    Array<Dynamic> part = zeros(asked.array->shape(), whole.dtype(), whole.device());
    part = Expr(Access::view(Access::buffer(whole), Access::selection(*asked.array)));
    return part;
  }

  // Of the last run.
  std::int64_t stored_bytes = 0;
  std::vector<std::shared_ptr<Block>> blocks;

 private:
  using StandIns = std::map<const Buffer*, std::shared_ptr<Buffer>>;

  static std::shared_ptr<Buffer> stand_in(const StandIns& stand_ins, const std::shared_ptr<Buffer>& array) {
    return stand_ins.contains(array.get()) ? stand_ins.at(array.get()) : array;
  }

  [[nodiscard]] std::ptrdiff_t count_pinned() const {
    return std::ranges::count_if(function_.survey.buffers(), &Buffer::pinned);
  }

  /// The function runs on copies of the arrays that it writes.
  [[nodiscard]] StandIns copy_written() const {
    StandIns copies;
    for (const Buffer* buffer : function_.survey.written()) {
      if (function_.is_scratch[static_cast<std::size_t>(function_.survey.number_of(*buffer))]) continue;
      Storage copy = Storage::copy(buffer->backend, buffer->layout, buffer->memory());
      copies[buffer] =
          std::make_shared<Buffer>(buffer->backend, buffer->layout, Moment(), std::exchange(copy.memory, {}));
    }
    return copies;
  }

  std::vector<VersionPtr> watch(Tape& tape, const StandIns& stand_ins) const {
    execute::refuse_if_distributed(value_->backend, "a gradient");
    std::vector<VersionPtr> watched;
    for (const Independent& it : listed_) {
      if (it.param && !ir::is_float(Access::type(*it.param)))
        fail("a gradient is taken with respect to floating-point numbers, not a Param of {}",
             ir::name(Access::type(*it.param)));
      if (it.param) {
        watched.push_back(tape.watch(*Access::cell(*it.param)));
        continue;
      }
      const std::shared_ptr<Buffer>& array = Access::buffer(*it.array);
      common_backend(&array->backend, &value_->backend);
      for (const Buffer* other : function_.survey.buffers()) {
        if (other != array.get() && other->overlaps(*array))
          fail("{} shares memory with another array, which has no gradient yet", array->describe());
      }
      watched.push_back(tape.watch(stand_in(stand_ins, array)));
    }
    return watched;
  }

  std::shared_ptr<Buffer> value_;
  Statements function_;
  std::vector<Independent> listed_;
  std::optional<std::int64_t> memory_;
  std::shared_ptr<Routine> routine_;
  std::ptrdiff_t pinned_ = 0;
  std::vector<AnyView> gradients_;
};

}  // namespace detail

Expr stop_gradient(const Expr& a) {
  using detail::Access;
  if (!ir::is_float(a.dtype())) return a;
  const detail::NodePtr& source = Access::node(a);
  auto node = detail::make_node(detail::Node::Kind::apply, a.dtype(), a.shape(), {source});
  node->op = ir::Op::guard;
  node->weak = source->weak;
  node->open_axes = source->open_axes;
  return Access::expr(std::move(node));
}

Adjoint::Adjoint() noexcept = default;
Adjoint::Adjoint(Adjoint&&) noexcept = default;
Adjoint& Adjoint::operator=(Adjoint&&) noexcept = default;
Adjoint::~Adjoint() = default;

detail::Differentiated& Adjoint::held() const {
  if (!held_) fail("an Adjoint is used that holds nothing, or was moved from; give it one from adjoint()");
  return *held_;
}

double Adjoint::run() { return held().run(); }

std::int64_t Adjoint::stored_bytes() const { return held().stored_bytes; }

std::string Adjoint::source() const {
  const queue::Lock lock;
  std::string text;
  for (const auto& block : held().blocks) text += block->source() + "\n";
  return text;
}

detail::AnyView Adjoint::gradient_of(const detail::Independent& listed) const { return held().gradient(listed); }

Adjoint adjoint(const std::function<Expr()>& function, const std::vector<detail::Independent>& with_respect_to,
                const AdjointOptions& options) {
  Adjoint made;
  made.held_ = std::make_unique<detail::Differentiated>(function, with_respect_to, options);
  return made;
}

}  // namespace shoal

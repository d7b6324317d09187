#include "array/gradient/routine.hpp"

#include <ranges>

#include "lower/lower.hpp"
#include "lower/scratch.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"
#include "transform/differentiate/extract.hpp"
#include "transform/passes.hpp"

namespace shoal::detail {
namespace {

using ir::Stage;
using ir::Value;

/// Their kernels stay loaded, so a full cache is simply emptied.
constexpr std::size_t most_routines = 512;
/// A block gets the counters of the loops around it, and the step, as scalars after the routine's own.
constexpr int counter_scalars = ir::step_variable - ir::first_counter + 1;

bool is_call(const Stage& stage) { return dynamic_cast<const Routine::Call*>(stage.call.work.get()) != nullptr; }
bool ends_block(const Stage& stage) { return stage.kind >= Stage::Kind::repeat || is_call(stage); }

void add_due(std::vector<Stage>& into, std::span<const Stage> stages, const std::set<std::int64_t>& due) {
  for (const Stage& stage : stages) {
    if (stage.kind != Stage::Kind::every) {
      into.push_back(stage);
    } else if (due.contains(stage.period)) {
      add_due(into, stage.body, due);
    }
  }
}

std::vector<int> watched_scalars(const Survey& survey, const Tape& tape) {
  std::vector<int> watched;
  for (int scalar = 0; scalar < std::ssize(survey.scalars()); ++scalar) {
    if (tape.watches(survey.scalars()[scalar]->cell.get())) watched.push_back(scalar);
  }
  return watched;
}

ir::Program lowered(const Routine::Source& source) {
  ir::Program program = lower(source.events, source.survey, source.options.contract);
  make_temporary(program, source.is_scratch);
  return program;
}

}  // namespace

struct Routine::State {
  Tape& tape;
  Operands operands;  ///< With an array for each shared temporary, at its own number.
  int first_counter_scalar;

  ir::Scalar& variable(int which) { return operands.scalars[first_counter_scalar + which - ir::first_counter]; }
};

void Routine::Call::run(std::span<void* const> /*handles*/) { internal_error("a call is run without a tape"); }

Routine::Routine(const Source& source, const Tape& tape)
    : Routine(lowered(source), *source.survey.backend(), static_cast<int>(source.survey.scalars().size()),
              watched_scalars(source.survey, tape), source.options, source.repeats_count_steps) {}

Routine::Routine(ir::Program step, runtime::Backend& backend, int scalars, std::vector<int> watched,
                 const Options& options, bool repeats_count_steps)
    : program_(std::move(step)),
      backend_(backend),
      options_(options),
      scalars_(scalars),
      watched_(std::move(watched)),
      repeats_count_steps_(repeats_count_steps) {
  options_.fast_math = false;  // A step that is taken again must have the same bits.
  for (const int field : program_.written(program_.stages)) {
    if (program_.field(field).alias_group >= 0)
      fail("{} shares memory with another array and is written, which has no gradient yet", program_.field(field).name);
  }
  for (ir::Field& field : program_.fields) field.alias_group = -1;
  const auto uses_step = [&](const Stage& stage) { return (program_.uses(stage) & ir::bit(ir::step_variable)) != 0; };
  if (!repeats_count_steps_ || std::ranges::none_of(program_.stages, uses_step))
    transform::unroll_short_loops(program_);
  transform::roll_repeats(program_);
  share_temporaries();
  steps_ = make_loop({.counter = ir::step_variable, .body = std::exchange(program_.stages, {})}, true);
}

std::shared_ptr<Routine> Routine::of(const Source& source, const Tape& tape) {
  static auto& known = *new std::map<std::vector<std::uint64_t>, std::shared_ptr<Routine>>;
  const Options& options = source.options;
  std::vector<std::uint64_t> key = source.survey.key();
  const auto put = [&](auto... words) { (key.push_back(static_cast<std::uint64_t>(words)), ...); };
  put(options.contract, options.flush_subnormals, options.schedule, options.depth, options.tile_width,
      options.tile_height, options.tune, source.repeats_count_steps);
  for (std::size_t at = 0; const Buffer* buffer : source.survey.buffers())
    put(buffer->layout.alignment, buffer->layout.elements, buffer->pinned(), source.is_scratch[at++]);
  for (const Event& event : source.events) {
    if (event.work) put(reinterpret_cast<std::uintptr_t>(event.work.get()));
  }
  std::ranges::for_each(watched_scalars(source.survey, tape), put);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  auto made = std::make_shared<Routine>(source, tape);
  if (known.size() >= most_routines) known.clear();
  return known[key] = made;
}

Routine::Operands Routine::operands_of(const Source& source, const Tape& tape) {
  const Survey& survey = source.survey;
  Operands operands;
  for (std::size_t at = 0; at < survey.buffers().size(); ++at) {
    if (source.is_scratch[at]) continue;
    // Nobody holds a table of numbers, so a tape never takes it for one that it knows.
    const bool is_table = at >= survey.first_reads().size();
    operands.arrays.push_back(is_table ? std::shared_ptr<Buffer>(std::shared_ptr<Buffer>(), survey.buffers()[at])
                                       : survey.first_reads()[at]->buffer);
  }
  for (const Node* scalar : survey.scalars()) operands.scalars.push_back(Survey::value_of(*scalar));
  for (const int scalar : watched_scalars(survey, tape))
    operands.params.push_back(survey.scalars()[scalar]->cell.get());
  return operands;
}

std::shared_ptr<Routine::Loop> Routine::make_loop(const Stage& region, bool counts_steps) {
  auto loop = std::make_shared<Loop>(Loop{region, counts_steps});
  const auto find_periods = [&](const auto& self, std::span<const Stage> stages) -> void {
    for (const Stage& stage : stages) {
      if (stage.kind != Stage::Kind::every) continue;
      loop->periods.insert(stage.period);
      self(self, stage.body);
    }
  };
  find_periods(find_periods, region.body);
  return loop;
}

void Routine::share_temporaries() {
  ir::FieldSet seen;
  const auto note = [&](const ir::FieldSet& fields, bool is_shared) {
    for (const int field : fields) {
      const ir::Field& named = program_.field(field);
      if (named.temporary && !named.table && (!seen.insert(field).second || is_shared)) shared_.insert(field);
    }
  };
  const auto visit = [&](const auto& self, std::span<const Stage> stages) -> void {
    while (!stages.empty()) {
      const auto length = static_cast<std::size_t>(std::ranges::find_if(stages, ends_block) - stages.begin());
      note(program_.named(stages.first(length)), false);
      if (length == stages.size()) return;
      const Stage& region = stages[length];
      note({region.call.fields.begin(), region.call.fields.end()}, true);
      if (region.limit != ir::no_field) note({region.limit}, true);
      self(self, region.body);
      stages = stages.subspan(length + 1);
    }
  };
  visit(visit, program_.stages);
}

std::vector<Routine::Part>& Routine::body_of(Loop& loop, const std::set<std::int64_t>& due) {
  if (const auto known = loop.bodies.find(due); known != loop.bodies.end()) return known->second;
  std::vector<Stage> stages;
  add_due(stages, loop.region.body, due);
  const bool is_one_block = loop.region.limit == ir::no_field && std::ranges::none_of(stages, ends_block);
  std::vector<Part> parts;
  for (auto next = stages.begin(); next != stages.end();) {
    const auto end = std::find_if(next, stages.end(), ends_block);
    if (next != end) {
      parts.push_back(make_block({std::exchange(next, end), end}, is_one_block ? &loop : nullptr));
    } else if (const Stage& stage = *next++; is_call(stage)) {
      parts.push_back({.call = std::static_pointer_cast<Call>(stage.call.work), .fields = stage.call.fields});
    } else {
      parts.push_back({.loop = make_loop(stage, repeats_count_steps_ && &loop == steps_.get())});
    }
  }
  return loop.bodies[due] = std::move(parts);
}

Routine::Part Routine::make_block(std::vector<Stage> stages, const Loop* turns_of) {
  ir::Graph& graph = program_.graph;
  std::vector<Stage> block;
  for (Stage& stage : stages) {
    ir::Graph::Substitution variables = ir::Graph::no_substitution();
    const ir::Uses counters = program_.uses(stage) & (ir::uses_counters | ir::bit(ir::step_variable));
    for (const int counter : ir::variables_in(counters)) {
      if (counter == ir::step_variable && (turns_of == nullptr || turns_of->counts_steps)) continue;
      Value value = graph.variable(ir::step_variable);
      if (turns_of == nullptr || counter != turns_of->region.counter) {
        const ir::Argument argument{scalars_ + counter - ir::first_counter, DType::int64, DType::int64};
        if (std::ranges::count(program_.arguments, argument) == 0) program_.arguments.push_back(argument);
        value = graph.leaf(ir::Op::argument, DType::int64,
                           std::ranges::find(program_.arguments, argument) - program_.arguments.begin());
      }
      // Lowering has checked the indices against the counter's range.
      variables[static_cast<std::size_t>(counter)] = graph.bound(ir::Op::guard, value, stage.box[counter].end());
    }
    stage.change_roots([&](std::span<Value> roots) { graph.substitute(roots, variables); });
    for (const int counter : ir::variables_in(ir::uses_counters)) stage.box[counter] = {};

    // Only a temporary may be the target of a reduction.
    const int shared = stage.kind == Stage::Kind::reduce ? program_.target_of(stage) : ir::no_field;
    const int own = shared_.contains(shared) ? program_.add_version(shared) : shared;
    if (own != shared) program_.rename(stage, [&](int field) { return field == shared ? own : field; });
    block.push_back(std::move(stage));
    if (own != shared) block.push_back(program_.copy(shared, own));
  }

  Part part{.takes_turns = turns_of != nullptr};
  for (const int field : program_.named(block)) {
    if (!program_.field(field).temporary || shared_.contains(field)) part.fields.push_back(field);
  }
  part.block = std::make_shared<Block>(transform::extract(program_, std::move(block), part.fields), backend_, options_,
                                       scalars_ + counter_scalars, watched_);
  return part;
}

void Routine::run(Tape& tape, Operands operands, std::int64_t first_step, std::int64_t steps) {
  for (const int field : shared_) {
    operands.arrays.resize(static_cast<std::size_t>(field));
    operands.arrays.push_back(std::make_shared<Buffer>(backend_, program_.field(field).layout, Moment()));
  }
  operands.scalars.resize(static_cast<std::size_t>(scalars_) + counter_scalars);
  State state{tape, std::move(operands), scalars_};
  run_loop(state, *steps_, ir::Interval::below(steps).shifted(first_step));
}

void Routine::run_loop(State& state, Loop& loop, ir::Interval turns) {
  const std::int64_t outer_step = state.variable(ir::step_variable).integer();
  const auto step_at = [&](std::int64_t turn) { return loop.counts_steps ? turn : outer_step; };
  const auto due_at = [&](std::int64_t turn) {
    std::set<std::int64_t> due = loop.periods;
    std::erase_if(due, [&](std::int64_t period) { return step_at(turn) % period != 0; });
    return due;
  };
  const auto has_ended = [&](std::int64_t turn) {
    if (turn > turns.last || loop.region.limit == ir::no_field) return turn > turns.last;
    std::int64_t limit = 0;
    backend_.download(&limit, state.operands.arrays[loop.region.limit]->memory(), {0, sizeof limit, 1, sizeof limit});
    return turn >= limit;
  };
  for (std::int64_t turn = turns.first; !has_ended(turn);) {
    Interruptible::check();
    const std::set<std::int64_t> due = due_at(turn);
    const std::vector<Part>& parts = body_of(loop, due);
    state.variable(loop.region.counter) = ir::Scalar::of(turn);
    state.variable(ir::step_variable) = ir::Scalar::of(step_at(turn));
    if (parts.empty() || !parts[0].takes_turns) {
      for (const Part& part : parts) run_part(state, part, step_at(turn), 1);
      ++turn;
      continue;
    }
    std::int64_t end = loop.periods.empty() ? turns.end() : turn + 1;
    while (end < turns.end() && due_at(end) == due) ++end;
    run_part(state, parts[0], turn, end - turn);
    turn = end;
  }
  state.variable(ir::step_variable) = ir::Scalar::of(outer_step);
}

void Routine::run_part(State& state, const Part& part, std::int64_t first_step, std::int64_t steps) {
  if (part.loop) return run_loop(state, *part.loop, part.loop->region.box[part.loop->region.counter]);
  std::vector<std::shared_ptr<Buffer>> arrays;
  for (const int field : part.fields) arrays.push_back(state.operands.arrays[field]);
  if (part.call) return part.call->run_on(state.tape, arrays);
  state.tape.run(part.block, arrays, state.operands.params, state.operands.scalars, first_step, steps);
}

}  // namespace shoal::detail

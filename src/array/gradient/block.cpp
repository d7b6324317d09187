#include "array/gradient/block.hpp"

#include <fmt/core.h>

#include "ir/ordered_scatter.hpp"

namespace shoal::detail {
namespace {

constexpr std::int64_t fewest_rows_to_block = 4;

Block::Flags either(Block::Flags a, const Block::Flags& b) {
  for (std::size_t at = 0; at < a.size(); ++at) a[at] = a[at] || b[at];
  return a;
}

/// A step that is taken again must have the same bits, and so must a gradient under any schedule.
ir::Program without_atomics(ir::Program step) {
  for (ir::Stage& stage : step.stages) {
    if (stage.kind == ir::Stage::Kind::scatter) ir::keep_in_order(stage);
  }
  return step;
}

}  // namespace

std::int64_t Block::Reversal::tape_bytes() const {
  std::size_t bytes = 0;
  for (const ir::Layout& tape : tapes) bytes += tape.bytes();
  return static_cast<std::int64_t>(bytes);
}

Block::Block(ir::Program step, runtime::Backend& device, const Options& options, int scalars, std::vector<int> watched)
    : backend(device),
      forward(without_atomics(std::move(step)), device, options),
      options_(options),
      arrays_(static_cast<int>(std::ranges::count(forward.program().fields, false, &ir::Field::temporary))),
      scalars_(scalars),
      watched_(std::move(watched)),
      written_(forward.program().written(forward.program().stages)) {
  written_.erase(written_.lower_bound(arrays_), written_.end());
}

const transform::Dataflow& Block::flow() {
  if (!flow_) flow_.emplace(forward.program(), watched_);
  return *flow_;
}

std::int64_t Block::state_bytes() const {
  std::size_t bytes = 0;
  for (const int number : written_) bytes += array(number).layout.bytes();
  return static_cast<std::int64_t>(bytes);
}

double Block::seconds_to_come(std::int64_t steps) const {
  constexpr double calls = 20, bytes_in_second = 1e12;
  return calls * static_cast<double>(steps) * static_cast<double>(state_bytes()) / bytes_in_second;
}

std::pair<Block::Flags, Block::Flags> Block::spread(const Flags& varied, std::int64_t steps) {
  const auto after = [&](const Flags& before) {
    if (!varied_after_.contains(before)) varied_after_[before] = flow().varied_after(before);
    return varied_after_.at(before);
  };
  if (steps == 1) return {varied, after(varied)};
  Flags ever = varied, last = varied;
  while (either(ever, after(ever)) != ever) ever = either(ever, after(ever));
  // Arrays that only trade places never settle.
  const std::int64_t patience = 2 * std::ssize(varied);
  for (std::int64_t step = 0; step < std::min(steps, patience); ++step) last = after(last);
  return {ever, steps <= patience || after(last) == last ? last : after(ever)};
}

Block::Flags Block::ever_useful(Flags useful) {
  const auto [entry, is_new] = ever_useful_.try_emplace(useful);
  while (is_new && entry->second != useful) {
    entry->second = useful;
    useful = either(useful, flow().useful_before(useful));
  }
  return entry->second;
}

Block::Reversal& Block::reversal(const transform::Activity& activity) {
  if (const auto known = reversals_.find(activity); known != reversals_.end()) return known->second;
  transform::Derivative derivative = transform::differentiate(flow(), activity, scalars_);
  Reversal& made = reversals_[activity];
  made.tapes = std::move(derivative.tapes);
  const auto sweep_of = [&](transform::DerivedStep& step) {
    for (const Operand& operand : step.operands) {
      if (operand.role == Operand::Role::primal && reads(operand.number)) made.needs.insert(operand.number);
    }
    step.program = without_atomics(std::move(step.program));
    return Sweep(std::move(step), backend, options_);
  };
  if (derivative.taping) made.taping.emplace(sweep_of(*derivative.taping));
  if (!derivative.adjoint.operands.empty()) made.adjoint.push_back(sweep_of(derivative.adjoint));

  std::deque<Sweep> in_two;
  for (transform::DerivedStep& step : derivative.in_two) in_two.push_back(sweep_of(step));
  const std::size_t own_tapes = made.tapes.size();
  std::ranges::copy(derivative.tapes_between, std::back_inserter(made.tapes));
  made.most_tape_bytes = made.tape_bytes();
  const auto seconds = [&](const std::deque<Sweep>& sweeps) {
    double total = 0;
    for (const Sweep& sweep : sweeps) total += sweep.runner.modelled_seconds(activity.rows);
    return total;
  };
  // The model flatters a GPU's kernel that is short of registers, as the whole adjoint is.
  const double flattery = backend.target().is_gpu() ? 1.15 : 1;
  if (!in_two.empty() && activity.rows >= fewest_rows_to_block && seconds(in_two) <= flattery * seconds(made.adjoint)) {
    made.adjoint.swap(in_two);
  } else {
    made.tapes.resize(own_tapes);
  }
  return made;
}

std::string Block::source() {
  std::string text = "// forward\n" + forward.source();
  for (auto& [activity, reversal] : reversals_) {
    const auto show = [&, rows = activity.rows](const char* name, Sweep& sweep) {
      if (sweep.has_run) text += fmt::format("\n// {}, of {} rows\n{}", name, rows, sweep.runner.source());
    };
    if (reversal.taping) show("taping", *reversal.taping);
    for (Sweep& sweep : reversal.adjoint) show("adjoint", sweep);
  }
  return text;
}

}  // namespace shoal::detail

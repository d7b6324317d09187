// The last unit of the timeline is taped and reversed, until none is left. If its state is not stored, the stretches
// that lead to it are replayed from what is, and leave checkpoints on the way.
#include <ranges>

#include "array/gradient/binomial.hpp"
#include "array/gradient/timeline.hpp"
#include "support/compile_together.hpp"

namespace shoal::detail {
namespace {

using Role = Block::Operand::Role;

/// Cuts a stretch short, and returns the rest.
Stretch split(Stretch& stretch, std::int64_t steps) {
  Stretch rest = stretch;
  stretch.steps = steps;
  rest.steps -= steps;
  rest.first_step += steps;
  for (std::size_t at = 0; at < rest.outputs.size(); ++at) {
    if (!rest.outputs[at]) continue;
    stretch.outputs[at] =
        std::make_shared<Version>(Version{rest.outputs[at]->layout, stretch.run->activity.varied[at]});
    if (rest.inputs[at]) rest.inputs[at] = stretch.outputs[at];
    rest.is_first_reader[at] = true;
  }
  return rest;
}

/// Whether any of its outputs is among the versions that have cotangents.
template <class Versions>
bool is_reached(const Stretch& stretch, const Versions& reached) {
  return std::ranges::any_of(stretch.outputs, [&](const VersionPtr& output) { return reached.contains(output); });
}

template <class Versions>
Block::Reversal& reversal_of(const Stretch& stretch, const Versions& reached) {
  transform::Activity activity = stretch.run->activity;
  for (std::size_t at = 0; at < activity.useful.size(); ++at)
    activity.useful[at] = reached.contains(stretch.outputs[at]);
  Block& block = *stretch.run->block;
  if (activity.rows > 0) activity.useful = block.ever_useful(activity.useful);
  return block.reversal(activity);
}

/// Whose cotangent the adjoint changes in place.
const VersionPtr& version_of(const Stretch& stretch, std::size_t variable) {
  return stretch.outputs[variable] ? stretch.outputs[variable] : stretch.inputs[variable];
}

template <class Versions>
bool hands_back(const Stretch& stretch, std::size_t variable, const Versions& reached) {
  const VersionPtr& input = stretch.inputs[variable];
  return input && input->is_varied && reached.contains(stretch.outputs[variable]);
}

/// The last unit of a run is reversed first, and may be short.
std::int64_t planned_steps(const Stretch& stretch, const Block::Reversal& reversal) {
  return reversal.taping ? stretch.run->unit : stretch.steps;
}

class Sweep {
 public:
  Sweep(std::vector<Stretch> stretches, Cotangents seeds, Budget& budget)
      : pending_(std::move(stretches)), cotangents_(std::move(seeds)), budget_(budget) {}
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;
  ~Sweep() {
    while (!pending_.empty()) pop();
  }

  Cotangents run() {
    compile_ahead();
    for (; !pending_.empty(); pop()) {
      Interruptible::check();
      for (const VersionPtr& output : pending_.back().outputs) take(output);
      if (!choose_reversal(pending_.back())) continue;
      if (reversal_->adjoint.empty()) {
        hand_back(pending_.back());
        continue;
      }
      if (const std::int64_t units = pending_.back().units(); units > 1)
        pending_.push_back(split(pending_.back(), (units - 1) * run_->unit));
      restore();
      reverse(pending_.back());
    }
    return std::move(cotangents_);
  }

 private:
  void pop() {
    for (const VersionPtr& output : pending_.back().outputs) {
      take(output);
      cotangents_.erase(output);
    }
    pending_.pop_back();
  }

  Storage take(const VersionPtr& version) {
    if (!version || !version->values) return {};
    budget_.checkpoints -= version->bytes();
    return std::move(version->values);
  }

  /// Follows the cotangents back without their values, to find the sweeps that will run. A miss only costs time.
  void compile_ahead() const {
    std::set<VersionPtr> reached;
    for (const VersionPtr& version : cotangents_ | std::views::keys) reached.insert(version);
    std::map<execute::Runner*, std::int64_t> units;
    const BlockRun* run = nullptr;
    Block::Reversal* reversal = nullptr;
    for (const Stretch& stretch : pending_ | std::views::reverse) {
      if (!is_reached(stretch, reached)) continue;
      if (stretch.run.get() != run) reversal = &reversal_of(stretch, reached);
      run = stretch.run.get();
      const auto note = [&](Block::Sweep& sweep) {
        if (!sweep.runner.has_compiled()) units.try_emplace(&sweep.runner, planned_steps(stretch, *reversal));
        for (const auto [role, number] : sweep.operands) {
          if (role == Role::cotangent) reached.insert(version_of(stretch, static_cast<std::size_t>(number)));
        }
      };
      if (reversal->taping) note(*reversal->taping);
      std::ranges::for_each(reversal->adjoint, note);
      for (std::size_t at = 0; at < stretch.outputs.size(); ++at) {
        if (hands_back(stretch, at, reached)) reached.insert(stretch.inputs[at]);
      }
    }
    if (units.size() < 2) return;
    compile_together(std::vector<std::pair<execute::Runner*, std::int64_t>>(units.begin(), units.end()),
                     [](const auto& each) { each.first->compile_ahead(each.second); });
  }

  /// Returns whether the result depends on the stretch.
  bool choose_reversal(const Stretch& stretch) {
    if (!is_reached(stretch, cotangents_)) return false;
    if (stretch.run != run_) {
      Block::Reversal* const reversal = &reversal_of(stretch, cotangents_);
      if (std::exchange(reversal_, reversal) != reversal) tapes_.clear();
      run_ = stretch.run;
    }
    return true;
  }

  /// The values that a stretch starts from, in memory that it may write.
  Storage working_copy(const Stretch& stretch, std::size_t array, bool is_last_use) {
    Block& block = *stretch.run->block;
    const VersionPtr& input = stretch.inputs[array];
    const ir::Layout& layout = block.array(static_cast<int>(array)).layout;
    if (!input) return {block.backend, layout};
    return is_last_use ? take(input) : Storage::copy(block.backend, layout, input->values.memory);
  }

  /// Stores what the reversal of the last stretch needs.
  void restore() {
    std::set<VersionPtr> missing;
    uses_.clear();
    const auto need = [&](const VersionPtr& version) {
      if (!version) return;
      ++uses_[version];
      if (!version->values && !version->is_root) missing.insert(version);
    };
    for (const int array : reversal_->needs) need(pending_.back().inputs[array]);

    std::vector<std::pair<Stretch, bool>> tail;
    units_left_ = 1;
    state_bytes_ = 1;
    for (; !missing.empty(); pending_.pop_back()) {
      auto& [stretch, is_replayed] = tail.emplace_back(std::move(pending_.back()), false);
      for (const VersionPtr& output : stretch.outputs) is_replayed = missing.erase(output) > 0 || is_replayed;
      if (!is_replayed) continue;
      std::ranges::for_each(stretch.inputs, need);
      units_left_ += stretch.units();
      state_bytes_ = std::max(state_bytes_, stretch.run->block->state_bytes());
    }
    checkpoint();
    for (; !tail.empty(); tail.pop_back()) {
      pending_.push_back(std::move(tail.back().first));
      if (tail.back().second) replay_last();
    }
  }

  /// Keeps what is stored now, and decides how far to go before doing so again.
  void checkpoint() {
    passing_.clear();
    const std::int64_t room = (budget_.for_checkpoints() - budget_.checkpoints) / state_bytes_;
    units_to_go_ = units_to_next_checkpoint(units_left_, room);
  }

  void replay_last() {
    while (pending_.back().units() > units_to_go_) {
      Stretch rest = split(pending_.back(), units_to_go_ * pending_.back().run->unit);
      for (const VersionPtr& input : rest.inputs) ++uses_[input];
      replay(pending_.back());
      pending_.push_back(std::move(rest));
    }
    replay(pending_.back());
  }

  void replay(const Stretch& stretch) {
    Interruptible::check();
    Block& block = *stretch.run->block;
    std::vector<Storage> written(static_cast<std::size_t>(block.arrays()));
    std::vector<runtime::Memory*> arrays;
    for (std::size_t at = 0; at < written.size(); ++at) {
      if (stretch.outputs[at]) written[at] = working_copy(stretch, at, passing_.contains(stretch.inputs[at]));
      arrays.push_back(stretch.outputs[at] ? &written[at].memory : &stretch.inputs[at]->values.memory);
    }
    block.forward.run_and_release({arrays, stretch.run->scalars, stretch.first_step}, stretch.steps);

    for (const VersionPtr& input : stretch.inputs) {
      if (--uses_[input] == 0 && passing_.erase(input) > 0) take(input);
    }
    for (std::size_t at = 0; at < written.size(); ++at) {
      const VersionPtr& output = stretch.outputs[at];
      if (!output || output->values || !uses_.contains(output)) continue;
      output->values = std::move(written[at]);
      budget_.checkpoints += output->bytes();
      passing_.insert(output);
    }
    units_left_ -= stretch.units();
    if ((units_to_go_ -= stretch.units()) == 0) checkpoint();
  }

  runtime::Memory* cotangent(const Stretch& stretch, std::size_t variable) {
    const VersionPtr& version = version_of(stretch, variable);
    Storage& stored = cotangents_[version];
    if (!stored) stored = Storage::zeros(run_->block->backend, version->cotangent_layout());
    return &stored.memory;
  }

  double seconds_to_come(const Block& block) {
    const auto [entry, is_new] = steps_of_.try_emplace(&block);
    for (const Stretch& stretch : is_new ? std::span(pending_) : std::span<Stretch>())
      entry->second += stretch.run->block.get() == &block ? stretch.steps : 0;
    return block.seconds_to_come(entry->second);
  }

  void reverse(const Stretch& stretch) {
    Block& block = *run_->block;
    const bool is_loop = run_->activity.rows > 0;
    std::vector<ir::Scalar> scalars = run_->scalars;
    scalars.push_back(ir::Scalar::of(stretch.first_step));
    scalars.push_back(ir::Scalar::of(stretch.first_step + stretch.steps - 1));
    while (tapes_.size() < reversal_->tapes.size()) tapes_.emplace_back(block.backend, reversal_->tapes[tapes_.size()]);
    budget_.note_stored(reversal_->tape_bytes());

    std::map<std::size_t, Storage> working;
    const auto primal = [&](std::size_t array) {
      const VersionPtr& input = stretch.inputs[array];
      if (input && !(is_loop && stretch.outputs[array])) return &input->values.memory;
      if (!working.contains(array))
        working[array] = working_copy(stretch, array, input && !input->is_root && stretch.is_first_reader[array]);
      return &working.at(array).memory;
    };
    const auto run = [&](Block::Sweep& sweep, std::int64_t first_step) {
      std::vector<runtime::Memory*> arrays;
      for (const auto [role, number] : sweep.operands) {
        const auto at = static_cast<std::size_t>(number);
        arrays.push_back(role == Role::primal ? primal(at)
                         : role == Role::tape ? &tapes_[at].memory
                                              : cotangent(stretch, at));
      }
      const execute::Bindings bindings{arrays, scalars, first_step};
      if (reversal_->taping)
        sweep.runner.look_ahead(bindings, planned_steps(stretch, *reversal_), seconds_to_come(block));
      sweep.runner.run_and_release(bindings, stretch.steps);
      sweep.has_run = true;
    };
    if (reversal_->taping) run(*reversal_->taping, stretch.first_step);
    for (Block::Sweep& sweep : reversal_->adjoint) run(sweep, is_loop ? 0 : stretch.first_step);
    hand_back(stretch);
  }

  /// The cotangent of an array has been changed in place, and is now that of what it held before.
  void hand_back(const Stretch& stretch) {
    for (std::size_t at = 0; at < stretch.outputs.size(); ++at) {
      if (hands_back(stretch, at, cotangents_))
        cotangents_[stretch.inputs[at]] = std::move(cotangents_[stretch.outputs[at]]);
    }
  }

  std::vector<Stretch> pending_;
  Cotangents cotangents_;
  Budget& budget_;
  std::shared_ptr<const BlockRun> run_;
  Block::Reversal* reversal_ = nullptr;
  std::vector<Storage> tapes_;
  std::map<const Block*, std::int64_t> steps_of_;

  // Of the replay under way.
  std::map<VersionPtr, int> uses_;
  std::set<VersionPtr> passing_;  // Stored since its last checkpoint.
  std::int64_t units_left_ = 0, units_to_go_ = 0, state_bytes_ = 1;
};

}  // namespace

Cotangents sweep_back(std::vector<Stretch> stretches, Cotangents seeds, Budget& budget) {
  return Sweep(std::move(stretches), std::move(seeds), budget).run();
}

}  // namespace shoal::detail

#pragma once

#include <map>
#include <span>

#include "emit/emit.hpp"
#include "execute/launch_batch.hpp"

namespace shoal::execute {

/// What a run works on. The memories may come back traded among themselves and with the plan's spares.
struct Bindings {
  std::span<runtime::Memory* const> arrays;
  std::span<const ir::Scalar> scalars;
  std::int64_t first_step = 0;
  bool is_trial = false;  ///< Its results are thrown away, and so are its faults.
  /// If known: for each array, a number that changes when it is written, or 0 if others may write it unseen.
  std::span<const std::uint64_t> versions{};
};

/// A plan with its kernels, ready to launch on one device.
class Executable {
 public:
  Executable(schedule::Plan plan, runtime::Backend& backend, const emit::Settings& settings);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  [[nodiscard]] const schedule::Plan& plan() const { return plan_; }
  [[nodiscard]] const std::vector<emit::Emitted>& emitted() const { return emitted_; }
  /// In the order of the plan's kernels; empty before load().
  [[nodiscard]] const std::vector<const runtime::Kernel*>& kernels() const { return kernels_; }

  /// Compiles the kernels.
  void load();
  /// Takes the memory of the temporaries and spares, or none of it.
  void allocate();
  void release() noexcept;
  /// After load(): lets runs of so many steps start their launches in batches, where those are short.
  void make_batch(std::int64_t steps);
  /// After allocate(): does ahead of a run what it would have to for points whose places are in arrays.
  void index_fixed_points(Bindings bindings);

  /// After load() and allocate(), this neither compiles nor allocates. It waits only to learn where a loop with a limit
  /// has ended, or where points have moved to.
  void run(const Bindings& bindings, std::int64_t steps);

  /// How often a loop with a limit has run since allocate(), and its turns in all.
  struct Turns {
    std::int64_t runs = 0;
    std::int64_t total = 0;
  };
  [[nodiscard]] Turns turns_of(const schedule::Loop& loop) const;

  /// Readies a plan of schedule::assign_trial_storage() for runs, as so many turns of a pass.
  void start_trial(const Bindings& bindings, int counter, std::int64_t depth);

 private:
  enum class Mode : std::uint8_t { launch, gather, skip };

  /// What the host knows from earlier runs of an action.
  struct History {
    std::int64_t turns = 0;  ///< That a loop with a limit last took.
    Turns all;
    std::vector<std::uint64_t> versions;  ///< Of the arrays from which points were indexed.
    std::vector<std::int64_t> cells;
  };

  void bind(const Bindings& bindings);
  void interpret(std::int64_t steps);
  /// Returns false if a StopTest cut it short.
  bool perform(const std::vector<schedule::Action>& actions);
  void launch(const schedule::Kernel& kernel);
  void call(const schedule::Call& call);
  void index_points(const schedule::IndexPoints& index);
  void settle(const schedule::Settle& settle);
  void upload_table(const runtime::Memory& memory, const ir::Field& field);

  // loops.cpp
  void run_loop(const schedule::Loop& loop);
  void run_events(const schedule::Loop& loop, std::int64_t step, bool after);
  void run_turns(const schedule::Loop& loop, ir::Interval turns, std::int64_t end, bool allows_passes);
  bool run_way(const schedule::Loop& loop, const schedule::Way& way, std::int64_t turn, std::int64_t depth);
  /// Returns the limit as they leave it.
  std::int64_t run_single_turns(const schedule::Loop& loop, ir::Interval turns);
  void run_to_limit(const schedule::Loop& loop);
  std::int64_t least_of(int slot, std::int64_t count);
  void gather_batch(const schedule::Loop& loop, std::int64_t turn);

  std::int64_t& variable(int which) { return variables_[static_cast<std::size_t>(which)]; }
  runtime::Memory& slot(int which) { return slots_[static_cast<std::size_t>(which)]; }

  schedule::Plan plan_;
  runtime::Backend& backend_;
  bool flush_subnormals_;
  std::vector<emit::Emitted> emitted_;  // Their words name slots, not fields.
  std::vector<const runtime::Kernel*> kernels_;
  bool allocated_ = false;
  runtime::SubnormalWatch subnormals_;
  std::optional<LaunchBatch> batch_;  // Of single steps.
  std::map<const void*, History> histories_;

  std::vector<runtime::Memory> memories_;
  std::vector<runtime::Memory> slots_;
  std::vector<runtime::Memory> saved_slots_;
  std::vector<ir::Scalar> arguments_;
  std::span<const std::uint64_t> versions_;
  std::array<std::int64_t, ir::variable_count> variables_{};
  std::int64_t steps_ = 0;
  Mode mode_ = Mode::launch;
  std::optional<std::int64_t> limit_;  // While a pass may be cut short: the least that it has met.
  std::vector<std::uint64_t> words_;
  std::vector<std::int64_t> downloaded_;
  void* fault_table_ = nullptr;
  std::int64_t first_site_ = 0;
  std::int64_t fault_code_ = 0;
};

}  // namespace shoal::execute

#pragma once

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
};

/// A plan with its kernels, ready to launch on one device.
class Executable {
 public:
  Executable(plan::Plan plan, runtime::Backend& backend, const emit::Settings& settings);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  [[nodiscard]] const plan::Plan& plan() const { return plan_; }
  [[nodiscard]] const std::vector<emit::Emitted>& emitted() const { return emitted_; }
  /// In the order of the plan's kernels; empty before load().
  [[nodiscard]] const std::vector<const runtime::Kernel*>& kernels() const { return kernels_; }

  /// Compiles the kernels.
  void load();
  /// After load(): whether the device has the registers and shared memory for each.
  [[nodiscard]] bool can_launch() const;
  /// Takes the memory of the temporaries and spares, or none of it.
  void allocate();
  void release() noexcept;
  /// After load(): lets runs of so many steps start their launches in batches, where those are short.
  void make_batch(std::int64_t steps);

  /// After load() and allocate(), this neither compiles nor allocates nor waits.
  void run(const Bindings& bindings, std::int64_t steps);
  /// For trials: subnormal numbers come and go in a run, and would make a lottery of the times.
  void ignore_subnormals() { subnormals_.flush = true; }
  /// Launches the kernel of a pass and nothing else, which changes no array.
  void try_pass(const Bindings& bindings, std::int64_t depth);

 private:
  void bind(const Bindings& bindings);
  std::int64_t run_passes(std::int64_t steps);
  void take_step();
  void interpret_step();
  void gather_batch();
  void perform(const std::vector<plan::Action>& actions);
  void launch(std::size_t kernel);
  void note_used_buffers();

  plan::Plan plan_;
  runtime::Backend& backend_;
  bool flush_subnormals_;
  std::vector<emit::Emitted> emitted_;
  std::vector<const runtime::Kernel*> kernels_;
  std::vector<int> temporaries_;  // Those that something uses.
  bool allocated_ = false;
  runtime::SubnormalWatch subnormals_;
  std::optional<LaunchBatch> batch_;

  std::vector<runtime::Memory> memories_;
  std::vector<ir::Scalar> arguments_;
  std::array<std::int64_t, ir::variable_count> variables_{};
  std::vector<std::uint64_t> words_;
  void* fault_table_ = nullptr;
  std::int64_t first_site_ = 0;
  std::int64_t fault_code_ = 0;
};

}  // namespace shoal::execute

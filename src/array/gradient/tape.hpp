#pragma once

#include <mutex>
#include <shoal/view.hpp>
#include <unordered_map>

#include "array/gradient/timeline.hpp"
#include "lower/buffer.hpp"

namespace shoal::detail {

/// Runs all that touches a varied array, and remembers enough of it to take derivatives afterwards. It does not know
/// how long the work will go on, so it spaces checkpoints evenly and drops every other one when they take too much.
class Tape {
 public:
  /// By default it may take most of the memory that is free.
  explicit Tape(std::optional<std::int64_t> bytes);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  /// The open tape on which the array is varied, if any.
  static Tape* of(const Buffer& buffer);
  static bool is_any_open();
  /// Tapes share their runners, so one thread works on them at a time.
  static std::unique_lock<std::recursive_mutex> lock_all();

  /// Makes what it holds now a thing to differentiate by.
  VersionPtr watch(const std::shared_ptr<Buffer>& array);
  VersionPtr watch(const Cell& param);
  [[nodiscard]] bool watches(const Cell* param) const { return params_.contains(param); }
  /// What an array holds now, or null if that is not varied.
  VersionPtr varied_version(const Buffer& array);

  /// The Params are those of the block's watched scalars.
  void run(const std::shared_ptr<Block>& block, std::span<const std::shared_ptr<Buffer>> arrays,
           std::span<const Cell* const> params, std::vector<ir::Scalar> scalars, std::int64_t first_step,
           std::int64_t steps);
  /// From now on its arrays are ordinary ones.
  void close();

  /// The derivatives of the sum of each seed times its version, which must all differ, with respect to watched ones.
  /// It can be asked again.
  std::vector<AnyView> pull_back(std::span<const std::pair<VersionPtr, AnyView>> seeds,
                                 std::span<const VersionPtr> watched, runtime::Backend& backend);
  [[nodiscard]] std::int64_t most_stored_bytes() const { return budget_.most_stored; }
  /// Each once, in the order in which they first ran.
  [[nodiscard]] std::vector<std::shared_ptr<Block>> blocks() const;

 private:
  struct Entry {
    std::weak_ptr<Buffer> buffer;
    std::uint64_t stamp = 0;  ///< The buffer's own number of that version.
    VersionPtr version;
  };

  [[nodiscard]] VersionPtr known_version(const Buffer& buffer) const;
  void enter(const std::shared_ptr<Buffer>& buffer, VersionPtr version);
  VersionPtr read(const std::shared_ptr<Buffer>& buffer);
  /// Sets the unit, and returns whether the reversal needs any values.
  bool fit(BlockRun& run, std::int64_t steps);
  void require_room() const;
  void thin_out();

  std::optional<std::int64_t> asked_bytes_;
  Budget budget_;
  std::unordered_map<const Buffer*, Entry> entries_;
  std::unordered_map<const Cell*, VersionPtr> params_;
  std::vector<Stretch> stretches_;
  std::vector<std::ptrdiff_t> cuts_;  // The stretches before which all that is read later is stored.
  std::vector<VersionPtr> saved_;
  std::int64_t spacing_ = 1, units_since_cut_ = 0;
};

}  // namespace shoal::detail

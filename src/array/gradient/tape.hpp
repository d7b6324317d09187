#pragma once

#include <shoal/view.hpp>
#include <unordered_map>

#include "array/gradient/timeline.hpp"
#include "lower/buffer.hpp"

namespace shoal::detail {

/// Runs all that touches a varied array, and remembers enough of it to take derivatives afterwards. It does not know
/// how long the work will go on, so it spaces checkpoints evenly and drops every other one when they take too much.
/// Tapes share their runners, so whoever runs one holds the queue's Lock.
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
  /// The same for a statement's arrays, which may not be of two tapes.
  static Tape* of_any(std::span<Buffer* const> buffers);
  /// The array, which is not varied, is about to be written with no mark.
  static void forget(const Buffer& buffer);

  /// Makes what it holds now a thing to differentiate by.
  VersionPtr watch(const std::shared_ptr<Buffer>& array);
  VersionPtr watch(const Cell& param);
  [[nodiscard]] bool watches(const Cell* param) const { return params_.contains(param); }
  /// What an array holds now, or null if that is not varied.
  VersionPtr varied_version(const Buffer& array);
  /// These two move what it knows along with an array's memory. A null version is that of a constant.
  VersionPtr take_version(const Buffer& array);
  void enter(const std::shared_ptr<Buffer>& buffer, VersionPtr version);
  void mark_write_ahead(Buffer& buffer);

  /// An array that it keeps while it is open, the same for the same arguments. A new one for each run would have to be
  /// stored each time.
  std::shared_ptr<Buffer> scratch(runtime::Backend& backend, const ir::Layout& layout, int which);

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

  const std::uint64_t number;  ///< Its own, and above 0.

 private:
  struct Entry {
    std::weak_ptr<Buffer> buffer;
    std::uint64_t stamp = 0;  ///< The buffer's own number of that version.
    VersionPtr version;
  };

  /// A run whose tape could be shorter.
  struct TapedRun {
    std::shared_ptr<BlockRun> run;
    std::int64_t fixed_bytes, row_bytes;
  };

  [[nodiscard]] VersionPtr known_version(const Buffer& buffer) const;
  VersionPtr read(const std::shared_ptr<Buffer>& buffer);
  /// Sets the unit, and returns whether the reversal needs any values.
  bool fit(const std::shared_ptr<BlockRun>& shared, std::int64_t steps);
  void record(const std::shared_ptr<Block>& block, std::span<const std::shared_ptr<Buffer>> arrays,
              std::span<const Cell* const> params, std::vector<ir::Scalar> scalars, std::int64_t first_step,
              std::int64_t steps);
  void require_whole() const;
  void make_room();
  void thin_out();

  std::optional<std::int64_t> asked_bytes_;
  Budget budget_;
  std::vector<TapedRun> taped_;
  std::int64_t least_working_ = 0;  // With tapes of one row.
  std::unordered_map<const Buffer*, Entry> entries_;
  std::unordered_map<const Cell*, VersionPtr> params_;
  std::multimap<int, std::shared_ptr<Buffer>> scratch_;
  std::vector<Stretch> stretches_;
  std::vector<std::ptrdiff_t> cuts_;  // The stretches before which all that is read later is stored.
  std::vector<VersionPtr> saved_;
  std::int64_t spacing_ = 1, units_since_cut_ = 0;
  std::map<const Block*, std::int64_t> steps_of_;
  std::ptrdiff_t thinned_cuts_ = 0;  // The first so many lie twice as far apart.
  bool is_cut_short_ = false;        // A run has failed half way.
};

}  // namespace shoal::detail

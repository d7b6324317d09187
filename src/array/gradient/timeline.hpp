#pragma once

#include <utility>

#include "array/gradient/block.hpp"

/// What a tape remembers: the runs of blocks in their order, and which version of which array each took and made.
namespace shoal::detail {

/// Device memory with one owner. A run may trade it for another block of its size.
class Storage {
 public:
  Storage() = default;
  /// With any contents.
  Storage(runtime::Backend& backend, const ir::Layout& layout)
      : memory(backend.allocate(layout.bytes())), backend_(&backend) {}
  Storage(Storage&& other) noexcept : memory(std::exchange(other.memory, {})), backend_(other.backend_) {}
  Storage& operator=(Storage other) noexcept {
    std::swap(memory, other.memory);
    std::swap(backend_, other.backend_);
    return *this;
  }
  ~Storage() {
    if (memory.handle != nullptr) backend_->release(memory);
  }

  static Storage zeros(runtime::Backend& backend, const ir::Layout& layout) {
    Storage made(backend, layout);
    backend.zero(made.memory);
    return made;
  }
  static Storage copy(runtime::Backend& backend, const ir::Layout& layout, runtime::Memory from) {
    Storage made(backend, layout);
    from.bytes = std::min(from.bytes, layout.bytes() - from.offset);
    backend.copy({made.memory.handle, from.offset, from.bytes}, from);
    return made;
  }

  explicit operator bool() const { return memory.handle != nullptr; }

  runtime::Memory memory;

 private:
  runtime::Backend* backend_ = nullptr;
};

/// What an array held between two writes, or a Param.
struct Version {
  static constexpr std::ptrdiff_t none = -1;

  ir::Layout layout;
  bool is_varied = false;
  bool is_root = false;                             ///< Nothing on the tape made it, so it stays stored.
  Storage values;                                   ///< If it is stored.
  std::ptrdiff_t maker = none, last_reader = none;  ///< The stretches of the first pass.

  [[nodiscard]] std::int64_t bytes() const { return static_cast<std::int64_t>(layout.bytes()); }
  [[nodiscard]] ir::Layout cotangent_layout() const { return ir::Layout::owned(layout.type, layout.shape); }
};
using VersionPtr = std::shared_ptr<Version>;

/// Steps of one block with the same numbers. However it is cut, it has one derivative, and so the same bits.
struct BlockRun {
  std::shared_ptr<Block> block;
  std::vector<ir::Scalar> scalars;
  transform::Activity activity;  ///< As if all that it makes were useful.
  std::int64_t unit = 1;         ///< The most steps that are reversed at once.
};

/// Some steps of a run.
struct Stretch {
  std::shared_ptr<const BlockRun> run;
  std::int64_t first_step = 0;
  std::int64_t steps = 1;
  std::vector<VersionPtr> inputs, outputs;  ///< For each variable; null where it is not read, or not written.
  Block::Flags is_first_reader;

  [[nodiscard]] std::int64_t units() const { return ir::ceil_div(steps, run->unit); }
};

/// Bytes of device memory.
struct Budget {
  std::int64_t total = 0;
  std::int64_t working = 0;  ///< What the reversal of one unit takes: its state, tape, cotangents and their spares.
  std::int64_t roots = 0;
  std::int64_t checkpoints = 0;
  std::int64_t most_stored = 0;

  void note_stored(std::int64_t tapes) { most_stored = std::max(most_stored, checkpoints + tapes); }
  [[nodiscard]] std::int64_t for_checkpoints() const { return total - working - roots; }
};

using Cotangents = std::map<VersionPtr, Storage>;

/// Takes the stretches last to first, and returns the cotangents of the roots. What is not stored is computed again.
/// It leaves only the roots stored.
Cotangents sweep_back(std::vector<Stretch> stretches, Cotangents seeds, Budget& budget);

}  // namespace shoal::detail

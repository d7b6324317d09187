#pragma once

#include <span>

#include "array/queue/lock.hpp"
#include "array/queue/store.hpp"

namespace shoal::queue {

/// What a window finds outside its array.
enum class Outside : std::uint8_t { wrap, edge, symmetric, constant };

/// Some elements of a store, or a number.
struct Operand {
  Store* store = nullptr;
  std::int64_t offset = 0;  ///< Of a number, its bits.
  Steps steps{};            ///< 0 along an axis of length 1.
  DType type = DType::boolean;

  [[nodiscard]] bool lies_as(const Operand& other) const { return offset == other.offset && steps == other.steps; }
};

/// One operation of NumPy's, already checked. Operand 0 is written, and overlaps no other unless it lies as that does.
struct Instruction {
  enum class Kind : std::uint8_t {
    map,     ///< `op` on each element. A copy is a cast.
    reduce,  ///< By `op` along `axis`, or all axes if -1. The shape is that of the terms.
    scan,    ///< Running sums along `axis`.
    window,  ///< From `first` on along `axis`, where operand 1 has `length`. Operand 2 pads.
    take,    ///< Operand 1, whose first axis has `length`, at the positions in operand 2, which has `axis` axes.
    put,     ///< Operand 1 goes to such positions of operand 0, or with the `op` add is added there.
  };

  Kind kind = Kind::map;
  ir::Op op = ir::Op::cast;
  Outside outside = Outside::wrap;
  bool creates = false;  ///< It is the first to name the store that it writes.
  int count = 0;         ///< Of operands.
  int axis = 0;
  std::int64_t first = 0;
  std::int64_t length = 0;
  std::int64_t cells = 0;
  Shape shape;
  std::array<Operand, 4> slots;
  Line line;

  [[nodiscard]] std::span<const Operand> operands() const { return {slots.data(), static_cast<std::size_t>(count)}; }
  [[nodiscard]] Shape shape_of(std::size_t operand) const;
  /// Whether every device and schedule gives it the same bits.
  [[nodiscard]] bool is_exact() const;
};

using Instructions = std::span<const Instruction>;

/// Whether nothing can read a store from this position of the queue on. For use during a flush.
inline bool is_dead_at(const Store& store, std::size_t position) {
  return store.notes.last_use < position && !store.is_held();
}

/// Roughly what prebuilt kernels take.
double prebuilt_seconds(Instructions instructions);
/// The least that NumPy is likely to take.
double numpy_seconds(Instructions instructions);

}  // namespace shoal::queue

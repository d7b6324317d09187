#pragma once

#include "emit/common/unit.hpp"

namespace shoal::emit {

/// The body of a scalar function of `a` and `b` that calls the maths library. It calls the vector version where
/// there is one, so that an edge cell gets the same bits as its neighbours.
std::string cpu_library_call(Unit& unit, ir::Op op, DType type);

/// The vector types and helpers of one CPU kernel, defined as they are first used. Every type has the same number
/// of lanes, so the widest fills a register. A boolean is a mask as wide as that.
class Vectors {
 public:
  Vectors(Unit& unit, int widest_bytes);

  [[nodiscard]] int lanes() const { return lanes_; }
  [[nodiscard]] DType mask_type() const { return mask_; }
  std::string type(DType element);

  std::string splat(DType element, const std::string& scalar);
  /// first, first + 1, ...
  std::string ramp(DType element, const std::string& first);
  /// `type` is that of the operands.
  std::string operation(ir::Op op, DType type, const std::vector<std::string>& in);
  std::string cast(DType from, DType to, const std::string& value);
  /// Lanes `by` and on of the two vectors side by side.
  std::string slide(DType element, const std::string& low, const std::string& high, int by);

  /// With a `count`, only the first lanes touch memory.
  std::string load(DType element, const std::string& address, const std::string& count = {});
  /// Of `count` lanes, those from `split` on lie `jump` elements further.
  std::string load_split(DType element, const std::string& address, const std::string& jump, const std::string& split,
                         const std::string& count);
  std::string load_strided(DType element, const std::string& address, const std::string& stride,
                           const std::string& count);
  /// Lane l is element (`position` + l) / 2 of the row, as when a coarser grid is read.
  std::string load_halved(DType element, const std::string& row, const std::string& position, const std::string& count);
  std::string store(DType element, const std::string& address, const std::string& value, const std::string& count = {});
  /// Bypasses the cache where the address is aligned. The kernel must end with fence().
  std::string store_past_cache(DType element, const std::string& address, const std::string& value);
  std::string fence();

 private:
  [[nodiscard]] DType lane_type(DType element) const { return element == DType::boolean ? mask_ : element; }
  [[nodiscard]] int bytes(DType element) const { return lanes_ * ir::size_of(element); }
  std::string stored_vector(DType element);
  std::string from_stored(DType element, const std::string& value);
  std::string to_stored(DType element, const std::string& value);
  std::string convert(const std::string& value, DType from, DType to);
  /// Defines, and returns, the function `name` that picks lanes of two vectors side by side.
  std::string shuffle(DType element, const std::string& name, const std::vector<int>& picks);
  /// Moves the lanes from `first` up to `count`.
  std::string masked_move(DType element, bool loads, const std::string& first = "0");
  std::string helper_body(ir::Op op, DType type);

  Unit& unit_;
  DType mask_;
  int lanes_;
};

}  // namespace shoal::emit

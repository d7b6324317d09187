#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/bounds.hpp"

namespace shoal::ir {

/// Where a field's elements lie: element i is `origin + i . strides` elements from the memory's handle.
struct Layout {
  DType type = DType::float32;
  Shape shape;
  Shape strides;
  std::int64_t origin = 0;
  std::int64_t elements = 0;  ///< From the handle to the end of the memory.
  int alignment = 0;          ///< In bytes, of both ends: such a chunk that holds an element may be read whole.
  Shape parts;  ///< On a distributed device, how many shares each axis is cut into. If empty, only the first is cut.

  /// How Shoal lays out what it owns: long rows start on cache lines.
  static Layout owned(DType type, const Shape& shape);
  /// Without padding.
  static Layout dense(DType type, const Shape& shape);

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(elements * size_of(type)); }
  friend bool operator==(const Layout&, const Layout&) = default;
};

inline constexpr int no_field = -1;

/// A value at each cell of a grid. Lowering makes one for each array, which stages then write in place. Once a program
/// has versions, each field is written by one stage, and which memory holds it is decided last.
struct Field {
  Layout layout;
  std::string name;
  bool temporary = false;       ///< The program's own; else the caller's array, as it is when a run starts.
  bool pinned = false;          ///< Its address is known outside, so a run must leave it there.
  int alias_group = -1;         ///< Fields of one group may overlap in memory.
  int component_of = no_field;  ///< The array of which it is one slice. The layout counts from that array's handle.
  int version_of = no_field;    ///< The array, or component, whose later contents it is.
  std::shared_ptr<const std::vector<Scalar>> table;  ///< The elements of a constant with one axis.

  [[nodiscard]] std::int64_t cells() const { return layout.shape.count(); }
  [[nodiscard]] int rank() const { return layout.shape.rank(); }
  /// All of its cells, as a box of coordinates.
  [[nodiscard]] Box extent() const;
  /// Whether its array's memory is fixed, so that it can lie only there or in a spare of that.
  [[nodiscard]] bool is_anchored() const { return pinned || component_of != no_field; }
  /// Whether the two can take each other's memory.
  [[nodiscard]] bool can_trade_with(const Field& other) const;
};

}  // namespace shoal::ir

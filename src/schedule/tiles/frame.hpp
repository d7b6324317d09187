#pragma once

#include <optional>
#include <vector>

#include "ir/taps.hpp"

namespace shoal::schedule {

/// The axes of arrays, and two more, of length 1, that stand in where a schedule has more axes than a grid.
inline constexpr int frame_axes = max_rank + 2;
inline constexpr int no_march_axis = max_rank;
inline constexpr int no_row_axis = max_rank + 1;

template <class T>
struct PerAxis : std::array<T, frame_axes> {
  T& operator[](int axis) { return this->data()[axis]; }
  const T& operator[](int axis) const { return this->data()[axis]; }
};
using Offset = PerAxis<int>;
Offset operator+(Offset a, const Offset& b);
Offset operator-(Offset a);

/// No axis of a frame is this long, so kernels count cells in 32 bits.
inline constexpr std::int64_t beyond_any_axis = std::int64_t{1} << 30U;

/// The grid that the arrays of a stencil share: cell (j, i) of each is cell (j, i) of the frame.
///
/// A field is a value at every cell, and a tap is a load of a field at a fixed offset. Along an axis that wraps,
/// the coordinate lies in [0, extent) and offsets are modular. Along the others it runs on past both ends.
struct Frame {
  int rank = 0;
  PerAxis<std::int64_t> extent{{1, 1, 1, 1, 1, 1, 1}};
  PerAxis<bool> wraps{};
  /// A cell far from every boundary. Tests of position mostly come out as they do here.
  PerAxis<std::int64_t> usual{};

  /// Those longer than one cell.
  [[nodiscard]] std::vector<int> axes() const;
  [[nodiscard]] ir::Box whole() const;
  [[nodiscard]] std::int64_t cells() const { return whole().points(); }
  [[nodiscard]] ir::Box usual_cell() const;
  /// The cells at `offset` from those of `box`, or more.
  [[nodiscard]] ir::Box moved(ir::Box box, const Offset& offset) const;
  /// The shortest offset that leads to the same cell.
  [[nodiscard]] std::int64_t shortest(int axis, std::int64_t offset) const;

  /// One form for all indices that name the same cell.
  ir::Value index(ir::Graph& graph, int axis, ir::Value position) const;
  ir::Value tap(ir::Graph& graph, int field, DType type, const Offset& offset = {}) const;
  /// The offset of a load of a field, if it is the same at every cell.
  [[nodiscard]] std::optional<Offset> offset_of(const ir::Graph& graph, ir::Value load) const;
  /// What `value` is at `offset` from each cell.
  ir::Value shifted(ir::Graph& graph, ir::Value value, const Offset& offset) const;
  /// Puts a node whose operands are in that one form in it too.
  ir::Value tidied(ir::Graph& graph, ir::Value value) const;
  /// `value` with its tests of position decided as at the usual cell.
  ir::Value as_usual(ir::Graph& graph, ir::Value value) const;
};

// A load names a chain's field by a negative number, and one of the program's by its own.
constexpr int as_load_id(int field) { return -1 - field; }
inline bool loads_field(const ir::Node& node) { return node.op == ir::Op::load && node.a < 0; }
inline int field_of(const ir::Node& load) { return -1 - load.id(); }

}  // namespace shoal::schedule

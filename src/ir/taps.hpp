#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/program.hpp"

/// A tap is a load at a fixed offset from the cell that makes it. Near a boundary the offset may bend, so an index is
/// described by the runs of cells over which it is fixed:
///
///     max(i - 1, 0)  for i in [0, 99)    is    i + 0 on [0, 1),  i - 1 on [1, 99)
namespace shoal::ir {

/// The furthest that a tap may lie from its cell.
inline constexpr int longest_offset = 16;

/// The one coordinate that a value depends on, if it depends on nothing else.
std::optional<int> sole_axis(const Node& node);

/// A run of cells over which a test has one outcome, or an index one offset from the coordinate.
struct Piece {
  Interval range;
  std::int64_t value;
};
/// Of a value that depends on `axis` alone. Empty if it has too many.
std::vector<Piece> pieces_of(Graph& graph, Value value, int axis, Interval range);

/// How far the index `to` lies beyond `from`, if that is plainly always the same. It looks through checks.
std::optional<std::int64_t> distance(const Graph& graph, Value from, Value to);

/// Where a load lies, seen from the cell that makes it.
enum class Reach : std::uint8_t { own_cell, taps, anywhere };

/// Answers questions about indices, each once.
class Taps {
 public:
  explicit Taps(Program& program) : program_(program), graph_(program.graph) {}

  const std::vector<Piece>& pieces(Value value, int axis, Interval range);
  /// The part of `box` where `test` may come out as `outcome`. It may have no points.
  Box narrowed(Box box, Value test, bool outcome);
  /// For each value of a storing stage, the box over which the result may depend on it: what stands beyond a wall is
  /// used only there. One that is used nowhere is left out.
  std::unordered_map<Value, Box> boxes_of_use(const Stage& stage);
  /// Of a load in a stage whose coordinates are those of a grid with `rank` axes.
  Reach reach(Value load, const Box& box, int rank);

 private:
  Program& program_;
  Graph& graph_;
  std::map<std::tuple<Value, int, std::int64_t, std::int64_t>, std::vector<Piece>> pieces_;
};

}  // namespace shoal::ir

#pragma once

#include <optional>
#include <vector>

#include "ir/program.hpp"

/// The kernels of the map, sweep and reduce schedules. Their loads are flat: one index, the address.
namespace shoal::schedule {

struct Store {
  enum class Mode : std::uint8_t {
    write,
    bypass_cache,  ///< A write of what will have left the cache before it is read.
    add,           ///< This and `max` are atomic where threads share the work.
    max,
  };

  ir::Value element = ir::no_value;
  ir::Value value = ir::no_value;
  ir::Value condition = ir::no_value;
  Mode mode = Mode::write;
};

struct SerialLoop {
  int counter;
  ir::Value end;
};

/// Work at each point of a box, with every test that is constant there removed. It loads before it stores.
struct Part {
  ir::Box box;
  std::vector<Store> stores;
  ir::Value term = ir::no_value;  ///< What a reduction gathers here.
  std::vector<SerialLoop> opens;  ///< Loops that start before this part,
  int closes = 0;                 ///< and how many end after it.
  bool vectorizes = false;
  ir::Value row_test = ir::no_value;  ///< On a CPU, only the rows that pass it are done:
  double share = 1;                   ///< about this share of them.

  [[nodiscard]] std::vector<ir::Value> roots() const;
  /// Lets `change` rewrite all of those together.
  void change_roots(const std::function<void(std::span<ir::Value>)>& change);
  /// Removes the tests that are constant over the box.
  void specialize(ir::Graph& graph);
};

struct Fold {
  ir::Op combine = ir::Op::add;
  DType type = DType::float64;
  std::vector<int> axes;  ///< Each chunk covers one tile of these.
  /// Lanes run along the last folded axis and add up at the end; otherwise each lane has a result of its own.
  bool across_lanes = false;
  Store result;  ///< In terms of Op::total.
  /// Of a floating-point sum, the bytes of a term before it is widened. Which lane takes a term must depend only on
  /// these and its position. 0 where the order is free.
  int term_bytes = 0;
  bool ignores_layout = false;  ///< The folded axes are taken one by one, as they are numbered.
};

/// A CPU's task keeps the totals of at most so many columns.
inline constexpr std::int64_t most_folded_columns = 4096;

/// By a GPU's block, in a scatter that keeps its order.
inline constexpr int points_added_together = 256;

/// For each point along `axes`, the parts that hold it, in order. No point depends on another.
struct LoopKernel {
  std::vector<int> axes;  ///< The slowest first; never empty.
  ir::Box domain;
  /// The extent along each axis of a CPU's task, or of a GPU's block if not 0; of a chunk, if the axis is folded.
  std::array<std::int64_t, ir::first_counter> tiles{};
  std::vector<Part> parts;
  std::optional<Fold> fold;
  bool in_order = false;       ///< Points do depend on each other, so one thread takes them all.
  bool is_for_blocks = false;  ///< Or, where they only add, each chunk is a GPU's block that goes through them all.

  [[nodiscard]] int lane_axis() const { return fold && fold->across_lanes ? fold->axes.back() : axes.back(); }
  [[nodiscard]] std::int64_t tile(int axis) const { return tiles[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] std::int64_t& tile(int axis) { return tiles[static_cast<std::size_t>(axis)]; }
  /// Of a fold into columns: the axis along which a CPU's task takes several rows of them together.
  [[nodiscard]] std::optional<int> band_axis() const {
    const bool has_rows = fold && !fold->across_lanes && axes.size() > 1 && lane_axis() != ir::chunk_variable;
    return has_rows && axes.end()[-2] != ir::chunk_variable ? std::optional(axes.end()[-2]) : std::nullopt;
  }
  /// Tiles start on multiples of their extent, so that they share no vector.
  [[nodiscard]] ir::Interval tiles_along(int axis) const {
    return {domain[axis].first / tile(axis), domain[axis].last / tile(axis)};
  }
  [[nodiscard]] bool sweeps() const {
    return std::ranges::any_of(parts, [](const Part& part) { return !part.opens.empty(); });
  }
  [[nodiscard]] const Part& largest_part() const;
  [[nodiscard]] std::vector<ir::Value> roots() const;
};

}  // namespace shoal::schedule

#include "array/queue/pass.hpp"

#include <algorithm>
#include <vector>

#include "runtime/thread_pool.hpp"

namespace shoal::queue {
namespace {

constexpr std::int64_t tile_cells = 1024, register_bytes = 8 * tile_cells + 64, shortest_row = 8;
/// Less work than this is done before other threads would have started.
constexpr std::int64_t fewest_shared_cells = 1 << 17;

struct Axis {
  std::size_t number = 0;  ///< Whose steps it has.
  std::int64_t length = 1;
  std::int64_t tile = 1;
  std::int64_t tiles = 1;
};

std::byte* registers_of_thread() {
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  thread_local std::vector<Line> lines(most_registers * register_bytes / sizeof(Line));
  return lines[0].bytes.data();
}

class Pass {
 public:
  Pass(const Shape& shape, std::span<const Call> calls, Order order) : calls_(calls) {
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (shape[axis] == 1) continue;
      if (rank_ > 0 && continues(axes_[rank_ - 1], axis)) {
        axes_[rank_ - 1].length *= shape[axis];
      } else {
        axes_[rank_++] = {axis, shape[axis]};
      }
    }
    if (order != Order::row_major && rank_ > 1) choose_columns();
    axes_[0].tile = std::min(axes_[0].length, tile_cells);
    if (rank_ > 1) axes_[1].tile = std::min(axes_[1].length, tile_cells / axes_[0].tile);
    for (Axis& axis : std::span(axes_).first(rank_)) {
      if (axis.length > axis.tile) axis.tiles = ir::ceil_div(axis.length, axis.tile);
      tiles_ *= axis.tiles;
    }
  }

  [[nodiscard]] std::int64_t tiles() const { return tiles_; }

  void run(std::int64_t first, std::int64_t end) const {
    std::byte* const registers = calls_.size() > 1 ? registers_of_thread() : nullptr;
    Steps corner{};
    for (std::int64_t axis = 0, rest = first; rest > 0; rest /= axes_[axis++].tiles)
      corner[axis] = rest % axes_[axis].tiles * axes_[axis].tile;
    for (; first < end; ++first) {
      run_tile(corner, registers);
      for (std::size_t axis = 0; axis < rank_ && (corner[axis] += axes_[axis].tile) >= axes_[axis].length; ++axis)
        corner[axis] = 0;
    }
  }

 private:
  template <class Test>
  [[nodiscard]] std::ptrdiff_t count_in_memory(const Test& test) const {
    std::ptrdiff_t count = 0;
    for (const Call& call : calls_) {
      for (int at = 0; at < call.count; ++at)
        count += call.operands[at].in_register < 0 && test(call.operands[at].steps);
    }
    return count;
  }

  [[nodiscard]] bool continues(const Axis& inner, std::size_t outer) const {
    return count_in_memory([&](const Steps& steps) { return steps[outer] != steps[inner.number] * inner.length; }) == 0;
  }

  /// Rows should be long, and lie side by side in most operands.
  void choose_columns() {
    const auto merit = [&](const Axis& axis) {
      const auto is_adjacent = [&](const Steps& steps) { return steps[axis.number] == 1; };
      return std::pair(std::min(axis.length, shortest_row), count_in_memory(is_adjacent));
    };
    const auto best = std::ranges::max_element(axes_.begin(), axes_.begin() + rank_, {}, merit);
    std::rotate(axes_.begin(), best, best + 1);
  }

  void run_tile(const Steps& corner, std::byte* registers) const {
    Tile tile;
    tile.columns = std::min(axes_[0].tile, axes_[0].length - corner[0]);
    tile.rows = std::min(axes_[1].tile, axes_[1].length - corner[1]);
    for (const Call& call : calls_) {
      for (int at = 0; at < call.count; ++at) {
        const Elements& elements = call.operands[at];
        if (elements.in_register >= 0) {
          tile.lanes[at] = {registers + elements.in_register * register_bytes, tile.columns, 1};
          continue;
        }
        std::int64_t offset = 0;
        for (std::size_t axis = 0; axis < rank_; ++axis) offset += corner[axis] * elements.steps[axes_[axis].number];
        tile.lanes[at] = {elements.data + offset * elements.size, elements.steps[axes_[1].number],
                          elements.steps[axes_[0].number]};
      }
      tile.op = call.op;
      tile.length = call.length;
      tile.stride = call.stride;
      call.kernel(tile);
    }
  }

  std::span<const Call> calls_;
  std::array<Axis, max_rank> axes_;  // The fastest first.
  std::size_t rank_ = 0;
  std::int64_t tiles_ = 1;
};

}  // namespace

Elements Elements::of(const Operand& operand, bool writes) {
  if (operand.store == nullptr) return at(const_cast<std::int64_t*>(&operand.offset), operand.type, {});
  return at(operand.store->on_host(writes) + operand.offset * ir::size_of(operand.type), operand.type, operand.steps);
}

void run_pass(const Shape& shape, std::span<const Call> calls, Order order) {
  const std::int64_t cells = cells_of(shape);
  if (cells == 0) return;
  const Pass pass(shape, calls, order);
  if (order != Order::any || cells * std::ssize(calls) < fewest_shared_cells) return pass.run(0, pass.tiles());
  runtime::thread_pool().for_ranges(pass.tiles(), [&](std::int64_t first, std::int64_t end) { pass.run(first, end); });
}

void copy_elements(const Shape& shape, const Elements& to, DType to_type, const Elements& from, DType from_type) {
  const Call call{map_kernel(ir::Op::cast, from_type, to_type), ir::Op::cast, 2, {to, from}};
  run_pass(shape, {&call, 1}, Order::any);
}

}  // namespace shoal::queue

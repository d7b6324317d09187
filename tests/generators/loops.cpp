#include <algorithm>

#include "generators/generators.hpp"

namespace shoal::test {
namespace {

/// A loop nest with one loop for each axis of the array it writes. It is never one that Shoal may refuse: what it
/// writes is read only in the same iteration, or in another iteration of the serial loop.
class LoopNest {
 public:
  LoopNest(Script& script, const std::vector<Place>& arrays, const std::vector<Term>& scalars)
      : script_(script), dice_(script.dice), scalars_(scalars), written_{dice_.pick(arrays)} {
    const Place& other = dice_.pick(arrays);
    if (other.memory != written_[0].memory && covers(other.shape())) written_.push_back(other);
    for (const Place& array : arrays) {
      const bool is_written = std::ranges::any_of(written_, [&](const Place& w) { return w.memory == array.memory; });
      if (!is_written && array.shape().count() > 0) read_only_.push_back(array);
    }
    choose_axes();
  }

  void run() {
    script_.loop(axes_, [&](const std::vector<Term>& indices) {
      for (const Place& target : written_) {
        const Term value = arithmetic(dice_, 1 + dice_.below(3), [&] { return operand(indices); });
        script_.assign(target(own_cell(indices)),
                       serial_axis_ < 0 ? value : combined(dice_, neighbour(indices), value));
      }
    });
  }

 private:
  [[nodiscard]] const Shape& shape() const { return written_[0].shape(); }

  [[nodiscard]] bool covers(const Shape& other) const {
    return other.rank() == shape().rank() && std::ranges::equal(shape(), other, std::less_equal{});
  }

  void choose_axes() {
    const int rank = shape().rank();
    if (rank > 0 && dice_.chance(0.45)) serial_axis_ = dice_.below(rank);
    if (serial_axis_ >= 0 && (shape()[serial_axis_] < 3 || shape()[serial_axis_] > 2000)) serial_axis_ = -1;
    for (int axis = 0; axis < rank; ++axis) {
      const bool is_serial = axis == serial_axis_;
      const bool has_margins = is_serial || (shape()[axis] > 2 && dice_.chance(0.5));
      const std::int64_t start = has_margins ? dice_.between(is_serial ? 1 : 0, 1) : 0;
      const std::int64_t stop = shape()[axis] - (has_margins ? dice_.between(is_serial ? 1 : 0, 1) : 0);
      const Range positions = range(start, stop, dice_.chance(0.1) ? 2 : 1);
      axes_.push_back({is_serial && dice_.chance(0.4) ? reversed(positions) : positions, is_serial});
      array_axis_.push_back(axis);
    }
    if (rank > 1 && dice_.chance(0.3)) {
      const auto last = 1 + static_cast<std::size_t>(dice_.below(rank - 1));
      std::swap(axes_[0], axes_[last]);
      std::swap(array_axis_[0], array_axis_[last]);
    }
  }

  [[nodiscard]] std::size_t level_of(int axis) const {
    return static_cast<std::size_t>(std::ranges::find(array_axis_, axis) - array_axis_.begin());
  }

  [[nodiscard]] Subscripts own_cell(const std::vector<Term>& indices) const {
    Subscripts cell;
    for (int axis = 0; axis < shape().rank(); ++axis) cell.emplace_back(indices[level_of(axis)]);
    return cell;
  }

  /// A written cell that belongs to the iteration of the serial loop before this one, or after it.
  Term neighbour(const std::vector<Term>& indices) {
    Subscripts cell;
    for (int axis = 0; axis < shape().rank(); ++axis) {
      const std::size_t level = level_of(axis);
      const Term& index = indices[level];
      if (axis == serial_axis_) {
        const bool looks_back = dice_.chance(0.8);
        cell.emplace_back(looks_back != detail::parts_of(axes_[level].positions).backwards ? index - 1 : index + 1);
      } else if (level > level_of(serial_axis_) && dice_.chance(0.2)) {
        cell.emplace_back(call("max", index - 1, 0));
      } else {
        cell.emplace_back(index);
      }
    }
    return dice_.pick(written_)(cell);
  }

  Term operand(const std::vector<Term>& indices) {
    if (!scalars_.empty() && dice_.chance(0.08)) return dice_.pick(scalars_);
    if (!indices.empty() && dice_.chance(0.12)) return dice_.pick(indices);
    if (serial_axis_ >= 0 && dice_.chance(0.15)) return neighbour(indices);
    if (read_only_.empty() || dice_.chance(0.25)) return dice_.pick(written_)(own_cell(indices));

    const Term source = dice_.pick(read_only_);
    if (indices.empty() || source.shape().empty() || dice_.chance(0.7)) return source(cell_in(source.shape(), indices));
    Subscripts anywhere;
    for (int axis = 0; axis < source.shape().rank(); ++axis) {
      const std::int64_t reach = dice_.chance(0.8) ? 2 : 3 * source.shape()[axis];
      const Term& index = indices[level_for(axis, source.shape())];
      anywhere.emplace_back(index + dice_.between(-reach, reach));
    }
    return with_boundaries(dice_, source)(anywhere);
  }

  /// The loop that runs along an axis of another array: mostly the one that broadcasting would pair it with.
  std::size_t level_for(int axis, const Shape& other) {
    const int paired = axis + shape().rank() - other.rank();
    return level_of(paired < 0 || dice_.chance(0.1) ? dice_.below(shape().rank()) : paired);
  }

  Subscripts cell_in(const Shape& other, const std::vector<Term>& indices) {
    Subscripts cell;
    for (int axis = 0; axis < other.rank(); ++axis) {
      if (indices.empty() || dice_.chance(0.08)) {
        cell.emplace_back(dice_.between(0, other[axis] - 1));
      } else {
        cell.emplace_back(position(level_for(axis, other), other[axis], indices));
      }
    }
    return cell;
  }

  /// A function of one loop's index that stays within an axis of `length`.
  Term position(std::size_t level, std::int64_t length, const std::vector<Term>& indices) {
    const Term& index = indices[level];
    const std::int64_t first = *detail::parts_of(axes_[level].positions).start;
    const std::int64_t last = std::max(*detail::parts_of(axes_[level].positions).stop - 1, first);
    if (last - first < length && dice_.chance(0.7)) {
      if (2 * last < length && dice_.chance(0.5)) return index * 2;
      const std::int64_t offset = dice_.between(-first, length - 1 - last);
      return dice_.chance(0.15) ? Term(length - 1 - offset) - index : index + offset;
    }
    const Term moved = index + dice_.between(-2, 2);
    switch (dice_.below(5)) {
      case 0: return call("min", call("max", moved, 0), length - 1);
      case 1: return call("where", call("<", index + 1, length), index + 1, 0);
      case 2: return (call("floor_div", moved, 2) + dice_.pick(indices)) % length;
      case 3: return cast(dice_.pick(written_)(own_cell(indices)).term() * 1000, DType::int64) % length;
      default: return moved % length;
    }
  }

  Script& script_;
  Dice& dice_;
  const std::vector<Term>& scalars_;
  std::vector<Place> written_;
  std::vector<Place> read_only_;
  std::vector<Script::LoopAxis> axes_;  // Outermost first.
  std::vector<int> array_axis_;         // The axis along which each loop runs.
  int serial_axis_ = -1;
};

}  // namespace

void random_loop(Script& script, const std::vector<Place>& arrays, const std::vector<Term>& scalars) {
  LoopNest(script, arrays, scalars).run();
}

}  // namespace shoal::test

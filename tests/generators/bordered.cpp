#include "generators/generators.hpp"

namespace shoal::test {
namespace {

class Bordered {
 public:
  explicit Bordered(Script& script) : script_(script), dice_(script.dice), width_(dice_.between(1, 2)) {
    const int rank = dice_.pick({1, 2, 2, 2, 3});
    const bool has_ghosts = dice_.chance(0.6);
    for (int axis = 0; axis < rank; ++axis) {
      shape_.push_back(rank == 3 ? dice_.between(13, 18) : dice_.between(35, 45) * (has_ghosts ? 1 : width_));
      is_periodic_.push_back(has_ghosts && dice_.chance(0.8));
    }
    for (int count = dice_.below(3); count >= 0; --count)
      arrays_.push_back(script.array("u", DType::float32, shape_, Values::ordinary));
    speed_ = script.array("speed", DType::float32, shape_, Values::ordinary);
    flux_ = script.array("flux", DType::float32, shape_, Values::ordinary);
    total_ = script.array("total", DType::float32, {}, Values::ordinary);
  }

  void step() {
    const Place &current = arrays_[0], &next = arrays_.back();
    const bool fills_first = dice_.chance(0.5);
    if (fills_first) fill_ghosts(current);
    Term value = current(interior()).term() * 0.5;
    for (int taps = 1 + dice_.below(4); taps > 0; --taps) value = value + 0.125 * neighbour(current);
    if (dice_.chance(0.3)) value = value + 0.01 * neighbour(*speed_);
    if (dice_.chance(0.3)) value = value + 0.125 * flux_of(current);
    if (arrays_.size() == 3) value = value - 0.25 * arrays_[1](interior()).term();
    script_.assign(next(interior()), value);
    if (dice_.chance(0.25)) disturb(next);
    if (!fills_first) fill_ghosts(next);
    if (dice_.chance(0.15)) disturb(next);
    if (dice_.chance(0.2)) script_.assign(*total_, total_->term() + next(any_cell()));
    if (dice_.chance(0.15)) script_.every(5, [&] { disturb(dice_.pick(arrays_)); });
    for (std::size_t at = arrays_.size(); --at > 0;) script_.swap(arrays_[at], arrays_[at - 1]);
  }

 private:
  [[nodiscard]] Subscripts interior() const {
    Subscripts cells;
    for (const std::int64_t length : shape_) cells.emplace_back(range(width_, length - width_));
    return cells;
  }

  Term neighbour(const Place& array) {
    Subscripts cells = interior();
    for (int moves = dice_.chance(0.2) ? 2 : 1; moves > 0; --moves) {
      const int axis = dice_.below(shape_.rank());
      const std::int64_t offset = dice_.between(-width_, width_);
      cells[axis] = range(width_ + offset, shape_[axis] - width_ + offset);
    }
    return array(cells);
  }

  /// Stores a flux at the faces, those of ghost cells too, and reads it from the other side.
  Term flux_of(const Place& array) {
    const int axis = dice_.below(shape_.rank());
    const std::int64_t faces = shape_[axis] - 1;
    script_.assign((*flux_)(layers(axis, 0, faces, true)), 0.5 * array(layers(axis, 1, faces, true)).term());
    return (*flux_)(layers(axis, width_ - 1, shape_[axis] - 2 * width_, false));
  }

  Subscripts any_cell() {
    Subscripts cell;
    for (const std::int64_t length : shape_) cell.emplace_back(dice_.pick({std::int64_t{0}, width_, length / 2}));
    return cell;
  }

  Subscripts layers(int axis, std::int64_t first, std::int64_t count, bool with_corners) const {
    Subscripts cells = with_corners ? Subscripts(shape_.size(), all) : interior();
    cells[axis] = range(first, first + count);
    return cells;
  }

  /// Now and then with a slip, which must be kept.
  void fill_ghosts(const Place& array) {
    const bool with_corners = dice_.chance(0.7);
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      const std::int64_t period = shape_[axis] - 2 * width_;
      for (const std::int64_t first : {std::int64_t{0}, width_ + period}) {
        if (!is_periodic_[axis] || dice_.chance(0.03)) continue;
        const std::int64_t source = (first == 0 ? period : width_) + (dice_.chance(0.03) ? 1 : 0);
        script_.assign(array(layers(axis, first, width_, with_corners)),
                       array(layers(axis, source, width_, with_corners)));
      }
    }
  }

  /// A source in one cell, a wall, or a side that follows its neighbour.
  void disturb(const Place& array) {
    const int axis = dice_.below(shape_.rank());
    const Subscripts cell = any_cell(), side = layers(axis, 0, 1, dice_.chance(0.7));
    switch (dice_.below(3)) {
      case 0: return script_.assign(array(cell), array(cell).term() + 0.25);
      case 1: return script_.assign(array(side), 0.5);
      default: return script_.assign(array(layers(axis, 0, 1, true)), array(layers(axis, 1, 1, true)));
    }
  }

  Script& script_;
  Dice& dice_;
  std::int64_t width_;
  Shape shape_;
  std::vector<bool> is_periodic_;
  std::vector<Place> arrays_;
  std::optional<Place> speed_, flux_, total_;
};

}  // namespace

void bordered_program(Script& script, Schedule schedule) {
  Bordered program(script);
  const std::vector<std::int64_t> runs{script.dice.between(16, 19), script.dice.between(1, 17)};
  script.compile_and_run([&] { program.step(); }, {.schedule = schedule}, runs);
}

}  // namespace shoal::test

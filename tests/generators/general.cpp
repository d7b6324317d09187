#include <algorithm>
#include <numeric>
#include <optional>

#include "generators/generators.hpp"

namespace shoal::test {
namespace {

Shape random_shape(Dice& dice) {
  const int rank = dice.pick({0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5});
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(dice.chance(0.1) ? 1 : dice.between(2, rank > 3 ? 4 : 9));
  if (rank == 0) return shape;

  // One axis is stretched: past a few vectors, or far enough for many threads and blocks.
  const auto axis = static_cast<std::size_t>(dice.chance(0.7) ? rank - 1 : dice.below(rank));
  const std::int64_t rest = shape.count() / shape[axis];
  if (dice.chance(0.04)) {
    shape[axis] = 0;
  } else if (dice.chance(0.15)) {
    shape[axis] = dice.between(40'000, 90'000) / rest;
  } else if (dice.chance(0.7)) {
    shape[axis] = dice.pick({15, 16, 17, 31, 32, 33, 63, 64, 65, 100, 127, 129, 257});
  }
  return shape;
}

/// A range of `wanted` positions in an axis of `length`, written in any of the ways there are.
Range random_range(Dice& dice, std::int64_t length, std::int64_t wanted) {
  if (wanted == 0) {
    const std::int64_t start = dice.between(0, length);
    return range(start, dice.between(0, start));
  }
  const std::int64_t longest_step = wanted == 1 ? 3 : std::min<std::int64_t>((length - 1) / (wanted - 1), 3);
  const std::int64_t step = dice.chance(0.5) ? dice.between(1, longest_step) : 1;
  const std::int64_t span = (wanted - 1) * step + 1;
  const std::int64_t start = dice.between(0, length - span);
  const std::int64_t stop = start + span;
  const std::int64_t low = dice.chance(0.2) ? start - length : start;
  const std::int64_t high = stop < length && dice.chance(0.5) ? stop - length : stop;
  const bool from_start = step == 1 && start == 0, to_end = step == 1 && stop == length;
  const Range positions = from_start ? (to_end ? all : upto(high)) : to_end ? from(low) : range(low, high, step);
  return dice.chance(0.1) ? reversed(positions) : positions;
}

struct Fit {
  Subscripts subscripts;
  bool is_full = true;  ///< No axis was too short, and so cut to one element.
};

/// Subscripts that make something of shape `have`, which is not empty, broadcast to `want`.
Fit random_fit(Dice& dice, const Shape& have, const Shape& want) {
  int kept = std::min(have.rank(), want.rank());
  if (kept > 0 && dice.chance(0.08)) --kept;
  Fit fit;
  for (int axis = 0; axis < have.rank(); ++axis) {
    const std::int64_t length = have[axis];
    if (dice.below(have.rank() - axis) >= kept) {
      fit.subscripts.emplace_back(dice.between(-length, length - 1));
      continue;
    }
    const std::int64_t wanted = want[want.rank() - kept--];
    fit.is_full = fit.is_full && wanted <= length;
    fit.subscripts.emplace_back(random_range(dice, length, wanted <= length && dice.chance(0.95) ? wanted : 1));
  }
  return fit;
}

class General {
 public:
  explicit General(Script& script) : script_(script), dice_(script.dice), base_(random_shape(dice_)) {}

  void run() {
    declare();
    if (!is_compiled_) {
      statements(1 + dice_.below(3));
      script_.take_snapshots();
      return;
    }
    const Options options{.contract = dice_.chance(0.7), .tune = false};
    const std::vector<std::int64_t> runs{dice_.between(1, 3), dice_.between(1, 2)};
    const auto step = [&] {
      auto afresh = *this;
      afresh.scalars_.emplace_back(step_index(), "step_index()");
      afresh.statements(1 + dice_.below(5));
    };
    script_.compile_and_run(step, options, runs);
  }

 private:
  void declare() {
    const bool is_mixed = dice_.chance(0.5);
    const DType common_type = random_type(dice_);
    const Values values = dice_.chance(0.3) ? Values::many_special : Values::ordinary;
    declare_array(common_type, base_, values);
    for (int count = 2 + dice_.below(3); count > 0; --count) {
      const DType type = is_mixed ? random_type(dice_) : common_type;
      declare_array(type, related_shape(), values);
    }
    twin_ = arrays_.size();
    arrays_.push_back(script_.array("a", common_type, base_, values));
    if (dice_.chance(0.5)) scalars_.push_back(script_.param(random_type(dice_)));
    if (base_.rank() > 0 && base_.count() > 0 && dice_.chance(0.35)) declare_scatters();
  }

  void declare_array(DType type, const Shape& shape, Values values) {
    if (dice_.chance(0.2)) {
      for (const Place& array : script_.wrapped("w", type, shape, values, 1 + dice_.below(2))) arrays_.push_back(array);
    } else if (shape.rank() > 1 && dice_.chance(0.12)) {
      std::vector<std::int64_t> lengths(shape.begin(), shape.end());
      std::ranges::reverse(lengths);
      arrays_.push_back(script_.array("a", type, lengths, values).transposed());
    } else {
      arrays_.push_back(script_.array("a", type, shape, values));
    }
  }

  Shape related_shape() {
    std::vector<std::int64_t> lengths;
    const int doubled = dice_.chance(0.3) ? dice_.below(max_rank) : -1;
    for (int axis = 0; axis < base_.rank(); ++axis) {
      lengths.push_back(base_[axis] * (axis == doubled ? 2 : 1) +
                        dice_.pick({0, 0, 1, 2, 3}) / (base_.rank() > 3 ? 2 : 1));
    }
    if (base_.rank() < max_rank && dice_.chance(0.12)) {
      lengths.insert(lengths.begin() + dice_.between(0, base_.rank()), 2);
    } else if (base_.rank() > 0 && dice_.chance(0.12)) {
      lengths.erase(lengths.begin());
    }
    return lengths;
  }

  void declare_scatters() {
    scatter_axis_ = dice_.below(base_.rank());
    std::vector<std::int64_t> order(static_cast<std::size_t>(base_[scatter_axis_]));
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = order.size() - 1; i > 0; --i) std::swap(order[i], order[dice_.next() % (i + 1)]);
    order.resize(order.size() - order.size() / 3);
    distinct_positions_ = script_.positions(order);
    const DType type = dice_.pick({DType::int32, DType::int64, DType::float32, DType::float64});
    counts_ = script_.array("counts", type, {dice_.between(1, 20)}, Values::whole);
  }

  void statements(int count) {
    for (; count > 0; --count) {
      if (dice_.chance(0.3)) named_.push_back(script_.let(field(2)));
      statement();
      // Outside compile(), an expression need not outlive a write to its array.
      if (!is_compiled_) named_.clear();
    }
  }

  void statement() {
    if (counts_ && dice_.chance(0.5)) return dice_.chance(0.5) ? scatter() : scatter_add();
    if (dice_.chance(0.3)) return random_loop(script_, arrays_, scalars_);
    if (dice_.chance(0.12)) return exchange();
    const Place& array = dice_.pick(arrays_);
    const Place target = dice_.chance(0.3) ? array : array(fit(array.shape(), base_).value_or(Subscripts{}));
    const Term value = term(target.shape(), dice_.below(4));
    script_.assign(target, dice_.chance(0.3) ? combined(dice_, target, value) : value);
  }

  void exchange() {
    Subscripts part;
    if (base_.rank() > 0 && dice_.chance(0.3)) part.emplace_back(random_range(dice_, base_[0], base_[0] / 2));
    script_.swap(arrays_.front()(part), arrays_[twin_](part));
  }

  void scatter() {
    Subscripts subscripts(static_cast<std::size_t>(scatter_axis_), all);
    subscripts.emplace_back(distinct_positions_->term());
    const Place target = arrays_.front()(subscripts);
    script_.assign(target, term(target.shape(), 2));
  }

  void scatter_add() {
    const Term bins = cast(summable(dice_, arrays_.front(), DType::int64) * 3 % counts_->shape()[0], DType::int32);
    const Term amounts = summable(dice_, term(base_, 1), counts_->dtype());
    script_.scatter_add((*counts_)({bins}), amounts);
  }

  /// Nothing where an empty axis is in the way.
  std::optional<Subscripts> fit(const Shape& have, const Shape& want) {
    if (have.count() == 0) return have == want ? std::optional(Subscripts{}) : std::nullopt;
    Fit best = random_fit(dice_, have, want);
    for (int tries = 0; tries < 4 && !best.is_full; ++tries) best = random_fit(dice_, have, want);
    return best.subscripts;
  }

  /// An expression that broadcasts to `shape`.
  Term term(const Shape& shape, int depth) {
    return arithmetic(dice_, depth, [&] {
      if (!scalars_.empty() && dice_.chance(0.1)) return dice_.pick(scalars_);
      const Term source = operand(depth);
      const std::optional<Subscripts> subscripts = fit(source.shape(), shape);
      return subscripts ? source(*subscripts) : random_number(dice_);
    });
  }

  /// An expression of any shape.
  Term operand(int depth) {
    if (!named_.empty() && dice_.chance(0.3)) return dice_.pick(named_);
    if (dice_.chance(0.6)) return dice_.pick(arrays_);
    Term source = field(std::min(depth - 1, 1));
    if (source.shape().empty() || source.shape().count() == 0 || dice_.chance(0.15)) return source;
    if (dice_.chance(0.15)) return joined(source);
    if (dice_.chance(0.55)) return shifted(source);
    if (dice_.chance(0.15)) return call("transpose", source);
    return dice_.chance(0.6) ? reduced(source) : gathered(source);
  }

  /// An expression with the shape of one of the arrays.
  Term field(int depth) {
    Term array = dice_.pick(arrays_);
    if (depth < 0 || dice_.chance(0.3)) return array;
    return combined(dice_, array, term(array.shape(), depth));
  }

  Term shifted(const Term& source) {
    Term result = with_boundaries(dice_, source);
    for (int count = 1 + dice_.below(2); count > 0; --count) {
      const int axis = dice_.below(source.shape().rank());
      const std::int64_t reach = dice_.chance(0.75) ? 3 : 3 * source.shape()[axis] + 1;
      result = shift(result, axis, dice_.between(-reach, reach));
    }
    return result;
  }

  Term joined(const Term& source) {
    const int axis = dice_.below(source.shape().rank());
    const std::int64_t length = source.shape()[axis];
    std::vector<Term> pieces;
    for (int count = 2 + dice_.below(2); count > 0; --count) {
      Subscripts part(static_cast<std::size_t>(axis), all);
      part.emplace_back(random_range(dice_, length, dice_.pick<std::int64_t>({0, 1, length / 2, length, length})));
      pieces.push_back(dice_.chance(0.5) ? source(part) : combined(dice_, source(part), random_number(dice_)));
    }
    return concatenate(pieces, axis);
  }

  Term reduced(const Term& source) {
    const std::string name = dice_.pick({"sum", "sum", "mean", "amin", "amax"});
    const Term values = name[0] == 'a' ? source : summable(dice_, source, random_type(dice_));
    if (dice_.chance(0.35)) return call(name, values);
    const int rank = source.shape().rank();
    return call_along(name, values, dice_.below(2 * rank) - rank);
  }

  Term gathered(const Term& source) {
    const int axis = dice_.below(source.shape().rank());
    const Term& array = dice_.pick(arrays_);
    const std::optional<Subscripts> line = fit(array.shape(), {source.shape()[axis]});
    if (!line) return source;
    Subscripts subscripts(static_cast<std::size_t>(axis), all);
    subscripts.emplace_back(cast(array(*line) * 1000, DType::int64) % source.shape()[axis]);
    return source(subscripts);
  }

  Script& script_;
  Dice& dice_;
  Shape base_;  // Most statements have this shape, and most arrays cover it.
  bool is_compiled_ = dice_.chance(0.7);
  std::vector<Place> arrays_;
  std::size_t twin_ = 0;  // An array that can be swapped with the first.
  std::vector<Term> scalars_;
  std::vector<Term> named_;
  int scatter_axis_ = 0;
  std::optional<Place> distinct_positions_;
  std::optional<Place> counts_;
};

}  // namespace

void general_program(Script& script) { General(script).run(); }

}  // namespace shoal::test

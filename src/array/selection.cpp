#include "array/selection.hpp"

#include <algorithm>

#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

std::string subject(const Selection& base, const Buffer* buffer) {
  if (buffer == nullptr) return "an expression of shape " + ir::to_string(base.shape);
  if (base.shape == buffer->layout.shape) return buffer->describe();
  return fmt::format("a view of shape {} on {}", ir::to_string(base.shape), buffer->describe());
}

/// Builds one selection from another, an axis at a time.
class Narrowing {
 public:
  Narrowing(const Selection& base, const Buffer* buffer) : base_(base), buffer_(buffer) {
    if (base.gather_rank > 0) {
      fail("a view through an array of positions can't be sliced again; slice the positions instead");
    }
    result_.picks = base.picks;
  }

  void take(std::size_t axis, const Subscript& subscript) {
    const auto found = std::ranges::find(base_.picks, static_cast<int>(axis), &Pick::axis);
    const bool is_new_axis = found == base_.picks.end();
    if (is_new_axis && subscript.kind == Subscript::Kind::symbolic) {
      fail("axis {} of {} is a new axis, so it takes only a number or a slice", axis, subject(base_, buffer_));
    }
    Pick unused;
    Pick& pick = is_new_axis ? unused : result_.picks[static_cast<std::size_t>(found - base_.picks.begin())];
    pick.axis = -1;
    switch (subscript.kind) {
      case Subscript::Kind::added:
      case Subscript::Kind::range: return take_range(axis, subscript.range, pick);
      case Subscript::Kind::symbolic: return take_symbol(axis, Access::node(Index(*subscript.symbol)), pick);
      case Subscript::Kind::position:
        pick.start += pick.step * settle(subscript.position, axis, base_.shape[axis] - 1);
        pick.step = 0;
    }
  }

  Selection finish() {
    if (gathered_.empty()) return std::move(result_);
    const Shape others = std::exchange(result_.shape, {});
    const auto before = static_cast<std::size_t>(result_.gather_axis);
    for (std::size_t axis = 0; axis < before; ++axis) result_.shape.push_back(others[axis]);
    for (const std::int64_t length : gathered_) result_.shape.push_back(length);
    for (std::size_t axis = before; axis < others.size(); ++axis) result_.shape.push_back(others[axis]);
    result_.gather_rank = gathered_.rank();
    for (Pick& pick : result_.picks) {
      if (pick.axis >= result_.gather_axis) pick.axis += gathered_.rank();
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::int64_t settle(std::int64_t position, std::size_t axis, std::int64_t most) const {
    const std::int64_t length = base_.shape[axis];
    if (position < -length || position > most) {
      fail(
          "{} is outside axis {} of {}, which has length {}; keep subscripts inside, or say what lies beyond with "
          "periodic, clamped, mirrored or padded",
          position, axis, subject(base_, buffer_), length);
    }
    return position < 0 ? position + length : position;
  }

  void take_range(std::size_t axis, const RangeParts& range, Pick& pick) {
    const std::int64_t length = base_.shape[axis];
    const Run run = run_between(settle(range.start.value_or(0), axis, length),
                                settle(range.stop.value_or(length), axis, length), range);
    pick.start += pick.step * run.first;
    pick.step *= run.step;
    pick.axis = result_.shape.rank();
    result_.shape.push_back(run.count);
  }

  void take_symbol(std::size_t axis, const NodePtr& position, Pick& pick) {
    pick.subscript = position;
    pick.length = base_.shape[axis];
    if (position->shape.empty()) return;
    // As in NumPy, arrays of positions with a Range between them come first in the result.
    const bool apart = !gathered_.empty() && result_.gather_axis != result_.shape.rank();
    result_.gather_axis = apart ? 0 : result_.shape.rank();
    gathered_ = broadcast(gathered_, position->shape, "arrays of positions");
  }

  const Selection& base_;
  const Buffer* buffer_;
  Selection result_;
  Shape gathered_;
};

/// The exact answer, for strides that interleave.
bool some_offset_repeats(std::span<const std::pair<std::int64_t, std::int64_t>> axes) {
  constexpr std::size_t most_to_list = 1U << 22U;
  std::vector<std::int64_t> offsets{0};
  for (const auto& [stride, length] : axes) {
    if (static_cast<std::size_t>(length) > most_to_list / offsets.size()) return true;
    const std::size_t before = offsets.size();
    for (std::size_t i = before; i < before * static_cast<std::size_t>(length); ++i) {
      offsets.push_back(offsets[i - before] + stride);
    }
  }
  std::ranges::sort(offsets);
  return std::ranges::adjacent_find(offsets) != offsets.end();
}

}  // namespace

Run run_between(std::int64_t start, std::int64_t stop, const RangeParts& range) {
  if (range.step <= 0) {
    fail("the step of a range must be positive, not {}; to go backwards use reversed(range(a, b))", range.step);
  }
  const std::int64_t count = stop > start ? (stop - start - 1) / range.step + 1 : 0;
  if (count <= 1) return {count == 0 ? 0 : start, 1, count};
  return range.backwards ? Run{start + (count - 1) * range.step, -range.step, count} : Run{start, range.step, count};
}

Selection select_all(const Shape& shape) {
  Selection selection{.shape = shape};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    selection.picks[axis].step = 1;
    selection.picks[axis].axis = static_cast<int>(axis);
  }
  return selection;
}

int settle_axis(const Shape& shape, int axis, std::string_view what, int added_axes) {
  const int rank = shape.rank() + added_axes;
  if (axis < -rank || axis >= rank)
    fail("{}: there is no axis {} in the shape {}, of rank {}", what, axis, ir::to_string(shape), shape.rank());
  return axis < 0 ? axis + rank : axis;
}

Selection subscripted(const Selection& base, std::span<const Subscript> subscripts, const Buffer* buffer) {
  const auto added = std::ranges::count(subscripts, Subscript::Kind::added, &Subscript::kind);
  if (std::ssize(subscripts) - added > base.shape.rank()) {
    fail("{} subscripts are too many for {}, of rank {}", std::ssize(subscripts) - added, subject(base, buffer),
         base.shape.rank());
  }
  std::optional<Selection> widened;
  for (int axis = 0; const Subscript& subscript : subscripts) {
    if (subscript.kind == Subscript::Kind::added) widened = with_new_axis(widened.value_or(base), axis);
    ++axis;
  }
  const Selection& source = widened ? *widened : base;
  const Subscript everything(all);
  Narrowing narrowing(source, buffer);
  for (std::size_t axis = 0; axis < source.shape.size(); ++axis) {
    narrowing.take(axis, axis < subscripts.size() ? subscripts[axis] : everything);
  }
  return narrowing.finish();
}

Selection subscripted_along(const Selection& base, int axis, const Subscript& subscript, const Buffer* buffer) {
  const bool adds = subscript.kind == Subscript::Kind::added;
  axis = settle_axis(base.shape, axis, adds ? "expand_dims" : "slice_axis", adds ? 1 : 0);
  std::vector<Subscript> subscripts(static_cast<std::size_t>(axis), all);
  subscripts.push_back(subscript);
  return subscripted(base, subscripts, buffer);
}

Selection interior_of(const Selection& base, std::int64_t width, const Buffer* buffer) {
  if (width < 0) fail("interior: the width must be 0 or more, not {}", width);
  Narrowing narrowing(base, buffer);
  for (std::size_t axis = 0; axis < base.shape.size(); ++axis) {
    const std::int64_t length = base.shape[axis];
    narrowing.take(axis, width > length ? range(0, 0) : range(width, length - width));
  }
  return narrowing.finish();
}

Selection transposed(const Selection& base) {
  if (base.gather_rank > 0) fail("a view through an array of positions can't be transposed; transpose the positions");
  Selection result = base;
  for (std::size_t axis = 0; axis < base.shape.size(); ++axis)
    result.shape[axis] = base.shape[base.shape.size() - 1 - axis];
  for (Pick& pick : result.picks) {
    if (pick.axis >= 0) pick.axis = base.shape.rank() - 1 - pick.axis;
  }
  return result;
}

Selection with_new_axis(const Selection& base, int axis) {
  Selection result = base;
  std::vector<std::int64_t> lengths(base.shape.begin(), base.shape.end());
  lengths.insert(lengths.begin() + axis, 1);
  result.shape = lengths;
  for (Pick& pick : result.picks) {
    if (pick.axis >= axis) ++pick.axis;
  }
  return result;
}

Placement place(const Selection& selection, const ir::Layout& layout) {
  Placement placement{layout.origin, selection.shape};
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const Pick& pick = selection.picks[axis];
    placement.first += pick.start * layout.strides[axis];
    if (pick.axis >= 0) placement.strides[static_cast<std::size_t>(pick.axis)] = pick.step * layout.strides[axis];
  }
  return placement;
}

bool overlaps_itself(const Selection& selection, const ir::Layout& layout) {
  if (selection.shape.count() == 0) return false;
  std::array<std::pair<std::int64_t, std::int64_t>, max_rank> axes{};  // Stride and length.
  std::size_t count = 0;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const Pick& pick = selection.picks[axis];
    const std::int64_t length = pick.axis >= 0 ? selection.shape[static_cast<std::size_t>(pick.axis)] : pick.length;
    if (length <= 1) continue;
    const std::pair entry(std::abs(pick.step * layout.strides[axis]), length);
    std::size_t slot = count++;
    for (; slot > 0 && entry < axes[slot - 1]; --slot) axes[slot] = axes[slot - 1];
    axes[slot] = entry;
  }
  std::int64_t span = 0;
  for (const auto& [stride, length] : std::span(axes).first(count)) {
    if (stride <= span) return some_offset_repeats(std::span(axes).first(count));
    span += stride * (length - 1);
  }
  return false;
}

}  // namespace shoal::detail

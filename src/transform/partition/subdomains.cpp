#include "transform/partition/subdomains.hpp"

namespace shoal::partition {
namespace {

constexpr std::int64_t narrowest_margin = 8, widest_margin = 64;

std::int64_t margin_for(std::int64_t share) {
  return std::clamp(ir::round_up(share / share_per_halo, narrowest_margin), narrowest_margin, widest_margin);
}

/// The usual margins would outweigh a subdomain of a few planes, such as an FFT has. An even one keeps cuFFT's
/// alignment.
constexpr std::int64_t thin_margin = 2, few_planes = 64;

bool has_few_planes(const ir::Layout& whole, int ranks) {
  return whole.parts.rank() == 0 && whole.shape.rank() > 1 && whole.shape[0] < few_planes * ranks;
}

}  // namespace

bool counts_components(const Shape& shape, std::size_t axis) {
  // Those of the largest lattices in common use.
  constexpr std::int64_t most_in_a_plane = 9, most_in_a_volume = 27;
  const std::int64_t most_components = shape.rank() > 3 ? most_in_a_volume : most_in_a_plane;
  return shape[axis] <= most_components && std::ranges::max(shape) > most_components;
}

ir::Interval share_of(std::int64_t length, int part, int parts) {
  const auto start = [&](int which) { return length / parts * which + length % parts * which / parts; };
  return {start(part), start(part + 1) - 1};
}

Cuts cuts_of(const ir::Layout& whole, int ranks) {
  if (whole.parts.rank() == 0 && whole.shape.rank() > 0)
    return {
        {0, whole.shape[0], ranks, 1, has_few_planes(whole, ranks) ? thin_margin : margin_for(whole.shape[0] / ranks)}};
  Cuts cuts;
  for (std::size_t axis = 0; axis < whole.parts.size(); ++axis) {
    const auto parts = static_cast<int>(whole.parts[axis]);
    ranks /= parts;
    if (parts > 1)
      cuts.push_back({static_cast<int>(axis), whole.shape[axis], parts, ranks, margin_for(whole.shape[axis] / parts)});
  }
  return cuts;
}

bool are_alike(const Cuts& a, const Cuts& b, std::int64_t stagger) {
  return std::ranges::equal(a, b, [&](const Cut& one, const Cut& other) {
    return one.parts == other.parts && std::abs(one.length - other.length) <= stagger;
  });
}

ir::Box whole_of(const Shape& shape) {
  ir::Box box;
  for (int axis = 0; const std::int64_t length : shape) box[axis++] = ir::Interval::below(length);
  return box;
}

ir::Box owned_by(const ir::Layout& whole, int rank, int ranks) {
  ir::Box box = whole_of(whole.shape);
  for (const Cut& cut : cuts_of(whole, ranks)) box[cut.axis] = cut.share(rank);
  return box;
}

Shape shape_of(const ir::Box& box, int axes) {
  Shape shape;
  for (int axis = 0; axis < axes; ++axis) shape.push_back(box[axis].count());
  return shape;
}

ir::Box aligned(ir::Box box, const ir::Layout& whole) {
  constexpr std::int64_t floats_in_a_cache_line = 16;
  int axis = whole.shape.rank() - 1;
  while (whole.parts.rank() > 0 && counts_components(whole.shape, static_cast<std::size_t>(axis))) --axis;
  if (axis >= 0 && !box[axis].empty()) box[axis].first = ir::round_down(box[axis].first, floats_in_a_cache_line);
  return box;
}

Patch Patch::alone(DType type, const ir::Box& box, int axes) {
  const ir::Box held = box.points() > 0 ? box : ir::Box();
  return {held, ir::Layout::owned(type, shape_of(held, axes))};
}

ir::Layout Patch::layout_of(const ir::Box& inner) const {
  ir::Layout result = layout;
  result.shape = shape_of(inner, layout.shape.rank());
  for (int axis = 0; axis < layout.shape.rank(); ++axis)
    result.origin += (inner[axis].first - box[axis].first) * layout.strides[static_cast<std::size_t>(axis)];
  return result;
}

Patch Patch::within(ir::Box inner) const {
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (inner[axis].empty()) inner[axis] = {box[axis].first, box[axis].first};
  }
  return {inner, layout_of(inner)};
}

Patch stored_patch(const ir::Layout& whole, Ranks ranks) {
  const Cuts cuts = cuts_of(whole, ranks.count);
  ir::Box box = whole_of(whole.shape);
  if (cuts.empty()) return {box, whole};
  for (const Cut& cut : cuts) {
    const ir::Interval share = cut.share(ranks.mine), wide{share.first - cut.margin, share.last + cut.margin};
    box[cut.axis] =
        cut.length < shortest_periodic_axis && !has_few_planes(whole, ranks.count) ? wide & box[cut.axis] : wide;
  }
  box = aligned(box, whole);
  if (cuts.back().axis > 0) return {box, ir::Layout::owned(whole.type, shape_of(box, whole.shape.rank()))};

  // A run of planes keeps the strides of the whole, which an FFT may count on.
  ir::Layout planes = whole;
  planes.parts = {};
  planes.shape[0] = box[0].count();
  planes.elements = ir::round_up(std::max<std::int64_t>(planes.shape[0] * whole.strides[0], 1),
                                 whole.alignment / ir::size_of(whole.type));
  return {box, planes};
}

}  // namespace shoal::partition

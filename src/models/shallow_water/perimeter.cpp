#include "models/shallow_water/perimeter.hpp"

#include <algorithm>

#include "grid/places.hpp"

namespace shoal::models {

bool Perimeter::has(const GridSide& side) const { return std::ranges::count(sides_, side) > 0; }

std::int64_t Perimeter::size() const {
  std::int64_t total = 0;
  for (const GridSide& side : sides_) total += size(side);
  return total;
}

CellBlock Perimeter::layer(const GridSide& side, std::int64_t past_first, std::int64_t past_end) const {
  const std::int64_t at =
      side.side == Side::lower ? cells_.first(side.axis) + past_first : cells_.end(side.axis) + past_end;
  return cells_.with(side.axis, at, at + 1);
}

Expr Perimeter::join(const std::function<Expr(const GridSide&)>& layer_of) const {
  std::vector<Expr> pieces;
  for (const GridSide& side : sides_) {
    const Expr values = layer_of(side);
    pieces.push_back(values.rank() == 1 ? values : slice_axis(values, array_axis(grid_, side.axis), 0));
  }
  return concatenate(pieces);
}

Expr Perimeter::part(const Expr& line, const GridSide& side) const {
  std::int64_t first = 0;
  for (auto before = sides_.begin(); *before != side; ++before) first += size(*before);
  const Expr values = line(range(first, first + size(side)));
  return grid_.axes().size() == 1 ? values : expand_dims(values, array_axis(grid_, side.axis));
}

Array<Dynamic> Perimeter::line(const std::string& name) const {
  return zeros({size()}, grid_.precision(), grid_.device()).named(name);
}

Array<Dynamic> Perimeter::line(DType type, const std::function<double(const GridSide&, std::int64_t)>& value) const {
  std::vector<double> values;
  for (const GridSide& side : sides_) {
    for (std::int64_t k = cells_.first(side.along()); k < cells_.end(side.along()); ++k)
      values.push_back(value(side, k));
  }
  auto array = zeros({size()}, type, grid_.device());
  if (!values.empty()) array.upload(values);
  return array;
}

}  // namespace shoal::models

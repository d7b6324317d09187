#include "models/shallow_water/fixed_coast.hpp"

#include <utility>

#include "grid/places.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

double total(const Field& f) { return sum(cast<double>(f.values())).item(); }
double largest(const Field& f) { return amax(f.values()).item(); }

/// A wave's raster or formula may spill over the shore, and loses little there. A reservoir would vanish.
void refuse_water_on_land(const Field& bed, const Field& surface, const Field& basin, double dry_depth) {
  const Field lost = where(basin || surface - bed <= dry_depth, 0, surface - bed), wave = where(basin, abs(surface), 0);
  const double volume = total(lost);
  if (volume == 0) return;
  if (volume < 0.05 * total(wave) && largest(where(lost > 0, surface, 0)) < 2 * largest(wave)) return;
  fail(
      "the initial elevation puts water on land, {:.3g} m deep {}, but the linear equations keep land dry; choose "
      "equations = \"nonlinear\"",
      largest(lost), locate(lost >= amax(lost.values())));
}

/// Spreads the ones of `sea` from face to face through `basin`.
void flood(GridArray& sea, const Field& basin) {
  double before = 0, cells = total(sea);
  while (cells > before) {
    Field near = sea;
    for (const Axis axis : sea.grid().axes()) near = near + interpolate(interpolate(sea, axis), axis);
    sea = where(basin && near > 0, 1.0, 0.0);
    before = std::exchange(cells, total(sea));
  }
}

}  // namespace

FixedCoast find_coast(const Field& bed, const Field& surface, double dry_depth) {
  const Field basin = bed<-dry_depth, wet = surface - bed> dry_depth;
  const FixedCoast plain{.depth = where(basin, -bed, land)};
  if (largest(abs(surface)) == 0) return plain;
  refuse_water_on_land(bed, surface, basin, dry_depth);

  // The sea is all that is about as full as at sea level, and what that reaches.
  const Field full = basin && surface > 0.01 * bed;
  if (total(basin) == total(full)) return plain;
  GridArray sea(bed.grid());
  sea = where(full, 1.0, 0.0);
  flood(sea, basin);
  const Field depth = where(basin && (sea > 0 || wet), -bed, land);
  return {depth, total(sea) > 0 ? std::optional(sea < 1) : std::nullopt};
}

}  // namespace shoal::models

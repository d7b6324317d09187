#pragma once

#include "io/text.hpp"
#include "models/shallow_water/surroundings.hpp"
#include "support/fail.hpp"

namespace shoal::models {

/// Calls `work`, and says of its errors which nest they are in.
template <class Work>
auto in_nest(const std::string& name, const Work& work) {
  if (name.empty()) return work();
  try {
    return work();
  } catch (const Error& error) {
    fail("in the nest {}, {}", io::quote(name), error.what());
  } catch (const Diverged& error) {
    throw Diverged(fmt::format("in the nest {}, {}", io::quote(name), error.what()));
  }
}

bool holds(const Grid& grid, const ShallowWater::Point& point);
/// Its place in `grids`; the outermost for a point that none holds.
std::size_t finest_under(const std::vector<ShallowWater::NestedGrid>& grids, const ShallowWater::Point& point);

/// Values of a grid's cells, interpolated linearly to those of a nest in it.
ShallowWater::Cells interpolated(const ShallowWater::Cells& values, const Grid& parent, const Footprint& footprint);

/// A nest's set-up from its parent's, whose sides must be settled. A side that faces the parent's water is given as a
/// wall, and one on a side of the domain does as the parent does there. It has no gauges.
ShallowWater::Setup setup_of(const ShallowWater::NestedGrid& nest, const Footprint& footprint, const Grid& parent,
                             const ShallowWater::Setup& parents);

}  // namespace shoal::models

#include "io/raster/lattice.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace shoal::io {

std::string describe_extent(const Lattice& lattice) {
  return fmt::format("{} {:.8g} to {:.8g}, {} {:.8g} to {:.8g}", lattice.geographic ? "lon" : "x", lattice.x.first,
                     lattice.x.last(), lattice.geographic ? "lat" : "y", lattice.y.first, lattice.y.last());
}

void flip_rows(std::span<double> values, std::int64_t columns) {
  for (std::int64_t low = 0, high = std::ssize(values) - columns; low < high; low += columns, high -= columns) {
    std::ranges::swap_ranges(values.subspan(low, columns), values.subspan(high, columns));
  }
}

}  // namespace shoal::io

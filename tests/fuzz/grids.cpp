// Rasters in text, and dtopo files.

#include <algorithm>

#include "fuzz.hpp"
#include "io/raster/dtopo.hpp"
#include "io/raster/sample.hpp"
#include "io/raster/text_grid.hpp"

using namespace shoal::io;

void fuzz(const std::string& bytes) {
  const Lattice cells{{-170, 85, 5}, {0.5, 1, 3}, bytes.size() % 2 == 0};
  allow_refusal([&] {
    const auto raster = parse_text_raster(bytes, {"raster"}, "");
    const Lattice& lattice = raster->header().lattice;
    require(lattice.x.step > 0 && lattice.y.step > 0 && summarize(*raster).missing <= lattice.size());
    require(std::ssize(sample_raster(*raster, cells)) == cells.size());
  });
  allow_refusal([&] {
    const Dtopo dtopo = parse_dtopo(bytes, {"dtopo"});
    require(dtopo.times.size() == dtopo.frames.size() && std::ranges::is_sorted(dtopo.times));
    sample_dtopo(dtopo, dtopo.frames.size() - 1, cells);
  });
}

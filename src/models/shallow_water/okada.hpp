#pragma once

namespace shoal::models {

/// A rectangle in an elastic half-space with a Poisson ratio of 1/4, in the frame of Okada (1985), Bull. Seismol. Soc.
/// Am. 75, 1135-1154: it starts at (0, 0, -depth), and runs `length` along x and `width` up the dip.
struct Dislocation {
  double length = 0, width = 0, depth = 0;
  double dip = 0;  ///< Degrees.
  double strike_slip = 0, dip_slip = 0, opening = 0;
};

struct Displacement {
  double x = 0, y = 0, z = 0;
};

/// How the free surface moves at (x, y).
Displacement okada(const Dislocation& source, double x, double y);

}  // namespace shoal::models

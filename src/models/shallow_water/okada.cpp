#include "models/shallow_water/okada.hpp"

#include <cmath>
#include <initializer_list>
#include <numbers>

namespace shoal::models {
namespace {

/// mu / (lambda + mu)
constexpr double stiffness = 0.5;

/// One corner of the rectangle as seen from the point, in the paper's symbols.
struct Corner {
  Corner(double along, double up_dip, double normal, double sine, double cosine)
      : xi(along),
        eta(up_dip),
        q(normal),
        s(sine),
        c(cosine),
        y(eta * c + q * s),
        d(eta * s - q * c),
        r(std::sqrt(xi * xi + eta * eta + q * q)),
        r_eta(sum_with_r(eta, xi * xi + q * q)),
        r_xi(sum_with_r(xi, eta * eta + q * q)) {}

  /// r + a, which would cancel where a is negative.
  [[nodiscard]] double sum_with_r(double a, double other_squares) const {
    return a >= 0 ? r + a : other_squares / (r - a);
  }

  double xi, eta, q, s, c, y, d, r, r_eta, r_xi;
};

/// The terms that carry the elastic constants: equations 28 and, for an upright fault, 29.
struct Elastic {
  double i1, i2, i3, i4, i5;
};

Elastic elastic_terms(const Corner& k) {
  const double log_r_eta = k.r_eta > 0 ? std::log(k.r_eta) : -std::log(k.r - k.eta);
  const double r_d = k.r + k.d;
  Elastic e{};
  if (k.c == 0) {
    e.i1 = -stiffness / 2 * k.xi * k.q / (r_d * r_d);
    e.i3 = stiffness / 2 * (k.eta / r_d + k.y * k.q / (r_d * r_d) - log_r_eta);
    e.i4 = -stiffness * k.q / r_d;
    e.i5 = -stiffness * k.xi * k.s / r_d;
  } else {
    const double x = std::sqrt(k.xi * k.xi + k.q * k.q);
    const double rise = k.eta * (x + k.q * k.c) + x * (k.r + x) * k.s;
    e.i5 = k.xi == 0 ? 0 : 2 * stiffness / k.c * std::atan(rise / (k.xi * (k.r + x) * k.c));
    e.i4 = stiffness / k.c * (std::log(r_d) - k.s * log_r_eta);
    e.i3 = stiffness * (k.y / (k.c * r_d) - log_r_eta) + k.s / k.c * e.i4;
    e.i1 = -stiffness * k.xi / (k.c * r_d) - k.s / k.c * e.i5;
  }
  e.i2 = -stiffness * log_r_eta - e.i3;
  return e;
}

/// Equations 25 to 27, without their factor 1 / (2 pi).
Displacement corner_term(const Dislocation& source, const Corner& k) {
  if (k.r == 0) return {};  // The very corner of a fault that breaks the surface.
  const Elastic e = elastic_terms(k);
  const double angle = k.q == 0 ? 0 : std::atan(k.xi * k.eta / (k.q * k.r));
  const double a = k.r_eta > 0 ? k.q / (k.r * k.r_eta) : 0;
  const double b = k.r_xi > 0 ? k.q / (k.r * k.r_xi) : 0;
  const double s = k.s, c = k.c, u1 = source.strike_slip, u2 = source.dip_slip, u3 = source.opening;
  return {
      -u1 * (k.xi * a + angle + e.i1 * s) - u2 * (k.q / k.r - e.i3 * s * c) + u3 * (k.q * a - e.i3 * s * s),
      -u1 * (k.y * a + k.r * a * c + e.i2 * s) - u2 * (k.y * b + c * angle - e.i1 * s * c) +
          u3 * (-k.d * b - s * (k.xi * a - angle) - e.i1 * s * s),
      -u1 * (k.d * a + k.r * a * s + e.i4 * s) - u2 * (k.d * b + s * angle - e.i5 * s * c) +
          u3 * (k.y * b + c * (k.xi * a - angle) - e.i5 * s * s),
  };
}

}  // namespace

Displacement okada(const Dislocation& source, double x, double y) {
  double s = std::sin(source.dip * std::numbers::pi / 180), c = std::cos(source.dip * std::numbers::pi / 180);
  if (std::abs(c) < 1e-6) c = 0, s = std::copysign(1.0, s);
  const double p = y * c + source.depth * s, q = y * s - source.depth * c;

  Displacement total;
  for (const int far_end : {0, 1}) {
    for (const int top : {0, 1}) {
      const Displacement term = corner_term(source, {x - far_end * source.length, p - top * source.width, q, s, c});
      const double weight = (far_end == top ? 1 : -1) / (2 * std::numbers::pi);
      total = {total.x + weight * term.x, total.y + weight * term.y, total.z + weight * term.z};
    }
  }
  return total;
}

}  // namespace shoal::models

// Heat leaves a square plate whose edges are held at zero. Its slowest mode decays as exp(-2 pi^2 kappa t).

#include <cmath>
#include <iostream>
#include <numbers>
#include <shoal/shoal.hpp>

using namespace shoal;
using std::numbers::pi;

/// On the interior of `u`, for a spacing of 1.
Expr laplacian(const Expr& u) {
  const Range centre = range(1, -1), before = upto(-2), after = from(2);
  return u(centre, before) + u(centre, after) + u(before, centre) + u(after, centre) - 4 * u(centre, centre);
}

int main() {
  const int n = 257, steps = 5000;
  const double kappa = 1, dx = 1.0 / (n - 1), dt = 0.2 * dx * dx / kappa;

  auto u = zeros<double>({n, n});
  for (auto [j, i] : parallel(range(1, n - 1), range(1, n - 1))) u(j, i) = sin(pi * j * dx) * sin(pi * i * dx);
  const auto start = u.copy();

  // A statement reads before it writes, so one array is enough.
  Program step = compile([&] { interior(u) += kappa * dt / (dx * dx) * laplacian(u); });
  step.run(steps);

  const double decay = std::exp(-2 * pi * pi * kappa * steps * dt);
  const double error = amax(abs(u - decay * start)).item();
  std::cout << "The centre has cooled to " << u.at(n / 2, n / 2) << "; the largest error is " << error << "\n";
  return error < 1e-5 ? 0 : 1;
}

// Long waves in a channel with a wall at each end. A hump at the western wall sends a wave east at sqrt(g h).

#include <cmath>
#include <iostream>
#include <shoal/shoal.hpp>

using namespace shoal;

int main() {
  const double g = 9.81, depth = 30, width = 5e3;
  const int n = 1000, steps = 3000;
  const double dx = 100e3 / n, dt = 1;

  // The surface lives at the cells' centres, and the velocity on the faces between them.
  auto eta = zeros<float>({n}), u = zeros<float>({n + 1});
  for (Index i : parallel(n)) eta(i) = exp(-square((i + 0.5) * dx / width));

  Program step = compile([&] {
    eta -= depth * dt / dx * (u(from(1)) - u(upto(-1)));
    u(range(1, -1)) -= g * dt / dx * (eta(from(1)) - eta(upto(-1)));
  });
  step.run(steps);

  // D'Alembert's solution. The surface trails the velocity by half a step.
  const double travelled = std::sqrt(g * depth) * (steps - 0.5) * dt;
  auto exact = zeros<float>({n});
  for (Index i : parallel(n)) exact(i) = 0.5 * exp(-square(((i + 0.5) * dx - travelled) / width));

  const double error = amax(abs(eta - exact)).item();
  std::cout << "The crest has gone " << travelled / 1e3 << " km; the largest error is " << error << " m\n";
  return error < 1e-3 ? 0 : 1;
}

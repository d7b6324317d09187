// One periodic difference, written three ways. Each becomes a single kernel.

#include <iostream>
#include <shoal/shoal.hpp>

using namespace shoal;

Expr dx(const Expr& f, Index k, Index j, Index i) { return f(k, j, i + 1) - f(k, j, i); }

int main() {
  const int nz = 16, ny = 32, nx = 64;
  const auto f = uniform<double>({nz, ny, nx}, 1);
  auto by_views = zeros<double>(f.shape()), by_loop = zeros<double>(f.shape()), by_shift = zeros<double>(f.shape());

  compile([&] {
    by_views(all, all, upto(-1)) = f(all, all, from(1)) - f(all, all, upto(-1));
    by_views(all, all, -1) = f(all, all, 0) - f(all, all, -1);
  }).run();

  for (auto [k, j, i] : parallel(nz, ny, nx)) by_loop(k, j, i) = dx(periodic(f), k, j, i);

  by_shift = shift(periodic(f), 2, +1) - f;

  const double disagreements = sum(by_views != by_loop || by_views != by_shift).item();
  const bool wraps = by_shift.at(3, 5, nx - 1) == f.at(3, 5, 0) - f.at(3, 5, nx - 1);
  std::cout << "The three forms disagree in " << disagreements << " cells\n";
  return disagreements == 0 && wraps ? 0 : 1;
}

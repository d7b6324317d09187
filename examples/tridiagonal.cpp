// The Thomas algorithm in every column of a grid: serial along a column, parallel across them.

#include <iostream>
#include <shoal/shoal.hpp>

using namespace shoal;

int main() {
  // Column i holds the equations lower(k) x(k - 1) + diagonal(k) x(k) + upper(k) x(k + 1) = right(k).
  const int nz = 50, columns = 1000;
  const Shape shape{nz, columns};
  const auto lower = uniform<double>(shape, 1), upper = uniform<double>(shape, 2), right = uniform<double>(shape, 3);
  const auto diagonal = full<double>(shape, 3);
  auto x = zeros<double>(shape), ratio = zeros<double>(shape);

  for (Index i : parallel(columns)) {
    ratio(0, i) = upper(0, i) / diagonal(0, i);
    x(0, i) = right(0, i) / diagonal(0, i);
    for (Index k : serial(range(1, nz))) {
      const Expr pivot = diagonal(k, i) - lower(k, i) * ratio(k - 1, i);
      ratio(k, i) = upper(k, i) / pivot;
      x(k, i) = (right(k, i) - lower(k, i) * x(k - 1, i)) / pivot;
    }
    for (Index k : serial(reversed(range(0, nz - 1)))) x(k, i) -= ratio(k, i) * x(k + 1, i);
  }

  const Expr left = lower * shift(padded(x, 0), 0, -1) + diagonal * x + upper * shift(padded(x, 0), 0, +1);
  const double residual = amax(abs(left - right)).item();
  std::cout << "The largest residual of " << columns << " systems is " << residual << "\n";
  return residual < 1e-14 ? 0 : 1;
}

// A view is a window on an array: writing through it copies nothing and allocates nothing.

#include <iostream>
#include <shoal/shoal.hpp>

using namespace shoal;

int main() {
  const int n = 66;
  auto a = full<double>({n, n, n}, 1);

  const Stats before = stats();
  interior(a) *= 3;
  const std::int64_t allocations = stats().allocations - before.allocations;

  const double tripled = sum(a == 3).item(), untouched = sum(a == 1).item();
  std::cout << tripled << " cells tripled and " << untouched << " untouched, with " << allocations << " allocations\n";
  return tripled == (n - 2) * (n - 2) * (n - 2) && tripled + untouched == n * n * n && allocations == 0 ? 0 : 1;
}

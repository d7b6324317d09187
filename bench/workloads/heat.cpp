// Diffusion with fixed edges.

#include "workload.hpp"

namespace shoal::bench {
namespace {

constexpr Range in = range(1, -1), low = upto(-2), high = from(2);

Expr diffused(const Expr& u) { return 0.2 * u(in, in) + 0.2 * (u(in, low) + u(in, high) + u(low, in) + u(high, in)); }

void heat2d_sized(Workload& w, std::int64_t n) {
  w.cells = {n, n};
  w.bytes_per_cell = 2 * sizeof(float);
  const auto u = w.random<float>("u", w.cells, 1);
  w.step = [=] { interior(u) = diffused(u); };
}

void heat2d(Workload& w) {
  w.steps = w.pick(240, 48, 10);
  heat2d_sized(w, w.pick(8192, 8192, 150));
}

void heat2d_swap(Workload& w) {
  heat2d(w);
  const auto u = std::get<View<float>>(w.fields[0].array);
  const auto v = w.random<float>("v", w.cells, 1);
  w.step = [=] {
    interior(v) = diffused(u);
    swap(u, v);
  };
}

void heat3d(Workload& w) {
  const std::int64_t n = w.pick(512, 512, 37);
  w.steps = w.pick(120, 24, 6);
  w.cells = {n, n, n};
  w.bytes_per_cell = 2 * sizeof(float);
  const auto u = w.random<float>("u", w.cells, 1);
  w.step = [=] {
    const Expr around =
        u(in, in, low) + u(in, in, high) + u(in, low, in) + u(in, high, in) + u(low, in, in) + u(high, in, in);
    interior(u) = 0.4 * interior(u) + 0.1 * around;
  };
}

// The two cases for which FastStencil (SC'26) reports its speed: double precision, and a weight for each point.

void star2d(Workload& w) {
  const std::int64_t n = w.pick(11616, 5808, 130);
  w.steps = 32;
  w.cells = {n, n};
  w.bytes_per_cell = 2 * sizeof(double);
  const auto u = w.random<double>("u", w.cells, 1);
  w.step = [=] {
    interior(u) = 0.21 * u(low, in) + 0.17 * u(in, low) + 0.25 * u(in, in) + 0.18 * u(in, high) + 0.19 * u(high, in);
  };
}

void star3d(Workload& w) {
  w.steps = 6;
  w.cells = w.pick<Shape>({2560, 216, 572}, {320, 216, 572}, {20, 27, 43});
  w.bytes_per_cell = 2 * sizeof(double);
  const auto u = w.random<double>("u", w.cells, 1);
  w.step = [=] {
    interior(u) = 0.11 * u(low, in, in) + 0.12 * u(in, low, in) + 0.13 * u(in, in, low) + 0.19 * u(in, in, in) +
                  0.14 * u(in, in, high) + 0.15 * u(in, high, in) + 0.16 * u(high, in, in);
  };
}

}  // namespace

std::vector<Definition> heat_workloads() {
  std::vector<Definition> list{
      {"heat2d", "standard", "5-point diffusion", heat2d, "heat2d"},
      {"heat3d", "standard", "7-point diffusion", heat3d, "heat3d"},
      {"heat2d_swap", "forms", "heat2d on two arrays, swapped each step", heat2d_swap, "heat2d"},
      {"star2d", "record", "5 weighted points in double", star2d},
      {"star3d", "record", "7 weighted points in double", star3d},
  };
  add_size_series(list, "heat2d", heat2d_sized);
  return list;
}

}  // namespace shoal::bench

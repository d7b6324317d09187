// Shallow water on staggered grids, and sound.

#include <cmath>

#include "workload.hpp"

namespace shoal::bench {
namespace {

constexpr Range in = range(1, -1);

Expr dx(const Expr& e) { return e(all, from(1)) - e(all, upto(-1)); }
Expr dy(const Expr& e) { return e(from(1), all) - e(upto(-1), all); }
Expr divergence(const Expr& u, const Expr& v) { return dx(u) + v(from(1), all) - v(upto(-1), all); }

void wave1d(Workload& w) {
  constexpr int n = 1000;
  constexpr double gravity = 9.81, depth = 30, spacing = 100e3 / (n - 1), dt = 1, width = 5e3;
  w.steps = w.pick(2'000'000, 2'000'000, 500);
  w.cells = {n};
  w.bytes_per_cell = 4 * sizeof(float);

  std::vector<float> heights(n);
  for (int i = 0; i < n; ++i) heights[i] = static_cast<float>(std::exp(-square(i * spacing / width)));
  const View<float> hump = from_vector(heights, {n}, w.device());
  const auto eta = w.field<float>("eta", {n}, [=] { return Expr(hump); });
  const auto u = w.field<float>("u", {n + 1});
  w.step = [=] {
    eta -= depth * dt / spacing * (u(from(1)) - u(upto(-1)));
    u(in) -= gravity * dt / spacing * (eta(from(1)) - eta(upto(-1)));
  };
}

void wave2d_sized(Workload& w, std::int64_t n) {
  w.cells = {n, n};
  w.bytes_per_cell = 6 * sizeof(float);
  const auto eta = w.random<float>("eta", {n, n}, 1);
  const auto u = w.field<float>("u", {n, n + 1});
  const auto v = w.field<float>("v", {n + 1, n});
  w.step = [=] {
    eta -= 0.2997 * divergence(u, v);
    u(all, in) -= 0.098 * dx(eta);
    v(in, all) -= 0.098 * dy(eta);
  };
}

void wave2d(Workload& w) {
  w.steps = w.pick(240, 48, 10);
  wave2d_sized(w, w.pick(8192, 4096, 140));
}

void wave2d_receivers(Workload& w) {
  constexpr int receivers = 10;
  wave2d(w);
  const std::int64_t n = w.cells[0];
  const auto eta = std::get<View<float>>(w.fields[0].array);
  const auto trace = w.field<float>("trace", {w.steps, receivers});
  w.step = [=, propagate = w.step] {
    propagate();
    eta(n / 2, n / 3) += sin(0.2 * cast<float>(step_index()));
    for (int g = 0; g < receivers; ++g) trace(step_index(), g) = eta(n / 5 + g * (n / 17), n / 11 * (g + 1) - 1);
  };
}

void tsunami(Workload& w) {
  const std::int64_t n = w.pick(8192, 4096, 140);
  w.steps = w.pick(240, 48, 10);
  w.cells = {n, n};
  w.bytes_per_cell = 10 * sizeof(float);
  const auto eta = w.random<float>("eta", {n, n}, 1);
  const auto u = w.field<float>("u", {n, n + 1});
  const auto v = w.field<float>("v", {n + 1, n});
  const auto peak = w.random<float>("peak", {n, n}, 2);
  const auto metric = w.input<float>("metric", {n, 1}, 3, -0.3);
  const auto depth_u = w.input<float>("depth_u", {n, n - 1}, 4, -0.1);
  const auto depth_v = w.input<float>("depth_v", {n - 1, n}, 5, -0.1);
  w.step = [=] {
    eta += metric * divergence(u, v);
    u(all, in) += depth_u * dx(eta);
    v(in, all) += depth_v * dy(eta);
    peak = max(peak, eta);
  };
}

/// Of eighth order, on all but four cells at each edge.
Expr laplacian(const Expr& u) {
  constexpr std::array weights{-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
  const std::int64_t n = u.shape()[0];
  const Range c = range(4, -4);
  Expr total = 3 * weights[0] * u(c, c, c);
  for (int k = 1; k <= 4; ++k) {
    const Range lo = range(4 - k, n - 4 - k), hi = range(4 + k, n - 4 + k);
    total += weights[k] * (u(c, c, lo) + u(c, c, hi) + u(c, lo, c) + u(c, hi, c) + u(lo, c, c) + u(hi, c, c));
  }
  return total;
}

void acoustic3d(Workload& w) {
  const std::int64_t n = w.pick(512, 384, 29);
  w.steps = w.pick(100, 12, 100);
  w.cells = {n, n, n};
  w.bytes_per_cell = 4 * sizeof(float);
  const auto u = w.random<float>("u", w.cells, 1);
  const auto old = w.random<float>("old", w.cells, 1);
  const auto m = w.input<float>("m", w.cells, 2, 0.05);
  w.step = [=] {
    interior(old, 4) = 2 * interior(u, 4) - interior(old, 4) + interior(m, 4) * laplacian(u);
    swap(u, old);
  };
}

}  // namespace

std::vector<Definition> wave_workloads() {
  std::vector<Definition> list{
      {"wave1d", "standard", "Linear shallow water on 1000 cells, for two million steps", wave1d, "wave1d"},
      {"wave2d", "standard", "Staggered shallow water: three fields, two stages", wave2d, "wave2d"},
      {"tsunami", "standard", "wave2d with varying depth, a metric and a running maximum", tsunami, "tsunami"},
      {"acoustic3d", "standard", "Eighth-order wave equation with varying speed", acoustic3d, "acoustic3d"},
      {"wave2d_receivers", "general", "wave2d with a point source and ten receivers", wave2d_receivers, "", "wave2d"},
  };
  add_size_series(list, "wave2d", wave2d_sized);
  return list;
}

}  // namespace shoal::bench

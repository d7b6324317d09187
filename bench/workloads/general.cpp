// Time loops that differ in kind from the standard ones, at sizes that no tile divides.

#include "workload.hpp"

namespace shoal::bench {
namespace {

constexpr Range in = range(1, -1), low = upto(-2), high = from(2);

void awkward_plane(Workload& w) {
  w.steps = w.pick(240, 48, 10);
  w.cells = w.pick<Shape>({5003, 3001}, {5003, 3001}, {83, 131});
}

/// Yee's scheme in a conducting box: six fields of six shapes.
void maxwell3d(Workload& w) {
  w.steps = w.pick(60, 12, 6);
  w.cells = w.pick<Shape>({401, 333, 419}, {201, 233, 319}, {17, 21, 35});
  w.bytes_per_cell = 12 * sizeof(float);
  const std::int64_t nz = w.cells[0], ny = w.cells[1], nx = w.cells[2];
  const auto ex = w.random<float>("Ex", {nz + 1, ny + 1, nx}, 1);
  const auto ey = w.random<float>("Ey", {nz + 1, ny, nx + 1}, 2);
  const auto ez = w.random<float>("Ez", {nz, ny + 1, nx + 1}, 3);
  const auto hx = w.field<float>("Hx", {nz, ny, nx + 1});
  const auto hy = w.field<float>("Hy", {nz, ny + 1, nx});
  const auto hz = w.field<float>("Hz", {nz + 1, ny, nx});
  w.step = [=] {
    const auto dx = [](const Expr& e) { return e(all, all, from(1)) - e(all, all, upto(-1)); };
    const auto dy = [](const Expr& e) { return e(all, from(1)) - e(all, upto(-1)); };
    const auto dz = [](const Expr& e) { return e(from(1)) - e(upto(-1)); };
    constexpr double courant = 0.5;
    hx -= courant * (dy(ez) - dz(ey));
    hy -= courant * (dz(ex) - dx(ez));
    hz -= courant * (dx(ey) - dy(ex));
    ex(in, in, all) += courant * (dy(hz(in)) - dz(hy(all, in)));
    ey(in, all, in) += courant * (dz(hx(all, all, in)) - dx(hz(in)));
    ez(all, in, in) += courant * (dx(hy(all, in)) - dy(hx(all, all, in)));
  };
}

void gray_scott(Workload& w) {
  awkward_plane(w);
  w.bytes_per_cell = 4 * sizeof(float);
  const auto u = w.random<float>("u", w.cells, 1, 0.5);
  const auto v = w.random<float>("v", w.cells, 2, 0.25);
  w.step = [=] {
    const auto laplacian = [](const Expr& field) {
      const Expr p = periodic(field);
      return shift(p, 1, -1) + shift(p, 1, 1) + shift(p, 0, -1) + shift(p, 0, 1) - 4 * field;
    };
    constexpr double feed = 0.035, kill = 0.06;
    const Expr reaction = u * square(v);
    u += 0.16 * laplacian(u) - reaction + feed * (1 - u);
    v += 0.08 * laplacian(v) + reaction - (feed + kill) * v;
  };
}

void nine_point(Workload& w) {
  awkward_plane(w);
  w.bytes_per_cell = 2 * sizeof(double);
  const auto u = w.random<double>("u", w.cells, 1);
  w.step = [=] {
    const Expr sides = u(in, low) + u(in, high) + u(low, in) + u(high, in);
    const Expr corners = u(low, low) + u(low, high) + u(high, low) + u(high, high);
    interior(u) = 0.4 * interior(u) + 0.12 * sides + 0.03 * corners;
  };
}

void life(Workload& w) {
  awkward_plane(w);
  w.bytes_per_cell = 2 * sizeof(std::int32_t);
  const View<float> noise = uniform<float>(w.cells, 1, w.device());
  const auto alive = w.field<std::int32_t>("alive", w.cells, [=] { return noise < 0.35; });
  w.step = [=] {
    Expr neighbours = -alive;
    for (int j = -1; j <= 1; ++j) {
      for (int i = -1; i <= 1; ++i) neighbours += shift(shift(periodic(alive), 0, j), 1, i);
    }
    alive = neighbours == 3 || (neighbours == 2 && alive == 1);
  };
}

}  // namespace

std::vector<Definition> general_workloads() {
  return {
      {"maxwell3d", "general", "Maxwell's equations on a staggered grid: six fields", maxwell3d},
      {"gray_scott", "general", "Periodic reaction and diffusion: two fields", gray_scott},
      {"nine_point", "general", "Diffusion with diagonal neighbours, in double", nine_point},
      {"life", "general", "Conway's Life on a torus of integers", life},
  };
}

}  // namespace shoal::bench

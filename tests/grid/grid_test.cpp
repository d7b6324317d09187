#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <shoal/grid.hpp>

namespace shoal {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;
using Function = std::function<double(double, double, double)>;

constexpr double pi = std::numbers::pi, degree = pi / 180;

Grid grid_of(Geometry geometry) { return Grid(std::move(geometry), DType::float64); }

GridArray filled(const Grid& grid, Location where, const Function& function) {
  GridArray array(grid, where);
  array.fill(function);
  return array;
}

std::vector<double> values_of(const Field& field) {
  GridArray array(field.grid(), field.location());
  array = field;
  return array.to_vector();
}

/// The largest error, leaving out `margin` points at each end of each axis.
double error_of(const Field& field, const Function& exact, int margin = 0) {
  const GridArray expected = filled(field.grid(), field.location(), exact);
  return amax(interior(abs(field - expected).values(), margin)).item();
}

TEST(Grid, ShapesFollowTopology) {
  const Grid grid = grid_of({.x = {0, 1, 5, Topology::periodic}, .z = {-1, 0, 3}});
  EXPECT_EQ(grid.shape(), Shape(3, 5));
  EXPECT_EQ(grid.shape(faces(Axis::x) | faces(Axis::y) | faces(Axis::z)), Shape(4, 5));
  EXPECT_THAT(grid.axes(), ElementsAre(Axis::x, Axis::z));
}

TEST(Grid, PeriodicDifferencesWrapBothWays) {
  const Grid grid = grid_of({.x = {0, 4, 4, Topology::periodic}});
  GridArray f(grid), u(grid, faces(Axis::x));
  f.upload(std::vector<double>{1, 2, 4, 8});
  u.upload(std::vector<double>{1, 2, 4, 8});
  EXPECT_THAT(values_of(difference(f, Axis::x)), ElementsAre(-7, 1, 2, 4));
  EXPECT_THAT(values_of(difference(u, Axis::x)), ElementsAre(1, 2, 4, -7));
  EXPECT_THAT(values_of(derivative(f, Axis::y)), ElementsAre(0, 0, 0, 0));
}

TEST(Grid, BoundariesGiveTheEndFaces) {
  const Grid grid = grid_of({.x = {0, 6, 3}});
  GridArray f(grid);
  f.upload(std::vector<double>{1, 2, 4});
  EXPECT_THAT(values_of(interpolate(f, Axis::x)), ElementsAre(1, 1.5, 3, 4));
  f.set_boundary(Axis::x, Side::lower, Boundary::value(5));
  f.set_boundary(Axis::x, Side::upper, Boundary::gradient(3));
  EXPECT_THAT(values_of(interpolate(f, Axis::x)), ElementsAre(5, 1.5, 3, 7));
  EXPECT_THAT(values_of(derivative(f, Axis::x)), ElementsAre(-4, 0.5, 1, 3));
  const Field doubled = (2 * f).with(Axis::x, Boundary::outside(-1), Boundary::value());
  EXPECT_THAT(values_of(neighbor(doubled, Axis::x, Side::lower)), ElementsAre(-1, 2, 4, 8));
  EXPECT_THAT(values_of(neighbor(doubled, Axis::x, Side::upper)), ElementsAre(2, 4, 8, -8));
}

TEST(Grid, StretchedAxisIsExactForALine) {
  const Grid grid = grid_of({.x = {0, 1, 2}, .z = GridAxis::stretched({-10, -4, -1, 0})});
  GridArray f = filled(grid, centers, [](double, double, double z) { return 3 * z + 1; });
  f.set_boundary(Axis::z, Side::lower, Boundary::gradient(3));
  f.set_boundary(Axis::z, Side::upper, Boundary::value(1));
  EXPECT_LT(error_of(interpolate(f, Axis::z), [](double, double, double z) { return 3 * z + 1; }), 1e-13);
  EXPECT_LT(error_of(derivative(f, Axis::z), [](double, double, double) { return 3; }), 1e-13);
  EXPECT_LT(error_of(laplacian(f), [](double, double, double) { return 0; }), 1e-13);
}

TEST(Grid, LaplacianOnASphereIsSecondOrder) {
  // A spherical harmonic of degree 2, whose Laplacian is -6 / radius^2 times itself.
  const auto harmonic = [](double lon, double lat, double) {
    return std::sin(2 * lat * degree) * std::cos(lon * degree);
  };
  const auto error = [&](int n) {
    const Grid grid = grid_of({.x = {0, 360, 3 * n, Topology::periodic}, .y = {-60, 60, n}, .radius = 2});
    return error_of(laplacian(filled(grid, centers, harmonic)) / -1.5, harmonic, 1);
  };
  EXPECT_NEAR(std::log2(error(20) / error(40)), 2, 0.15);
}

TEST(Grid, CurlOfASolidRotation) {
  const Grid grid = grid_of({.x = {0, 360, 8, Topology::periodic}, .y = {-80, 80, 160}, .radius = 5});
  const GridArray u =
      filled(grid, faces(Axis::x), [](double, double lat, double) { return 5 * std::cos(lat * degree); });
  const Field vorticity = curl(u, GridArray(grid, faces(Axis::y)));
  EXPECT_EQ(vorticity.location(), faces(Axis::x) | faces(Axis::y));
  EXPECT_LT(error_of(
                vorticity, [](double, double lat, double) { return 2 * std::sin(lat * degree); }, 1),
            2e-4);
}

TEST(Grid, CurlOfAGradientVanishes) {
  const Grid grid =
      grid_of({{0, 1, 5, Topology::periodic}, {0, 2, 4, Topology::periodic}, {0, 3, 3, Topology::periodic}});
  const auto slopes =
      gradient(filled(grid, centers, [](double x, double y, double z) { return std::exp(x * y) + z * x; }));
  for (const Field& component : curl(slopes[0], slopes[1], slopes[2]))
    EXPECT_LT(amax(abs(component.values())).item(), 1e-12);
}

TEST(Grid, MistakesNameTheFix) {
  const Grid grid = grid_of({{0, 1, 4, Topology::periodic}, {0, 1, 4}});
  GridArray h(grid), u(grid, faces(Axis::x)), elsewhere(grid_of(grid.geometry()));
  EXPECT_THAT([&] { return h + u; },
              ThrowsMessage<Error>(AllOf(HasSubstr("faces(Axis::x)"), HasSubstr("interpolate(field, centers)"))));
  EXPECT_THAT([&] { u = h; }, ThrowsMessage<Error>(HasSubstr("interpolate(field, faces(Axis::x))")));
  EXPECT_THAT([&] { return h * elsewhere; }, ThrowsMessage<Error>(HasSubstr("different grids")));
  EXPECT_THAT([&] { return difference(2 * h, Axis::y); }, ThrowsMessage<Error>(HasSubstr("with(Axis::y")));
  EXPECT_THAT([&] { return h.view<float>(); }, ThrowsMessage<Error>(HasSubstr("float64")));
  EXPECT_THAT([] { return GridAxis(1, 0, 4); }, ThrowsMessage<Error>(HasSubstr("lower end")));
  EXPECT_THAT([] { return GridAxis::stretched({0, 2}).center(1); }, ThrowsMessage<Error>(HasSubstr("faces 0 to 1")));
  EXPECT_THAT([] { return GridAxis::stretched({0, 2, 1}); }, ThrowsMessage<Error>(HasSubstr("ascending")));
  EXPECT_THAT(
      [] {
        return grid_of({.x = {0, 10, 2}, .y = {80, 100, 2}, .radius = 1});
      },
      ThrowsMessage<Error>(HasSubstr("-90 and 90")));
}

TEST(Grid, MinMaxAndSwapWorkBesideStd) {
  using namespace std;
  const Grid grid = grid_of({.x = {0, 3, 3}});
  GridArray a(grid), b(grid), u(grid, faces(Axis::x));
  a.upload(vector<double>{1, 5, 3});
  b.upload(vector<double>{4, 2, 6});
  EXPECT_THAT(values_of(max(a, b)), ElementsAre(4, 5, 6));
  EXPECT_THAT(values_of(min(2 * a, b + 1)), ElementsAre(2, 3, 6));
  std::swap(a, b);
  EXPECT_THAT(a.to_vector(), ElementsAre(4, 2, 6));
  compile([&] { swap(a, b); }).run(3);
  EXPECT_THAT(b.to_vector(), ElementsAre(4, 2, 6));
  EXPECT_THAT([&] { swap(a, u); }, ThrowsMessage<Error>(HasSubstr("faces(Axis::x)")));
}

TEST(Grid, AStructOfAFieldAndItsProgramCanBeMoved) {
  struct Solver {
    Solver(const Grid& grid, double k) : u(grid), step(compile([&] { u += k; })) {}
    GridArray u;
    Program step;
  };
  const Grid grid = grid_of({{0, 1, 1}});
  std::vector<Solver> solvers;
  for (const double k : {1, 2, 3}) solvers.emplace_back(grid, k);
  solvers.erase(solvers.begin());
  solvers[1] = Solver(grid, 4);
  std::swap(solvers[0], solvers[1]);
  for (Solver& solver : solvers) solver.step.run(10);
  EXPECT_THAT(solvers[0].u.to_vector(), ElementsAre(40));
  EXPECT_THAT(solvers[1].u.to_vector(), ElementsAre(20));
}

TEST(Grid, FieldsCostNothingOverArrays) {
  const Grid grid = grid_of({{0, 40, 40}, {0, 60, 30}});
  const auto start = [](double x, double y, double) { return std::sin(x) * y; };
  GridArray h(grid), raw(grid);
  const GridArray u = filled(grid, faces(Axis::x), start), v = filled(grid, faces(Axis::y), start);
  const View<double> a = raw.view<double>(), b = u.view<double>(), c = v.view<double>();
  Program on_fields = compile([&] { h -= 0.1 * divergence({u, v}); });
  Program on_arrays =
      compile([&] { a -= 0.1 * ((b(all, from(1)) - b(all, upto(-1))) * 1.0 + (c(from(1)) - c(upto(-1))) * 0.5); });

  const auto cost = [](Program& program) {
    program.prepare();
    const Stats before = stats();
    program.run();
    return std::pair(stats().launches - before.launches, stats().allocations - before.allocations);
  };
  EXPECT_EQ(cost(on_fields), cost(on_arrays));
  EXPECT_THAT(h.to_vector(), Pointwise(DoubleNear(0), raw.to_vector()));
}

}  // namespace
}  // namespace shoal

#include <shoal/elliptic.hpp>

#include "ocean/support.hpp"

namespace shoal::test {
namespace {

/// Gives the solver the Laplacian of a rough field, plus a constant. Returns the error of what comes back.
double error_of_solving(const Grid& grid) {
  GridArray exact(grid), source(grid), found(grid);
  Doubles values, volumes;
  exact.fill([](double x, double y, double z) { return std::sin(1e3 * (x + 1.7 * y * y + 2.3 * z) + 40 * x * z); });
  for (std::int64_t k = 0; k < grid[Axis::z].cells(); ++k) {
    for (std::int64_t j = 0; j < grid[Axis::y].cells(); ++j) {
      for (std::int64_t i = 0; i < grid[Axis::x].cells(); ++i) {
        const auto width = [&](Axis axis, std::int64_t at) {
          return grid[axis].is_stretched() ? grid[axis].width(at) : 1;
        };
        volumes.push_back(width(Axis::x, i) * width(Axis::y, j) * width(Axis::z, k));
      }
    }
  }
  values = exact.to_vector();
  const double mean = std::inner_product(values.begin(), values.end(), volumes.begin(), 0.0) /
                      std::accumulate(volumes.begin(), volumes.end(), 0.0);
  for (double& value : values) value -= mean;

  PoissonSolver solver(grid);
  compile([&] { found = solver.solve(laplacian(exact) + 3); }, {.tune = false}).run(2);
  return largest_difference(found.to_vector(), values);
}

class Poisson : public OnEachDevice {};

TEST_P(Poisson, InvertsTheLaplacianForEveryMixOfAxes) {
  for (const Geometry& geometry : every_mix(6, 5, 7)) {
    EXPECT_LT(error_of_solving(Grid(geometry, DType::float64, device)), 1e-12) << label(geometry);
  }
}

TEST_P(Poisson, TakesAnySize) {
  for (const auto& [nx, ny, nz] : {std::array{11, 4, 2}, {1, 3, 4}, {2, 1, 1}, {1, 1, 1}}) {
    const std::vector<Geometry> mixes = every_mix(nx, ny, nz);
    for (std::size_t mix = 0; mix < mixes.size(); mix += device == Device("reference") ? 1 : 13) {
      EXPECT_LT(error_of_solving(Grid(mixes[mix], DType::float64, device)), 1e-12) << label(mixes[mix]);
    }
  }
}

TEST_P(Poisson, TakesOneStretchedAxisAnywhere) {
  const GridAxis uneven = stretched_axis(9), closed(0, 1, 6), open(0, 1, 37, wraps);
  for (const Geometry& geometry : std::vector<Geometry>{
           {open, open, uneven}, {closed, closed, uneven}, {uneven, open, closed}, {open, uneven}, {.z = uneven}}) {
    EXPECT_LT(error_of_solving(Grid(geometry, DType::float64, device)), 1e-11) << label(geometry);
    EXPECT_LT(error_of_solving(Grid(geometry, DType::float32, device)), 1e-3) << label(geometry);
  }
  EXPECT_REFUSED(PoissonSolver(Grid({uneven, uneven}, DType::float64, device)), "one stretched axis");
}

TEST_P(Poisson, ClosesTheRingOfAPeriodicBoxOfAnyProportions) {
  for (const double height : {1e-2, 1.0, 1e2}) {
    const Geometry box{{0, 1, 6, wraps}, {0, 2, 5, wraps}, {0, height, 70, wraps}};
    EXPECT_LT(error_of_solving(Grid(box, DType::float64, device)), 1e-9) << height;
  }
  const GridAxis side(0, 1, 24, wraps);
  EXPECT_LT(error_of_solving(Grid({side, side, side}, DType::float32, device)), 1e-5);
}

TEST_P(Poisson, WorksOutsideCompileAndRefusesOtherPlaces) {
  const Grid grid({{0, 2 * pi, 32, wraps}, {0, 1, 6, wraps}}, DType::float32, device);
  GridArray wave(grid);
  wave.fill([](double x, double, double) { return std::sin(x); });
  PoissonSolver solver(grid);
  EXPECT_LT(largest(solver.solve(wave) + wave), 0.004);
  EXPECT_REFUSED((void)solver.solve(derivative(wave, Axis::x)), "centers", "faces(Axis::x)");
}

SHOAL_TEST_ON(Poisson, "reference", "cuda");

TEST(PoissonOnCpu, SolvesABoxOnSeveralThreads) {
  EXPECT_LT(error_of_solving(Grid({{0, 1, 45}, {0, 1, 34}, stretched_axis(21)}, DType::float64, "cpu")), 1e-10);
  const GridAxis side(0, 1, 40, wraps);
  EXPECT_LT(error_of_solving(Grid({side, side, side}, DType::float64, "cpu")), 1e-12);
}

class WithoutFft : public OnEachDevice {};

TEST_P(WithoutFft, IsRefused) {
  EXPECT_REFUSED(PoissonSolver(Grid({{0, 1, 8, wraps}}, DType::float32, device)), "no FFT library", "cpu or cuda");
}

SHOAL_TEST_ON(WithoutFft, "opencl");

}  // namespace
}  // namespace shoal::test

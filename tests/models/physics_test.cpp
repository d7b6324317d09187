// The model through its public interface, against exact solutions.
#include <random>

#include "models/shallow_water/finite_volume.hpp"
#include "models/water.hpp"

namespace shoal::water {
namespace {

constexpr double degree = pi / 180;

class RoughBasin : public testing::Test {
 protected:
  Cells random_cells(double least, double most) {
    return cells_of(grid, [&](double, double) { return std::uniform_real_distribution(least, most)(random); });
  }

  Grid grid = grid_of({{0, 37, 37}, {0, 29, 29}});
  std::mt19937 random{1};
  Cells bed = random_cells(-1.4, 0.6);
};

TEST_F(RoughBasin, ALakeStaysAtRest) {
  // At sea level the balance is exact; above it, rounding stirs the water and must not grow.
  for (const double level : {0.0, 0.3}) {
    ShallowWater model(
        grid, walled({.equations = nonlinear, .bathymetry = bed, .elevation = {level}, .manning = {level / 10}}),
        untuned);
    model.advance(1e9, 10'000);
    EXPECT_EQ(model.steps(), 10'000);
    EXPECT_LT(noted("surface", gap(model.read(elevation), {level}).most), 1e-14);
    EXPECT_LT(noted("speed", gap(model.read(max_speed), {0}).most), 1e-12);
  }
}

TEST_F(RoughBasin, KeepsItsVolumeAndNoDepthIsNegative) {
  ShallowWater model(grid, walled({.equations = nonlinear, .bathymetry = bed, .elevation = random_cells(-0.5, 1.5)}),
                     untuned);
  const double volume = total(model.read(depth));
  for (int k = 0; k < 300; ++k) {
    model.advance(1e9, k < 200 ? 1 : 100);
    ASSERT_GE(std::ranges::min(model.read(depth)), 0);
  }
  EXPECT_LT(noted("volume", std::abs(total(model.read(depth)) / volume - 1)), 1e-12);
  EXPECT_LT(noted("speed", gap(model.read(max_speed), {0}).most), 2 * std::sqrt(g * 2.9));
}

TEST_F(RoughBasin, LinearWavesNeitherGrowNorLoseWater) {
  for (const bool walls : {true, false}) {
    const ShallowWater::Setup setup{
        .bathymetry = bed, .elevation = random_cells(-0.01, 0.01), .coriolis = [](double) { return 0.3; }};
    ShallowWater model(grid, walls ? walled(setup) : setup, untuned);
    const double volume = total(model.read(depth));
    model.advance(4000);
    EXPECT_LT(gap(model.read(max_elevation), {0}).most, 0.05);
    EXPECT_TRUE(!walls || std::abs(total(model.read(depth)) / volume - 1) < 1e-12);
  }
}

TEST(Globe, ALevelSeaThatReachesThePolesStaysLevel) {
  const Grid globe({.x = GridAxis(0, 360, 12, Topology::periodic), .y = GridAxis(-90, 90, 8), .radius = 6371e3},
                   DType::float64, "reference");
  ShallowWater model(globe, {.bathymetry = {-4000}, .elevation = {1}, .coriolis = [](double) { return 1e-4; }});
  model.advance(1e9, 50);
  EXPECT_EQ(gap(model.read(elevation), {1}).most, 0);
}

TEST_F(RoughBasin, WaterPouredOnHighGroundStays) {
  Cells surface(bed.size(), 0.0);
  surface[500] = 60;
  ShallowWater empty(grid, walled({.equations = nonlinear, .bathymetry = {50}}), untuned);
  empty.advance(30);
  EXPECT_EQ(total(empty.read(depth)), 0);
  ShallowWater model(grid, walled({.equations = nonlinear, .bathymetry = {50}, .elevation = surface}), untuned);
  model.advance(30);
  EXPECT_NEAR(total(model.read(depth)), 10, 1e-11);
  EXPECT_EQ(model.read(runup), Cells{50});
}

TEST(Convergence, SmoothFlowIsSecondOrder) {
  for (const auto equations : {linear, nonlinear}) {
    const auto solve = [&](int n) {
      const Grid grid = grid_of({{0, 1, n, Topology::periodic}, {0, 1, n, Topology::periodic}});
      const auto wave = [&](double mean, double size, double phase) {
        return cells_of(grid, [=](double x, double y) {
          return mean + size * std::sin(2 * pi * x + phase) * std::cos(2 * pi * y - 2 * phase);
        });
      };
      ShallowWater model(grid,
                         {.equations = equations,
                          .bathymetry = wave(-1, 0.3, 0),
                          .elevation = wave(0, 0.05, 1),
                          .u = wave(0.5, 0.2, 2),
                          .v = wave(-0.3, 0.2, 3)},
                         untuned);
      model.advance(0.1);
      return model.read(elevation);
    };
    const auto error = [](const Cells& coarse, const Cells& fine, std::size_t n) {
      Cells averaged(n * n);
      for (std::size_t k = 0; k < fine.size(); ++k) averaged[k / (4 * n) * n + k % (2 * n) / 2] += fine[k] / 4;
      return gap(coarse, averaged).mean;
    };
    const Cells middle = solve(96);
    EXPECT_GT(noted("order", std::log2(error(solve(48), middle, 48) / error(middle, solve(192), 96))), 1.9);
  }
}

/// The depth after a dam holds back 1 m above `downstream`: Ritter's solution, or Stoker's with a bore.
double dam_break(double downstream, double x_over_t) {
  const double c = std::sqrt(g), fan = square(std::clamp(2 * c - x_over_t, 0.0, 3 * c)) / (9 * g);
  if (downstream == 0) return fan;
  double low = downstream, high = 1;
  for (int k = 0; k < 60; ++k) {
    const double h = (low + high) / 2;
    (2 * (c - std::sqrt(g * h)) > (h - downstream) * std::sqrt(g / 2 * (1 / h + 1 / downstream)) ? low : high) = h;
  }
  const double bore = low * 2 * (c - std::sqrt(g * low)) / (low - downstream);
  return x_over_t > bore ? downstream : std::max(fan, low);
}

TEST(Convergence, DamBreaks) {
  for (const double downstream : {0.0, 0.1}) {
    const auto error = [&](int n) {
      const Grid grid = grid_of({{-10, 10, n}});
      const Cells start = cells_of(grid, [&](double x, double) { return x < 0 ? 1 : downstream; });
      ShallowWater model(grid, {.equations = nonlinear, .bathymetry = {0}, .elevation = start, .dry_depth = 1e-6},
                         untuned);
      model.advance(1);
      return noted(
          "error",
          gap(model.read(depth), cells_of(grid, [&](double x, double) { return dam_break(downstream, x); })).mean);
    };
    const double coarse = error(200), fine = error(800);
    EXPECT_LT(fine, 1e-3);
    EXPECT_GT(coarse / fine, 3.3);
  }
}

TEST(Convergence, ParabolicBowl) {
  const double omega = std::sqrt(2 * g * 0.1);
  const auto bed = [](double x, double y) { return 0.1 * (x * x + y * y - 1); };
  const auto error = [&](int n) {
    const Grid grid = grid_of({{-2, 2, n}, {-2, 2, n}});
    ShallowWater model(grid,
                       {.equations = nonlinear,
                        .bathymetry = cells_of(grid, bed),
                        .elevation = cells_of(grid, [](double x, double) { return 0.1 * (x - 0.25); }),
                        .v = {0.5 * omega},
                        .dry_depth = 1e-6},
                       untuned);
    model.advance(1.25 * 2 * pi / omega);
    const Cells exact = cells_of(grid, [&](double x, double y) { return std::max(0.1 * (y - 0.25) - bed(x, y), 0.0); });
    return noted("error", gap(model.read(depth), exact).mean);
  };
  const double coarse = error(50), fine = error(150);
  EXPECT_LT(fine, 2e-4);
  EXPECT_GT(coarse / fine, 4);
}

TEST(Precision, ASmallWaveOverADeepSeaIsTheSameInFloat) {
  const auto solve = [](DType precision) {
    const Grid grid({{0, 1e6, 500}}, precision);
    ShallowWater model(
        grid,
        {.equations = nonlinear,
         .bathymetry = cells_of(grid, [](double x, double) { return -6000 + 300 * std::sin(x / 3e4); }),
         .elevation = cells_of(grid, [](double x, double) { return 0.01 * std::exp(-square((x - 5e5) / 4e4)); }),
         .manning = {0.025}},
        untuned);
    model.advance(1500);
    return model.read(elevation);
  };
  const Cells exact = solve(DType::float64);
  EXPECT_NEAR(std::ranges::max(exact), 0.005, 3e-4);
  EXPECT_LT(noted("share", gap(solve(DType::float32), exact).most / std::ranges::max(exact)), 1e-3);
}

TEST(Boundaries, AWaveComesInAtItsHeightAndLeaves) {
  const double c = std::sqrt(g * 10);
  for (const auto equations : {linear, nonlinear}) {
    for (const bool wall : {false, true}) {
      ShallowWater model(grid_of({{0, 1000, 400}}),
                         {.equations = equations,
                          .bathymetry = {-10},
                          .west = {.wall = wall},
                          .east = {.wave = [](const Expr& t) { return 0.01 * exp(-square((t - 30) / 8)); }},
                          .gauges = {{0, 0}},
                          .arrival_threshold = 0.01 / std::numbers::e},
                         untuned);
      const auto [times, heights] = model.advance(320);
      EXPECT_NEAR(std::ranges::max(heights), wall ? 0.02 : 0.01, 2e-4);
      const double mean_time = std::inner_product(times.begin(), times.end(), heights.begin(), 0.0) / total(heights);
      EXPECT_NEAR(mean_time, 30 + 1000 / c, 0.4);
      EXPECT_NEAR(model.read(arrival_time)[200], 22 + 500 / c, 0.4);
      EXPECT_LT(noted("left behind", gap(model.read(elevation), {0}).most), 2e-5);
    }
  }
}

TEST(Forces, CoriolisTurnsAUniformFlow) {
  for (const auto equations : {linear, nonlinear}) {
    ShallowWater model(
        grid_of({{0, 1e4, 8, Topology::periodic}}),
        {.equations = equations, .bathymetry = {-100}, .u = {1}, .coriolis = [](double) { return 1e-4; }}, untuned);
    model.advance(pi / 2 / 1e-4);
    EXPECT_LT(gap(model.read(u), {0}).most, 3e-3);
    EXPECT_LT(gap(model.read(v), {-1}).most, 3e-3);
  }
}

TEST(Forces, AZonalFlowOnASphereStaysInBalance) {
  constexpr double radius = 6371e3, rotation = 7.292e-5, speed = 40;
  for (const auto equations : {linear, nonlinear}) {
    const Grid grid = grid_of({.x = {0, 360, 24, Topology::periodic}, .y = {-60, 60, 120}, .radius = radius});
    const double drop = (radius * rotation * speed + (equations == nonlinear ? speed * speed / 2 : 0)) / g;
    const Cells surface = cells_of(grid, [&](double, double lat) { return -drop * square(std::sin(lat * degree)); });
    ShallowWater model(grid,
                       walled({.equations = equations,
                               .bathymetry = {-4000},
                               .elevation = surface,
                               .u = cells_of(grid, [](double, double lat) { return speed * std::cos(lat * degree); }),
                               .coriolis = [](double lat) { return 2 * rotation * std::sin(lat * degree); }}),
                       untuned);
    model.advance(86400);
    EXPECT_LT(noted("drift", gap(model.read(elevation), surface).mean), 5);  // The curvature term alone holds 60 m.
  }
}

TEST(Forces, ASheetOnASlopeSettlesOnManningsSpeed) {
  const Grid grid = grid_of({{0, 1000, 100}});
  const auto above_bed = [&](double height) {
    return cells_of(grid, [=](double x, double) { return 500 - x / 100 + height; });
  };
  ShallowWater model(
      grid, {.equations = nonlinear, .bathymetry = above_bed(0), .elevation = above_bed(0.02), .manning = {0.03}},
      untuned);
  model.advance(200);
  EXPECT_NEAR(model.read(u)[50], std::pow(0.02, 2.0 / 3) * 0.1 / 0.03, 1e-4);
}

TEST(Forces, ASheetKeepsItsDischargeThroughOpenEnds) {
  const Grid grid = grid_of({{0, 1000, 50}});
  const double speed = std::pow(0.02, 2.0 / 3) * std::sqrt(0.05) / 0.05;
  struct Hillside {
    double top, slope, bends, first_speed;
  };
  for (const Hillside& hill : {Hillside{100, -0.05, 0, speed}, {-70, 0.05, 0, 0}, {100, -0.05, 2, speed}}) {
    const auto above_bed = [&](double height) {
      return cells_of(grid, [=](double x, double) {
        return hill.top + hill.slope * x + hill.bends * std::sin(x / 100) * square(std::sin(pi * x / 1000)) + height;
      });
    };
    ShallowWater model(grid,
                       {.equations = nonlinear,
                        .bathymetry = above_bed(0),
                        .elevation = above_bed(0.02),
                        .u = {hill.first_speed},
                        .manning = {0.05}},
                       untuned);
    model.advance(6000);
    Cells discharge = model.read(depth);
    std::ranges::transform(discharge, model.read(u), discharge.begin(),
                           [&](double h, double velocity) { return h * std::abs(velocity) / (0.02 * speed); });
    EXPECT_LT(noted("discharge", gap(discharge, {1}).most), 0.05);
    EXPECT_NEAR(total(discharge), 50, 1);
  }
}

TEST(Films, ADamBreakOverRoughGroundKeepsToItsEnergy) {
  const Grid grid = grid_of({{0, 1000, 100}, {0, 400, 40}});
  std::mt19937 random{3};
  const Cells bed = cells_of(grid, [&](double x, double) { return x / 25 + 20 * std::ldexp(random(), -32); });
  const Cells lake = cells_of(grid, [](double x, double) { return x < 200 ? 44 : 0; });
  ShallowWater model(grid, walled({.equations = nonlinear, .bathymetry = bed, .elevation = lake}), untuned);
  model.advance(300);
  // No front from 30 m of water is faster than Ritter's.
  EXPECT_LT(noted("speed", gap(model.read(max_speed), {0}).most), 2 * std::sqrt(g * 30));
  const Cells deepest = model.read(max_depth);
  const auto top = static_cast<std::size_t>(std::ranges::find(bed, model.read(runup)[0]) - bed.begin());
  EXPECT_GT(deepest.at(top), 0.1);
  for (std::size_t k = 0; k < bed.size(); ++k) EXPECT_FALSE(deepest[k] > 0.2 && bed[k] > bed[top]) << k;
}

TEST(Films, SetNoRunUp) {
  const Grid grid({{0, 4, 4}}, DType::float64, "reference");
  const ShallowWater model(grid,
                           {.equations = nonlinear, .bathymetry = {0, 20, 45, 50}, .elevation = {30, 30, 45.003, 0}});
  EXPECT_EQ(model.read(runup), Cells{20});
}

TEST(Films, SlideNoFasterThanTheyFall) {
  const Grid grid = grid_of({{0, 1000, 100}});
  const auto ground = [](double x, double) { return std::max(11 - x / 20, 1.0); };
  const Cells film = cells_of(grid, [&](double x, double) { return ground(x, 0) + (x > 30 && x < 90 ? 0.005 : 0); });
  ShallowWater model(grid, {.equations = nonlinear, .bathymetry = cells_of(grid, ground), .elevation = film}, untuned);
  model.advance(600);
  EXPECT_THAT(gap(model.read(max_speed), {0}).most,
              testing::AllOf(testing::Gt(5), testing::Lt(std::sqrt(2 * g * 8.5))));
}

TEST(Forces, FrictionPowerIsClose) {
  auto h = zeros<double>({1000});
  for (const Index i : parallel(1000)) h(i) = 1e-6 * exp(i * std::log(1.2e10) / 999);
  EXPECT_LT(amax(abs(models::friction_power(h) * pow(h, 4.0 / 3) - 1)).item(), 1.1e-4);
}

}  // namespace
}  // namespace shoal::water

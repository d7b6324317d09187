// Tides, rivers, rain and dispersion, against exact solutions.
#include "models/shallow_water/airy_polynomial.hpp"
#include "models/water.hpp"

namespace shoal::water {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

void expect_closed(const ShallowWater::Budget& budget, double tolerance = 1e-11) {
  EXPECT_NEAR(budget.start + budget.in - budget.out, budget.now, tolerance * budget.now);
}

TEST(Tides, AChannelStandsAsTheoryHasIt) {
  constexpr double length = 20e3, period = 12'000, omega = 2 * pi / period, height = 0.01, mean = 0.5;
  const double k = omega / std::sqrt(g * 10);
  const Grid grid = interpreted({{0, length, 25}});
  const auto shape = [&](double x, double) {
    return mean + height * std::cos(k * (length - x)) / std::cos(k * length);
  };
  for (const auto equations : {linear, nonlinear}) {
    ShallowWater model(grid, {.equations = equations,
                              .bathymetry = {mean - 10},
                              .elevation = cells_of(grid, shape),
                              .west = {.level = [=](const Expr& t) { return mean + height * cos(omega * t); }},
                              .east = {.wall = true},
                              .sea_level = mean});
    model.advance(2 * period);
    const double error = gap(model.read(elevation), cells_of(grid, shape)).most / (shape(length, 0) - mean);
    EXPECT_LT(noted("error", error), 0.01);
    EXPECT_GT(model.budget().in, 4 * height * length);
    expect_closed(model.budget());
  }
}

TEST(Tides, FloodDryGroundAndDrainIt) {
  const Grid grid = interpreted({{0, 100, 20}});
  ShallowWater model(grid, {.equations = nonlinear,
                            .bathymetry = cells_of(grid, [](double x, double) { return 0.1 + x / 100; }),
                            .manning = {0.03},
                            .west = {.level = [](const Expr& t) { return 0.8 * sin(t * (pi / 1200)); }}});
  model.advance(600);
  EXPECT_NEAR(model.read(elevation)[8], 0.8, 0.02);
  model.advance(1300);
  EXPECT_LT(total(model.read(depth)), 0.1);
  expect_closed(model.budget());
}

TEST(Rivers, BringTheirVolumeThroughTheirSpan) {
  const Grid grid = interpreted({{0, 100, 10}, {0, 80, 8}}, DType::float32);
  const ShallowWater::Edge river{.discharge = [](const Expr& t) { return min(t / 2, 5); }, .span = {25, 45}};
  for (const auto& [equations, ground] : {std::pair(nonlinear, 3.0), {nonlinear, -1.0}, {linear, -1.0}}) {
    for (const bool nested : {false, true}) {
      ShallowWater::Setup setup = walled({.equations = equations, .bathymetry = {ground}});
      setup.west = river;
      if (nested) setup.nests = {{"mouth", {0, 30}, {20, equations == linear ? 50.0 : 40.0}, {5}}};
      ShallowWater model(grid, setup);
      model.advance(4);
      EXPECT_EQ(model.read(depth)[70], std::max(-ground, 0.0)) << "far from the span";
      model.advance(30);
      const ShallowWater::Budget budget = model.budget();
      EXPECT_NEAR(budget.now - budget.start, 125, 0.02) << ground << " " << nested;
      EXPECT_NEAR(budget.in, 125, 0.02);
    }
  }
}

TEST(Rain, AddsItsVolume) {
  const Grid grid = interpreted({{0, 100, 5}, {0, 80, 4}}, DType::float32);
  using Rate = decltype(ShallowWater::Setup::rain);
  const Rate even = [](const Expr&, const Expr&, const Expr& t) { return where(t < 77, 1e-5 / 0.77, 0); };
  const Rate uneven = [](const Expr& x, const Expr&, const Expr& t) { return 1e-5 * (x / 50) * (t / 50); };
  for (const auto& [equations, ground] : {std::pair(nonlinear, 300.0), {nonlinear, -2.0}, {linear, -2.0}}) {
    for (const Rate& rate : {even, uneven}) {
      ShallowWater model(grid, walled({.equations = equations,
                                       .bathymetry = {ground},
                                       .max_dt = 4,
                                       .rain = rate,
                                       .nests = {{"town", {20, 60}, {20, 60}, {10}}}}));
      model.advance(100);
      const ShallowWater::Budget budget = model.budget();
      EXPECT_NEAR(budget.now - budget.start, 8, 0.008) << ground;
      EXPECT_NEAR(budget.in, 8, 0.008);
    }
  }
}

TEST(Rain, OnASlopeRunsOffAsAKinematicWave) {
  constexpr double length = 200, slope = 0.02, n = 0.03, rate = 100e-3 / 3600;
  const Grid grid = interpreted({{0, length, 40}}, DType::float32);
  ShallowWater model(grid, {.equations = nonlinear,
                            .bathymetry = cells_of(grid, [](double x, double) { return 20 - slope * x; }),
                            .manning = {n},
                            .west = {.wall = true},
                            .rain = [=](const Expr&, const Expr&, const Expr&) { return rate; }});
  for (const double time : {400.0, 1500.0}) {
    model.advance(time - 10);
    const double before = model.budget().out;
    model.advance(time + 10);
    const double exact = std::min(std::sqrt(slope) / n * std::pow(rate * time, 5.0 / 3), rate * length);
    EXPECT_NEAR(noted("outflow", (model.budget().out - before) / 20 / exact), 1, 0.05) << time;
    const double inside = std::min(exact, rate * grid[Axis::x].center(35));
    EXPECT_NEAR(noted("discharge", model.read(depth)[35] * model.read(u)[35] / inside), 1, 0.05) << time;
  }
}

TEST(Polders, StartDryIfTheSeaCannotReachThem) {
  const Grid grid = interpreted({{0, 6, 6}});
  for (const auto equations : {linear, nonlinear}) {
    const ShallowWater model(grid,
                             {.equations = equations, .bathymetry = {-9, -1, 3, -2, -2, 1}, .dry_unconnected = true});
    EXPECT_EQ(model.read(depth), (Cells{9, 1, 0, 0, 0, 0}));
  }
}

TEST(Forcing, ThatTheEquationsCannotTakeIsRefused) {
  const Grid grid = interpreted({{0, 3, 3}});
  const auto one = [](const Expr&) { return 1.0; };
  const auto expect_refused = [&](ShallowWater::Setup setup, const char* cause) {
    setup.bathymetry = {1, -1, -1};
    EXPECT_THAT([&] { ShallowWater(grid, setup); }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  expect_refused({.west = {.discharge = one}}, "a river comes in at the west side, which is all land");
  expect_refused({.west = {.level = one}}, "a tide comes in at the west side, which is all land");
  expect_refused({.east = {.level = one, .discharge = one}}, "only one of");
  expect_refused({.rain = [](const Expr&, const Expr&, const Expr&) { return 1e-5; }}, "rain falls on land too");
  expect_refused({.equations = nonlinear, .dispersion = true}, "only the linear equations have dispersion");
}

/// From the last of two periods' rises through zero, of a standing wave at the model's one gauge.
double period_beside(double expected, ShallowWater& model) {
  const auto [times, heights] = model.advance(2 * expected);
  std::size_t last = times.size() - 1;
  while (heights[last] > 0) --last;
  return std::lerp(times[last], times[last + 1], heights[last] / (heights[last] - heights[last + 1])) / 1.75 / expected;
}

TEST(Dispersion, PeriodsAreAirys) {
  constexpr double h = 4000;
  for (const double kh : {0.2, 0.5, 1.0}) {
    for (const int cells : {16, 64}) {
      const double k = kh / h, period = 2 * pi / std::sqrt(g * k * std::tanh(kh));
      const Grid grid = interpreted({{0, 2 * pi / k, cells, Topology::periodic}}, DType::float32);
      ShallowWater model(grid, {.bathymetry = {-h},
                                .elevation = cells_of(grid, [&](double x, double) { return std::cos(k * x); }),
                                .gauges = {{0}},
                                .dispersion = true});
      EXPECT_NEAR(noted("period", period_beside(period, model)), 1, 0.01) << kh << " " << cells;
    }
  }
}

TEST(Dispersion, AnObliqueWaveOnASphereHasAirysPeriod) {
  constexpr double h = 4000, radius = 6371e3, span = 0.27, metres = radius * span * pi / 180;
  const double k = std::hypot(pi / (metres / 2), pi / metres), period = 2 * pi / std::sqrt(g * k * std::tanh(k * h));
  const Grid grid = interpreted({.x = {0, span, 10}, .y = {60, 60 + span, 12}, .radius = radius});
  const auto mode = [](double lon, double lat) { return std::cos(pi * lon / span) * std::cos(pi * (lat - 60) / span); };
  ShallowWater model(
      grid,
      walled({.bathymetry = {-h}, .elevation = cells_of(grid, mode), .gauges = {{0.02, 60.02}}, .dispersion = true}));
  EXPECT_NEAR(period_beside(period, model), 1, 0.01) << k * h;
}

TEST(Dispersion, ThePolynomialKeepsItsToleranceInSinglePrecision) {
  for (const double bound : {0.1, 3.0, 100.0, 3e3, 3e4}) {
    const models::AiryPolynomial polynomial(bound);
    for (int sample = 1; sample <= 2000; ++sample) {
      const float x = 4 * std::pow(static_cast<float>(sample) / 2000, 2.0F);
      float r = 0;
      for (std::size_t k = 0; k < polynomial.terms.size(); ++k)
        r = static_cast<float>(polynomial.terms[k]) + (static_cast<float>(polynomial.nodes[k]) - x) * r;
      const double kh = std::sqrt(bound * x / 4), factor = 1 - x * r;
      ASSERT_NEAR(factor * kh / std::tanh(kh), 1, kh <= 1 ? 0.0101 : 0.95) << bound << " " << kh;
      ASSERT_LE(factor, 1);
    }
  }
}

TEST(Dispersion, ARiseOfTheBedIsFilteredByTheWaterOverIt) {
  const Grid grid = interpreted({{0, 2 * pi * 100, 32, Topology::periodic}});
  ShallowWater model(grid, {.bathymetry = {-100}, .dispersion = true});
  model.move_bed(cells_of(grid, [](double x, double) { return std::cos(x / 100); }));
  const Cells exact = cells_of(grid, [](double x, double) { return std::cos(x / 100) / std::cosh(1); });
  EXPECT_LT(gap(model.read(elevation), exact).most, 0.002);
}

TEST(Dispersion, WavesOverRoughGroundNeitherGrowNorLoseWater) {
  const Grid grid = interpreted({{0, 10, 10}, {0, 8, 8}});
  const Cells bed = cells_of(grid, [](double x, double y) { return -1.5 + 2 * std::sin(37 * x * y); });
  Cells ripples = cells_of(grid, [](double x, double y) { return 0.01 * std::sin(91 * x * y); });
  ShallowWater model(grid, walled({.bathymetry = bed, .elevation = ripples, .cfl = 1, .dispersion = true}));
  model.advance(1e9, 400);
  EXPECT_LT(gap(model.read(max_elevation), {0}).most, 0.05);
  expect_closed(model.budget(), 1e-13);
}

}  // namespace
}  // namespace shoal::water

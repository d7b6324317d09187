// Land, sea and the sides of the grid: what floods, what stays dry, and what comes in from beyond.
#include <cmath>
#include <numeric>
#include <shoal/shallow_water.hpp>

#include "models/cases.hpp"

namespace shoal::models {
namespace {

using enum ShallowWater::Equations;
using enum ShallowWater::Quantity;
using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::HasSubstr;
using testing::IsNan;
using testing::ThrowsMessage;
using Cells = ShallowWater::Cells;
using Coast = CaseTest;

const std::string channel = R"(model = "shallow_water"
grid = { x = [0, 400], cells = 40, bathymetry = -10 }
time.end = 100
)";

const std::string shelf = R"(model = "shallow_water"
grid = { x = [-3e5, 3e5], y = [-3e5, 3e5], resolution = 1e4, bathymetry = -1000 }
fault = [{ x = 0, y = 0, depth = 2e3, strike = 0, dip = 15, rake = 90, slip = 8, length = 1e5, width = 5e4, reference = "top center" }]
time.end = 100
)";

/// Cells of 10 m. The interpreter takes these few steps sooner than a compiler would be done.
Grid line(std::int64_t cells = 40) { return Grid({{0, 10.0 * cells, cells}}, DType::float64, "reference"); }

/// Runs of cells, each a count and a value.
Cells runs(std::initializer_list<std::pair<std::size_t, double>> parts) {
  Cells values;
  for (const auto& [count, value] : parts) values.insert(values.end(), count, value);
  return values;
}

double volume(const ShallowWater& model) {
  const Cells depths = model.read(depth);
  return std::accumulate(depths.begin(), depths.end(), 0.0);
}

std::string refusal_of(const ShallowWater::Setup& setup, const Grid& grid = line()) {
  try {
    ShallowWater(grid, setup);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST_F(Coast, UnstableStepsAreRefused) {
  EXPECT_THAT(refusal(channel, {"time.dt=1.08"}), AllOf(HasSubstr("unstable"), HasSubstr("at most 1.009 s")));
  EXPECT_EQ(refusal_of({.bathymetry = {-10}, .dt = 1.009}), "accepted");
  EXPECT_THAT(refusal_of({.bathymetry = {-10}, .coriolis = [](double) { return 3.0; }, .dt = 1}),
              HasSubstr("Coriolis"));
  for (const auto equations : {linear, nonlinear})
    EXPECT_THAT(refusal_of({.equations = equations, .bathymetry = {-10}, .cfl = 1.07}), HasSubstr("at most 1"));
}

TEST_F(Coast, WhatTheLinearEquationsWouldIgnoreIsRefused) {
  const auto names_the_fix = [](const char* cause) { return AllOf(HasSubstr(cause), HasSubstr("= \"nonlinear\"")); };
  const std::string land = "grid.bathymetry=where(x < 300, -10, 5)";
  EXPECT_THAT(refusal(channel, {"manning=0.03"}), names_the_fix("no friction"));
  EXPECT_THAT(refusal(channel, {"manning=0.03", "equations=linear"}), names_the_fix("no friction"));
  EXPECT_THAT(refusal(channel, {land, "initial.elevation=where(x > 350, 15, 0)"}), names_the_fix("10 m deep"));
  EXPECT_THAT(refusal(channel, {"grid.bathymetry=5", "initial.elevation=15"}), names_the_fix("keep land dry"));
  const Cells beach = runs({{30, -10}, {10, 0.5}});
  // A pond beside a far larger wave, and a wave that only laps over the shore.
  EXPECT_THAT(refusal_of({.bathymetry = runs({{39, -10}, {1, 50}}), .elevation = runs({{39, 2}, {1, 51}})}),
              names_the_fix("water on land"));
  EXPECT_EQ(refusal_of({.bathymetry = beach, .elevation = runs({{31, 1}, {9, 0}})}), "accepted");
  EXPECT_THAT(refusal_of({.bathymetry = beach, .east = {.wave = [](const Expr& t) { return t; }}}),
              names_the_fix("east side, which is all land"));
}

TEST_F(Coast, LandBehindADikeStaysDry) {
  // The last cell is a ditch.
  const Cells bed = runs({{20, -10}, {2, 3}, {17, -2}, {1, -4}}), start = runs({{22, 0}, {17, -9999}, {1, -3}});
  for (const auto equations : {linear, nonlinear}) {
    ShallowWater model(line(), {.equations = equations, .bathymetry = bed, .elevation = start, .gauges = {{300, 0}}});
    EXPECT_THAT(model.advance(50).heights, Each(-2));
    EXPECT_EQ(model.read(depth), runs({{20, 10}, {19, 0}, {1, 1}}));
    EXPECT_THAT(model.read(max_elevation)[30], IsNan());
  }
  const auto model = open(channel, {"grid.bathymetry=where(x < 200, -10, where(x < 220, 3, -2))",
                                    "initial.elevation=where(x < 200, 0, z)", "gauge={name='polder', x=300}"});
  EXPECT_THAT(model->advance(100, 1000).values, Each(-2));
}

TEST(DryGround, FillsIfTheSeaCanReachIt) {
  ShallowWater model(line(), {.bathymetry = runs({{30, -10}, {10, -1}}), .elevation = runs({{30, 0}, {10, -9999}})});
  model.advance(400);
  EXPECT_THAT(model.read(elevation), Each(DoubleNear(0, 0.1)));
}

TEST(DryGround, StaysDryAtASideWhenItSinks) {
  ShallowWater model(line(), {.equations = nonlinear, .bathymetry = {-2}, .elevation = {-2}});
  model.move_bed({-1});
  model.advance(20);
  EXPECT_EQ(volume(model), 0);
}

TEST(DryGround, TakesAWaveWhoseHeightWasNotGiven) {
  const auto flood = [](double height) {
    const auto pulse = [](const Expr& t) { return 2 * exp(-square((t - 15) / 4)); };
    ShallowWater model(line(),
                       {.equations = nonlinear, .bathymetry = {0}, .west = {.wave = pulse, .wave_height = height}});
    model.advance(30);
    return volume(model);
  };
  EXPECT_NEAR(flood(0), flood(2), 0.01);
}

TEST(Reservoir, IsNotRefilledThroughASide) {
  struct Valley {
    Cells bed, surface;
  };
  const Valley valleys[] = {{{5}, runs({{8, 15}, {32, 0}})},
                            {{5}, runs({{32, 6}, {8, 15}})},
                            {{-5}, runs({{8, 5}, {32, -5}})},
                            {runs({{8, 5}, {32, -20}}), runs({{8, 15}, {32, 0}})}};
  for (const Valley& valley : valleys) {
    const bool in_the_west = valley.surface.front() > valley.surface.back();
    ShallowWater model(line(), {.equations = nonlinear,
                                .bathymetry = valley.bed,
                                .elevation = valley.surface,
                                .west = {.wall = !in_the_west},
                                .east = {.wall = in_the_west}});
    const double before = volume(model);
    model.advance(30);
    EXPECT_NEAR(volume(model), before, 1e-9 * before) << &valley - valleys;
  }
}

TEST_F(Coast, AReservoirIsEndlessOnlyBeyondASideSaidToBeOpen) {
  Settings dam = {"equations=nonlinear", "grid.bathymetry=5", "initial.elevation=where(x < 80, 15, 0)"};
  const auto depth_at_the_dam = [&] {
    run(write("case.toml", channel), dam);
    return variable("elevation").at(10 * 40 + 8) - 5;
  };
  EXPECT_LT(depth_at_the_dam(), 1);
  dam.emplace_back("boundary.west=open");
  EXPECT_NEAR(depth_at_the_dam(), 40.0 / 9, 0.3);
}

TEST(Tank, LetsCrestsAndTroughsLeave) {
  for (const double height : {0.1, -0.1}) {
    ShallowWater model(
        line(), {.equations = nonlinear, .bathymetry = {0}, .elevation = runs({{18, 10}, {4, 10 + height}, {18, 10}})});
    model.advance(35);
    EXPECT_THAT(model.read(elevation), Each(DoubleNear(10, 1e-3)));
  }
}

TEST(Tank, HasWallsAlongAnIncomingWave) {
  const Grid grid({{0, 400, 40}, {0, 30, 3}}, DType::float64, "reference");
  const ShallowWater::Edge maker{.wave = [](const Expr& t) { return 0.01 * min(t / 10, 1); }};
  const auto height = [&](bool open) {
    ShallowWater model(grid, {.bathymetry = {-10}, .west = maker, .south = {.open = open}, .gauges = {{200, 15}}});
    return model.advance(50).heights.back();
  };
  EXPECT_NEAR(height(false), 0.01, 3e-4);
  EXPECT_LT(height(true), 0.003);
  EXPECT_THAT(refusal_of({.bathymetry = {-10}, .west = maker, .south = maker}, grid), HasSubstr("a wall or open"));
}

TEST(Tank, KeepsItsWaterIfASideWasOpenInTheSavedState) {
  ShallowWater::Setup setup{.bathymetry = {-10}, .u = {0.1}, .west = {.wall = true}};
  std::map<std::string, std::vector<std::byte>> state;
  ShallowWater(line(), setup).save([&](const std::string& name, std::span<const std::byte> bytes) {
    state[name] = {bytes.begin(), bytes.end()};
  });
  setup.east.wall = true;
  ShallowWater model(line(), setup);
  model.restore(
      [&](const std::string& name, std::span<std::byte> bytes) { std::ranges::copy(state[name], bytes.begin()); });
  model.advance(20);
  EXPECT_NEAR(volume(model), 400, 1e-9);
}

TEST(Subsidence, IsNoArrival) {
  const double celerity = std::sqrt(9.81 * 10);
  for (const auto equations : {linear, nonlinear}) {
    for (const bool by_the_bed : {true, false}) {
      const Cells sinking = runs({{10, 0}, {30, -0.1}});
      ShallowWater model(line(), {.equations = equations,
                                  .bathymetry = {-10},
                                  .elevation = by_the_bed ? Cells() : sinking,
                                  .east = {.wall = true},
                                  .arrival_threshold = 0.025});
      for (int half = 0; by_the_bed && half < 2; ++half) model.move_bed(runs({{10, 0}, {30, -0.05}}));
      model.advance(20);
      EXPECT_NEAR(model.read(arrival_time)[24], 145 / celerity, 1.5);
      EXPECT_THAT(model.read(arrival_time)[39], IsNan());
    }
  }
}

TEST_F(Coast, AGaugeOnLandSinksWithIt) {
  write("quake.tt3", "3 mx\n2 my\n1 mt\n0 xlower\n-1 ylower\n0 t0\n200 dx\n2 dy\n0 dt\n0 -1 -1\n0 -1 -1\n");
  const auto model =
      open(channel, {"dtopo=quake.tt3", "grid.bathymetry=where(x < 300, -10, 0.5)", "gauge={name='town', x=350}"});
  EXPECT_THAT(model->advance(3, 10).values, Each(-0.5));
  EXPECT_THAT(read(*model, "arrival_time")[28], IsNan());
}

TEST_F(Coast, AGridMustHoldTheWholeUplift) {
  const auto cut_at = [](const char* side) { return AllOf(HasSubstr("cuts through"), HasSubstr(side)); };
  EXPECT_EQ(refusal(shelf), "accepted");
  EXPECT_THAT(refusal(shelf, {"grid.y=[-3e5, 0]"}), cut_at("north side"));
  EXPECT_THAT(refusal(shelf, {"grid.y=[-3e5, 0]", "boundary.north=open"}), cut_at("north side"));
  EXPECT_THAT(refusal(shelf, {"grid.x=[-3e5, -5e3]"}), cut_at("east side"));
  EXPECT_EQ(refusal(shelf, {"grid.y=[-3e5, 0]", "boundary.north=wall"}), "accepted");
  EXPECT_EQ(refusal(shelf, {"grid.x=[-3e5, 2e4]", "grid.bathymetry=where(x < 1e4, -1000, 20)"}), "accepted");

  // The side lies where nothing moves, between two parts of the source.
  write("quake.tt3", "5 mx\n2 my\n1 mt\n0 xlower\n-1 ylower\n0 t0\n200 dx\n2 dy\n0 dt\n0 1 0 8 0\n0 1 0 8 0\n");
  EXPECT_THAT(refusal(channel, {"dtopo=quake.tt3"}), cut_at("8 m at the east side"));
  write("wave.asc", "ncols 3\nnrows 1\nxllcorner 100\nyllcorner -100\ncellsize 200\n0 1 8\n");
  EXPECT_THAT(refusal(channel, {"initial.elevation=wave.asc"}), cut_at("east side"));
  EXPECT_EQ(refusal(channel, {"initial.elevation=wave.asc", "boundary.east=open"}), "accepted");

  ShallowWater model(line(), {.bathymetry = {-10}});
  EXPECT_THAT([&] { model.move_bed(runs({{5, 1}, {35, 0}})); }, ThrowsMessage<Error>(cut_at("west side")));
  EXPECT_THAT(model.read(bathymetry), Each(-10));
}

}  // namespace
}  // namespace shoal::models

// What forcings and walls bring must arrive: in float32, and with the steps left to the model.
#include <shoal/ocean.hpp>

#include "ocean/support.hpp"

namespace shoal::test {
namespace {

using Place = Ocean::Place;
using enum Ocean::Condition::Kind;

Grid column(int cells = 1) { return Grid({.z = {-4.0 * cells, 0, cells}}, DType::float32, "reference"); }

/// A tracer "c" that starts at `start`, after `until` seconds of a forcing.
double forced(const Ocean::Term& forcing, double until, double start = 0) {
  Ocean model(column(), {.tracers = {{"c"}}, .initial = {{"c", start}}, .forcing = {{"c", forcing}}});
  model.advance(until);
  return model.read("c")[0];
}

class OceanBudget : public OnEachDevice {};

TEST_P(OceanBudget, HeatAndSaltArrive) {
  // The same flux into still and uniform water, and into water that is layered, stirred and mixed.
  for (const double stirring : {0.0, 0.05}) {
    const Grid grid({.x = {0, 64, 16, wraps}, .z = {-32, 0, 8}}, DType::float32, device);
    Ocean model(
        grid, {.tracers = {{"T", stirring / 10}, {"S", stirring / 10}},
               .initial = {{"u", [&](const Place& at) { return stirring * sin(pi * at.x / 32) * cos(pi * at.z / 32); }},
                           {"T", 20},
                           {"S", [&](const Place& at) { return 35 + stirring * at.z; }}},
               .conditions = {{"T", Axis::z, Side::upper, flux, 2.5e-5}, {"S", Axis::z, Side::upper, flux, -1.2e-6}},
               .max_dt = 2});
    const Doubles before = model.diagnostics().means;
    model.advance(4 * 3600);
    const Doubles after = model.diagnostics().means;
    EXPECT_NEAR((after[3] - before[3]) * 32 / model.time() / -2.5e-5, 1, 1e-3) << stirring;
    EXPECT_NEAR((after[4] - before[4]) * 32 / model.time() / 1.2e-6, 1, 1e-3) << stirring;
  }
}

SHOAL_TEST_ON(OceanBudget, "cpu", "cuda");

TEST(OceanForcing, ASlightOneMovesALargeField) {
  Ocean model(column(), {.tracers = {{"T"}},
                         .initial = {{"u", 2}, {"T", 290}},
                         .conditions = {{"u", Axis::z, Side::upper, flux, -4e-8}},
                         .forcing = {{"T", 1e-6}},
                         .max_dt = 1});
  model.advance(200);
  EXPECT_NEAR(model.read("T")[0] - 290, 2e-4, 2e-9);
  EXPECT_NEAR(model.read("u")[0] - 2, 2e-6, 2e-11);
}

TEST(OceanForcing, StepsFollowTheTime) {
  // Each stage of one long step would meet this wave at a crest.
  EXPECT_NEAR(forced([](const Place& at) { return cos(pi * at.t); }, 8), 0, 1e-5);
  EXPECT_NEAR(forced([](const Place& at) { return 1 + 0.01 * cos(pi * at.t); }, 8), 8, 1e-4);
  EXPECT_NEAR(forced([](const Place& at) { return where(at.t > 3001 && at.t < 3001.5, 1, 0); }, 1e4), 0.5, 1e-4);
  EXPECT_NEAR(forced([](const Place& at) { return exp(-square(at.t - 3001)); }, 1e6), std::sqrt(pi), 1e-4);
  EXPECT_NEAR(forced([](const Place& at) { return max(1 - abs(at.t - 3001), 0); }, 1e4), 1, 1e-4);
  EXPECT_NEAR(forced([](const Place& at) { return exp(-square((at.t - at.z - 700) / 5)); }, 1e3), 5 * std::sqrt(pi),
              1e-3);
}

TEST(OceanForcing, StepsFollowAWallThatChanges) {
  const auto tide = [](const Place& at) { return 1e-6 * sin(at.t / 100); };
  Ocean model(column(2),
              {.tracers = {{"S"}}, .initial = {{"S", 35}}, .conditions = {{"S", Axis::z, Side::upper, flux, tide}}});
  model.advance(500 * pi);
  EXPECT_NEAR(model.read("S")[1] - 35, -2e-4 / 4, 1e-9);
}

TEST(OceanForcing, StepsFollowFieldsThatForceEachOther) {
  // In units that differ a millionfold.
  Ocean model(column(), {.tracers = {{"a"}, {"b"}},
                         .initial = {{"a", 1}},
                         .forcing = {{"a", [](const Place& at) { return -1e-8 * at["b"]; }},
                                     {"b", [](const Place& at) { return 1e4 * at["a"]; }}}});
  model.advance(1000);
  EXPECT_NEAR(model.read("a")[0], std::cos(10.0), 1e-3);
  EXPECT_NEAR(model.read("b")[0] / 1e6, std::sin(10.0), 1e-3);
}

TEST(OceanForcing, StepsFollowAFieldThatLimitsItself) {
  EXPECT_NEAR(forced([](const Place& at) { return 1e-3 * (1 - square(at["c"])); }, 2e3), std::tanh(2.0), 1e-3);
  EXPECT_NEAR(forced([](const Place& at) { return where(at["c"] < 1, 1e-3, 0); }, 1e4), 1, 1e-5);
}

TEST(OceanForcing, RoundingDoesNotShortenTheStep) {
  const auto restoring = [](const Place& at) { return (20 + 0.01 * cos(at.t / 1e3) - at["c"]) / 60; };
  Ocean model(column(), {.tracers = {{"c"}}, .initial = {{"c", 20.01}}, .forcing = {{"c", restoring}}});
  model.advance(1e3 * pi);
  EXPECT_NEAR(model.read("c")[0], 20 - 0.01 / (1 + 0.06 * 0.06), 1e-5);
  EXPECT_LT(model.steps(), 400);
}

TEST(OceanForcing, TouchingZeroDoesNotShortenTheStep) {
  Ocean model(column(), {.tracers = {{"c"}}, .forcing = {{"c", [](const Place& at) { return square(sin(at.t)); }}}});
  model.advance(2 * pi);
  EXPECT_NEAR(model.read("c")[0], pi, 1e-5);
  EXPECT_LT(model.steps(), 300);
}

TEST(OceanForcing, OneThatNoStepCanFollowIsRefused) {
  EXPECT_THAT([] { forced([](const Place& at) { return where(at["c"] < 0, 1, -1); }, 100); },
              testing::ThrowsMessage<Diverged>(testing::HasSubstr("set max_dt")));
}

TEST(OceanForcing, AFlowAtRestForeseesWhatWillDriveIt) {
  const Grid grid({.x = {0, 8, 8, wraps}, .z = {-4, 0, 4}}, DType::float32, "reference");
  const auto cooling = [](const Place& at) { return 1e-6 * (1 + sin(pi * at.x / 4)); };
  const auto energy = [&](double max_dt) {
    Ocean model(
        grid, {.tracers = {{"b", 0, 1}}, .conditions = {{"b", Axis::z, Side::upper, flux, cooling}}, .max_dt = max_dt});
    model.advance(300);
    return model.diagnostics().kinetic_energy;
  };
  EXPECT_NEAR(energy(INFINITY) / energy(5), 1, 0.01);

  Param<double> push;
  Ocean model(grid, {.forcing = {{"u", [&](const Place& at) { return push * at.z; }}}});
  model.advance(1e3);
  push = 1;
  EXPECT_LT(model.next_dt(2e3), 1);
}

TEST(OceanWalls, AConditionThatNothingCarriesIsRefused) {
  EXPECT_REFUSED(Ocean(column(), {.tracers = {{"c", 1}}, .conditions = {{"u", Axis::z, Side::lower, value, 0}}}),
                 "u has neither", "give a viscosity");
  for (const auto kind : {value, gradient}) {
    EXPECT_REFUSED(
        Ocean(column(),
              {.viscosity = 1, .tracers = {{"a", 1}, {"c"}}, .conditions = {{"c", Axis::z, Side::upper, kind, 1}}}),
        "c has neither", "give a diffusivity");
  }
}

TEST(OceanSteps, AnUnstableOneIsRefused) {
  const Grid grid({.x = {0, 8, 8, wraps}, .z = {-8, 0, 8}}, DType::float64, "reference");
  const auto expect_limit = [&](Ocean::Setup setup, double limit) {
    setup.dt = 0.93 * limit;
    Ocean(grid, setup).advance(setup.dt);
    setup.dt = 1.07 * limit;
    EXPECT_THAT([&] { Ocean(grid, setup).advance(setup.dt); },
                testing::ThrowsMessage<Diverged>(testing::HasSubstr("are unstable at t = 0 s")));
  };
  expect_limit({.tracers = {{"c", 1}}}, 2.51 / 8);
  expect_limit({.advection = Ocean::Advection::centered(4), .initial = {{"u", 1}}}, 1.26);
  expect_limit({.coriolis = [](double) { return 1; }}, 1.73);
  expect_limit({.tracers = {{"b", 0, 1}}, .initial = {{"b", [](const Place& at) { return at.z; }}}}, 1.77);
  expect_limit({.tracers = {{"c"}}, .forcing = {{"c", [](const Place& at) { return 1 - at["c"]; }}}}, 2.51);
  EXPECT_LE(Ocean(grid, {.viscosity = 1, .cfl = 3}).next_dt(100), 2.51 / 8);
}

}  // namespace
}  // namespace shoal::test

// The physics runs on the interpreter, where nothing has to be compiled; other devices must then agree with it.
#include <shoal/ocean.hpp>

#include "ocean/support.hpp"

namespace shoal::test {
namespace {

using Place = Ocean::Place;
using Advection = Ocean::Advection;
using enum Ocean::Condition::Kind;

Grid plain_grid(const Geometry& geometry, DType precision = DType::float64) {
  return Grid(geometry, precision, "reference");
}

/// The largest error of a field, on its own points.
double error_of(const Ocean& model, const char* name, const Ocean::Term& exact) {
  const Place place = model.at(model.at().flow[name].location());
  return amax(abs(place[name] - exact(place))).item();
}

Ocean::Term rough(double seed) {
  return [=](const Place& at) { return sin(seed + 37 * at.x + 23 * at.y * at.y + 51 * at.z); };
}

Ocean::Setup stirred() {
  return {.viscosity = 1e-3,
          .tracers = {{"c", 1e-3}},
          .initial = {{"u", rough(1)}, {"v", rough(2)}, {"w", rough(3)}, {"c", rough(4)}}};
}

TEST(Ocean, StaysFreeOfDivergenceAndKeepsItsTracerForEveryMixOfAxes) {
  std::vector<Geometry> mixes = every_mix(4, 3, 5);
  mixes.push_back({{0, 1, 3, wraps}, {0, 1, 4}, stretched_axis(5)});
  mixes.push_back({{0, 1, 1}, {0, 1, 1, wraps}, {0, 1, 2}});
  for (const Geometry& geometry : mixes) {
    const Grid grid = plain_grid(geometry);
    Ocean::Setup setup = stirred();
    setup.advection = Advection::upwind(3);
    double gain = 0;
    for (const Axis axis : grid.axes()) {
      if (grid[axis].topology() != walls) continue;
      setup.conditions.push_back({"c", axis, Side::lower, flux, 0.5});
      setup.conditions.push_back({"c", axis, Side::upper, flux, 0.2});
      gain += 0.3 / (grid[axis].face(grid[axis].cells()) - grid[axis].face(0));
    }
    Ocean model(grid, setup);
    const double start = model.diagnostics().means[3];
    for (int step = 0; step < 2; ++step) {
      model.advance(1, 1);
      const Ocean::Diagnostics now = model.diagnostics();
      EXPECT_LT(now.max_divergence, 1e-13) << label(geometry);
      EXPECT_NEAR(now.means[3], start + gain * model.time(), 1e-15) << label(geometry);
    }
  }
}

double order_of(const std::function<double(int cells)>& error, int cells) {
  return std::log2(error(cells) / error(2 * cells));
}

TEST(Ocean, EachSchemeConvergesAtItsOrder) {
  const Advection first_order{1, true, [](std::span<const Expr> cells) { return cells[0]; }};
  for (const auto& [scheme, order] : {std::pair{first_order, 1},
                                      {Advection::centered(2), 2},
                                      {Advection::upwind(3), 3},
                                      {Advection::centered(4), 4},
                                      {Advection::upwind(5), 5},
                                      {Advection::weno5(), 5}}) {
    for (const double speed : {1.0, -1.0}) {
      const auto wave = [&](const Place& at) { return sin(2 * pi * (at.x - speed * at.t)); };
      const auto error = [&, &advection = scheme](int cells) {
        Ocean model(plain_grid({{0, 1, cells, wraps}}),
                    {.advection = advection, .tracers = {{"c"}}, .initial = {{"u", speed}, {"c", wave}}, .dt = 1e-3});
        model.advance(0.005);
        return error_of(model, "c", wave);
      };
      EXPECT_NEAR(order_of(error, 24), order, 0.1) << "at speed " << speed;
    }
  }
}

float weno_face(const Floats& values) {
  const auto cells = from_vector(values, {5}, "reference");
  const std::array<Expr, 6> about{cells(0), cells(1), cells(2), cells(3), cells(4), cells(4)};
  return static_cast<float>(Advection::weno5().face_value(about).item());
}

TEST(Ocean, WenoSurvivesFloats) {
  EXPECT_EQ(weno_face({5, 5, 5, 2e6, 2e6}), 5);
  EXPECT_NEAR(weno_face({300, 300 + 1.F / 64, 300 + 1.F / 32, 300 + 1.F / 16, 300 + 1.F / 8}), 300.04144, 2e-5);
  EXPECT_EQ(weno_face({7, 7, 7, 7, 7}), 7);
  EXPECT_NEAR(weno_face({0, 1e-9, 2e-9, 4e-9, 8e-9}), 2.65184e-9, 1e-13);
  EXPECT_NEAR(weno_face({0, 1e12, 2e12, 4e12, 8e12}), 2.65184e12, 1e8);
}

TEST(Ocean, ADriftingTaylorGreenVortexDecaysAsInTheoryAtSecondOrder) {
  constexpr double viscosity = 0.1;
  const auto u = [](const Place& at) { return 1 + exp(-2 * viscosity * at.t) * sin(at.x - at.t) * cos(at.y); };
  const auto v = [](const Place& at) { return -exp(-2 * viscosity * at.t) * cos(at.x - at.t) * sin(at.y); };
  const auto error = [&](int cells) {
    Ocean model(plain_grid({{0, 2 * pi, cells, wraps}, {0, pi, cells / 2}}),
                {.viscosity = viscosity, .initial = {{"u", u}, {"v", v}}});
    model.advance(0.5);
    const double vortex = 0.25 * std::exp(-4 * viscosity * 0.5), tolerance = 4.0 / (cells * cells);
    EXPECT_NEAR(model.diagnostics().kinetic_energy - 0.5, vortex, vortex * tolerance);
    EXPECT_NEAR(model.diagnostics().dissipation, 4 * viscosity * vortex, 4 * viscosity * vortex * tolerance);
    return error_of(model, "u", u);
  };
  EXPECT_NEAR(order_of(error, 16), 2, 0.1);
}

TEST(Ocean, AnInternalWaveHasItsFrequencyOnEvenAndStretchedGrids) {
  // N = 1 and f = 0.3; the wave numbers are equal. After a quarter period the phase is what is left of w.
  const double frequency = std::sqrt((1 + 0.3 * 0.3) / 2), amplitude = 1e-6;
  const auto w = [&](const Place& at) { return amplitude * cos(pi * at.x) * sin(pi * at.z); };
  const auto u = [&](const Place& at) { return -amplitude * sin(pi * at.x) * cos(pi * at.z); };
  for (const bool stretched : {false, true}) {
    const auto error = [&](int cells) {
      // Temperature and salinity share the stratification, about a large mean.
      Ocean model(plain_grid({{0, 1, cells}, {}, stretched ? stretched_axis(cells) : GridAxis(-1, 0, cells)}),
                  {.tracers = {{"T", 0, 2}, {"S", 0, -0.5}},
                   .coriolis = [](double) { return 0.3; },
                   .initial = {{"u", u},
                               {"w", w},
                               {"T", [](const Place& at) { return 20 + 0.25 * at.z; }},
                               {"S", [](const Place& at) { return 35 - at.z; }}},
                   .dt = 0.15});
      model.advance(pi / 2 / frequency);
      return error_of(model, "w", 0) / amplitude / (pi / 2);
    };
    const double coarse = error(8), fine = error(16);
    EXPECT_LT(fine, 0.006);
    EXPECT_NEAR(std::log2(coarse / fine), 2, 0.2);
  }
}

TEST(Ocean, WindDrivesTheInertialTransport) {
  constexpr double f = 1e-4, stress = 1e-4, depth = 50;
  Ocean model(plain_grid({.z = stretched_axis(8, -depth)}),
              {.viscosity = 1e-3,
               .closure = Ocean::smagorinsky(),
               .coriolis = [](double) { return f; },
               .conditions = {{"u", Axis::z, Side::upper, flux, -stress}}});
  for (const double time : {1e4, 3e4}) {
    model.advance(time);
    EXPECT_NEAR(model.diagnostics().means[0] * depth, stress / f * std::sin(f * time), 1e-3);
    EXPECT_NEAR(model.diagnostics().means[1] * depth, stress / f * (std::cos(f * time) - 1), 1e-3);
  }
}

TEST(Ocean, TheBetaPlaneTurnsTheFlowByItsLatitude) {
  const auto jet = [](const Place& at) { return sin(at.x); };
  Ocean model(plain_grid({{0, 2 * pi, 32, wraps}, {0, pi, 16}}),
              {.coriolis = [](double y) { return 5 + 2 * y; },
               .initial = {{"u", [](const Place& at) { return -1e-6 * cos(at.x) * cos(at.y); }},
                           {"v", [&](const Place& at) { return -1e-6 * jet(at) * sin(at.y); }}}});
  model.advance(0.1);
  // A Rossby wave, with the frequency -beta k / (k² + l²); this grid has it to 3%.
  EXPECT_LT(error_of(model, "v", [](const Place& at) { return -1e-6 * sin(at.x + at.t) * sin(at.y); }), 3e-9);
}

TEST(Ocean, WallsSetValuesAndGradients) {
  Ocean model(plain_grid({.z = stretched_axis(4)}), {.viscosity = 1,
                                                     .tracers = {{"c", 1}},
                                                     .conditions = {{"u", Axis::z, Side::lower, value, 0},
                                                                    {"u", Axis::z, Side::upper, value, 2},
                                                                    {"c", Axis::z, Side::lower, gradient, 3},
                                                                    {"c", Axis::z, Side::upper, value, 1}}});
  model.advance(7);
  EXPECT_LT(error_of(model, "u", [](const Place& at) { return 2 * (at.z + 1); }), 1e-12);
  EXPECT_LT(error_of(model, "c", [](const Place& at) { return 1 + 3 * at.z; }), 1e-6);
  EXPECT_NEAR(model.diagnostics().dissipation, 4, 1e-12);
}

TEST(Ocean, ForcingIsOfThirdOrderInTime) {
  const auto error = [](int steps) {
    const auto sponge = [](const Place& at) { return sin(at.t) + cos(at.t) - at["c"]; };
    Ocean model(plain_grid({{0, 1, 2, wraps}}), {.tracers = {{"c"}}, .forcing = {{"c", sponge}}, .dt = 1.0 / steps});
    model.advance(1);
    EXPECT_EQ(model.steps(), steps);
    EXPECT_EQ(model.time(), 1);
    return error_of(model, "c", std::sin(1.0));
  };
  EXPECT_NEAR(order_of(error, 10), 3, 0.1);
}

TEST(Ocean, ATermThatRelaxesItsFieldShortensTheStep) {
  const auto pull = [](const Place& at) { return (20 - at["c"]) / 60; };
  const auto leak = [](const Place& at) { return 2 * (at["c"] - 20) / 60; };
  const auto sponge = [](const Place& at) { return -at["u"] / 60; };
  for (const DType precision : {DType::float32, DType::float64}) {
    const Grid slab = plain_grid({.x = {0, 1e4, 2, wraps}, .z = {-2, 0, 1}}, precision);
    Ocean forced(slab, {.tracers = {{"c"}}, .forcing = {{"c", pull}}});
    Ocean leaky(slab, {.tracers = {{"c"}}, .conditions = {{"c", Axis::z, Side::upper, flux, leak}}});
    Ocean damped(slab, {.initial = {{"u", 0.01}}, .forcing = {{"u", sponge}}});
    for (Ocean* model : {&forced, &leaky, &damped}) {
      model->advance(120);
      EXPECT_EQ(model->steps(), 6);
    }
    EXPECT_LT(error_of(forced, "c", 20 * (1 - std::exp(-2.0))), 0.02);
    EXPECT_LT(error_of(leaky, "c", 20 * (1 - std::exp(-2.0))), 0.02);
    EXPECT_LT(error_of(damped, "u", 0.01 * std::exp(-2.0)), 1e-5);
  }
}

TEST(Ocean, AThresholdOrTheEndOfADomainDoesNotShortenTheStep) {
  const Ocean::Term jump = [](const Place& at) { return where(at["c"] > 0, 1, 0); };
  const Ocean::Term root = [](const Place& at) { return sqrt(-at["c"]); };
  for (const Ocean::Term& term : {jump, root}) {
    const Ocean model(plain_grid({{0, 1, 2, wraps}}), {.tracers = {{"c"}}, .forcing = {{"c", term}}, .max_dt = 5});
    EXPECT_EQ(model.next_dt(100), 5);
  }
}

/// A closure's mixing in the middle cell, for fields that are linear in the position.
Doubles mixing_of(const Ocean::Closure& closure, const std::array<std::array<double, 3>, 4>& slopes) {
  const Grid grid = plain_grid({{0, 3, 3}, {0, 6, 3}, {0, 12, 3}});
  std::vector<Field> fields;
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    GridArray array(grid, k < 3 ? faces(static_cast<Axis>(k)) : centers);
    array.fill([&](double x, double y, double z) { return slopes[k][0] * x + slopes[k][1] * y + slopes[k][2] * z; });
    fields.push_back(array);
  }
  const Ocean::Mixing mixing = closure({0.0, {fields[0], fields[1], fields[2]}, {fields[3]}, {"b"}, fields[3]});
  Doubles middle{mixing.viscosity.values()(1, 1, 1).item()};
  for (const Field& diffusivity : mixing.diffusivities) middle.push_back(diffusivity.values()(1, 1, 1).item());
  return middle;
}

TEST(Ocean, ClosuresGiveTheirFormulas) {
  using testing::DoubleNear, testing::ElementsAre;
  const auto near = [](double wanted) { return DoubleNear(wanted, 1e-12); };
  // The cells are 1 by 2 by 4, so the filter is 2 wide.
  EXPECT_THAT(mixing_of(Ocean::smagorinsky(0.1), {{{0, 0, 5}, {}, {}, {0, 0, 9}}}), ElementsAre(near(0.04 * 4)));
  EXPECT_THAT(mixing_of(Ocean::smagorinsky(0.1), {{{0, 0, 2}, {}, {}, {0, 0, 9}}}), ElementsAre(0));
  EXPECT_THAT(mixing_of(Ocean::smagorinsky(0.1), {{{1, 0, 0}, {0, -1, 0}, {}, {}}}), ElementsAre(near(0.04 * 2)));
  EXPECT_THAT(mixing_of(Ocean::minimum_dissipation(), {{{0, 0, 5}, {}, {}, {0, 0, 9}}}), ElementsAre(0, 0));
  EXPECT_THAT(mixing_of(Ocean::minimum_dissipation(), {{{1, 0, 0}, {0, 1, 0}, {0, 0, -2}, {0, 0, 9}}}),
              ElementsAre(near((16 * 8 - 1 - 4) / 6.0 / 3), near(16 * 2 / 3.0)));
}

TEST(Ocean, LosesEnergyOnlyByItsDissipation) {
  Ocean::Setup setup = stirred();
  setup.closure = Ocean::minimum_dissipation();
  setup.conditions = {{"u", Axis::z, Side::lower, value, 0}, {"w", Axis::y, Side::upper, value, 0}};
  setup.dt = 1e-5;
  Ocean model(plain_grid({{0, 1, 4, wraps}, {0, 1, 4}, stretched_axis(5)}), setup);
  const Ocean::Diagnostics before = model.diagnostics();
  model.advance(1e-5);
  const Ocean::Diagnostics after = model.diagnostics();
  const double dissipation = (before.dissipation + after.dissipation) / 2;
  EXPECT_NEAR((before.kinetic_energy - after.kinetic_energy) / 1e-5, dissipation, 1e-6 * dissipation);
}

TEST(Ocean, SaysWhenAndWhereItDiverges) {
  const auto blast = [](const Place& at) { return where(at.x > 3 && at.t > 0.21, square(at["c"]) * 1e300 + 1e300, 0); };
  Ocean model(plain_grid({{0, 4, 4}}), {.tracers = {{"c"}}, .forcing = {{"c", blast}}, .dt = 0.1});
  EXPECT_THAT([&] { model.advance(1); },
              testing::ThrowsMessage<Diverged>(testing::ContainsRegex("non-finite at t = 0.3 s, near x = 3")));
}

TEST(Ocean, RefusesMistakes) {
  const Grid grid = plain_grid({{0, 1, 2, wraps}, {0, 1, 2}});
  EXPECT_REFUSED(Ocean(grid, {.tracers = {{"u"}}}), "name of its own");
  EXPECT_REFUSED(Ocean(grid, {.tracers = {{"b", 0, 1}}}), "z is flat");
  EXPECT_REFUSED(Ocean(grid, {.forcing = {{"salt", 1}}}), "forcing", "salt");
  EXPECT_REFUSED(Ocean(grid, {.conditions = {{"v", Axis::x}}}), "Axis::x", "not bounded");
  EXPECT_REFUSED(Ocean(grid, {.conditions = {{"v", Axis::y}}}), "always 0");
  EXPECT_REFUSED(Ocean(grid, {.initial = {{"u", [](const Place& at) { return 1 / at.x; }}}}), "initial u", "x = 0");
}

class OceanOnDevice : public OnEachDevice {};

TEST_P(OceanOnDevice, AgreesWithTheInterpreterInAPeriodicBox) {
  const GridAxis side(0, 1, 16, wraps);
  const Geometry box{side, side, {0, 1, 5, wraps}};
  Ocean model(Grid(box, DType::float32, device), stirred()), judge(plain_grid(box, DType::float32), stirred());
  for (Ocean* each : {&model, &judge}) each->advance(0.01);
  for (const char* name : {"u", "v", "w", "c"})
    EXPECT_LT(largest_difference(model.read(name), judge.read(name)), 1e-5) << name;
  EXPECT_LT(model.diagnostics().max_divergence, 1e-4);
}

TEST_P(OceanOnDevice, AgreesWithTheInterpreterAndAllocatesNothing) {
  Ocean::Setup setup = stirred();
  setup.advection = Advection::upwind(3);
  setup.closure = Ocean::smagorinsky();
  setup.tracers[0].buoyancy = 1;
  setup.coriolis = [](double y) { return 1 + y; };
  setup.conditions = {{"u", Axis::z, Side::lower, value, 0}, {"c", Axis::z, Side::upper, flux, rough(5)}};
  const Geometry geometry{{0, 1, 21, wraps}, {0, 1, 4, wraps}, stretched_axis(5)};
  Ocean model(Grid(geometry, DType::float64, device), setup, {.tune = false}), judge(plain_grid(geometry), setup);
  model.prepare();
  const Stats before = stats();
  model.advance(1, 3);
  EXPECT_EQ(stats().allocations, before.allocations);
  EXPECT_EQ(stats().compilations, before.compilations);
  judge.advance(1, 3);
  for (const char* name : {"u", "v", "w", "c"})
    EXPECT_LT(largest_difference(model.read(name), judge.read(name)), 1e-12) << name;
  EXPECT_LT(model.diagnostics().max_divergence, 1e-12);
}

SHOAL_TEST_ON(OceanOnDevice, "cpu", "cuda");

}  // namespace
}  // namespace shoal::test

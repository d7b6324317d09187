// Nests, through the model's public interface.
#include <map>
#include <random>

#include "models/water.hpp"

namespace shoal::water {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Nest = ShallowWater::Nest;
using Equations = ShallowWater::Equations;

/// Gives every grid its own samples of the ground and of the first surface.
ShallowWater::Setup sampled(const Grid& grid, ShallowWater::Setup setup, const Function& ground,
                            const Function& surface) {
  setup.bathymetry = cells_of(grid, ground);
  setup.elevation = cells_of(grid, surface);
  setup.nest_fields = [=](const ShallowWater::NestedGrid& nest) {
    return ShallowWater::Fields{cells_of(nest.grid, ground), cells_of(nest.grid, surface)};
  };
  return setup;
}

std::string refusal(const std::vector<Nest>& nests, Topology x = Topology::bounded) {
  try {
    ShallowWater::lay_out(interpreted({{0, 1000, 100, x}, {0, 1000, 100}}), {.nests = nests});
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(NestLayout, EdgesMoveOutAndTheRatioToAProductOfSmallNumbers) {
  const Grid grid = interpreted({{0, 1000, 100}, {0, 1000, 100}});
  const auto grids = ShallowWater::lay_out(
      grid, {.nests = {{"pier", {411, 419}, {411, 419}, {1.5}}, {"bay", {303, 597}, {300, 600}, {3.1}}}});
  ASSERT_EQ(grids.size(), 3);
  EXPECT_EQ(grids[1].name, "bay");
  EXPECT_DOUBLE_EQ(grids[1].grid[Axis::x].face(0), 300);
  EXPECT_EQ(grids[1].grid[Axis::x].cells(), 90);
  EXPECT_EQ(grids[2].parent, 1);
  EXPECT_DOUBLE_EQ(grids[2].grid[Axis::y].face(0), 410);
  EXPECT_EQ(grids[2].grid[Axis::y].cells(), 6);
}

TEST(NestLayout, LevelsAreAddedBetweenAnOceanAndAHarbour) {
  const Grid ocean = interpreted({.x = {130, 215, 2550}, .y = {10, 55, 1350}, .radius = 6371e3});
  const auto grids =
      ShallowWater::lay_out(ocean, {.nests = {{"harbour", {-155.10, -155.03}, {19.71, 19.78}, {0.5 / 3600}}}});
  ASSERT_EQ(grids.size(), 5);  // 240 takes four factors.
  EXPECT_NEAR(grids[4].grid[Axis::x].width(0), 0.5 / 3600, 1e-12);
  for (std::size_t k = 1; k < 4; ++k) {
    EXPECT_EQ(grids[k].equations, nonlinear);
    for (const Axis axis : {Axis::x, Axis::y}) {
      const GridAxis &own = grids[k].grid[axis], &child = grids[k + 1].grid[axis];
      EXPECT_LT(own.width(0) / child.width(0), 5.001);
      EXPECT_GT(child.face(0) - own.face(0), 49.99 * own.width(0));
      EXPECT_GT(own.face(own.cells()) - child.face(child.cells()), 49.99 * own.width(0));
    }
  }
}

TEST(NestLayout, NeighboursShareTheirAddedLevel) {
  const auto grids =
      ShallowWater::lay_out(interpreted({{0, 1000, 100}, {0, 1000, 100}}),
                            {.nests = {{"a", {400, 450}, {400, 450}, {1}}, {"b", {480, 530}, {400, 450}, {1}}}});
  ASSERT_EQ(grids.size(), 4);
  EXPECT_EQ(grids[2].parent, 1);
  EXPECT_EQ(grids[3].parent, 1);
}

TEST(NestLayout, BadNestsAreRefusedWithTheCause) {
  const Nest bay{"bay", {300, 600}, {300, 600}, {5}};
  EXPECT_THAT(refusal({bay, {"cove", {500, 700}, {500, 700}, {2}}}), HasSubstr(R"("bay" and "cove" overlap)"));
  EXPECT_THAT(refusal({bay, {"cove", {600, 700}, {300, 600}, {5}}}), HasSubstr("touch or overlap"));
  EXPECT_THAT(refusal({{"cove", {900, 1100}, {0, 100}, {5}}}), HasSubstr("reaches outside the grid, 0 to 1000"));
  EXPECT_THAT(refusal({{"cove", {0, 900}, {0, 900}, {0.001}}}), AllOf(HasSubstr("cove"), HasSubstr("GB of memory")));
  EXPECT_THAT(refusal({{"cove", {100, 200}, {100, 200}, {9}}}), HasSubstr("at least twice as fine"));
  EXPECT_THAT(refusal({{"cove", {200, 100}, {100, 200}, {5}}}), HasSubstr("lower edge first"));
  EXPECT_THAT(refusal({{"cove", {100, 200}, {100, 200}}}), HasSubstr("needs a resolution"));
  EXPECT_THAT(refusal({bay, {"Bay", {100, 200}, {100, 200}, {5}}}), HasSubstr("two nests are called"));
  EXPECT_THAT(refusal({{"cove", {0, 200}, {100, 200}, {5}}}, Topology::periodic), HasSubstr("periodic side"));
}

/// The equations of the outer grid, and of its nest.
class Coupled : public testing::TestWithParam<std::tuple<Equations, Equations>> {
 protected:
  /// Ground that differs from grid to grid, a fifth of it dry.
  ShallowWater rough_basin(const Function& surface) const {
    const Grid grid = interpreted({{0, 12, 12}, {0, 9, 9}});
    const auto ground = [](double x, double y) { return -0.6 + 0.5 * std::sin(37 * x * y) + 0.4 * std::cos(x + y); };
    const auto over_sea = [=](double x, double y) { return ground(x, y) < -0.1 ? surface(x, y) : 0; };
    const ShallowWater::Setup setup{.equations = outer,
                                    .gauges = {{1, 1}, {5, 4}},
                                    .nests = {{"middle", {3, 8}, {2, 6}, {0.5}, inner},
                                              {"inmost", {4, 6}, {3, 4.5}, {0.17, 0.25}, inner},
                                              {"corner", {10, 12}, {0, 3}, {0.33}, inner}}};
    return {grid, sampled(grid, walled(setup), ground, over_sea)};
  }

  static double hump(double x, double y) { return 0.08 * std::exp(-square(x - 2) - square(y - 4)); }

  Equations outer = std::get<0>(GetParam()), inner = std::get<1>(GetParam());
};

INSTANTIATE_TEST_SUITE_P(Equations, Coupled,
                         testing::Combine(testing::Values(linear, nonlinear), testing::Values(linear, nonlinear)));

TEST_P(Coupled, ALakeStaysAtRest) {
  const Grid grid = interpreted({{0, 9, 9}, {0, 8, 8}});
  const auto ground = [](double x, double y) { return -0.3 + std::sin(37 * x * y); };
  // Rain of nothing keeps the nest awake.
  const ShallowWater::Setup setup{.equations = outer,
                                  .sea_level = 0.2,
                                  .rain = [](const Expr&, const Expr&, const Expr&) { return 0.0; },
                                  .nests = {{"bay", {2, 6}, {2, 5}, {0.33}, inner}}};
  ShallowWater model(grid, sampled(grid, setup, ground, [](double, double) { return 0.2; }));
  model.advance(2);
  EXPECT_GT(model.grid_steps()[1], 20);
  for (const std::size_t k : {0, 1}) {
    EXPECT_LT(gap(model.read(elevation, k), {0.2}).most, 1e-14);
    EXPECT_LT(gap(model.read(u, k), {0}).most, 1e-13);
  }
}

TEST_P(Coupled, TheVolumeIsKept) {
  ShallowWater model = rough_basin(hump);
  model.advance(6);
  const ShallowWater::Budget budget = model.budget();
  EXPECT_LT(noted("volume", std::abs(budget.now / budget.start - 1)), 1e-13);
  EXPECT_EQ(budget.in + budget.out, 0);
  for (std::size_t k = 0; k < 4; ++k) {
    EXPECT_THAT(gap(model.read(max_elevation, k), {0}).most, AllOf(testing::Gt(1e-4), testing::Lt(0.3))) << k;
  }
}

TEST_P(Coupled, ARestoredModelGoesOnBitForBit) {
  ShallowWater whole = rough_basin(hump), first = rough_basin(hump), second = rough_basin(hump);
  const ShallowWater::Readings expected = whole.advance(1.5);
  first.advance(1.5, 4);
  std::map<std::string, std::vector<std::byte>> parts;
  first.save([&](const std::string& name, auto bytes) { parts[name].assign(bytes.begin(), bytes.end()); });
  second.restore([&](const std::string& name, auto bytes) { std::ranges::copy(parts.at(name), bytes.begin()); });
  EXPECT_EQ(second.advance(1.5).heights.back(), expected.heights.back());
  EXPECT_EQ(second.grid_steps(), whole.grid_steps());
  for (std::size_t k = 0; k < 4; ++k) EXPECT_EQ(second.read(depth, k), whole.read(depth, k)) << k;
}

TEST_P(Coupled, AWaveWakesANestAndPassesThroughIt) {
  const Grid grid = interpreted({{0, 1200, 120}});
  ShallowWater model(grid, {.equations = outer,
                            .bathymetry = {-10},
                            .west = {.wave = [](const Expr& t) { return 0.01 * exp(-square((t - 25) / 8)); }},
                            .gauges = {{300}, {600}, {900}},
                            .nests = {{"reach", {550, 650}, {}, {3.3}, inner}}});
  model.advance(35);
  EXPECT_EQ(model.grid_steps()[1], 0);
  const auto [times, heights] = model.advance(140);
  std::array<double, 3> peaks{};
  for (std::size_t row = 0; row < times.size(); ++row) {
    const bool has_passed = times[row] > 80;
    for (std::size_t k = has_passed ? 0 : 1; k < 3; ++k) peaks[k] = std::max(peaks[k], std::abs(heights[3 * row + k]));
  }
  EXPECT_LT(noted("reflected", peaks[0] / 0.01), 0.02);
  EXPECT_NEAR(peaks[1], 0.01, 3e-4);
  EXPECT_NEAR(peaks[2], 0.01, 3e-4);
}

TEST(Nests, AFloodRunsThroughOneOverDryGround) {
  const Grid grid = interpreted({{-10, 10, 80}});
  const auto dam = [](double x, double) { return x < 0 ? 1 : 0; };
  const ShallowWater::Setup setup{.equations = nonlinear, .dry_depth = 1e-6, .nests = {{"town", {1, 3}, {}, {0.0625}}}};
  ShallowWater model(grid, sampled(
                               grid, walled(setup), [](double, double) { return 0; }, dam));
  model.advance(1.2);
  const auto ritter = [](double x, double) {
    return square(std::clamp(2 * std::sqrt(g) - x / 1.2, 0.0, 3 * std::sqrt(g))) / (9 * g);
  };
  ShallowWater alone(
      grid, walled({.equations = nonlinear, .bathymetry = {0}, .elevation = cells_of(grid, dam), .dry_depth = 1e-6}));
  alone.advance(1.2);
  const auto error = [&](const ShallowWater& run) {
    return noted("error", gap(run.read(depth), cells_of(grid, ritter)).mean);
  };
  EXPECT_LT(error(model), 1.1 * error(alone));
  EXPECT_NEAR(model.budget().now, 10, 1e-12);
}

TEST(Nests, WaterLeavesOneThatItsParentSeesAsDry) {
  const Grid grid = interpreted({{0, 200, 20}});
  // The parent's centres lie on ridges between the nest's pools.
  const auto ground = [](double x, double) { return x > 50 && x < 100 && std::fmod(x, 10) == 5 ? 9 : 1; };
  const auto lake = [](double x, double) { return x > 50 && x < 100 ? 3 : 0; };
  ShallowWater model(
      grid, sampled(grid, walled({.equations = nonlinear, .nests = {{"gorge", {50, 100}, {}, {2.5}}}}), ground, lake));
  model.advance(20);
  EXPECT_GT(model.read(depth)[15], 0.05);
  EXPECT_LT(gap(model.read(max_depth), {0}).most, 2);
  EXPECT_NEAR(model.budget().now, 100, 1e-11);
}

TEST(Nests, KeepTheirStepWhereTheyFloodALinearParentsLand) {
  const Grid grid = interpreted({{0, 8, 8}, {0, 6, 6}});
  const auto beach = [](double x, double) { return x / 5 - 0.85; };
  const auto flood = [](double x, double y) { return x < 4 ? 0.1 * y : 0; };
  ShallowWater model(grid, sampled(grid, walled({.nests = {{"shore", {2, 6}, {2, 4}, {0.5}}}}), beach, flood));
  model.advance(3);
  EXPECT_GT(model.read(runup, 1)[0], 0);
  EXPECT_LT(model.grid_steps()[1], 5 * model.steps());
}

TEST(Nests, TakeTheirPartOfARiseOfTheBed) {
  const Grid grid = interpreted({{0, 100, 20}});
  ShallowWater model(grid, walled({.bathymetry = {-5}, .gauges = {{51}}, .nests = {{"bay", {40, 60}, {}, {1}}}}));
  model.move_bed(cells_of(grid, [](double x, double) { return x / 1000; }));
  EXPECT_THAT(model.gauges().heights, ElementsAre(testing::DoubleNear(0.051, 1e-12)));
  EXPECT_NEAR(model.read(bathymetry, 1)[0], -5 + 0.0405, 1e-12);
  model.advance(1);
  EXPECT_GT(model.grid_steps()[1], 3 * model.steps());
}

}  // namespace
}  // namespace shoal::water

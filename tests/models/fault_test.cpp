#include <cmath>

#include "models/cases.hpp"
#include "models/shallow_water/sea_floor.hpp"

namespace shoal::models {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const io::FaultRecord maule{.x = -72.668,
                            .y = -35.826,
                            .depth = 35e3,
                            .strike = 16,
                            .dip = 14,
                            .rake = 104,
                            .slip = 15,
                            .length = 450e3,
                            .width = 100e3,
                            .reference = "top center"};

TEST(Okada, GivesThePapersTable) {
  struct Row {
    double x, y, dip;
    int slip;  // Strike, dip or tensile.
    Displacement expected;
  };
  const Row rows[] = {
      {2, 3, 70, 0, {-8.689e-3, -4.298e-3, -2.747e-3}},
      {2, 3, 70, 1, {-4.682e-3, -3.527e-2, -3.564e-2}},
      {2, 3, 70, 2, {-2.660e-4, 1.056e-2, 3.214e-3}},
      {0, 0, 90, 0, {0, 5.253e-3, 0}},
      {0, 0, 90, 1, {0, 0, 0}},
      {0, 0, 90, 2, {1.223e-2, 0, -1.606e-2}},
      {0, 0, -90, 0, {0, -1.303e-3, 0}},
      {0, 0, -90, 1, {0, 0, 0}},
      {0, 0, -90, 2, {3.507e-3, 0, -7.740e-3}},
  };
  const auto half_a_digit = [](double value) {
    return value == 0 ? 1e-12 : 0.5e-3 * std::pow(10, std::floor(std::log10(std::abs(value))));
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(&row - rows);
    const auto slip = [&](int kind) { return row.slip == kind ? 1.0 : 0.0; };
    const Displacement found = okada({3, 2, 4, row.dip, slip(0), slip(1), slip(2)}, row.x, row.y);
    EXPECT_NEAR(found.x, row.expected.x, half_a_digit(row.expected.x));
    EXPECT_NEAR(found.y, row.expected.y, half_a_digit(row.expected.y));
    EXPECT_NEAR(found.z, row.expected.z, half_a_digit(row.expected.z));
  }
}

TEST(Fault, MatchesGeoClaw) {
  SKIP_WITHOUT_OUTSIDE_DATA();
  const io::Dtopo geoclaw =
      io::read_dtopo({outside_data / "chile2010/dtopo_usgs100227.tt3"}, {{-72, 1, 1}, {-35, 1, 1}, true}, io::wgs84());
  const Fault fault(maule, 6367.5e3);
  double error = 0;
  for (std::int64_t k = 0; k < geoclaw.lattice.size(); ++k) {
    const double uplift = fault.uplift(geoclaw.lattice.x.at(k % 100), geoclaw.lattice.y.at(k / 100));
    error = std::max(error, std::abs(uplift - geoclaw.frames[0][static_cast<std::size_t>(k)]));
  }
  EXPECT_LT(error, 1e-5);
}

TEST(Fault, InterpolatesTheFarFieldClosely) {
  io::FaultRecord shallow = maule;
  shallow.depth = 0, shallow.length = 30e3, shallow.width = 20e3;
  const Fault deep_fault(maule, 6371e3), shallow_fault(shallow, 6371e3);
  for (const io::Lattice& cells :
       {io::Lattice{{270, 0.1, 301}, {-50, 0.1, 299}, true}, io::Lattice{{-73, 0.003, 301}, {-36, 0.007, 50}, true},
        io::Lattice{{-80, 0.01, 1500}, {-35.8, 1, 1}, true}}) {
    Uplift sum(cells, deep_fault);
    sum.add(Uplift(cells, shallow_fault), 0.5);
    const std::vector<double> heights = sum.heights();
    for (std::int64_t k = 0; k < cells.size(); k += 3) {
      const double x = cells.x.at(k % cells.x.count), y = cells.y.at(k / cells.x.count);
      const double deep = deep_fault.uplift(x, y), near = 0.5 * cell_uplift(shallow_fault, cells, x, y);
      ASSERT_NEAR(heights[static_cast<std::size_t>(k)], deep + near, 1e-3 * (std::abs(deep) + std::abs(near)) + 2e-5)
          << x << " " << y;
    }
  }
}

TEST(Fault, ReferencesDescribeOnePlane) {
  io::FaultRecord top{
      .depth = 1e3, .dip = 30, .rake = 90, .slip = 1, .length = 4e4, .width = 2e4, .reference = "top center"};
  io::FaultRecord centroid = top, bottom = top;
  const double across = 2e4 * std::sqrt(0.75);
  centroid.reference = "centroid", centroid.x = across / 2, centroid.depth = 6e3;
  bottom.reference = "bottom center", bottom.x = across, bottom.depth = 11e3;
  EXPECT_GT(Fault(top, 0).uplift(3e3, 1e3), 0.3);
  EXPECT_NEAR(Fault(centroid, 0).uplift(3e3, 1e3), Fault(top, 0).uplift(3e3, 1e3), 1e-12);
  EXPECT_NEAR(Fault(bottom, 0).uplift(3e3, 1e3), Fault(top, 0).uplift(3e3, 1e3), 1e-12);
  centroid.depth = 35;
  EXPECT_THAT([&] { return Fault(centroid, 0); }, ThrowsMessage<Error>(HasSubstr("4965 m above the ground")));
}

TEST(Fault, BreakingTheSurfaceStaysWithinTheSlip) {
  for (const double dip : {10, 45, 90}) {
    const Fault fault({.dip = dip, .rake = 60, .slip = 1, .length = 4e3, .width = 2e3, .reference = "top center"}, 0);
    for (const double y : {-3e3, -2e3, 0.0, 2e3, 3e3}) {
      for (const double x : {-1.0, 0.0, 1.0})
        EXPECT_LT(std::abs(fault.uplift(x, y)), 1.5) << dip << " " << x << " " << y;
    }
  }
}

TEST(Fault, CellsOnASurfaceRuptureGetTheirMeans) {
  // The tips are at (0, ±20 km): on the centres of cells, all but on them, and off them.
  for (const auto& [depth, shift] : {std::pair{0.0, 0.0}, {0.0, 1e-3}, {5.0, 0.0}, {0.0, 300.0}}) {
    const Fault fault(
        {.depth = depth, .dip = 45, .rake = 30, .slip = 5, .length = 4e4, .width = 2e4, .reference = "top center"}, 0);
    const io::Lattice cells{{shift - 4e3, 2e3, 5}, {shift - 24e3, 2e3, 25}};
    const std::vector<double> heights = Uplift(cells, fault).heights();
    for (std::int64_t k = 0; k < cells.size(); ++k) {
      double mean = 0;
      for (int j = 0; j < 40; ++j) {
        for (int i = 0; i < 40; ++i)
          mean += fault.uplift(cells.x.at(k % 5) + 50 * i - 975, cells.y.at(k / 5) + 50 * j - 975) / 1600;
      }
      ASSERT_NEAR(heights[static_cast<std::size_t>(k)], mean, 0.1) << depth << " " << shift << " " << k;
    }
    if (shift > 0) continue;
    EXPECT_NEAR(heights[2 * 5 + 2], -0.2, 0.1);
    EXPECT_NEAR(heights[22 * 5 + 2], 0.7, 0.1);
  }
}

TEST(SeaFloor, MovesAddUpToTheSlip) {
  io::FaultRecord sudden = maule, slow = maule;
  sudden.rupture_time = 7;
  slow.rupture_time = 20, slow.rise_time = 35;
  const io::Lattice cell{{-72.5, 0.1, 1}, {-36, 0.1, 1}, true};
  SeaFloor floor({Fault(sudden, 6371e3), Fault(slow, 6371e3)}, {}, cell, 10);
  EXPECT_THAT(floor.times(), ElementsAre(7, 22, 32, 42, 52));
  const double whole = Fault(maule, 6371e3).uplift(-72.5, -36);
  const double shares[] = {1, 7.0 / 35, 10.0 / 35, 10.0 / 35, 8.0 / 35};
  for (std::size_t move = 0; move < 5; ++move) EXPECT_NEAR(floor.rise(move)[0], shares[move] * whole, 1e-12);
}

}  // namespace
}  // namespace shoal::models

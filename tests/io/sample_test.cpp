#include "io/raster/sample.hpp"

#include <fmt/core.h>
#include <netcdf.h>

#include <cmath>

#include "rasters.hpp"

namespace shoal::io {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

class Sampling : public WithFolder {
 protected:
  std::filesystem::path row(const std::string& name, double first, double step, const std::string& values,
                            int missing = -9999) {
    return save(name, fmt::format("ncols {}\nnrows 1\nxllcenter {}\nyllcenter 0\ncellsize {}\nnodata_value {}\n{}\n",
                                  std::ranges::count(values, ' ') + 1, first, step, missing, values));
  }

  static Lattice line(double first, double step, std::int64_t count, bool geographic = false) {
    return {{first, step, count}, {}, geographic};
  }
};

TEST_F(Sampling, MissingValuesAreRefusedFilledOrReal) {
  const auto holed = row("a.asc", 0, 1, "-5 -9999 -7");
  EXPECT_REFUSAL(sample({holed}, line(0, 1, 3)), "1 missing value within the grid, the first at x = 1, y = 0");
  EXPECT_THAT(sample({.file = holed, .fill = -6}, line(0, 1, 3)), ElementsAre(-5, -6, -7));
  EXPECT_THAT(sample({holed}, line(2, 0.25, 2)), ElementsAre(-7, -7));
  EXPECT_THAT(sample({row("b.asc", 0, 1, "-5 -9999 -7", -99999)}, line(0, 1, 3)), ElementsAre(-5, -9999, -7));
}

TEST_F(Sampling, InterpolatesACoarseRasterAndAveragesAFineOne) {
  const auto file = row("a.asc", 0.5, 1, "0 0 9 1 2 3");
  EXPECT_THAT(sample({file}, line(1.75, 0.5, 3)), ElementsAre(2.25, 6.75, 7));
  EXPECT_THAT(sample({file}, line(1.5, 3, 2)), Pointwise(DoubleNear(1e-12), {3, 2}));
}

TEST_F(Sampling, TheFinestWinsWhereItHasValues) {
  const RasterSource coarse{row("a.asc", 0, 4, "1 1 1")}, fine{row("b.asc", 2, 1, "5 -9999 7")};
  for (const auto& sources : {std::vector{coarse, fine}, std::vector{fine, coarse}}) {
    EXPECT_THAT(sample_all(sources, line(1, 1, 5)), ElementsAre(1, 5, 1, 7, 1));
    EXPECT_EQ(finest_header(sources).lattice.x.step, 1);
  }
}

TEST_F(Sampling, CellsBeyondTheRasterAreRefusedOrGivenAValue) {
  const auto file = row("a.asc", 0, 1, "1 2");
  EXPECT_REFUSAL(sample({file}, line(0, 1, 4)), "2 of the grid's 4 cells lie outside the raster, the first at x = 2");
  EXPECT_THAT(sample({file}, line(0, 1, 3), {.outside = 0}), ElementsAre(1, 2, 0));
  EXPECT_REFUSAL(sample({file}, line(9, 1, 3), {.outside = 0}), "covers x 0 to 1");
  EXPECT_REFUSAL(sample({row("utm.asc", 5e5, 1, "1 2")}, line(0, 1, 2, true)), "not longitude and latitude");
}

TEST_F(Sampling, LongitudesMatchInEitherConventionAndAcrossTheSeam) {
  EXPECT_THAT(sample({row("east.asc", 240, 10, "1 2 3")}, line(-115, 10, 2, true)), ElementsAre(1.5, 2.5));
  EXPECT_THAT(sample({row("west.asc", -120, 10, "1 2 3")}, line(245, 10, 2, true)), ElementsAre(1.5, 2.5));
  EXPECT_THAT(sample({row("cells.asc", -135, 90, "1 2 3 5")}, line(135, 45, 3, true)), ElementsAre(5, 3, 1));
  EXPECT_THAT(sample({row("nodes.asc", 0, 90, "1 2 3 5 1")}, line(-45, 45, 3, true)), ElementsAre(3, 1, 1.5));
  TestNetcdf(path("jump.nc"), "z", NC_FLOAT, {"lat", {0}}, {"lon", {170, -180, -170}}).write({1, 2, 3});
  EXPECT_THAT(sample({path("jump.nc")}, line(-185, 10, 2, true)), ElementsAre(1.5, 2.5));
  EXPECT_REFUSAL(sample({path("jump.nc")}, line(170, 10, 2)), "the grid is a plane");
}

TEST_F(Sampling, NetcdfAxesMayComeInAnyOrder) {
  TestNetcdf(path("a"), "z", NC_SHORT, {"y", {0, 1}}, {"x", {0, 1, 2}}, NC_CLOBBER).write({1, 2, 3, 4, 5, 6});
  TestNetcdf(path("b"), "z", NC_SHORT, {"y", {1, 0}}, {"x", {0, 1, 2}}).write({4, 5, 6, 1, 2, 3});
  TestNetcdf(path("c"), "z", NC_SHORT, {"y", {0, 1}}, {"x", {2, 1, 0}}, NC_64BIT_DATA).write({3, 2, 1, 6, 5, 4});
  TestNetcdf(path("d"), "z", NC_SHORT, {"x", {2, 1, 0}}, {"y", {1, 0}}, NC_64BIT_OFFSET).write({6, 3, 5, 2, 4, 1});
  for (const char* name : {"a", "b", "c", "d"}) {
    EXPECT_THAT(sample({path(name)}, {{0, 1, 3}, {0, 1, 2}}), ElementsAre(1, 2, 3, 4, 5, 6)) << name;
    EXPECT_THAT(sample({path(name)}, {{1, 1, 2}, {1, 1, 1}}), ElementsAre(5, 6)) << name;
  }
  for (const char* name : {"a", "c", "d"}) {
    std::filesystem::resize_file(path(name), std::filesystem::file_size(path(name)) - 4);
    EXPECT_REFUSAL(open_raster(path(name)), "cut short");
  }
  TestNetcdf(path("e"), "z", NC_SHORT, {"y", {0}}, {"x", {0, 1, 5}}).write({1, 2, 3});
  EXPECT_REFUSAL(open_raster(path("e")), "\"x\" is not evenly spaced");
}

TEST_F(Sampling, PackingUnitsAndSignAreApplied) {
  const auto file = [&](const char* name) { return TestNetcdf(path(name), name, NC_SHORT, {"y", {0}}, {"x", {0, 1}}); };
  file("z")
      .with("scale_factor", 0.5)
      .with("add_offset", 1)
      .with("missing_value", 7)
      .with("units", "km")
      .with("positive", "down")
      .write({2, 7});
  EXPECT_THAT(sample({.file = path("z"), .fill = 3}, line(0, 1, 2)), ElementsAre(-2000, -3000));
  EXPECT_THAT(sample({.file = path("z"), .positive_down = false, .units = "m"}, line(0, 1, 1)), ElementsAre(2));
  file("depth").write({1, 2});
  EXPECT_REFUSAL(sample({path("depth")}, line(0, 1, 2)), "\"depth\" may count up or down");
  EXPECT_THAT(sample({.file = path("depth"), .positive_down = true}, line(0, 1, 2)), ElementsAre(-1, -2));
  file("wind").with("units", "m s-1").write({1, 2});
  EXPECT_REFUSAL(sample({path("wind")}, line(0, 1, 2)), "its values are in \"m s-1\"");
  EXPECT_THAT(sample({path("wind")}, line(0, 1, 2), {Measure::speed}), ElementsAre(1, 2));
  EXPECT_REFUSAL(sample({path("wind"), "z"}, line(0, 1, 2)), "choose among \"wind\"");
}

TEST_F(Sampling, OnlyTheNeededWindowIsRead) {
  // As doubles, all of this raster would take 320 GB.
  std::vector<double> positions(200'000);
  for (std::size_t i = 0; i < positions.size(); ++i) positions[i] = static_cast<double>(i);
  TestNetcdf(path("huge.nc"), "z", NC_SHORT, {"y", positions}, {"x", positions}).write({1, 2, 3, 4}, 2, 2);
  EXPECT_THAT(sample({path("huge.nc")}, {{0, 0.5, 3}, {0.5, 1, 1}}), ElementsAre(2, 2.5, 3));
}

TEST_F(Sampling, OldGmtGridsKeepTheirRegistration) {
  int id = 0, side = 0, size = 0, variable = 0;
  const int pixels = 1;
  nc_create(path("old.grd").c_str(), NC_CLOBBER, &id);
  nc_def_dim(id, "side", 2, &side);
  nc_def_dim(id, "xysize", 4, &size);
  for (const char* name : {"x_range", "y_range", "dimension"}) nc_def_var(id, name, NC_DOUBLE, 1, &side, &variable);
  nc_def_var(id, "z", NC_FLOAT, 1, &size, &variable);
  nc_put_att_int(id, variable, "node_offset", NC_INT, 1, &pixels);
  nc_enddef(id);
  const std::vector<double> values[] = {{0, 4}, {0, 2}, {2, 2}, {3, 4, 1, 2}};
  for (int k = 0; k < 4; ++k) nc_put_var_double(id, k, values[k].data());
  nc_close(id);
  EXPECT_THAT(sample({path("old.grd")}, {{1, 2, 2}, {0.5, 1, 2}}), ElementsAre(1, 2, 3, 4));
}

TEST_F(Sampling, BothChileReliefsGiveTheDepthAtTheBuoy) {
  SKIP_WITHOUT_DATA();
  EXPECT_THAT(
      sample({outside_data / "chile2010/etopo10min120W60W60S0S.asc"}, {{360 - 86 - 1.0 / 3, 1, 1}, {-18, 1, 1}, true}),
      ElementsAre(-4374));
  EXPECT_THAT(sample({outside_data / "chile2010/etopo5_se_pacific.nc"}, {{-86.414133, 1, 1}, {-18, 1, 1}, true}),
              ElementsAre(DoubleNear(-4434, 0.1)));
}

}  // namespace
}  // namespace shoal::io

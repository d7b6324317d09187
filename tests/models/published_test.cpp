// Published earthquakes against their publishers' uplift, and Kajiura's filter against its formula.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numbers>
#include <numeric>

#include "io/netcdf.hpp"
#include "models/cases.hpp"
#include "models/shallow_water/fault.hpp"
#include "models/shallow_water/kajiura.hpp"

namespace shoal::models {
namespace {

using testing::HasSubstr;

std::vector<Fault> published(const std::string& name, double radius = 6371e3) {
  std::vector<Fault> faults;
  for (const io::FaultRecord& record : io::read_faults({outside_data / "sources" / name}, true))
    faults.emplace_back(record, radius);
  return faults;
}

double uplift(const std::vector<Fault>& faults, double lon, double lat) {
  double sum = 0;
  for (const Fault& fault : faults) sum += fault.uplift(lon, lat);
  return sum;
}

/// The rms difference from the USGS's own uplift, as a share of its rms.
double error_of(const std::string& name) {
  const std::vector<Fault> faults = published(name);
  std::ifstream file(outside_data / "sources/p000714t.disp");
  double errors = 0, squares = 0;
  for (double lon = 0, lat = 0, other = 0, up = 0; file >> lon >> lat >> other >> other >> other >> up;) {
    errors += std::pow(uplift(faults, lon, lat) - up, 2);
    squares += up * up;
  }
  return std::sqrt(errors / squares);
}

/// A peak is sharp, so a published one is that of the publisher's points.
double greatest_uplift(const std::vector<Fault>& faults, const io::Axis& lon, const io::Axis& lat) {
  double most = 0;
  for (std::int64_t j = 0; j < lat.count; ++j) {
    for (std::int64_t i = 0; i < lon.count; ++i) most = std::max(most, uplift(faults, lon.at(i), lat.at(j)));
  }
  return most;
}

TEST(Published, AParamGivesTheUpliftOfTheUsgs) {
  SKIP_WITHOUT_OUTSIDE_DATA();
  EXPECT_LT(error_of("p000714t.param"), 0.01);
  for (const char* name : {"p000714t.param", "p000714t.fsp", "p000714t.geojson"}) {
    EXPECT_LT(error_of(name), 0.11) << name;
    EXPECT_NEAR(moment_magnitude(published(name)), 8.15, 0.02) << name;
  }
}

TEST(Published, OthersGiveTheirGreatestUplift) {
  SKIP_WITHOUT_OUTSIDE_DATA();
  EXPECT_NEAR(greatest_uplift(published("us20003k7a.fsp"), {-72.6, 0.1, 12}, {-32, 0.1, 20}), 1.71, 0.06);
  EXPECT_NEAR(moment_magnitude(published("us20003k7a.fsp")), 8.3, 0.04);
  EXPECT_NEAR(greatest_uplift(published("alaska1964.csv", 6367.5e3), {203, 0.25, 45}, {55, 0.25, 21}), 14.87, 0.01);
}

TEST(Kajiura, DividesEachWavenumberByCosh) {
  const Grid grid({.x = {0, 40e3, 80, Topology::periodic}, .y = {0, 30e3, 60}}, DType::float64, Device("reference"));
  const double kx = 2 * std::numbers::pi / 40e3, ky = std::numbers::pi / 15e3, h = 4000;
  GridArray depth(grid), rise(grid);
  depth = h;
  rise.fill([&](double x, double y, double) { return 1 + std::sin(kx * x) * std::cos(ky * y); });
  const std::vector<double> before = rise.to_vector();
  KajiuraFilter(depth, false).apply(rise);
  const std::vector<double> after = rise.to_vector();
  for (std::size_t k = 0; k < after.size(); ++k)
    ASSERT_NEAR(after[k] - 1, (before[k] - 1) / std::cosh(std::hypot(kx, ky) * h), 1e-3);
}

TEST(Kajiura, KeepsTheVolumeAndLeavesLandAlone) {
  const Grid grid({.x = {0, 100e3, 100}}, DType::float64, Device("reference"));
  GridArray depth(grid), rise(grid);
  depth.fill([](double x, double, double) { return 0.1 * (x - 20e3); });
  rise.fill([](double x, double, double) { return x < 10e3 || (x > 18e3 && x < 60e3) ? 1 : 0; });
  KajiuraFilter(depth, false).apply(rise);
  const std::vector<double> after = rise.to_vector();
  EXPECT_NEAR(std::accumulate(after.begin(), after.end(), 0.0), 52, 1e-9);
  EXPECT_NEAR(after[9], 1, 1e-12);
  EXPECT_NEAR(after[10], 0, 1e-12);
  EXPECT_LT(after[59], 0.65);
}

class Maps : public CaseTest {
 protected:
  static constexpr const char* bay = R"(
model = "shallow_water"
[grid]
x = [300e3, 420e3]
y = [4600e3, 4720e3]
crs = "EPSG:32654"
cells = [30, 30]
bathymetry = -1000
[[fault]]
lon = 139.3
lat = 42.08
depth = "5 km"
reference = "centroid"
strike = 0
dip = 45
rake = 90
slip = 2
length = "30 km"
width = "10 km"
[[gauge]]
name = "pier"
lon = 139.4
lat = 42.1
observed = { file = "pier.csv", from = 1993-07-12T13:18:00Z }
[time]
start = 1993-07-12T22:17:00+09:00
end = 1993-07-12T13:19:00Z
[output]
fields = []
report = false
geotiff = ["max_elevation"]
)";
};

TEST_F(Maps, APlaneWithASystemTakesDegreesAndWritesPlacedMaps) {
  write("pier.csv", "date,level\n1993-07-12 13:18,0.1\n");
  if (const std::string why = refusal(bay); why.find("GDAL") != std::string::npos) GTEST_SKIP() << why;
  const RunSummary summary = run(write("case.toml", bay), {}, "out", {.device = Device("reference")});
  EXPECT_EQ(summary.time, 120);
  const io::Netcdf fields(folder / "out/fields.nc");
  EXPECT_EQ(fields.text(fields.find("time")->id, "units"), "seconds since 1993-07-12 13:17:00");
  EXPECT_EQ(fields.text(fields.find("crs")->id, "grid_mapping_name"), "transverse_mercator");
  EXPECT_EQ(fields.find("elevation"), nullptr);
  EXPECT_NEAR(variable("gauge_x")[0], 367.7e3, 100);
  EXPECT_GT(std::ranges::max(variable("max_elevation")), 0.5);
  EXPECT_TRUE(exists(folder / "out/max_elevation.tif"));
  EXPECT_FALSE(exists(folder / "out/report.html"));

  EXPECT_THAT(refusal(bay, {"grid.crs=EPSG:3857"}), HasSubstr("a metre of the grid would be"));
  EXPECT_THAT(refusal(bay, {"grid.crs=EPSG:4326"}), HasSubstr("give the grid's edges as lon and lat"));
  EXPECT_THAT(refusal(bay, {"output.geotiff=max_depth"}), HasSubstr("only the nonlinear equations"));
  EXPECT_THAT(refusal(bay, {"time.start=07/12/1993"}), HasSubstr("with the year first"));
}

}  // namespace
}  // namespace shoal::models

// Inputs of a case that can be taken for something else.

#include "models/cases.hpp"

namespace shoal::models {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string channel = R"(model = "shallow_water"
grid = { x = [0, 1000], cells = [50], bathymetry = -10 }
gauge = { name = "Ft Point", x = 10 }
time.end = 100
compute.tune = false
)";

const std::string quake = R"(model = "shallow_water"
grid = { lon = [-80, -66], lat = [-42, -30], resolution = "1 deg", bathymetry = -4000 }
boundary = { west = "wall", east = "wall", south = "wall", north = "wall" }
time.end = 1
)";

class Inputs : public CaseTest {
 protected:
  std::string refusal_of_faults(const std::string& header, const std::string& row) {
    write("faults.csv", "lon,lat,strike,dip,rake," + header + "\n-72.7,-35.8,16,14,104," + row + "\n");
    return refusal(quake, {"faults=faults.csv"});
  }

  static std::vector<double> surface_at(Simulation& model, double time) {
    while (model.time() < time) model.advance(time, 100);
    return read(model, "elevation");
  }
};

TEST_F(Inputs, AFaultNeedsItsReference) {
  EXPECT_THAT(
      refusal(quake, {"fault={lon=-72, lat=-35, depth=9e3, strike=0, dip=9, rake=90, slip=1, length=9e4, width=9e3}"}),
      HasSubstr("add the key reference = \"top center\""));
  EXPECT_THAT(refusal_of_faults("depth,slip,length,width", "35e3,15,450e3,100e3"),
              AllOf(HasSubstr("faults.csv:2"), HasSubstr("a column `reference`")));
}

TEST_F(Inputs, AFaultInOtherUnitsIsRefused) {
  const auto refusal_of = [&](const std::string& header, const std::string& row) {
    return refusal_of_faults("reference," + header, "top center," + row);
  };
  EXPECT_THAT(refusal_of("depth_km,slip,length_km,width_km", "35,1500,450,100"),
              AllOf(HasSubstr("Mw 10.2"), HasSubstr("slip_cm")));
  EXPECT_THAT(refusal_of("depth_km,slip,length_km,width_km", "5,60,25,12"), HasSubstr("Mw 7.8"));
  EXPECT_THAT(refusal_of("depth_km,slip,length,width", "35,15,450,100"), HasSubstr("length_km"));
  EXPECT_THAT(refusal_of("depth,slip,length_km,width_km", "35,15,450,100"), HasSubstr("depth_km"));
  EXPECT_EQ(refusal_of("depth_km,slip_cm,length_km,width_km", "35,1500,450,100"), "accepted");
  EXPECT_EQ(refusal_of("depth_m,slip_m,length_m,width_m", "35,15,900,500"), "accepted");
  EXPECT_EQ(refusal_of("depth,slip,length,width", "0,60,200e3,100e3"), "accepted");
  EXPECT_THAT(refusal(quake, {"faults=faults.csv", "grid.lon=[66, 80]"}),
              HasSubstr("no fault lies within or near the grid"));
}

TEST_F(Inputs, LongitudesThatGoRoundArePeriodic) {
  const std::string globe = R"case(model = "shallow_water"
grid = { lon = [0, 360], lat = [-5, 5], cells = [72, 2], bathymetry = -4000 }
initial.elevation = "where(lon < 5, 1, 0)"
time.end = 1e4
compute.tune = false)case";
  const std::vector<double> surface = surface_at(*open(globe), 5000);
  EXPECT_GT(surface[70], 0.05);
  EXPECT_NEAR(surface[70], surface[2], 1e-6);
  EXPECT_EQ(surface_at(*open(globe, {"boundary={west='wall', east='wall'}"}), 5000)[70], 0);
  EXPECT_THAT(refusal(globe, {"grid.lon=[0, 355]"}), HasSubstr("no wave would cross its seam"));

  write("globe.xyz", "lon lat z\n0 0 -1\n120 0 -2\n240 0 -3\n360 0 -1\n0 9 -1\n120 9 -2\n240 9 -3\n360 9 -1\n");
  EXPECT_THAT(read(*open(globe, {"grid={bathymetry='globe.xyz'}"}), "bathymetry"), ElementsAre(-1, -2, -3, -1, -2, -3));
}

TEST_F(Inputs, TheTideOfOneRunDoesNotCountTwiceInTheNext) {
  run(write("calm.toml", channel), {"sea_level=0.6"}, "first");
  const std::string side = "boundary.west.elevation={file='first/gauges.csv', column='Ft Point'";
  for (const char* level : {"sea_level=0.6", "sea_level=2", "sea_level=0"}) {
    EXPECT_THAT(refusal(channel, {level, side + "}"}), HasSubstr("sea_level = 0.6 }")) << level;
  }
  EXPECT_THAT(surface_at(*open(channel, {"sea_level=0.6", side + ", sea_level=0.6}"}), 50),
              Each(DoubleNear(0.6, 1e-6)));
  write("copy.csv", "time,mouth\n0,0.6\n100,0.6\n");
  EXPECT_THAT(refusal(channel, {"sea_level=0.6", "boundary.west.elevation=copy.csv"}),
              HasSubstr("on top of the sea_level"));
}

TEST_F(Inputs, AWaveTableMustReachIntoTheRun) {
  write("late.txt", "21600 0\n25200 1\n");
  EXPECT_THAT(refusal(channel, {"boundary.west.elevation=late.txt"}), HasSubstr("no wave comes between 0 and the end"));
}

TEST_F(Inputs, UnevenRowsOfAWaveAreFollowedHoweverLongTheTable) {
  write("even.txt", "0 0\n10 0.05\n20 0.1\n30 0.1\n40 0.02\n50 0\n");
  write("uneven.txt", "0 0\n20 0.1\n25 9999\n30 0.1\n40 0.02\n50 0\n1e9 0\n");
  for (const char* equations : {"equations=linear", "equations=nonlinear"}) {
    const auto even = surface_at(*open(channel, {equations, "boundary.west.elevation=even.txt"}), 70);
    EXPECT_NEAR(std::ranges::max(even), 0.1, 0.01);
    EXPECT_THAT(surface_at(*open(channel, {equations, "boundary.west.elevation=uneven.txt"}), 70),
                testing::Pointwise(DoubleNear(1e-6), even));
  }
}

TEST_F(Inputs, EveryTextFileTakesAnEncoding) {
  const std::string remark = "# \x8A\x98\x90\xCE\n";
  const std::pair<std::string, std::string> files[] = {
      {"gauges", "name,x\nb,1\n"},
      {"faults", "x,y,depth,strike,dip,rake,slip,length,width,reference\n500,0,50,0,9,90,0.01,50,20,centroid\n"},
      {"dtopo", "0 400 0 0\n0 500 0 0.1\n0 600 0 0\n"},
      {"grid.bathymetry", "0 0 -1\n1000 0 -1\n"},
      {"boundary.west.elevation", "0 0\n1 0\n"},
      {"gauge.observed", "0 0\n"}};
  for (const auto& [key, text] : files) {
    write("file.txt", remark + text);
    EXPECT_THAT(refusal(channel, {key + "=file.txt"}), AllOf(HasSubstr("line 1"), HasSubstr("`encoding`"))) << key;
    EXPECT_EQ(refusal(channel, {key + "={file='file.txt', encoding='shift_jis'}"}), "accepted") << key;
  }
}

TEST_F(Inputs, TheSameNumbersInAnotherZoneAreAnotherPlace) {
  for (const std::string zone : {"54", "55"}) {
    write(zone + ".asc", "ncols 2\nnrows 2\nxllcorner 5e5\nyllcorner 4e6\ncellsize 10\n-3 -3\n-3 -3\n");
    write(zone + ".prj", "Projection UTM\nZone " + zone + "\nDatum WGS84\nUnits METERS\nParameters\n");
  }
  const std::string message = refusal(channel, {"grid={bathymetry='54.asc'}", "initial.elevation=55.asc"});
  if (message.find("takes GDAL") != std::string::npos) GTEST_SKIP() << message;
  EXPECT_THAT(message, HasSubstr("4 of the grid's 4 cells lie outside the raster"));
}

}  // namespace
}  // namespace shoal::models

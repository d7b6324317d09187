#include <cmath>

#include "models/cases.hpp"

namespace shoal::models {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Case = CaseTest;

const std::string channel = R"(model = "shallow_water"
[grid]
x = [0, 10]
cells = [10]
bathymetry = -1
[time]
end = 1
)";

const std::string row_case = R"(model = "shallow_water"
grid.bathymetry = "row.asc"
time.end = 1
)";

std::string row_raster(const std::string& nodata) {
  return "ncols 3\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\nNODATA_value " + nodata + "\n-5 -9999 -7\n";
}

TEST_F(Case, UnknownKeysGiveFileLineAndNearestKey) {
  EXPECT_THAT(refusal(channel + "[output]\nevry = 1\n"),
              AllOf(HasSubstr("case.toml:9: output.evry"), HasSubstr("\"every\"")));
  EXPECT_THAT(refusal("gravty = 1\n" + channel), AllOf(HasSubstr("case.toml:1"), HasSubstr("\"gravity\"")));
  EXPECT_THAT(refusal("modle = \"shallow_water\""), HasSubstr("\"model\""));
  EXPECT_THAT(refusal(channel + "[[gauge]]\nnam = \"a\"\nx = 1"),
              AllOf(HasSubstr(":9: gauge[0].nam"), HasSubstr("\"name\"")));
  EXPECT_THAT(refusal(channel + "manning = 0.03\n"), HasSubstr("belongs at the top"));
  EXPECT_THAT(refusal(channel, {"time.ennd=2"}), AllOf(HasSubstr("--set time.ennd"), HasSubstr("\"end\"")));
}

TEST_F(Case, BadValuesAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"time.end=3 km", "s, min, h"},
      {"time.end=nan", "finite"},
      {"time.dt=-1", "above zero"},
      {"equations=cubic", R"("linear" or "nonlinear")"},
      {"model=weather", "\"shallow_water\""},
      {"grid.cells=[2.5]", "whole number"},
      {"grid.cells=[4, 4]", "one for each axis"},
      {"grid.x=[10, 0]", "lower end first"},
      {"grid.lon=[0, 1]", "not both"},
      {"grid.bathymetry=coast.nc", "no file"},
      {"grid.bathymetry=log(x - 5)", "at (0.5, 0)"},
      {"grid.bathymetry=100", "positive = \"down\""},
      {"boundary.west=periodic", "east must be too"},
      {"boundary.west.elevation=noise()", "noise()"},
      {"coriolis=true", "a plane has no latitude"},
      {"manning=-1", "negative"},
      {"output.every=1e-12", "limit"},
      {"gauge={name='a', lon=1, lat=1}", "positions are x and y"},
      {"gauge=[{name='a', x=1}, {name='a', x=2}]", "taken"},
      {"fault={x=1}", "fault.depth is missing"},
      {"time", "key=value"},
  };
  for (const auto& [setting, message] : cases) EXPECT_THAT(refusal(channel, {setting}), HasSubstr(message)) << setting;
}

TEST_F(Case, WhatIsNotTomlGetsAdvice) {
  EXPECT_THAT(refusal(channel + "dt = 1 s\n"), AllOf(HasSubstr("case.toml:8"), HasSubstr("go in quotes")));
  EXPECT_THAT(refusal(channel + "dt = 0,5\n"), HasSubstr("decimal point"));
  EXPECT_THAT(refusal("```toml\n" + channel + "```\n"), HasSubstr("backticks"));
  EXPECT_THAT(refusal("model = “shallow_water”"), HasSubstr("straight quotes"));
  EXPECT_THAT(refusal(R"(dtopo = "C:\data\quake.tt3")"), HasSubstr("forward slashes"));
}

TEST_F(Case, LimitsAreRefused) {
  std::string dotted = "a";
  for (int k = 0; k < 100'000; ++k) dotted += ".a";
  EXPECT_THAT(refusal(dotted + " = 1"), HasSubstr("16 deep"));
  EXPECT_THAT(refusal("a = " + std::string(100'000, '[')), HasSubstr("16 deep"));
  EXPECT_THAT(refusal(std::string(5 << 20, '#')), HasSubstr("4 MB"));
  EXPECT_THAT(refusal(channel, {"grid.y=[0, 1]", "grid.cells=[1000000, 1000000]"}),
              AllOf(HasSubstr("need 64000.0 GB"), HasSubstr(" has ")));
}

TEST(CaseFile, ReadsAsEditorsSaveIt) {
  const auto statements = [](const std::string& text) { return CaseFile(text, "case.toml").statements(); };
  std::string crlf, utf16 = "\xff\xfe";
  for (const char c : channel) crlf += c == '\n' ? "\r\n" : std::string(1, c);
  for (const char c : crlf) utf16 += {c, '\0'};
  for (const std::string& saved : {crlf, utf16, "\xef\xbb\xbf" + channel}) {
    EXPECT_EQ(statements(saved), statements(channel));
  }
  EXPECT_THAT([&] { statements(channel + "# 35\xb0 S\n"); },
              testing::ThrowsMessage<Error>(AllOf(HasSubstr("line 8"), HasSubstr("save it as UTF-8"))));
}

TEST(CaseFile, SettingsOverrideKeys) {
  const Settings settings = {"a=2 h", "b.c=\"1\"", "d[1].e=[5]", "f.g=false"};
  EXPECT_THAT(CaseFile("a = 1\nd = [{e = 1}, {e = 2}]\n[[f]]\ng = 1", "case.toml", settings).statements(),
              ElementsAre("a = 2 h", "b.c = 1", "d[0].e = 1", "d[1].e[0] = 5", "f[0].g = false"));
}

TEST_F(Case, MissingValuesAreAnErrorUnlessFilled) {
  write("row.asc", row_raster("-9999"));
  EXPECT_THAT(refusal(row_case), AllOf(HasSubstr("1 "), HasSubstr("1.5"), HasSubstr("fill")));
  EXPECT_THAT(read(*open(row_case, {"grid.bathymetry=[{file='row.asc', fill=-6}]"}), "bathymetry"),
              ElementsAre(-5, -6, -7));
  write("row.asc", row_raster("-99999"));
  EXPECT_THAT(read(*open(row_case), "bathymetry"), ElementsAre(-5, -9999, -7));
}

TEST_F(Case, TheFinestRasterWinsAndAnotherGivesTheSurface) {
  write("coarse.asc", "ncols 2\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 5\n0.02 0.02\n");
  write("row.asc", row_raster("-99999"));
  write("hump.asc", "ncols 2\nnrows 1\nxllcorner 4\nyllcorner 0\ncellsize 1\n1 2\n");
  const auto model = open(channel, {"grid.bathymetry=['row.asc', {file='coarse.asc', positive='down', units='km'}]",
                                    "initial.elevation=hump.asc"});
  EXPECT_THAT(read(*model, "bathymetry"), ElementsAre(-5, -9999, -7, -20, -20, -20, -20, -20, -20, -20));
  EXPECT_THAT(read(*model, "elevation"), ElementsAre(0, 0, 0, 0, 1, 2, 0, 0, 0, 0));
}

TEST_F(Case, ATextGridIsInDegreesIfMetresMakeNoSense) {
  const auto first_coordinate = [&](const std::string& heights) {
    write("row.asc", "ncols 2\nnrows 2\nxllcorner 4\nyllcorner 3\ncellsize 0.01\n" + heights + heights);
    return open(row_case)->outputs().grids[0].fields.coordinates.at(0).name;
  };
  EXPECT_EQ(first_coordinate("-300 -20\n"), "lat");
  EXPECT_EQ(first_coordinate("-0.03 -0.02\n"), "y");
  write("row.asc", "ncols 2\nnrows 2\nxllcorner 4\nyllcorner 3\ncellsize 0.5\n-3 -3\n-3 -3\n");
  EXPECT_THAT(refusal(row_case), HasSubstr("lon = [4, 5] and lat = [3, 4], or with x = [4, 5]"));
}

TEST_F(Case, AWaveAlongSidesLeftOpenGetsAWarning) {
  Settings tank = {"grid.y=[0, 4]", "grid.cells=[10, 4]", "boundary.west.elevation=t / 100"};
  open(channel, tank);
  tank.insert(tank.end(), {"boundary.south=wall", "boundary.north=open"});
  open(channel, tank);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("south and north")));
}

TEST_F(Case, GaugesAtTheEdgesOutsideAndOnLand) {
  const std::string three = "gauge=[{name='a', x=0}, {name='b', x=5}, {name='c', x=10}]";
  EXPECT_THAT(open(channel, {three, "initial.elevation=x"})->sample().values, ElementsAre(0.5, 5, 9.5));
  EXPECT_THAT(warnings, ElementsAre());
  EXPECT_THAT(refusal(channel, {"gauge={name='far', x=10.5}"}), AllOf(HasSubstr("far"), HasSubstr("outside")));
  EXPECT_THAT(open(channel, {three, "grid.bathymetry=x - 8"})->sample().values, ElementsAre(0, 0, 1.5));
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("\"c\""), HasSubstr("on land"))));
}

TEST_F(Case, OddNamesStayTextAndObservationsAreOrdered) {
  write("seen.txt", "3 0.3\n1 0.1\n1 0.3\n2 0.2\n");
  const auto file = write("case.toml", channel + R"(
[[gauge]]
name = "=1+1"
x = 1
observed = "seen.txt"
[[gauge]]
name = 'a,"b"'
x = 2
[[gauge]]
name = "</script>"
x = 3)");
  EXPECT_THAT(open(contents("case.toml"))->outputs().report.observations.at(0).series.times, ElementsAre(1, 2, 3));
  run(file);
  EXPECT_THAT(contents("out/gauges.csv"), AllOf(HasSubstr("'=1+1"), HasSubstr(R"("a,""b""")")));
  EXPECT_THAT(contents("out/fields.nc"), AllOf(HasSubstr("=1+1"), HasSubstr("</script>")));
  EXPECT_THAT(contents("out/report.html"), Not(HasSubstr("\"</script>")));
}

TEST_F(Case, TheDateLineIsNoEdge) {
  const std::string sphere = R"(model = "shallow_water"
grid = { lon = [178, -178], lat = [-1, 1], resolution = "1 deg", bathymetry = "-4000" }
initial.elevation = "lon - 180"
gauge = [{ name = "a", lon = -179, lat = 0 }]
time.end = 1)";
  EXPECT_THAT(open(sphere)->sample().values, ElementsAre(1));
}

TEST_F(Case, FaultsMoveBedAndSurfaceAlike) {
  write("faults.csv",
        "x_km,y_km,depth_km,strike,dip,rake,slip,length_km,width_km,rupture_time,rise_time\n"
        "0.002,0,1,0,30,90,1,40,20,0.0001,0\n0.002,0,1,0,30,90,1,40,20,0.0002,0.0001\n");
  for (const char* equations : {"equations=linear", "equations=nonlinear"}) {
    const auto model = open(channel, {equations, "faults={file='faults.csv', reference='top center'}",
                                      "grid.bathymetry=where(x < 8, -1, 5)", "boundary.west=wall"});
    EXPECT_EQ(read(*model, "bathymetry")[0], -1);
    while (model->time() < 0.001) model->advance(0.001, 100);
    const std::vector<double> bed = read(*model, "bathymetry"), surface = read(*model, "elevation");
    EXPECT_GT(bed[0] + 1, 0.5);
    EXPECT_NEAR(bed[9] - 5, bed[0] + 1, 0.01);
    EXPECT_THAT(std::vector(surface.begin(), surface.begin() + 8), Each(DoubleNear(bed[4] + 1, 0.01)));
    EXPECT_TRUE(std::isnan(surface[9]));
  }
}

TEST_F(Case, ASeaFloorFileMovesOverTime) {
  write("quake.tt3", "2 mx\n2 my\n2 mt\n-1 xlower\n-1 ylower\n0 t0\n20 dx\n20 dy\n2 dt\n0 0\n0 0\n0.1 0.1\n0.1 0.1\n");
  const auto model = open(channel, {"dtopo=quake.tt3", "boundary={west='wall', east='wall'}"});
  for (const double time : {1, 3}) {
    while (model->time() < time) model->advance(time, 100);
    EXPECT_THAT(read(*model, "elevation"), Each(time == 1 ? DoubleNear(0.05, 0.008) : DoubleNear(0.1, 1e-6)));
  }
}

}  // namespace
}  // namespace shoal::models

// Earthquakes as they are published.

#include <fmt/core.h>

#include <cmath>

#include "io/table/records.hpp"
#include "support.hpp"

namespace shoal::io {
namespace {

using testing::DoubleNear;

std::vector<FaultRecord> faults_of(const std::string& text) { return parse_faults(text, {"event"}, true); }
std::string seed(const std::string& name) { return contents_of(source_root / "tests/fuzz/seeds/faults" / name); }

std::string with(std::string text, const std::string& old, const std::string& replacement) {
  return text.replace(text.find(old), old.size(), replacement);
}

/// Each seed has two subfaults of 20 by 10 km, which run north from 38°N and dip by 30° from a depth of 5 km.
void expect_the_pair(const std::vector<FaultRecord>& faults, const std::string& name) {
  SCOPED_TRACE(name);
  ASSERT_EQ(faults.size(), 2);
  const FaultRecord& second = faults[1];
  EXPECT_EQ(second.reference, "centroid");
  EXPECT_NEAR(second.x, 142.0496, 2e-4);
  EXPECT_NEAR(second.y, 38.2698, 2e-4);
  EXPECT_NEAR(second.depth, 7500, 1);
  EXPECT_NEAR(std::remainder(second.strike, 360), 0, 0.1);
  EXPECT_NEAR(second.dip, 30, 0.1);
  EXPECT_NEAR(second.length, 20e3, 20);
  EXPECT_NEAR(second.width, 10e3, 20);
  EXPECT_THAT(std::vector({second.slip, second.rake, second.rupture_time, second.rise_time}),
              testing::Pointwise(DoubleNear(1e-9), {2.5, 80.0, 6.0, 16.0}));
  EXPECT_NEAR(second.rigidity, 30e9, 1e8);
}

TEST(Sources, EveryFormatGivesTheSameRectangles) {
  for (const char* name : {"usgs", "ucsb", "corner_rows", "fsp", "ffm"}) expect_the_pair(faults_of(seed(name)), name);
}

TEST(Sources, SrcmodGivesTheTopEdgeAndOneMoment) {
  std::string text = with(seed("fsp"), "given for center", "given for top-center");
  text = with(with(with(text, " SF_MOMENT", ""), " 6.0e+18", ""), " 1.5e+19", "");
  const FaultRecord fault = faults_of(text)[1];
  EXPECT_EQ(fault.reference, "top center");
  EXPECT_NEAR(fault.rigidity, 30e9, 1);
}

TEST(Sources, APolygonMayRunEitherWayAndCrossTheDateLine) {
  const FaultRecord fault = faults_of(R"({"features": [{"properties": {"slip": 1, "rake": 90}, "geometry": {"type":
      "Polygon", "coordinates": [[[179.95, 0, 5], [-179.95, 0, 10], [-179.95, 0.2, 10], [179.95, 0.2, 5]]]}}]})")[0];
  EXPECT_NEAR(fault.x, 180, 1e-9);
  EXPECT_NEAR(std::remainder(fault.strike, 360), 0, 1e-6);
  EXPECT_NEAR(fault.depth, 7500, 1e-6);
}

TEST(Sources, SiftIsKnownByItsHeadingsOrItsNames) {
  for (const std::string& text : {seed("sift"), with(seed("sift"), "UnitSrc", "Name")}) {
    const FaultRecord fault = faults_of(text)[0];
    EXPECT_EQ(fault.reference, "noaa sift");
    EXPECT_THAT(std::vector({fault.depth, fault.length, fault.width, fault.slip}),
                testing::ElementsAre(5e3, 1e5, 5e4, 3));
  }
}

TEST(Sources, ARowThatFitsNeitherItsLayerNorItsSegmentIsRefused) {
  std::string text = with(seed("usgs"), "nx(Along-strike)= 2", "nx(Along-strike)= 3");
  const std::string last = text.substr(text.rfind('\n', text.size() - 2) + 1);
  EXPECT_EQ(faults_of(text + last).size(), 3);
  EXPECT_REFUSAL(faults_of(text + with(last, "250.0", "2500.0")), "where others at its depth have 30");
  EXPECT_REFUSAL(faults_of(text + with(last, "38.", "-38.")), "far outside its segment");
}

TEST(Sources, SrcmodMayRunARemarkOverTwoLines) {
  expect_the_pair(faults_of(with(seed("fsp"), "% Invs", "% Rmin : 60 0\n\t10.0 0.0\n% Invs")), "fsp");
}

TEST(Sources, DamagedFilesAreRefusedWithTheCause) {
  for (const char* name : {"usgs", "fsp"}) {
    const std::string text = seed(name);
    EXPECT_REFUSAL(faults_of(text.substr(0, text.rfind('\n', text.size() - 2))), "has 1 rows for its 2 subfaults");
    EXPECT_REFUSAL(faults_of(text.substr(0, text.size() - 12)), "values under");
    EXPECT_REFUSAL(faults_of(with(text, "80.0", "8O.0")), "\"8O.0\" is not a number");
    EXPECT_REFUSAL(parse_faults(text, {"event"}, false), "the grid is a plane");
  }
  EXPECT_REFUSAL(faults_of(with(seed("usgs"), "segments= 1", "segments= 2")), "1 of its 2 segments");
  EXPECT_REFUSAL(faults_of(with(with(seed("usgs"), "250.0", "2.5"), "100.0", "1.0")), "not in the format's unit");
  EXPECT_REFUSAL(faults_of(with(seed("fsp"), "Dx = 20", "Dx = 999")), "gives the dx");
  EXPECT_REFUSAL(faults_of(seed("ffm").substr(0, 200)), "damaged JSON");
  EXPECT_REFUSAL(faults_of(with(seed("ffm"), "\"rake\"", "\"fill\"")),
                 "feature 1 is no subfault of an FFM.geojson: it has no rake");
  EXPECT_REFUSAL(faults_of(R"({"type": "Feature"})"), "take FFM.geojson");
}

}  // namespace
}  // namespace shoal::io

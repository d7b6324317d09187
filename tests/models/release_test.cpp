// Runs that commit 5eebb09 wrote, in tests/models/release. Each case was run on the interpreter into `half`, and then
// afresh to twice its end, which gave `whole.csv`. Never write them again with a later Shoal.
#include <cmath>

#include "models/cases.hpp"
#include "models/run/migration.hpp"

namespace shoal::models {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;

class Release : public CaseTest {
 protected:
  void take(const char* name) const {
    copy(std::filesystem::path(SHOAL_SOURCE_DIR) / "tests/models/release" / name, folder,
         std::filesystem::copy_options::recursive);
  }

  void erase(const std::string& words) const {
    std::string text = contents("case.toml");
    write("case.toml", text.erase(text.find(words), words.size()));
  }

  RunSummary resume(const Settings& settings) {
    return run(folder / "case.toml", settings, "half", {.device = "reference", .earlier = RunRequest::Earlier::resume});
  }

  /// The old records must stay as they were, and the series go on as the release's own did.
  void expect_resumes(const Settings& settings, const char* field, const char* series, double tolerance) {
    const std::vector<double> times = variable("time", "half"), before = variable(field, "half");
    ASSERT_THAT(times, ElementsAre(0, times[1], 2 * times[1]));
    EXPECT_TRUE(std::ranges::all_of(before, [](double value) { return std::isfinite(value); }));
    EXPECT_TRUE(exists(resume(settings).report));
    EXPECT_THAT(variable("time", "half"), ElementsAre(0, times[1], 2 * times[1], 3 * times[1], 4 * times[1]));
    EXPECT_TRUE(std::ranges::equal(before, std::span<const double>(variable(field, "half")).first(before.size())));
    const auto ours = io::read_series_file(folder / "half" / series),
               theirs = io::read_series_file(folder / "whole.csv");
    EXPECT_EQ(ours.times, theirs.times);
    ASSERT_EQ(ours.names, theirs.names);
    for (std::size_t k = 0; k < ours.names.size(); ++k)
      EXPECT_THAT(ours.columns[k], Pointwise(DoubleNear(tolerance), theirs.columns[k])) << ours.names[k];
    EXPECT_EQ(resume(settings).steps, 0);  // From the checkpoint that has just been written.
  }

  [[nodiscard]] double peak() const { return std::ranges::max(variable("max_elevation", "half")); }
};

TEST_F(Release, ALinearRunResumesWithItsOldDefaultsSpeltOut) {
  take("linear");
  erase("manning = 0.02");
  EXPECT_THAT([&] { resume({"fault[0].reference=centroid"}); },
              ThrowsMessage<Error>(HasSubstr("reference = centroid")));
  EXPECT_NEAR(peak(), 0.4932, 1e-4);
  expect_resumes({"time.end=400", "equations=linear", "fault[0].reference=top centre", "fault[0].slip=2 m",
                  "gauges={ file = 'sites.csv', encoding = 'windows-1252' }"},
                 "elevation", "gauges.csv", 1e-7);
  EXPECT_NEAR(peak(), 0.4932, 1e-4);
}

TEST_F(Release, ANonlinearRunResumes) {
  take("nonlinear");
  EXPECT_NEAR(peak(), 0.4412, 1e-4);
  expect_resumes({"time.end=16"}, "elevation", "gauges.csv", 1e-5);
  EXPECT_NEAR(peak(), 0.4412, 1e-4);
}

TEST_F(Release, ASideWhoseDefaultHasChangedMustBeNamed) {
  take("channel");
  EXPECT_THAT([&] { resume({}); }, ThrowsMessage<Error>(HasSubstr("add boundary.north = \"open\"")));
  expect_resumes({"time.end=16", "boundary.north=open"}, "elevation", "gauges.csv", 1e-7);
}

TEST(Migration, AGlobeWasOpenAtItsSeam) {
  const io::FieldsLayout globe{.coordinates = {{.name = "lat", .values = {0}}, {.name = "lon", .values = {90, 270}}}};
  EXPECT_THAT(sides_no_longer_open({}, globe), ElementsAre("west", "east"));
  EXPECT_THAT(sides_no_longer_open({"boundary.west = open"}, globe), ElementsAre());
}

TEST_F(Release, AKeyThatHadAnEffectMayNotGo) {
  take("nonlinear");
  erase("manning = 0.02");
  EXPECT_THAT([&] { resume({}); }, ThrowsMessage<Error>(HasSubstr("had \"manning = 0.02\"")));
}

TEST_F(Release, AnOceanResumesWithoutTheWallThatHadNoEffect) {
  take("ocean");
  erase("bottom = \"no_slip\",");
  expect_resumes({"time.end=80"}, "T", "series.csv", 4e-6);
}

TEST_F(Release, RecordsWithNoCheckpointAreKept) {
  take("nonlinear");
  remove(folder / "half/checkpoint.bin");
  EXPECT_THAT([&] { resume({}); }, ThrowsMessage<Error>(HasSubstr("can't be made again")));
  EXPECT_THAT(variable("time", "half"), ElementsAre(0, 4, 8));
}

}  // namespace
}  // namespace shoal::models

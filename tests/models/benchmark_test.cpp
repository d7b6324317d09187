// Published benchmarks, run from case files as a user would.
#include <fmt/core.h>

#include "io/file.hpp"
#include "models/cases.hpp"

namespace shoal::models {
namespace {

using Benchmark = CaseTest;

TEST_F(Benchmark, ChileReachesTheBuoyOnTime) {
  EXPECT_THAT(run(examples / "chile2010/case.toml").findings,
              testing::Contains(testing::Pair("Earthquake", "Mw 8.89")));
  const Crest linear = highest(gauges(), 0, 14000);
  EXPECT_EQ(gauges().times.size(), 1081);
  // Nothing from beyond this smaller domain reaches the buoy before the crest.
  run(examples / "chile2010/case.toml",
      {"equations=nonlinear", "manning=0.025", "grid.lon=[-92, -68]", "grid.lat=[-45, -12]", "time.end=13000"});
  for (const Crest crest : {linear, highest(gauges(), 0)}) {
    EXPECT_NEAR(crest.height, 0.235, 0.3 * 0.235);
    EXPECT_NEAR(crest.time, 11760, 300);
  }
}

TEST_F(Benchmark, SolitaryWaveRunsUpTheBeach) {
  run(examples / "solitary_beach/case.toml");
  EXPECT_NEAR(variable("runup").at(0), 0.0909, 0.05 * 0.0909);
}

TEST_F(Benchmark, MonaiValley) {
  SKIP_WITHOUT_OUTSIDE_DATA();
  std::filesystem::create_directory_symlink(outside_data / "monai", folder / "data");
  std::filesystem::copy(examples / "monai/case.toml", folder);
  run(folder / "case.toml", {"time.end=20"});
  const Crest measured[] = {{0.03694, 18.35}, {0.03895, 17.00}, {0.04535, 16.85}};
  for (std::size_t k = 0; k < 3; ++k) {
    EXPECT_NEAR(highest(gauges(), k).height, measured[k].height, 0.2 * measured[k].height);
    EXPECT_NEAR(highest(gauges(), k).time, measured[k].time, 0.5);
  }
  EXPECT_NEAR(variable("runup").at(0), 0.09, 0.02);
}

TEST_F(Benchmark, TheOtherExamplesRun) {
  for (const char* name : {"dam_break", "parabolic_bowl", "island"}) {
    run(examples / name / "case.toml", {}, name);
    EXPECT_GT(highest(gauges(name), 0).height, 0) << name;
  }
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(Benchmark, TheHowToRunsAsWritten) {
  const std::string page = io::read_file(examples / "../docs/your-own-coast.md", 1 << 20, "a page");
  const auto block = [&](const std::string& language) {
    const std::size_t start = page.find('\n', page.find("```" + language)) + 1;
    return page.substr(start, page.find("```", start) - start);
  };
  copy_file(examples / "../tests/fuzz/seeds/faults/usgs", folder / "event.param");
  write("gebco.nc", "ncols 2\nnrows 2\nxllcorner 135\nyllcorner 30\ncellsize 10\n-2000 -5000\n-2000 -5000\n");
  write("survey.tif", "ncols 2\nnrows 2\nxllcorner 141.8\nyllcorner 39.2\ncellsize 0.1\n5 -40\n5 -40\n");
  std::string record = "#YY MM DD hh mm ss T HEIGHT\n";
  for (int k = 0; k < 48; ++k) record += fmt::format("2011 03 11 {} {} 00 1 {}\n", k / 4, k % 4 * 15, 5660 + k / 1e3);
  write("21418t2011.txt", record);
  const Settings coarse = {"grid.resolution=12 arcmin", "nest.resolution=4 arcmin", "time.end=30 min"};
  if (const std::string why = refusal(block("toml"), coarse); why.find("GDAL") != std::string::npos)
    GTEST_SKIP() << why;
  run(write("case.toml", block("toml")), coarse, "first", {.device = Device("reference")});
  EXPECT_TRUE(exists(folder / "first/town/max_depth.tif"));
  EXPECT_GT(std::ranges::max(gauges("first").times), 1700);
  EXPECT_THAT(warnings, testing::IsEmpty());
}

}  // namespace
}  // namespace shoal::models

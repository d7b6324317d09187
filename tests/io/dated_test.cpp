// Records with dates, and their tides.

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "io/date.hpp"
#include "io/table/records.hpp"
#include "rasters.hpp"

namespace shoal::io {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;

constexpr double quake = 1299822384;  // 2011-03-11 05:46:24

Series dated(const std::string& text, SeriesSource source = {}) {
  source.start = quake;
  return parse_series(text, source);
}
std::string seed(const std::string& name) { return contents_of(source_root / "tests/fuzz/seeds/tables" / name); }

TEST(Dates, AreReadAsPeopleWriteThem) {
  for (const char* text :
       {"2011-03-11T05:46:24Z", "2011/3/11 14:46:24+09:00", "2011-03-10 23:46:24.0 -0600", "11 Mar 2011 5:46:24 AM",
        "March 11, 2011 05:46:24 UTC", "11.03.2011 05:46:24", "20110311 05:46:24", "11-Mar-11 05:46:24"}) {
    EXPECT_EQ(parse_date(text).value_or(Date()).seconds, quake) << text;
  }
  for (const char* text : {"03/11/2011", "2011-02-29", "2011-03-11 25:00", "2011-03-11 05:46 JST", "2011.5", "9 h", ""})
    EXPECT_FALSE(parse_date(text)) << text;
  EXPECT_EQ(date_text(quake + 0.25), "2011-03-11 05:46:24.250");
  EXPECT_EQ(date_text(-1), "1969-12-31 23:59:59");
}

TEST(DatedSeries, NdbcRowsAreSortedAndTheirGapsLeftOut) {
  EXPECT_THAT(dated(seed("ndbc"), {.detide = false}), FieldsAre(ElementsAre(-84, 816), ElementsAre(5800.1, 5800.3)));
  EXPECT_REFUSAL(dated(seed("ndbc")), "to fit its tide takes 12 rows");
  EXPECT_REFUSAL(parse_series(seed("ndbc"), {}), "say when the run starts");
}

TEST(DatedSeries, CoopsGivesWhatWasMeasuredLessItsOwnPrediction) {
  EXPECT_THAT(dated(seed("coops")), FieldsAre(ElementsAre(96, 456), ElementsAre(0.75, 1)));
  EXPECT_THAT(dated(seed("coops"), {.detide = true}).values, ElementsAre(0.25, 0.375));
  EXPECT_THAT(dated(seed("coops"), {.column = "predicted", .from = 100}).values, ElementsAre(0.625));
  EXPECT_REFUSAL(dated(seed("coops"), {.to = 0}), "no row between `from` and `to`");
}

TEST(DatedSeries, OtherLayoutsGiveTheSameRows) {
  for (const char* text :
       {"Date Time, Water Level, Sigma, Quality \n2011-03-11 05:48,0.5,0.1,v\n2011-03-11 05:54,1.5,0.1,v\n",
        "2011-03-11 05:48:00 0.5\n2011-03-11 05:54:00 1.5\n",
        "time,eta\n2011-03-11T14:48+09:00,0.5\n2011-03-11T14:54+09:00,1.5\n",
        "Datum;Zeit;Pegel (cm)\n11.03.2011;05:48;50\n11.03.2011;05:54;150\n",
        "Date,Time,level\n3/11/2011,5:48 AM,0.5\n3/11/2011,5:54 AM,1.5\n",
        "time,eta\n1299822480,0.5\n1299822840,1.5\n"}) {
    EXPECT_THAT(dated(text), FieldsAre(ElementsAre(96, 456), ElementsAre(0.5, 1.5))) << text;
  }
}

TEST(DatedSeries, WhatCouldMeanTwoTimesIsRefused) {
  const std::string local = "Date,Time (LST),Verified (m)\n2011/03/10,19:48,1\n";
  EXPECT_REFUSAL(dated(local), "is not in UTC");
  EXPECT_THAT(dated(local, {.utc_offset = -10 * 3600}).times, ElementsAre(96));
  EXPECT_REFUSAL(dated("date,level\n1/2/2011 5:00,1\n"), "the day or the month first");
  EXPECT_REFUSAL(dated("date,level\n2011-03-11 5:00,1\n2011-03-41 5:00,1\n"), "line 3");
}

TEST(DatedSeries, AZoneOrUnitCountsWhereverItIsStated) {
  const std::string rows = "\nDate\tTime\tPred\n2011/03/11\t05:48\t10\n";
  EXPECT_THAT(dated("Units: Feet\nTime Zone: GMT\n" + rows), FieldsAre(ElementsAre(96), ElementsAre(3.048)));
  EXPECT_REFUSAL(dated("Units: Feet and inches\n" + rows), "its units as \"Feet and inches\"");
  EXPECT_THAT(dated("# units: time in s, level in cm,,\n" + rows).values, ElementsAre(0.1));
  EXPECT_REFUSAL(dated("# Time Zone: LST_LDT\n" + rows), "its time zone is \"LST_LDT\"");
  const std::string river = "datetime,tz_cd,flow,unit\n2011-03-11 00:48,EST,10,cfs\n";
  EXPECT_REFUSAL(dated(river, {.measure = Measure::discharge}), "its time zone is \"EST\"");
  EXPECT_THAT(dated(river, {.measure = Measure::discharge, .utc_offset = -5 * 3600}),
              FieldsAre(ElementsAre(96), ElementsAre(DoubleNear(0.28317, 1e-5))));
  EXPECT_REFUSAL(dated(river + "2011-03-14 00:48,EDT,10,cfs\n", {.measure = Measure::discharge, .utc_offset = 0}),
                 "changes from \"EST\" to \"EDT\"");
}

TEST(DatedSeries, NdbcWeatherHasItsTideInFeet) {
  const std::string text =
      "#YY  MM DD hh mm WDIR PRES  ATMP WTMP TIDE\n#yr  mo dy hr mn degT hPa   degC degC ft\n"
      "2011 03 11 05 48 100  1010  10.0 10.0 10\n2011 03 11 05 54 100  1010  10.0 10.0 MM\n"
      "2011 03 11 06 00 100  1010  10.0 10.0 99.00\n";
  EXPECT_THAT(dated(text, {.column = "TIDE"}), FieldsAre(ElementsAre(96), ElementsAre(3.048)));
}

TEST(DatedSeries, RatesTakeTheirOwnUnits) {
  EXPECT_THAT(dated("time,rain_mm_per_h\n0,36\n", {.measure = Measure::speed}).values,
              ElementsAre(DoubleNear(1e-5, 1e-15)));
  EXPECT_THAT(dated("time,Q (m3/s)\n0,10\n1,-9999\n2,25000\n", {.measure = Measure::discharge}).values,
              ElementsAre(10, 25000));
}

/// A buoy's samples crowd round the earthquake, which shakes it.
TEST(Tide, IsRemovedAndTheTsunamiStays) {
  const auto wave = [](double t, double hours) { return std::sin(2 * std::numbers::pi * t / (3600 * hours) + hours); };
  const auto tsunami = [&](double t) {
    return t < 9000 ? 0 : 0.3 * std::exp((9000 - t) / 5000) * std::sin((t - 9000) / 400);
  };
  for (const double days_before : {3.0, 0.25}) {
    std::string text = "#YY MM DD hh mm ss T HEIGHT\n";
    for (auto t = static_cast<int>(-86400 * days_before); t < 40'000; t += t >= 0 && t < 30'000 ? 60 : 900) {
      std::string date = date_text(quake + t);
      std::ranges::replace_if(
          date, [](char c) { return c == '-' || c == ':'; }, ' ');
      const double tide = 0.6 * wave(t, 12.42) + 0.2 * wave(t, 12) + 0.3 * wave(t, 23.93) + 0.2 * wave(t, 25.82);
      text +=
          fmt::format("{} 2 {:.3f}\n", date, 4321 + tide + tsunami(t) + (t > 300 && t < 1500 ? 2 * std::sin(t) : 0));
    }
    const Series series = dated(text, {.from = 2000, .to = 25'000, .mean_level = 1});
    ASSERT_GT(series.times.size(), 300);
    for (std::size_t k = 0; k < series.times.size(); ++k)
      ASSERT_NEAR(series.values[k], 1 + tsunami(series.times[k]), 0.006) << series.times[k] << " " << days_before;
  }
}

class NetcdfSeries : public WithFolder {};

TEST_F(NetcdfSeries, CfTimesCountFromTheStart) {
  TestNetcdf(path("a.nc"), "level", NC_FLOAT, {"station", {1}}, {"time", {6, 7}})
      .with("units", "cm")
      .on("time")
      .with("units", "hours since 2011-03-11 00:00:00 UTC")
      .write({50, 150});
  EXPECT_THAT(read_series({.file = {path("a.nc")}, .start = quake}),
              FieldsAre(ElementsAre(816, 4416), ElementsAre(0.5, 1.5)));
}

}  // namespace
}  // namespace shoal::io

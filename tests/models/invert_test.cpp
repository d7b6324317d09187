// Slip fitted to records that the model itself made.

#include "models/invert/invert.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/table/records.hpp"
#include "models/cases.hpp"
#include "models/invert/slip_fit.hpp"
#include "solvers/dense.hpp"

namespace shoal::models {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

const io::FaultRecord plane{.x = 142,
                            .y = 38,
                            .depth = 8e3,
                            .strike = 20,
                            .dip = 20,
                            .rake = 90,
                            .slip = 1,
                            .length = 150e3,
                            .width = 80e3,
                            .reference = "top center"};

TEST(Subfaults, LiftAsTheirFaultDoes) {
  const Fault whole(plane, 6371e3);
  for (const double lon : {141.5, 142.2, 142.9}) {
    double sum = 0;
    for (const io::FaultRecord& part : whole.divided(5, 3)) sum += Fault(part, 6371e3).uplift(lon, 38.3);
    EXPECT_NEAR(sum, whole.uplift(lon, 38.3), 2e-3);
  }
}

TEST(Nonnegative, HoldsAtZeroWhatWouldFallBelowIt) {
  detail::SymmetricMatrix a(3);
  a(0, 0) = a(1, 1) = a(2, 2) = 2;
  a(1, 0) = a(2, 1) = 1;
  for (const double guess : {0.0, 1.0}) {
    EXPECT_THAT(detail::solve_nonnegative(a, std::vector{4.0, 1.0, 2.0}, std::vector(3, guess)),
                Pointwise(DoubleNear(1e-12), {2.0, 0.0, 1.0}));
  }
}

/// The one fault makes a wave twice as long as the record's.
TEST(SlipFit, HoldsACrestWhoseShapeItCannotMake) {
  Waveform record;
  for (int k = -30; k <= 30; ++k) {
    const double t = 30.0 * k;
    record.times.push_back(t);
    record.heights.push_back(std::exp(-t * t / 4e4));
    record.responses.push_back({std::exp(-t * t / 16e4)});
  }
  const Fault fault(plane, 6371e3);
  EXPECT_NEAR(fit_slips({&fault, 1}, {&record, 1}, true).slips[0], 1, 0.03);
  EXPECT_NEAR(fit_slips({&fault, 1}, {&record, 1}, false).slips[0], std::sqrt(0.4), 0.05);
}

class Inversion : public CaseTest {
 protected:
  static constexpr const char* sea = R"toml(
model = "shallow_water"
coriolis = true
gauge = [{ name = "a", lon = 144, lat = 39.5 }, { name = "b", lon = 144.2, lat = 36.6 },
         { name = "c", lon = 140.8, lat = 36.2 }, { name = "spare", lon = 142.5, lat = 40.1 }]
compute.tune = false
time.end = "40 min"
output = { every = "40 min", gauges_every = 20, report = false }
[grid]
lon = [139.5, 145.5]
lat = [35.5, 40.5]
cells = [54, 56]
bathymetry = "max(-5000, 300 - 1500 * (lon - 139.5))"
)toml";
  static constexpr const char* guess =
      "fault={lon=142, lat=38, depth=8e3, strike=20, dip=20, rake=90, slip=1, length=150e3, width=80e3, "
      "rupture_time=30, rise_time=60, reference='top center'}";
  const std::vector<double> slips = {1, 4, 2, 0, 3, 1.5};

  /// Makes the records, and returns the settings of a case that has three of them.
  Settings observe(Settings settings) {
    std::string table = "lon,lat,depth_m,strike,dip,rake,slip_m,length_m,width_m,t_rup,t_ris,reference\n";
    for (std::size_t k = 0; const io::FaultRecord& part : Fault(plane, 6371e3).divided(3, 2))
      table += fmt::format("{},{},{},20,20,90,{},50e3,40e3,30,60,centroid\n", part.x, part.y, part.depth, slips[k++]);
    write("true.csv", table);
    Settings truth = settings;
    truth.emplace_back("faults=true.csv");
    run(write("case.toml", sea), truth, "truth");
    settings.insert(settings.end(), {guess, "invert.subfaults=[3, 2]"});
    for (int k = 0; k < 3; ++k) settings.push_back(fmt::format("gauge[{}].observed=truth/gauges.csv", k));
    return settings;
  }

  RunSummary invert(const Settings& settings, RunRequest::Earlier earlier = RunRequest::Earlier::refuse) {
    CaseFile file = CaseFile::read(folder / "case.toml", settings);
    return invert_case(file, {.folder = folder / "out", .earlier = earlier}, [](const std::string&) {});
  }

  void expect_the_truth() {
    std::vector<double> fitted;
    for (const io::FaultRecord& fault : io::read_faults({folder / "out/faults.csv"}, true))
      fitted.push_back(fault.slip);
    EXPECT_THAT(fitted, Pointwise(DoubleNear(0.1), slips));
    const std::vector<double> made = gauges("truth").columns[3];
    EXPECT_THAT(gauges().columns[3], Pointwise(DoubleNear(0.03 * std::ranges::max(made)), made));
  }
};

TEST_F(Inversion, RecoversTheSlipAndPredictsAnotherGauge) {
  const Settings settings = observe({});
  invert(settings);
  expect_the_truth();
  const std::string table = contents("out/faults.csv");
  EXPECT_THAT([&] { invert(settings); }, testing::ThrowsMessage<Error>(HasSubstr("already exists")));
  EXPECT_EQ(invert(settings, RunRequest::Earlier::resume).steps, 0);
  EXPECT_EQ(contents("out/faults.csv"), table);
}

TEST_F(Inversion, TakesInDispersionAndItsFilter) {
  invert(observe({"dispersion=true"}));
  expect_the_truth();
}

TEST_F(Inversion, WhatCannotBeFittedIsRefused) {
  write("case.toml", sea);
  write("record.csv", "time,eta\n0,0\n900,0.2\n");
  write("column.csv", "time,eta\n0,4000\n900,4000.2\n");
  create_directories(folder / "out");
  write("out/faults.csv",
        "lon,lat,depth_km,strike,dip,rake,slip_m,length_km,width_km,reference\n142,38,30,0,9,9,1,50,40,centroid\n");
  const char* const observed = "gauge[0].observed=record.csv";
  const std::pair<Settings, const char*> mistakes[] = {
      {{observed}, "no slip to fit"},
      {{guess}, "no record to fit"},
      {{guess, "gauge[0].observed=column.csv"}, "say detide = true"},
      {{guess, observed, "time.end=100"}, "no two rows"},
      {{guess, observed, "invert.subfaults=[100, 100]"}, "10000 subfaults"},
      {{guess, observed, "invert.gauges=b"}, "no gauge called \"b\" has `observed`"},
      {{guess, observed, "initial.u=1"}, "the only source of waves"},
      {{guess, observed, "nest={name='n', lon=[143.8, 144.2], lat=[39.3, 39.7], resolution=0.05}"}, "lies in a nest"},
      {{"faults=out/faults.csv", observed}, "its own input"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { invert(mistake.first, RunRequest::Earlier::overwrite); },
                testing::ThrowsMessage<Error>(HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace shoal::models

#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "io/output/series_file.hpp"
#include "models/run/run.hpp"

namespace shoal::models {

using Settings = std::vector<std::string>;

inline const std::filesystem::path examples = std::filesystem::path(SHOAL_SOURCE_DIR) / "examples";
inline const std::filesystem::path outside_data = std::filesystem::path(SHOAL_SOURCE_DIR) / "../shared/data";

#define SKIP_WITHOUT_OUTSIDE_DATA() \
  if (!std::filesystem::exists(outside_data)) GTEST_SKIP() << "needs " << outside_data

/// A test with a folder of its own, in which it writes and runs cases.
class CaseTest : public testing::Test {
 protected:
  CaseTest();
  ~CaseTest() override;

  std::filesystem::path write(const std::string& name, const std::string& contents) const;
  [[nodiscard]] std::string contents(const std::string& name) const;

  /// Sets up case.toml with this text.
  std::unique_ptr<Simulation> open(const std::string& text, const Settings& settings = {});
  /// Runs a case into the folder `output`.
  RunSummary run(const std::filesystem::path& file, const Settings& settings = {}, const std::string& output = "out",
                 RunRequest request = {.earlier = RunRequest::Earlier::overwrite});
  /// The message with which setting up fails.
  std::string refusal(const std::string& text, const Settings& settings = {});

  [[nodiscard]] io::SeriesColumns gauges(const std::string& output = "out") const;
  /// All of a variable of fields.nc, with NaN where it is missing.
  [[nodiscard]] std::vector<double> variable(const std::string& name, const std::string& output = "out") const;

  std::filesystem::path folder;
  std::vector<std::string> warnings;
};

std::vector<double> read(const Simulation& simulation, const std::string& variable);

struct Crest {
  double height = 0, time = 0;
};
Crest highest(const io::SeriesColumns& series, std::size_t column, double until = 1e300);

}  // namespace shoal::models

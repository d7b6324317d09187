// Case files. What follows a NUL byte is a setting from the command line.

#include <cmath>

#include "fuzz.hpp"
#include "models/case/case_file.hpp"

void fuzz(const std::string& bytes) {
  const std::size_t end = bytes.find('\0');
  std::vector<std::string> settings;
  if (end != std::string::npos) settings.push_back(bytes.substr(end + 1));
  allow_refusal([&] {
    const shoal::models::CaseFile file(bytes.substr(0, end), "case.toml", settings);
    for (const std::string& statement : file.statements()) require(!statement.empty());
    for (const auto& gauge : file.root().at("gauge").items()) {
      require(std::isfinite(gauge.at("x").number(shoal::io::Measure::length)));
    }
    file.root().allow({"model", "grid", "gauge"});
  });
}

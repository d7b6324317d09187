#include "models/cases.hpp"

#include <netcdf.h>

#include <cmath>
#include <cstdlib>
#include <fstream>

#include "io/file.hpp"

namespace shoal::models {

CaseTest::CaseTest() {
  std::string name = testing::TempDir() + "shoal case XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("can't make " + name);
  folder = name;
}

CaseTest::~CaseTest() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

std::filesystem::path CaseTest::write(const std::string& name, const std::string& contents) const {
  std::ofstream(folder / name, std::ios::binary) << contents;
  return folder / name;
}

std::string CaseTest::contents(const std::string& name) const {
  return io::read_file(folder / name, 1 << 30, "a result");
}

std::unique_ptr<Simulation> CaseTest::open(const std::string& text, const Settings& settings) {
  return open_simulation(CaseFile(text, folder / "case.toml", settings), Device(),
                         [this](const std::string& warning) { warnings.push_back(warning); });
}

RunSummary CaseTest::run(const std::filesystem::path& file, const Settings& settings, const std::string& output,
                         RunRequest request) {
  request.folder = folder / output;
  request.warn = [this](const std::string& warning) { warnings.push_back(warning); };
  Settings untuned = settings;
  untuned.emplace_back("compute.tune=false");
  return run_case(CaseFile::read(file, untuned), request);
}

std::string CaseTest::refusal(const std::string& text, const Settings& settings) {
  try {
    open(text, settings);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

io::SeriesColumns CaseTest::gauges(const std::string& output) const {
  return io::read_series_file(folder / output / "gauges.csv");
}

std::vector<double> CaseTest::variable(const std::string& name, const std::string& output) const {
  const auto check = [&](int status) {
    if (status != NC_NOERR) throw std::runtime_error(name + ": " + nc_strerror(status));
  };
  int file = 0, id = 0, rank = 0;
  std::array<int, NC_MAX_VAR_DIMS> dimensions{};
  check(nc_open((folder / output / "fields.nc").c_str(), NC_NOWRITE, &file));
  check(nc_inq_varid(file, name.c_str(), &id));
  check(nc_inq_var(file, id, nullptr, nullptr, &rank, dimensions.data(), nullptr));
  std::size_t count = 1;
  for (std::size_t k = 0, length = 0; k < static_cast<std::size_t>(rank); ++k, count *= length) {
    check(nc_inq_dimlen(file, dimensions[k], &length));
  }
  std::vector<double> values(count);
  check(nc_get_var_double(file, id, values.data()));
  double fill = NAN;
  if (nc_get_att_double(file, id, "_FillValue", &fill) == NC_NOERR) std::ranges::replace(values, fill, double{NAN});
  check(nc_close(file));
  return values;
}

std::vector<double> read(const Simulation& simulation, const std::string& variable) {
  return simulation.read(variable, 0).to_vector();
}

Crest highest(const io::SeriesColumns& series, std::size_t column, double until) {
  Crest crest{-1e300, 0};
  for (std::size_t k = 0; k < series.times.size() && series.times[k] <= until; ++k) {
    if (series.columns[column][k] > crest.height) crest = {series.columns[column][k], series.times[k]};
  }
  return crest;
}

}  // namespace shoal::models

// The records that a case names: observations, and what drives it.
#include <fmt/core.h>

#include "io/date.hpp"
#include "models/case/settings.hpp"
#include "models/shallow_water/case.hpp"

namespace shoal::models {
namespace {

/// A date, or a time from the start.
double read_moment(const Entry& entry, const std::optional<double>& start) {
  if (!io::is_date(entry.text())) return entry.number(io::Measure::time);
  if (!start) entry.refuse("is a date, so the run needs one too, as in start = 2011-03-11T05:46:24Z under [time]");
  return read_date(entry) - *start;
}

io::SeriesSource series_source(const Entry& entry, Words other_keys, io::Measure measure) {
  other_keys.insert(other_keys.begin(), {"column", "units", "from", "to", "utc_offset"});
  if (measure == io::Measure::length) other_keys.emplace_back("detide");
  const TimeSettings time = read_time(entry.root());
  io::SeriesSource source{
      .file = entry.text_file(other_keys), .measure = measure, .start = time.start, .end = time.end};
  if (const auto column = entry.find("column")) source.column = column->text();
  if (is_from_a_run(source.file.path)) source.units = "m";  // Even for a gauge called "Ft Point".
  if (const auto units = entry.find("units")) source.units = units->text();
  if (const auto offset = entry.find("utc_offset")) {
    source.utc_offset = offset->within(-14 * 3600, 14 * 3600, io::Measure::time);
    if (*source.utc_offset != 0 && std::abs(*source.utc_offset) < 900)
      offset->refuse(R"(needs its unit, as in "-5 h")");
  }
  if (const auto from = entry.find("from")) source.from = read_moment(*from, time.start);
  if (const auto to = entry.find("to")) source.to = read_moment(*to, time.start);
  if (source.from >= source.to) entry.at("to").refuse("must be later than `from`");
  if (const auto detide = entry.find("detide")) source.detide = detide->flag();
  return source;
}

}  // namespace

bool is_from_a_run(const std::filesystem::path& file) {
  return file.filename() == "gauges.csv" && exists(file.parent_path() / "fields.nc");
}

io::Series read_series(const Entry& entry, const std::string& hint, Words other_keys, io::Measure measure) {
  io::SeriesSource source = series_source(entry, std::move(other_keys), measure);
  source.hint = hint;
  return entry.blame([&] { return io::read_series(source); });
}

report::Observation read_observation(const Entry& entry, const std::string& gauge, double sea_level, const Warn& warn) {
  io::SeriesSource source = series_source(entry, {"label"}, io::Measure::length);
  source.hint = gauge;
  source.mean_level = sea_level;
  report::Observation observation{gauge, entry.blame([&] { return io::read_series(source); })};
  if (const auto label = entry.find("label")) observation.label = label->text();
  const std::vector<double>& times = observation.series.times;
  if (source.start && (times.back() < 0 || times.front() > source.end)) {
    warn(fmt::format("{} runs from {} to {} UTC, outside the run", source.file.path.string(),
                     io::date_text(*source.start + times.front()), io::date_text(*source.start + times.back())));
  }
  return observation;
}

}  // namespace shoal::models

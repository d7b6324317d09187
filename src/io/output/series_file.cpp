#include "io/output/series_file.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <utility>

#include "io/table/table_layout.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

/// Whether a spreadsheet would run this as a formula. A leading apostrophe is guarded too, so that guards can be
/// undone.
bool needs_guard(std::string_view name) {
  const std::size_t first = name.find_first_not_of(' ');
  return first != std::string_view::npos && std::string_view("=+-@\t\r\n'").find(name[first]) != std::string_view::npos;
}

std::string csv_cell(const std::string& name) {
  std::string guarded = needs_guard(name) ? "'" + name : name;
  if (guarded.find_first_of(",;\"\t\r\n") == std::string::npos && trim(guarded) == guarded) return guarded;
  std::string cell = "\"";
  for (const char c : guarded) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string header_for(const std::vector<std::string>& names) {
  std::string header = "time";
  for (const std::string& name : names) header += ',' + csv_cell(name);
  return header + '\n';
}

}  // namespace

SeriesFile::SeriesFile(OutputFile file, std::size_t columns, bool double_precision, std::int64_t rows)
    : file_(std::move(file)), columns_(columns), double_precision_(double_precision), rows_(rows) {}

SeriesFile SeriesFile::create(const std::filesystem::path& file, const std::vector<std::string>& names,
                              bool double_precision) {
  replace_file(file, header_for(names));
  return {OutputFile(file), names.size(), double_precision, 0};
}

SeriesFile SeriesFile::resume(const std::filesystem::path& file, const std::vector<std::string>& names,
                              bool double_precision, std::int64_t rows) {
  const std::string text = read_start(file, UINT64_MAX), header = header_for(names);
  if (!text.starts_with(header)) {
    fail("{}: its columns are not those of this case; resume with the case as it was, or start again", file.string());
  }
  std::size_t end = header.size();
  for (std::int64_t row = 0; row < rows; ++row) {
    end = text.find('\n', end) + 1;
    if (end == 0)
      fail("{}: it has {} rows and the checkpoint counts {}; start the run again", file.string(), row, rows);
  }
  OutputFile output(file);
  output.truncate(end);
  return {std::move(output), names.size(), double_precision, rows};
}

void SeriesFile::append(std::span<const double> times, std::span<const double> values) {
  if (values.size() != times.size() * columns_) internal_error("rows of a series have the wrong length");
  std::string text;
  const auto out = std::back_inserter(text);
  for (std::size_t row = 0; row < times.size(); ++row) {
    fmt::format_to(out, "{:.15g}", times[row]);  // Few enough digits that 3 times 0.1 is 0.3.
    for (const double value : values.subspan(row * columns_, columns_)) {
      text += ',';
      if (std::isnan(value)) continue;
      if (double_precision_) {
        fmt::format_to(out, "{}", value);
      } else {
        fmt::format_to(out, "{}", static_cast<float>(value));
      }
    }
    text += '\n';
  }
  file_.append(text);
  rows_ += std::ssize(times);
}

SeriesColumns read_series_file(const std::filesystem::path& file) {
  const std::string text = read_start(file, UINT64_MAX);
  std::string_view rest = std::string_view(text).substr(0, text.rfind('\n') + 1);  // Whole rows only.
  Cells cells;
  if (!take_row(rest, ',', text.size(), cells) || cells.front() != "time") {
    fail("{}: it doesn't start with the column \"time\"", file.string());
  }
  SeriesColumns series;
  for (std::size_t i = 1; i < cells.size(); ++i)
    series.names.push_back(cells[i].substr(cells[i].starts_with('\'') ? 1 : 0));
  series.columns.resize(series.names.size());
  while (!rest.empty()) {
    const bool whole = take_row(rest, ',', text.size(), cells) && cells.size() == series.names.size() + 1;
    const double time = parse_number(cells.front()).value_or(NAN);
    if (!whole || std::isnan(time)) fail("{}: row {} is damaged", file.string(), series.times.size() + 1);
    series.times.push_back(time);
    for (std::size_t i = 1; i < cells.size(); ++i)
      series.columns[i - 1].push_back(parse_number(cells[i]).value_or(NAN));
  }
  return series;
}

}  // namespace shoal::io

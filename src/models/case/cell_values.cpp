#include "models/case/cell_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "models/case/formula.hpp"

namespace shoal::models {
namespace {

/// Each key has noise of its own.
std::uint64_t seed_for(const Entry& entry, std::uint64_t seed) {
  for (const char letter : entry.name()) seed = seed * 131 + static_cast<unsigned char>(letter);
  return seed;
}

std::vector<double> evaluate(const Entry& entry, const CellContext& context) {
  const io::Lattice& cells = context.cells;
  const std::array<std::string_view, 6> names = {"x", "y", "z", "t", "lon", "lat"};
  const Formula formula =
      entry.blame([&] { return Formula(entry.text(), std::span(names).first(cells.geographic ? 6 : 4)); });
  const auto columns = static_cast<std::size_t>(formula.is_constant() ? 1 : cells.columns());
  const auto rows = static_cast<std::size_t>(formula.is_constant() ? 1 : cells.rows());

  std::vector<double> x(columns), values(rows * columns);
  for (std::size_t i = 0; i < columns; ++i) x[i] = cells.x.at(cells.columns_west + static_cast<std::int64_t>(i));
  const std::array<double, 1> zero = {0};
  for (std::size_t j = 0; j < rows; ++j) {
    const std::int64_t on_grid = cells.rows_south + static_cast<std::int64_t>(j);
    const std::array<double, 1> y = {cells.y.at(on_grid)};
    std::span<const double> z = context.ground.empty() ? zero : context.ground;
    if (z.size() > 1) z = z.subspan(j * columns, columns);
    const std::span<double> row = std::span(values).subspan(j * columns, columns);
    formula.evaluate(std::array<std::span<const double>, 6>{x, y, z, zero, x, y}, row, seed_for(entry, context.seed),
                     on_grid * cells.x.count + cells.columns_west);
    const auto bad = std::ranges::find_if(row, [](double value) { return !std::isfinite(value); });
    if (bad != row.end()) {
      entry.refuse(fmt::format("the formula gives {} at ({:g}, {:g})", *bad, *(x.begin() + (bad - row.begin())), y[0]));
    }
  }
  return values;
}

}  // namespace

bool names_files(const Entry& entry) {
  if (!entry.is(Value::Kind::text)) return entry.is(Value::Kind::list) || entry.is(Value::Kind::table);
  std::error_code ignored;
  if (std::filesystem::is_regular_file(entry.path(), ignored)) return true;
  // No formula ends as a file's name does, in a point and a word; but "1.e3" is a number.
  const std::string suffix = entry.path().extension().string();
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  return suffix.size() > 2 && is_letter(suffix[1]) && is_letter(suffix[2]) &&
         std::all_of(suffix.begin() + 1, suffix.end(), [](unsigned char c) { return std::isalnum(c) != 0; });
}

io::RasterSource read_raster_source(const Entry& entry) {
  const io::TextFile file = entry.text_file({"variable", "positive", "units", "fill"});
  io::RasterSource source{.file = file.path, .encoding = file.encoding};
  if (const auto variable = entry.find("variable")) source.variable = variable->text();
  if (const auto positive = entry.find("positive")) source.positive_down = positive->choice({"up", "down"}) == 1;
  if (const auto units = entry.find("units")) source.units = units->text();
  if (const auto fill = entry.find("fill")) source.fill = fill->number();
  return source;
}

std::vector<io::RasterSource> read_raster_sources(const Entry& entry) {
  std::vector<io::RasterSource> sources;
  for (const Entry& item : entry.items()) sources.push_back(read_raster_source(item));
  if (sources.empty()) entry.refuse("lists no file");
  return sources;
}

std::vector<double> read_cell_values(const Entry& entry, CellContext& context, const io::SampleOptions& options) {
  if (names_files(entry)) {
    const std::vector<io::RasterSource> sources = read_raster_sources(entry);
    return entry.blame([&] { return io::sample_rasters(sources, context.cells, options, context.crs); });
  }
  if (const auto quantity = entry.constant(options.measure)) return {*quantity};
  return evaluate(entry, context);
}

}  // namespace shoal::models

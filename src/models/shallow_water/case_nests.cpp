// The nests of a case.
#include <fmt/core.h>

#include <algorithm>

#include "io/text.hpp"
#include "models/shallow_water/case.hpp"

namespace shoal::models {
namespace {

/// It names a folder beside the run's files.
std::string read_name(const Entry& entry) {
  const std::string& name = entry.text();
  const auto is_barred = [](unsigned char c) { return c < ' ' || c == 0x7F || c == '/' || c == '\\'; };
  if (name.empty() || name.size() > 100 || name[0] == '.' || std::ranges::any_of(name, is_barred))
    entry.refuse("names the nest's folder, so it takes 1 to 100 characters, with no slash, and no point at the start");
  if (io::is_among(io::lower_case(std::filesystem::path(name).extension().string()), "|.nc|.csv|.html|.bin|.png|.tif|"))
    entry.refuse("names the nest's folder, so it can't end as the run's files do");
  return name;
}

ShallowWater::Nest read_nest(const Entry& table, const Grid& grid) {
  const bool sphere = grid.geometry().radius > 0, is_line = grid.axes().size() == 1;
  const std::string_view x = sphere ? "lon" : "x", y = sphere ? "lat" : "y";
  if (const auto wrong = table.find(sphere ? "x" : "lon"))
    wrong->refuse(fmt::format("a nest gives its edges as the grid does, by {} and {}", x, y));
  table.allow(is_line ? Words{"name", x, "resolution", "equations"} : Words{"name", x, y, "resolution", "equations"});

  const io::Measure measure = sphere ? io::Measure::angle : io::Measure::length;
  const auto edges = [&](std::string_view key) {
    const auto [lower, upper] = read_extent(table.at(key), measure, key == "lon");
    return std::array{lower, upper};
  };
  ShallowWater::Nest nest{.name = read_name(table.at("name")), .x = edges(x)};
  if (!is_line) nest.y = edges(y);
  const std::vector<Entry> sizes = table.at("resolution").items();
  if (sizes.empty() || sizes.size() > grid.axes().size())
    table.at("resolution").refuse("must be one size, or one for each axis");
  nest.resolution = {sizes.front().positive(measure), sizes.back().positive(measure)};
  if (const auto entry = table.find("equations"))
    nest.equations = static_cast<ShallowWater::Equations>(entry->choice({"linear", "nonlinear"}));
  return nest;
}

}  // namespace

void read_nests(const Entry& root, ShallowWaterCase& into) {
  const auto tables = root.find("nest");
  for (const Entry& table : tables ? tables->items() : std::vector<Entry>())
    into.setup.nests.push_back(read_nest(table, into.grid));
  into.grids = tables.value_or(root).blame([&] { return ShallowWater::lay_out(into.grid, into.setup); });
}

}  // namespace shoal::models

// Which results a case asks for.
#include <algorithm>

#include "io/output/geotiff.hpp"
#include "models/shallow_water/case.hpp"

namespace shoal::models {
namespace {

std::vector<std::string> read_choices(const Entry& list, const Words& words) {
  std::vector<std::string> chosen;
  for (const Entry& item : list.items()) {
    const std::string word(words[item.choice(words)]);
    if (std::ranges::count(chosen, word) == 0) chosen.push_back(word);
  }
  return chosen;
}

}  // namespace

void read_results(const Entry& root, ShallowWaterCase& into) {
  const Entry table =
      root.section("output", {"every", "gauges_every", "checkpoint_every", "fields", "geotiff", "report"});
  if (const auto fields = table.find("fields")) into.fields = read_choices(*fields, {"elevation", "u", "v"});
  const auto maps = table.find("geotiff");
  if (!maps) return;
  into.geotiffs = read_choices(*maps, {"bathymetry", "max_elevation", "arrival_time", "max_depth", "max_speed"});
  if (into.geotiffs.empty()) return;
  if (into.cells.x.count < 2 || into.cells.y.count < 2) maps->refuse("a map needs two cells or more along x and y");
  for (const std::string& name : into.geotiffs) {
    if ((name == "max_depth" || name == "max_speed") && !into.has(ShallowWater::Equations::nonlinear))
      maps->refuse("only the nonlinear equations keep " + name + "; choose those, or add a nest");
  }
  maps->blame(io::require_geotiff);
}

}  // namespace shoal::models

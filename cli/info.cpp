#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "commands.hpp"
#include "io/raster/raster.hpp"
#include "io/text.hpp"

namespace shoal::cli {
namespace {

void print_json(const io::RasterHeader& header, const io::RasterSummary& summary) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  const io::Lattice& lattice = header.lattice;
  const Json json = {{"nx", lattice.x.count},       {"ny", lattice.y.count},
                     {"x0", lattice.x.first},       {"y0", lattice.y.first},
                     {"dx", lattice.x.step},        {"dy", lattice.y.step},
                     {"min", or_null(summary.min)}, {"max", or_null(summary.max)},
                     {"missing", summary.missing},  {"north_west", or_null(summary.north_west)},
                     {"units", header.units},       {"format", header.format},
                     {"variable", header.variable}, {"crs", header.crs.name}};
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_text(const io::RasterHeader& header, const io::RasterSummary& summary) {
  const auto row = [](std::string_view name, const std::string& text) { fmt::print("{:<12}{}\n", name, text); };
  const auto value = [](std::optional<double> number) { return number ? fmt::format("{:.8g}", *number) : "missing"; };
  const io::Lattice& lattice = header.lattice;
  row("format", header.format);
  if (!header.variable.empty()) row("variable", io::quote(header.variable));
  row("nx, ny", fmt::format("{}, {}", lattice.x.count, lattice.y.count));
  row("x0, y0", fmt::format("{:.10g}, {:.10g}", lattice.x.first, lattice.y.first));
  row("dx, dy", fmt::format("{:.10g}, {:.10g}", lattice.x.step, lattice.y.step));
  row("extent", io::describe_extent(lattice));
  if (!header.crs.name.empty()) row("crs", header.crs.name);
  row("min, max", value(summary.min) + ", " + value(summary.max));
  row("missing", fmt::format("{} of {}", summary.missing, lattice.size()));
  row("north_west", value(summary.north_west));
  row("units", (header.units.empty() ? "not stated" : io::quote(header.units)) +
                   (header.positive == io::Positive::down ? ", positive down" : ""));
}

}  // namespace

int info_command(const InfoOptions& options) {
  const auto raster = io::open_raster(options.raster, options.variable, options.encoding);
  (options.json ? print_json : print_text)(raster->header(), io::summarize(*raster));
  return exit_done;
}

}  // namespace shoal::cli

#include "report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace shoal::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* columns = "{:<17}{:>14}{:>9}{:>11}{:>11} {:<8}{:>8}{:>9}{:>9}{:>9}{:>9}{:>9}  {}\n";

double gigacells_per_s(const Result& result) {
  return static_cast<double>(result.cells.count() * result.steps) / result.ms / 1e6;
}

std::string cells_text(const Shape& cells) {
  std::string text;
  for (const std::int64_t length : cells) text += (text.empty() ? "" : "x") + std::to_string(length);
  return text;
}

std::string time_text(double ms) { return fmt::format("{:.{}f}", ms, ms < 0.1 ? 5 : ms < 10 ? 3 : 1); }

Json to_json(const Result& result) {
  Json json{{"workload", result.workload}, {"ms", nullptr}, {"plain_ms", nullptr}, {"error", nullptr}};
  if (!result.failure.empty()) json["failure"] = result.failure;
  if (result.ms == 0) return json;
  json["ms"] = result.ms;
  json["error"] = result.error;
  if (result.baseline_ms) {
    json["plain_ms"] = *result.baseline_ms;
    json["baseline"] = result.baseline;
  }
  if (result.untuned_ms) json["untuned_ms"] = *result.untuned_ms;
  json["cells"] = std::vector(result.cells.begin(), result.cells.end());
  json["steps"] = result.steps;
  json["gcell_per_s"] = gigacells_per_s(result);
  json["gb_per_s"] = result.bytes / result.ms / 1e6;
  json["launches"] = result.launches;
  json["prepare_seconds"] = result.prepare_seconds;
  json["plan"] = result.plan;
  return json;
}

}  // namespace

std::string table_head(const Device& device, double copy_gb_per_s) {
  return fmt::format("{}: {}; a copy moves {:.1f} GB/s\n\n", device.name(), device.hardware(), copy_gb_per_s) +
         fmt::format(columns, "workload", "cells", "steps", "ms", "baseline", "", "speed-up", "Gcell/s", "of copy",
                     "launches", "prepare", "error", "plan");
}

std::string table_row(const Result& r, double copy_gb_per_s) {
  if (r.ms == 0) return fmt::format("{:<17}FAILED: {}\n", r.workload, r.failure);
  const bool is_workload = r.baseline_ms.has_value();
  const auto figure = [&](const std::string& text) { return is_workload ? text : "-"; };
  const double baseline_ms = r.baseline_ms.value_or(0);
  std::string notes = r.plan;
  if (r.untuned_ms) notes += fmt::format("; untuned {} ms", time_text(*r.untuned_ms));
  if (!r.failure.empty()) notes += "; FAILED: " + r.failure;
  return fmt::format(columns, r.workload, cells_text(r.cells), r.steps, time_text(r.ms), figure(time_text(baseline_ms)),
                     r.baseline, figure(fmt::format("{:.2f}", baseline_ms / r.ms)),
                     figure(fmt::format("{:.2f}", gigacells_per_s(r))),
                     figure(fmt::format("{:.0f}%", r.bytes / r.ms / 1e4 / copy_gb_per_s)), r.launches,
                     figure(fmt::format("{:.2f} s", r.prepare_seconds)), fmt::format("{:.1e}", r.error), notes);
}

std::string to_json(const Device& device, double copy_gb_per_s, const std::vector<Result>& results) {
  Json json{{"version", 1},
            {"device", device.name()},
            {"hardware", device.hardware()},
            {"copy_gb_per_s", copy_gb_per_s},
            {"results", Json::array()}};
  for (const Result& result : results) json["results"].push_back(to_json(result));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace shoal::bench

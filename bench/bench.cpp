#include "bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "report.hpp"
#include "studies.hpp"

namespace shoal::bench {
namespace {

/// Something to time, which gives one row.
struct Entry {
  std::string name;
  std::string group;
  std::string summary;
  std::function<Result(const Request&, const Device&)> measure;
};

Result measure_as_asked(const Definition& definition, const Request& request, const Device& device) {
  const Sizes sizes = sizes_for(request, device);
  if (!request.untuned) return measure(definition, device, sizes, request.options);
  Options without_tuning = request.options;
  without_tuning.tune = false;
  Result untuned = measure(definition, device, sizes, without_tuning);
  if (!untuned.failure.empty()) return untuned;
  Result result = measure(definition, device, sizes, request.options);
  result.untuned_ms = untuned.ms;
  return result;
}

std::vector<Entry> every_entry() {
  std::vector<Entry> entries;
  for (const Definition& definition : definitions()) {
    entries.push_back(
        {definition.name, definition.group, definition.summary,
         [&](const Request& r, const Device& device) { return measure_as_asked(definition, r, device); }});
  }
  entries.push_back({"cached_statement", "statements", "A small statement outside compile()",
                     [](const Request&, const Device& device) { return measure_cached_statement(device); }});
  entries.push_back({"new_statement", "statements", "A statement whose kernel must be compiled",
                     [](const Request&, const Device& device) { return measure_new_statement(device); }});
  return entries;
}

std::vector<Entry> chosen_entries(const std::vector<std::string>& names) {
  const std::vector<Entry> entries = every_entry();
  std::vector<Entry> chosen;
  for (const std::string& name : names.empty() ? std::vector<std::string>{"standard"} : names) {
    const std::size_t before = chosen.size();
    std::ranges::copy_if(entries, std::back_inserter(chosen), [&](const Entry& entry) {
      return entry.name == name || entry.group == name || (name == "all" && entry.group != "sizes");
    });
    if (chosen.size() == before) refuse_unknown_workload(name);
  }
  return chosen;
}

void print_list() {
  std::vector<Entry> entries = every_entry();
  std::ranges::stable_sort(entries, {},
                           [](const Entry& entry) { return entry.group == "standard" ? "" : entry.group; });
  fmt::print("{:<12}{:<18}{}\n", "group", "workload", "what");
  for (const Entry& entry : entries) fmt::print("{:<12}{:<18}{}\n", entry.group, entry.name, entry.summary);
  for (const Study& study : studies) fmt::print("{:<12}{:<18}{}\n", "(alone)", study.name, study.summary);
}

/// Null if the request is for workloads.
const Study* study_in(const Request& request) {
  for (const Study& study : studies) {
    if (std::ranges::count(request.workloads, study.name) == 0) continue;
    if (request.workloads.size() > 1) throw Error(std::string(study.name) + " runs alone; name nothing beside it");
    if (request.json) throw Error(std::string(study.name) + " has no JSON; `shoal devices` and `shoal explain` have");
    return &study;
  }
  return nullptr;
}

/// By the faster of plain code and Shoal.
double copy_gb_per_s(const Device& device, Sizes sizes) {
  const Result copy = measure(definition("copy"), device, sizes, {.tune = false});
  return copy.bytes / std::min(copy.ms, copy.baseline_ms.value_or(copy.ms)) / 1e6;
}

}  // namespace

int run(const Request& request) {
  if (request.list) {
    print_list();
    return 0;
  }
  const Device device = request.device.empty() ? Device() : Device(request.device);
  if (const Study* study = study_in(request)) return study->run(request, device);
  const std::vector<Entry> entries = chosen_entries(request.workloads);
  std::FILE* const table = request.json ? stderr : stdout;
  const auto show = [&](const std::string& text) {
    std::fputs(text.c_str(), table);
    std::fflush(table);
  };

  const double bandwidth = copy_gb_per_s(device, sizes_for(request, device));
  show(table_head(device, bandwidth));
  std::vector<Result> results;
  for (const Entry& entry : entries) {
    try {
      results.push_back(entry.measure(request, device));
    } catch (const std::exception& error) {
      results.push_back({.workload = entry.name, .failure = error.what()});
    }
    show(table_row(results.back(), bandwidth));
  }
  if (request.json) std::fputs(to_json(device, bandwidth, results).c_str(), stdout);
  return std::ranges::all_of(results, [](const Result& result) { return result.failure.empty(); }) ? 0 : 1;
}

}  // namespace shoal::bench

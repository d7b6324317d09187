#include "models/invert/invert.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/file.hpp"
#include "models/case/settings.hpp"
#include "models/invert/responses.hpp"
#include "models/invert/slip_fit.hpp"
#include "models/run/results.hpp"
#include "models/shallow_water/nest_setup.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace shoal::models {
namespace {

using Earlier = RunRequest::Earlier;
using Findings = std::vector<std::pair<std::string, std::string>>;
using Announce = std::function<void(const std::string&)>;

constexpr const char* faults_name = "faults.csv";
/// The fit takes time like the cube of their number.
constexpr std::int64_t max_subfaults = 2000;

Entry settings_of(const Entry& root) { return root.section("invert", {"subfaults", "gauges", "hold_crests"}); }

/// Each slips by a metre.
std::vector<Fault> read_subfaults(const Entry& root, const ShallowWaterCase& model) {
  if (model.faults.empty()) root.refuse("there is no slip to fit; give the planes as [[fault]] or `faults`");
  std::int64_t along = 1, down = 1;
  const auto entry = settings_of(root).find("subfaults");
  if (entry) {
    const std::vector<Entry> counts = entry->items();
    if (counts.size() != 2) entry->refuse("must be two numbers, along the strike and down the dip, as in [9, 2]");
    along = counts[0].whole(1, max_subfaults);
    down = counts[1].whole(1, max_subfaults);
  }
  if (const std::int64_t count = along * down * std::ssize(model.faults); count > max_subfaults)
    entry.value_or(root).refuse(
        fmt::format("that makes {} subfaults, and at most {} can be fitted", count, max_subfaults));
  std::vector<Fault> subfaults;
  for (const Fault& fault : model.faults) {
    for (io::FaultRecord& part : fault.divided(along, down)) {
      part.slip = 1;
      subfaults.emplace_back(part, model.grid.geometry().radius);
    }
  }
  return subfaults;
}

void require_faults_alone(const Entry& root, const ShallowWater::Setup& setup) {
  const auto refuse = [&](std::string_view key) {
    root.at(key).refuse(
        "the fit takes the faults for the only source of waves; leave this out, and add it to a run with the fitted "
        "faults.csv");
  };
  if (root.find("dtopo")) refuse("dtopo");
  if (setup.rain) refuse("rain");
  if (!setup.elevation.empty() || !setup.u.empty() || !setup.v.empty()) refuse("initial");
  if (std::ranges::any_of(std::array{&setup.west, &setup.east, &setup.south, &setup.north},
                          [](const auto* edge) { return is_forced(*edge); }))
    refuse("boundary");
}

struct Target {
  std::string name;
  std::size_t gauge;
  Waveform waveform;
};

/// The part of a record within the run, above still water.
Waveform waveform_of(const report::Observation& observation, double end, double sea_level) {
  Waveform waveform;
  const auto& [times, values] = observation.series;
  for (std::size_t k = 0; k < times.size(); ++k) {
    if (times[k] < 0 || times[k] > end) continue;
    waveform.times.push_back(times[k]);
    waveform.heights.push_back(values[k] - sea_level);
  }
  const std::string name = io::quote(observation.column);
  if (waveform.times.size() < 2) fail("the record of {} has no two rows between 0 and the end, at {:g} s", name, end);
  const auto [low, high] = std::ranges::minmax(waveform.heights);
  if (std::max(low, -high) > std::max((high - low) / 2, 0.05)) {
    fail("the record of {} lies between {:.4g} and {:.4g} m, off the sea_level of {:g} m; say detide = true", name,
         low + sea_level, high + sea_level, sea_level);
  }
  return waveform;
}

/// The levels that are added round a nest only lead up to it.
bool is_in_a_nest(const ShallowWaterCase& model, const io::Site& site) {
  const std::string& finest = model.grids[finest_under(model.grids, {site.x, site.y})].name;
  return std::ranges::count(model.setup.nests, finest, &ShallowWater::Nest::name) > 0;
}

std::vector<Target> read_targets(const Entry& root, const ShallowWaterCase& model, double end) {
  const auto chosen = settings_of(root).find("gauges");
  std::vector<std::string> names;
  for (const Entry& item : chosen ? chosen->items() : std::vector<Entry>()) {
    if (std::ranges::count(model.observations, names.emplace_back(item.text()), &report::Observation::column) == 0)
      item.refuse(fmt::format("no gauge called {} has `observed`", io::quote(item.text())));
  }
  std::vector<Target> targets;
  for (const report::Observation& observation : model.observations) {
    const std::string& name = observation.column;
    if (chosen && std::ranges::count(names, name) == 0) continue;
    const auto site = std::ranges::find(model.gauges, name, &io::Site::name);
    if (is_in_a_nest(model, *site)) {
      root.refuse(
          fmt::format("the gauge {} lies in a nest, but the fit uses the outermost grid alone; list the gauges in open "
                      "water as invert.gauges",
                      io::quote(name)));
    }
    targets.push_back({name, static_cast<std::size_t>(site - model.gauges.begin()),
                       root.blame([&] { return waveform_of(observation, end, model.setup.sea_level); })});
  }
  if (targets.empty()) root.refuse("there is no record to fit; give a [[gauge]] its `observed`");
  return targets;
}

/// It also drops the samples from before any wave can come, which only show how the earthquake shook the gauge.
void add_responses(Target& target, const Response& response, std::span<const Fault> faults) {
  auto& [times, heights, responses] = target.waveform;
  std::vector<double> reach;
  for (const double time : times) {
    std::vector<double>& row = responses.emplace_back();
    double& sum = reach.emplace_back();
    for (std::size_t k = 0; k < faults.size(); ++k) sum += std::abs(row.emplace_back(response.at(time, k, faults[k])));
  }
  const double faint = std::ranges::max(reach) / 100;
  const auto early = std::ranges::find_if(reach, [&](double sum) { return sum > faint; }) - reach.begin();
  if (std::ssize(times) - early < 2)
    fail("no wave can reach the gauge {} by {:g} s, where its record ends; is it on land?", io::quote(target.name),
         times.back());
  times.erase(times.begin(), times.begin() + early);
  heights.erase(heights.begin(), heights.begin() + early);
  responses.erase(responses.begin(), responses.begin() + early);
}

std::string table_of(std::span<const Fault> faults, const std::vector<double>& slips, bool is_sphere) {
  std::string text =
      fmt::format("{},depth_m,strike,dip,rake,slip_m,length_m,width_m,rupture_time,rise_time,rigidity_gpa,reference\n",
                  is_sphere ? "lon,lat" : "x,y");
  for (std::size_t k = 0; k < faults.size(); ++k) {
    const io::FaultRecord& f = faults[k].record();
    const std::array row = {f.x,      f.y,      f.depth, f.strike,       f.dip,       f.rake,
                            slips[k], f.length, f.width, f.rupture_time, f.rise_time, f.rigidity / 1e9};
    text += fmt::format("{:.9g},{}\n", fmt::join(row, ","), f.reference);
  }
  return text;
}

void protect(const CaseFile& file, const RunRequest& request) {
  if (const auto key = key_that_reads(file, request.folder / faults_name)) {
    fail("the fit would write over {}, which is its own input ({}); choose another --output, or rename the input",
         (request.folder / faults_name).string(), *key);
  }
  if (request.earlier == Earlier::overwrite) return;
  for (const char* name : {faults_name, Results::fields_name, Results::checkpoint_name}) {
    if (std::error_code absent; exists(request.folder / name, absent))
      fail("{} already exists; replace it with --overwrite, or choose another --output",
           (request.folder / name).string());
  }
}

Findings fit_source(const CaseFile& file, const RunRequest& request, const Announce& announce) {
  const Interruptible interruptible(request.wants_stop);
  const Entry root = file.root();
  if (root.at("model").choice({"shallow_water", "ocean"}) != 0)
    root.at("model").refuse("only shallow water has faults to fit");
  protect(file, request);
  ShallowWaterCase model = read_shallow_water(file, request.device, [](const std::string&) {});  // The run warns.
  protect(file, request);  // Its inputs are known now.
  require_faults_alone(root, model.setup);
  const double end = read_time(root).end;
  const std::vector<Fault> faults = read_subfaults(root, model);
  std::vector<Target> targets = read_targets(root, model, end);
  const auto crests = settings_of(root).find("hold_crests");
  const bool holds_crests = !crests || crests->flag();

  AdjointSea sea(model, faults, read_output(root, end).fields_every);
  std::vector<Waveform> waveforms;
  for (Target& target : targets) {
    announce(fmt::format("Running back from {} ({} of {})", io::printable(target.name), waveforms.size() + 1,
                         targets.size()));
    const double until = target.waveform.times.back();
    const Response response = sea.response(target.gauge, until, [&](double time) {
      if (!request.go_on(time, until)) throw Interrupted();
    });
    add_responses(target, response, faults);
    waveforms.push_back(std::move(target.waveform));
  }
  announce(fmt::format("Fitting {} subfault{}", faults.size(), faults.size() == 1 ? "" : "s"));
  const SlipFit fit = fit_slips(faults, waveforms, holds_crests);
  if (!(std::ranges::max(fit.slips) > 0)) {
    root.refuse(
        "no slip on these faults explains any of the records; check their times, units and spans, and the rake");
  }
  for (std::size_t k = 0; k < targets.size(); ++k) {
    if (fit.explained[k] > 0) continue;
    request.warn(fmt::format(
        "the fit is no nearer to the record of {} than a calm sea is; shorten its span, or divide or move the faults",
        io::quote(targets[k].name)));
  }
  if (std::ranges::max(fit.slips) > 200)
    root.refuse(
        fmt::format("the records take a slip of {:.0f} m; check their units and spans", std::ranges::max(fit.slips)));

  {
    const FolderLock lock(request.folder);
    io::replace_file(request.folder / faults_name, table_of(faults, fit.slips, model.cells.geographic));
  }
  Findings findings = {{"Greatest slip", fmt::format("{:.3g} m", std::ranges::max(fit.slips))},
                       {"Smoothing", fmt::format("as for slips of about {:.2g} m", fit.spread)}};
  for (std::size_t k = 0; k < targets.size(); ++k) {
    findings.emplace_back(
        "Fit at " + io::printable(targets[k].name),
        fmt::format("{:.0f}% of the variance, leaving {:.2g} m rms", 100 * fit.explained[k], fit.misfits[k]));
  }
  return findings;
}

}  // namespace

RunSummary invert_case(CaseFile& file, const RunRequest& request, const Announce& announce) {
  if (request.device.ranks() > 1) fail("a source is fitted on one device; start it without mpirun");
  const std::filesystem::path table = absolute(request.folder / faults_name).lexically_normal();
  std::error_code absent;
  const bool is_fitted = request.earlier == Earlier::resume && exists(table, absent);
  const Findings findings = is_fitted ? Findings() : fit_source(file, request, announce);

  announce("Running the case with that source");
  file.replace("fault", std::nullopt);
  file.replace("faults", table.string());
  RunSummary summary = run_case(file, request);
  summary.findings.insert(summary.findings.end(), findings.begin(), findings.end());
  summary.findings.emplace_back("Slip", (request.folder / faults_name).string());
  return summary;
}

}  // namespace shoal::models

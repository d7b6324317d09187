#include <fmt/core.h>

#include "commands.hpp"
#include "io/file.hpp"
#include "models/run/run.hpp"
#include "support/fail.hpp"
#include "workload.hpp"

namespace shoal::cli {
namespace {

Explanation explain_case(const ExplainOptions& options, const Device& device) {
  constexpr std::int64_t usual_steps = 48;  // Enough for the deepest pass over memory.
  const auto warn = [](const std::string& warning) { fmt::print(stderr, "shoal: warning: {}\n", warning); };
  const auto file = models::CaseFile::read(options.subject, options.settings);
  const std::unique_ptr<models::Simulation> simulation = models::open_simulation(file, device, warn);
  if (const auto key = models::key_that_reads(file, options.plot))
    fail("--plot would overwrite {}, which the case reads ({}); give it another name", options.plot, *key);
  simulation->prepare();
  return explain(simulation->step(), options.steps > 0 ? options.steps : usual_steps);
}

Explanation explain_workload(const ExplainOptions& options, const Device& device) {
  const bench::Definition& definition = bench::definition(options.subject);
  if (!options.settings.empty()) fail("--set changes a case file, but {} is a workload", options.subject);
  const bench::Workload workload = bench::make_workload(definition, device, bench::sizes_for(device));
  workload.initialise();
  return explain(compile(workload.step), options.steps > 0 ? options.steps : workload.steps);
}

}  // namespace

int explain_command(const ExplainOptions& options) {
  const Device device = options.device.empty() ? Device() : Device(options.device);
  std::error_code unreadable;
  const bool is_case = options.subject.find_first_of("./") != std::string::npos ||
                       std::filesystem::is_regular_file(options.subject, unreadable);
  if (std::filesystem::equivalent(options.plot, options.subject, unreadable) || options.plot.ends_with(".toml"))
    fail("--plot would overwrite {}; give it the name of an SVG file", options.plot);
  const Explanation explanation = is_case ? explain_case(options, device) : explain_workload(options, device);
  fmt::print("{}", options.json ? explanation.json() : explanation.text());
  if (!options.plot.empty()) io::replace_file(options.plot, explanation.roofline_svg());
  return exit_done;
}

}  // namespace shoal::cli

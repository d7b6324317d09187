// A diagnosis as JSON.
#include <nlohmann/json.hpp>

#include "measure/explain/diagnosis.hpp"

namespace shoal::measure {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const Machine& machine) {
  Json bandwidths = Json::object();
  for (const Level& level : machine.limits.levels) bandwidths[level.name] = level.bandwidth;
  return {{"name", machine.name},
          {"hardware", machine.target.hardware},
          {"units", machine.target.units},
          {"bytes_per_second", bandwidths},
          {"float_operations_per_second", machine.limits.float_rate},
          {"double_operations_per_second", machine.limits.double_rate},
          {"launch_seconds", machine.limits.launch_seconds}};
}

Json to_json(const KernelRecord& kernel, const KernelDiagnosis& diagnosis, const Machine& machine) {
  Json statements = Json::array();
  for (const Statement& statement : kernel.statements) statements.push_back(statement.text());
  const Counts& counts = kernel.counts;
  return {{"name", kernel.name},
          {"device", machine.name},
          {"bound", name_of(diagnosis.bound)},
          {"verdict", diagnosis.verdict},
          {"statements", statements},
          {"schedule", kernel.schedule},
          {"why_it_ends", kernel.why_it_ends},
          {"why_not_blocked", kernel.why_not_blocked},
          {"launches", kernel.launches},
          {"steps_per_launch", counts.steps},
          {"seconds", diagnosis.seconds},
          {"bytes_read", counts.bytes_read},
          {"bytes_written", counts.bytes_written},
          {"operations", counts.operations},
          {"overlap", counts.overlap},
          {"level", machine.limits.levels[diagnosis.level].name},
          {"bandwidth_share", diagnosis.bandwidth_share},
          {"arithmetic_share", diagnosis.arithmetic_share},
          {"coalescing", counts.coalescing},
          {"vectorized", counts.vectorized},
          {"tasks", kernel.tasks},
          {"units", diagnosis.units},
          {"registers", kernel.registers},
          {"spilled_bytes", kernel.spilled_bytes},
          {"occupancy", diagnosis.occupancy}};
}

Json to_json(const Timing& timing) {
  return {{"median_seconds", timing.median_seconds},
          {"spread", timing.spread},
          {"cold_seconds", timing.cold_seconds},
          {"compile_seconds", timing.compile_seconds},
          {"samples", timing.samples},
          {"stable", timing.stable},
          {"crowded", timing.crowded},
          {"launches", timing.launches},
          {"device_allocations", timing.device_allocations},
          {"host_allocations", timing.host_allocations ? Json(*timing.host_allocations) : Json()},
          {"bytes_transferred", timing.bytes_transferred}};
}

Json floor_of(const Diagnosis& diagnosis) {
  const Findings& run = diagnosis.findings;
  const Counts counts = run.floor ? run.floor->counts : run.totals();
  return {{"seconds", diagnosis.gap.floor_seconds},
          {"bytes", counts.bytes_used},
          {"memory_seconds", diagnosis.gap.memory_seconds},
          {"operations", counts.operations},
          {"arithmetic_seconds", diagnosis.gap.arithmetic_seconds}};
}

}  // namespace

std::string json_of(const Diagnosis& diagnosis) {
  constexpr int version = 1;
  const Findings& run = diagnosis.findings;
  Json machines = Json::array(), kernels = Json::array(), loops = Json::array(), gap;
  for (const Machine& machine : run.machines) machines.push_back(to_json(machine));
  for (std::size_t at = 0; at < run.kernels.size(); ++at)
    kernels.push_back(to_json(run.kernels[at], diagnosis.kernels[at], run.machines[run.kernels[at].machine]));
  for (const LoopRecord& loop : run.loops()) {
    loops.push_back({{"name", loop.name},
                     {"turns", loop.turns},
                     {"passes", loop.passes},
                     {"why_not_blocked", loop.why_not_blocked}});
  }
  for (std::size_t at = 0; at < loss_count; ++at)
    gap[std::string(name_of(static_cast<Loss>(at)))] = diagnosis.gap.losses[at];
  const Json report{{"version", version},
                    {"bound", name_of(diagnosis.whole.bound)},
                    {"verdict", diagnosis.whole.verdict},
                    {"possible_gain", diagnosis.possible_gain},
                    {"advice", diagnosis.whole.advice},
                    {"steps", run.steps},
                    {"timing", to_json(run.timing)},
                    {"floor", floor_of(diagnosis)},
                    {"gap_seconds", gap},
                    {"library_seconds", diagnosis.gap.library_seconds},
                    {"transfer_seconds", run.transfer_seconds()},
                    {"host_seconds", run.host_seconds()},
                    {"loops", loops},
                    {"devices", machines},
                    {"kernels", kernels}};
  // Names are the user's, and may not be UTF-8.
  return report.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace shoal::measure

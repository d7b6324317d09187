#pragma once

#include <CLI/CLI.hpp>

#include "bench.hpp"

namespace shoal::bench {

/// The command line of `shoal bench`, and of shoal_bench.
inline void add_flags(CLI::App& command, Request& request) {
  command.add_option("workload", request.workloads, "Workloads or groups, or all; by default the group standard");
  command.add_option("--device", request.device,
                     "cpu, cuda, cuda:1, opencl...; by default SHOAL_DEVICE, else the fastest");
  command.add_flag("--json", request.json, "Print JSON, and the table to standard error");
  command.add_flag("--list", request.list, "List the workloads and their groups");
  command.add_flag("--small", request.small, "Check the results on small grids; the times then mean little");

  Options& options = request.options;
  static const std::map<std::string, Schedule> schedules{
      {"map", Schedule::map}, {"stream", Schedule::stream}, {"resident", Schedule::resident}};
  const auto set_schedule = [&](const std::string& name) { options.schedule = schedules.at(name); };
  command.add_option_function<std::string>("--schedule", set_schedule, "Force a schedule")
      ->check(CLI::IsMember(schedules));
  const CLI::Range count(1, 1'000'000);
  command.add_option("--depth", options.depth, "Force the steps to a pass over memory")->check(count);
  command.add_option("--tile-width", options.tile_width, "Force a tile's cells along the fastest axis")->check(count);
  command.add_option("--tile-height", options.tile_height, "Force a tile's cells along the next axis")->check(count);
  command.add_option("--job-passes", request.job_passes, "For transfer: a job's passes over its array")->check(count);
  command.add_option("--job-operations", request.job_operations, "For transfer: its operations on a cell in each pass")
      ->check(CLI::Range(1, 1000));
  CLI::Option* no_tune = command.add_flag_callback(
      "--no-tune", [&] { options.tune = false; }, "Take the cost model's plan");
  command.add_flag("--untuned", request.untuned, "Time the cost model's plan as well as the tuned one")
      ->excludes(no_tune);
}

}  // namespace shoal::bench

// The only file that includes the command-line parser, which is slow to compile.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <shoal/error.hpp>

#include "commands.hpp"
#include "flags.hpp"
#include "io/write_error.hpp"
#include "runtime/transport/transport.hpp"
#include "support/interruption.hpp"

namespace shoal::cli {
namespace {

/// The command that was chosen, bound to its options.
using Action = std::function<int()>;

template <class Options>
std::pair<CLI::App&, Options&> add_command(CLI::App& app, Action& action, int (*function)(const Options&),
                                           const char* name, const char* summary) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand(name, summary);
  command.callback([&action, function, options] { action = [=] { return function(*options); }; });
  return {command, *options};
}

void add_device(CLI::App& command, std::string& device) {
  command.add_option("--device", device, "cpu, cuda, cuda:1, opencl...; by default SHOAL_DEVICE, else the fastest");
}

void add_settings(CLI::App& command, std::vector<std::string>& settings) {
  command.add_option("--set", settings, "Override a key, as in time.end=\"2 h\"")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_json(CLI::App& command, bool& json) { command.add_flag("--json", json, "Print JSON"); }

void add_run(CLI::App& app, Action& action, int (*function)(const RunOptions&), const char* name, const char* summary) {
  auto [command, options] = add_command(app, action, function, name, summary);
  command.add_option("case", options.case_file, "The case file, in TOML")->required();
  add_device(command, options.device);
  command.add_option("--output", options.output, "The folder for the results; by default ./output");
  add_settings(command, options.settings);
  CLI::Option* resume = command.add_flag("--resume", options.resume, "Go on from the last checkpoint");
  command.add_flag("--overwrite", options.overwrite, "Replace earlier results")->excludes(resume);
}

void add_bench(CLI::App& app, Action& action) {
  auto [command, request] = add_command(app, action, bench::run, "bench", "Time workloads beside plain loops");
  bench::add_flags(command, request);
}

void add_explain(CLI::App& app, Action& action) {
  auto [command, options] = add_command(app, action, explain_command, "explain", "Show a plan and what limits it");
  command.add_option("subject", options.subject, "A workload's name, or a case file")->required();
  add_device(command, options.device);
  add_settings(command, options.settings);
  command.add_option("--steps", options.steps, "The steps of one run; by default the workload's, or 48 of a case")
      ->check(CLI::Range(1, 1'000'000'000));
  command.add_option("--plot", options.plot, "Draw the roofline in this SVG file; by default roofline.svg")
      ->expected(0, 1)
      ->default_str("roofline.svg");
  add_json(command, options.json);
}

void add_devices(CLI::App& app, Action& action) {
  auto [command, options] = add_command(app, action, devices_command, "devices", "List the devices and their limits");
  command.add_flag("--measure", options.measure, "Measure the limits again, as after a first time on a busy machine");
  add_json(command, options.json);
}

void add_info(CLI::App& app, Action& action) {
  auto [command, options] = add_command(app, action, info_command, "info", "Describe a raster");
  command.add_option("raster", options.raster, "The file")->required();
  command.add_option("--variable", options.variable, "Which of the file's variables");
  command.add_option("--encoding", options.encoding, "Of a file in text, if not UTF-8");
  add_json(command, options.json);
}

void add_example(CLI::App& app, Action& action) {
  auto [command, options] = add_command(app, action, example_command, "example", "List the example cases, or copy one");
  command.add_option("name", options.name, "The one to copy");
  command.add_option("folder", options.folder, "Where to; by default a folder of its name");
}

void add_cache(CLI::App& app, Action& action) {
  auto [command, options] = add_command(app, action, cache_command, "cache", "Show where compiled kernels are kept");
  command.add_flag("--clear", options.clear, "Remove them");
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Stencils written once, fast on CPUs and GPUs", "shoal");
  app.set_version_flag("--version", "shoal " SHOAL_VERSION);
  app.require_subcommand(0, 1);
  Action action;
  add_devices(app, action);
  add_run(app, action, run_command, "run", "Run a case");
  add_run(app, action, invert_command, "invert", "Fit a case's slip to its gauges' records, and run it");
  add_example(app, action);
  add_info(app, action);
  add_explain(app, action);
  add_bench(app, action);
  add_cache(app, action);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_done : exit_bad_input;
  }
  if (action) return action();
  std::cerr << app.help();
  return exit_bad_input;
}

/// An error that all ranks meet is told once. One that only some meet ends the rest, which would wait for them.
int report(const char* message, int status) {
  const int rank = transport::has_started() ? transport::world().mine : 0;
  if (transport::has_started() && !transport::all_have_failed()) {
    std::fprintf(stderr, "shoal: on rank %d: %s\n", rank, message);
    transport::end_all_ranks(status);
  }
  if (rank == 0) std::fprintf(stderr, "shoal: %s\n", message);
  return status;
}

/// NVRTC and OpenCL's compilers can't be stopped, and exit() would wait for them.
[[noreturn]] void leave_interrupted() {
  std::fputs("shoal: interrupted before the first step; nothing was written\n", stderr);
  if (transport::has_started()) transport::end_all_ranks(exit_failed);
  std::_Exit(exit_failed);
}

}  // namespace
}  // namespace shoal::cli

int main(int argc, char** argv) {
  using namespace shoal::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A file past the size limit is then an error that can be reported.
  try {
    const int status = parse_and_run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout)) return report("can't write to standard output", exit_failed);
    return status;
  } catch (const shoal::Interrupted&) {
    leave_interrupted();
  } catch (const shoal::io::WriteError& error) {
    return report(error.what(), exit_failed);
  } catch (const shoal::Error& error) {
    return report(error.what(), exit_bad_input);
  } catch (const std::bad_alloc&) {
    return report("out of memory", exit_failed);
  } catch (const std::exception& error) {
    return report(error.what(), exit_failed);
  }
}

#include "execute/tuner.hpp"

#include <fmt/ranges.h>

#include <chrono>
#include <cmath>
#include <sstream>

#include "ir/print.hpp"
#include "runtime/host.hpp"
#include "runtime/system.hpp"
#include "runtime/tuning_store.hpp"
#include "schedule/storage.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace shoal::execute {
namespace {

using schedule::Trial;

/// A choice that takes less of a run, or less time, gains less from tuning than the timer can tell.
constexpr double least_share = 0.03, least_seconds = 2e-5;
/// Runs of this many steps or more share what was found.
constexpr std::int64_t longest_distinct_run = 256;
/// A number that is not known is tried small and large: the wrong one may give NaNs, which make division slow.
constexpr double small_guess = 1e-3, large_guess = 1e3;
constexpr std::string_view tuned_mark = "tuned";

/// SHOAL_TUNING, or 0.
int plans_asked_for() {
  constexpr std::int64_t most_plans = 1000;
  return static_cast<int>(std::min(runtime::positive_environment("SHOAL_TUNING").value_or(0), most_plans));
}

double seconds_of(const schedule::Choice& /*choice*/, const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The numbers that a trial takes from earlier kernels, such as the length of a step.
ir::FieldSet unknown_numbers(const ir::Program& program, const schedule::Actions& actions) {
  const schedule::Kernel& kernel = *std::get<schedule::Launch>(actions[0].what).kernel;
  ir::FieldSet numbers = schedule::fields_read(program.graph, kernel);
  const ir::FieldSet written = schedule::fields_written(program.graph, kernel);
  std::erase_if(numbers, [&](int id) {
    const ir::Field& field = program.field(id);
    return !field.temporary || field.table || field.is_anchored() || field.rank() > 0 ||
           !ir::is_float(field.layout.type) || written.contains(id);
  });
  return numbers;
}

}  // namespace

std::vector<Trial> most_promising(std::vector<Trial> trials, std::size_t budget) {
  if (trials.empty()) return trials;
  const double longest = std::ranges::max(trials, {}, &Trial::run_seconds).run_seconds;
  std::erase_if(trials,
                [&](const Trial& trial) { return trial.run_seconds < std::max(least_share * longest, least_seconds); });
  const auto doubt = [&](const Trial& trial) { return (trial.rank + 0.5) * std::sqrt(longest / trial.run_seconds); };
  std::ranges::stable_sort(trials, {}, doubt);
  // The groups of one way to cut a cluster are of use only together.
  std::size_t count = std::min(budget, trials.size());
  while (count < trials.size() && doubt(trials[count]) == doubt(trials[count - 1])) ++count;
  trials.resize(count);
  // With nothing to compare, there is nothing to gain.
  if (count == 1) trials.clear();
  return trials;
}

Tuner::Tuner(const ir::Program& program, runtime::Backend& backend, const schedule::Request& request,
             Stopwatch stopwatch)
    : program_(program),
      backend_(backend),
      request_(request),
      stopwatch_(stopwatch ? std::move(stopwatch) : seconds_of),
      asked_for_(plans_asked_for()) {
  const Target& target = backend.target();
  const Options& options = request.options;
  key_ = fmt::format("timings {} {} {} {} {} {} {} {} {} {} {}\n", backend.name(), target.hardware, target.units,
                     target.vector_bytes, std::min(request.steps, longest_distinct_run),
                     static_cast<int>(options.schedule), options.depth, options.tile_width, options.tile_height,
                     options.flush_subnormals, options.fast_math);
  for (const ir::Field& field : program.fields)
    key_ += fmt::format("{} {} {}\n", fmt::join(field.layout.shape, ","), fmt::join(field.layout.strides, ","),
                        field.pinned);
  key_ += ir::to_string(program);
}

Tuner::Findings Tuner::recall() const {
  Findings findings;
  std::istringstream lines(asked_for_ == 0 ? runtime::recall(key_).value_or("") : "");
  std::string mark, subject, option, seconds;
  std::getline(lines, mark);
  findings.is_tuned = mark == tuned_mark;
  while (std::getline(lines, subject, '\t') && std::getline(lines, option, '\t') && std::getline(lines, seconds))
    findings.timings[subject][option] = std::strtod(seconds.c_str(), nullptr) * 1e-12;
  return findings.is_tuned && !request_.options.tune ? Findings() : findings;
}

void Tuner::remember(const Findings& findings) const {
  std::string text = fmt::format("{}\n", findings.is_tuned ? tuned_mark : "");
  for (const auto& [subject, times] : findings.timings) {
    // In whole picoseconds, which read the same in every locale.
    for (const auto& [option, seconds] : times)
      text += fmt::format("{}\t{}\t{:.0f}\n", subject, option, seconds * 1e12);
  }
  if (findings.is_tuned || request_.options.tune) runtime::remember(key_, text);
}

std::unique_ptr<Executable> Tuner::build(const ir::Program& program, schedule::Actions actions, double guess) const {
  schedule::Plan plan{.program = program, .actions = std::move(actions)};
  // Points make little difference to the time, so a trial has none.
  const auto* tiled =
      std::get_if<schedule::TiledKernel>(&std::get<schedule::Launch>(plan.actions[0].what).kernel->body);
  if (tiled != nullptr && tiled->points) {
    auto table = std::make_shared<std::vector<ir::Scalar>>();
    const std::vector<std::int64_t> nowhere(static_cast<std::size_t>(tiled->points->points()), -1);
    for (const std::int64_t word : tiled->points->build(nowhere).table) table->push_back(ir::Scalar::of(word));
    plan.program.field(tiled->point_field).table = std::move(table);
  }
  for (const int field : unknown_numbers(program, plan.actions)) {
    const ir::Scalar number = ir::convert(ir::Scalar::of(guess), DType::float64, program.field(field).layout.type);
    plan.program.field(field).table = std::make_shared<std::vector<ir::Scalar>>(1, number);
  }
  schedule::assign_trial_storage(plan);
  return std::make_unique<Executable>(std::move(plan), backend_, emit::Settings{request_.options});
}

double Tuner::time(Executable& executable, const Trial& trial, const Bindings& bindings) {
  constexpr double shortest_sample = 1e-3, time_for_each = 0.1, most_repeats = 200;
  constexpr int fewest_samples = 2, most_samples = 5;
  const auto repeats = static_cast<int>(std::clamp(shortest_sample / (trial.seconds * trial.share), 1.0, most_repeats));
  const Bindings unseen{bindings.arrays, bindings.scalars, bindings.first_step, true};
  executable.allocate();
  executable.start_trial(unseen, trial.counter, trial.depth);
  backend_.wait();
  double least = std::numeric_limits<double>::infinity();
  double spent = 0;
  for (int sample = 0; sample < fewest_samples || (sample < most_samples && spent < time_for_each); ++sample) {
    Interruptible::check();
    const double seconds = stopwatch_(trial.choice, [&] {
      for (int repeat = 0; repeat < repeats; ++repeat) executable.run(unseen, 1);
      backend_.wait();
    });
    least = std::min(least, seconds);
    spent += seconds;
  }
  return least / repeats / trial.share;
}

schedule::Timings Tuner::measure(const Bindings& bindings) {
  // Kernels compile side by side, and a CPU's take longer.
  constexpr std::size_t fewest_trials = 8, most_trials = 40;
  const std::size_t budget = std::clamp<std::size_t>((backend_.target().is_gpu() ? 3 : 2) * runtime::usable_threads(),
                                                     fewest_trials, most_trials);
  ir::Program program = program_;
  const std::vector<Trial> trials =
      most_promising(schedule::list_trials(program, request_), asked_for_ > 0 ? asked_for_ : budget);
  std::vector<std::pair<const Trial*, std::unique_ptr<Executable>>> executables;
  std::vector<KernelSource> sources;
  for (const Trial& trial : trials) {
    schedule::Actions actions = trial.make();
    if (!unknown_numbers(program, actions).empty())
      executables.emplace_back(&trial, build(program, actions, large_guess));
    executables.emplace_back(&trial, build(program, std::move(actions), small_guess));
    for (const emit::Emitted& kernel : executables.back().second->emitted()) sources.push_back(kernel.source);
  }
  const std::vector<const runtime::Kernel*> kernels = backend_.load(sources);
  for (const auto& [trial, executable] : executables) executable->load();
  backend_.unload(kernels);

  schedule::Timings timings = request_.timings;
  for (auto& [tried, built] : executables) {
    const std::unique_ptr<Executable> executable = std::move(built);
    const Trial& trial = *tried;
    const runtime::Kernel& kernel = *executable->kernels()[0];
    const double seconds =
        kernel.blocks_per_unit > 0 ? time(*executable, trial, bindings) : std::numeric_limits<double>::infinity();
    double& least = timings[trial.choice.subject].try_emplace(trial.choice.option, seconds).first->second;
    least = std::min(least, seconds);
    if (asked_for_ == 0) continue;
    const double each = 1e6 * trial.share / static_cast<double>(trial.depth);
    fmt::print(stderr,
               "shoal: {:9.3f} us a step ({:9.3f} expected), {:3} registers, {:3} B spilled, {:2} blocks: {}: {}\n",
               seconds * each, trial.seconds * each, kernel.registers, kernel.spilled_bytes, kernel.blocks_per_unit,
               trial.choice.subject, trial.choice.option);
  }
  return timings;
}

}  // namespace shoal::execute

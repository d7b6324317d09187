#include "measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "baseline.hpp"

namespace shoal::bench {
namespace {

/// Plain code fuses other products than Shoal does, and sums in another order. Shoal's own plans must agree exactly.
constexpr double float_tolerance = 2e-5;
constexpr double double_tolerance = 1e-12;
/// Single sweeps run back to back for about this long, as they would inside a larger program.
constexpr double batch_ms = 20;
/// Long enough for the threads of OpenMP, and of Shoal, to stop spinning for more work.
constexpr std::chrono::milliseconds settling_time(40);

/// A workload and its program.
struct Compiled {
  Compiled(const Definition& definition, const Device& device, Sizes sizes, const Options& options)
      : workload(make_workload(definition, device, sizes)), program(compile(workload.step, options)) {}

  void run() {
    program.set_steps_run(0);
    program.run(workload.steps);
  }

  Workload workload;
  Program program;
};

/// The largest over the fields of the greatest difference, relative to the greatest expected value. NaN if any is.
double relative_error(const Workload& workload, const std::function<Expr(std::size_t)>& expected) {
  auto extremes = zeros<double>({workload.fields.size(), 2}, workload.device());
  const auto compare = [&] {
    for (std::size_t i = 0; i < workload.fields.size(); ++i) {
      if (workload.fields[i].is_input) continue;
      extremes(i, 0) = amax(abs(read(workload.fields[i].array) - expected(i)));
      extremes(i, 1) = amax(abs(expected(i)));
    }
  };
  compile(compare, {.tune = false}).run();

  const std::vector<double> values = extremes.to_vector();
  double worst = 0;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const double error = values[i] == 0 ? 0 : values[i] / values[i + 1];
    if (std::isnan(error) || error > worst) worst = error;
  }
  return worst;
}

std::string plan_of(const Program& program) {
  constexpr std::string_view marker = "// schedule: ";
  const std::string source = program.source();
  const std::size_t line = source.find(marker);
  if (line == std::string::npos) return {};
  const std::size_t start = line + marker.size();
  return source.substr(start, source.find('\n', start) - start);
}

/// One workload against its baseline.
class Race {
 public:
  Race(const Definition& definition, const Device& device, Sizes sizes, const Options& options)
      : device_(device), sizes_(sizes), shoal_(definition, device, sizes, options) {
    result_.workload = definition.name;
    if (PlainBaseline::exists(definition, device)) {
      plain_.emplace(definition.plain, shoal_.workload);
      result_.baseline = "plain";
    } else if (definition.plain.empty()) {
      simple_.emplace(definition, device, sizes, Options{.depth = 1, .tune = options.tune});
      result_.baseline = "depth 1";
    } else {
      simple_.emplace(definition, device, sizes, Options{.schedule = Schedule::map, .depth = 1, .tune = false});
      result_.baseline = "map";
    }
    if (!definition.beside.empty()) {
      beside_.emplace(bench::definition(definition.beside), device, sizes, options);
      result_.baseline = definition.beside;
    }
    restart_ = compile([&] { initialise(); }, {.schedule = Schedule::map, .tune = false});
  }

  Result run() {
    const Workload& workload = shoal_.workload;
    result_.cells = workload.cells;
    result_.steps = workload.steps;
    result_.bytes = workload.bytes_per_cell * static_cast<double>(workload.cells.count() * workload.steps);
    restart_.run();
    result_.prepare_seconds = time_ms(device_, [&] { shoal_.program.prepare(workload.steps); }) / 1e3;
    if (simple_) simple_->program.prepare(workload.steps);
    if (beside_) beside_->program.prepare(workload.steps);
    take_turns();
    result_.plan = plan_of(shoal_.program);
    check();
    return result_;
  }

 private:
  void initialise() const {
    shoal_.workload.initialise();
    if (plain_) plain_->start_from(shoal_.workload);
    if (simple_) simple_->workload.initialise();
    if (beside_) beside_->workload.initialise();
  }

  void run_baseline() { plain_ ? plain_->run() : beside_ ? beside_->run() : simple_->run(); }

  template <class Run>
  double time_batch(int count, const Run& run) const {
    if (sizes_ == Sizes::cpu) std::this_thread::sleep_for(settling_time);
    const auto batch = [&] {
      for (int i = 0; i < count; ++i) run();
    };
    return time_ms(device_, batch) / count;
  }

  /// Both sides make the same number of runs, so that their last results can be compared.
  void take_turns() {
    const bool is_sweep = shoal_.workload.steps == 1;
    const int rounds = is_sweep ? shoal_.workload.pick(7, 11, 1) : shoal_.workload.pick(3, 5, 1);
    // The first round warms up, and for a sweep the second finds how many runs fill a batch.
    const int untimed = is_sweep ? 2 : 1;
    std::vector<double> ours, theirs;
    int batch = 1;
    for (int round = 0; round < untimed + rounds; ++round) {
      if (!is_sweep && round > 0) restart_.run();
      const std::int64_t launches_before = stats().launches;
      ours.push_back(time_batch(batch, [&] { shoal_.run(); }));
      result_.launches = (stats().launches - launches_before) / batch;
      theirs.push_back(time_batch(batch, [&] { run_baseline(); }));
      if (is_sweep && round == 1) batch = static_cast<int>(std::clamp(batch_ms / ours.back(), 1.0, 1000.0));
    }
    result_.ms = median({ours.begin() + untimed, ours.end()});
    result_.baseline_ms = median({theirs.begin() + untimed, theirs.end()});
  }

  void check() {
    if (beside_) simple_->run();
    result_.error = relative_error(shoal_.workload, [&](std::size_t field) {
      return read(plain_ ? plain_->arrays()[field] : simple_->workload.fields[field].array);
    });
    const bool is_double = std::holds_alternative<View<double>>(shoal_.workload.fields[0].array);
    const double tolerance = !plain_ ? 0 : is_double ? double_tolerance : float_tolerance;
    if (!(result_.error <= tolerance)) {
      result_.failure = fmt::format("wrong result: the error is {:.1e}, and may be {}", result_.error, tolerance);
    }
  }

  Device device_;
  Sizes sizes_;
  Compiled shoal_;
  std::optional<PlainBaseline> plain_;
  std::optional<Compiled> simple_;  // The same program, a step at a time.
  std::optional<Compiled> beside_;
  Program restart_;
  Result result_;
};

}  // namespace

Result measure(const Definition& definition, const Device& device, Sizes sizes, const Options& options) {
  return Race(definition, device, sizes, options).run();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace shoal::bench

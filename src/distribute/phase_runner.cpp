#include "distribute/phase_runner.hpp"

#include <fmt/core.h>

#include <chrono>

#include "distribute/transfer.hpp"
#include "runtime/system.hpp"
#include "schedule/cost.hpp"
#include "support/fail.hpp"

namespace shoal::distribute {
namespace {

Messages joined(Messages first, const Messages& second) {
  first.sent.insert(first.sent.end(), second.sent.begin(), second.sent.end());
  first.received.insert(first.received.end(), second.received.begin(), second.received.end());
  return first;
}

std::string traffic(const Messages& messages) {
  std::size_t bytes = 0;
  for (const Message& message : messages.sent) bytes += dense_bytes(message.elements.part.layout);
  return fmt::format("{} bytes in {} messages", bytes, messages.sent.size());
}

std::optional<bool> forced_overlap() {
  const std::string setting = runtime::environment("SHOAL_OVERLAP");
  if (setting.empty()) return {};
  if (setting != "0" && setting != "1") fail("SHOAL_OVERLAP is \"{}\", but must be 0, 1 or not set", setting);
  return setting == "1";
}

/// The least of a few, since the first also waits for the other ranks.
double seconds_of(Exchange& exchange, Stores& stores) {
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int trial = 0; trial < 4; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    exchange.perform(stores);
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

}  // namespace

RoutineRunner::RoutineRunner(const Routine& routine, runtime::Backend& device, const Options* options)
    : routine_(routine), arrays_(routine.stores.size()) {
  if (routine.program.stages.empty()) return;
  if (options != nullptr) {
    runner_.emplace(routine.program, device, *options);
  } else {
    plain_ = execute::build_once(routine.program, device);
  }
}

execute::Bindings RoutineRunner::bind(const Round& round) {
  for (std::size_t at = 0; at < arrays_.size(); ++at) arrays_[at] = &round.stores[routine_.stores[at]];
  if (plain_) {
    plain_->load();
    plain_->allocate();
  }
  return {arrays_, round.scalars, round.first_step};
}

void RoutineRunner::prepare(const Round& round) {
  const execute::Bindings bindings = bind(round);
  if (runner_) runner_->prepare(bindings, round.steps);
}

void RoutineRunner::run(const Round& round) {
  if (runner_) runner_->run(bind(round), round.steps);
  if (plain_) plain_->run(bind(round), 1);
}

struct PhaseRunner::Overlapped {
  Overlapped(const Phase& phase, const Overlap& overlap, runtime::Backend& device, const Options& options)
      : copies(phase.copies, device),
        halos(overlap, device),
        pack(overlap.pack, device, nullptr),
        core(overlap.core, device, &options),
        unpack(overlap.unpack, device, nullptr),
        mend(overlap.mend, device, nullptr) {
    Options untuned = options;  // Rims take too little of the time to be worth trials.
    untuned.tune = false;
    for (const Routine& rim : overlap.rims) rims.emplace_back(rim, device, &untuned);
  }

  void prepare(const Round& round) {
    copies.prepare(round.stores);
    halos.prepare(round.stores);
    for (RoutineRunner* routine : {&pack, &core, &unpack, &mend}) routine->prepare(round);
    for (RoutineRunner& rim : rims) rim.prepare(round);
  }

  void run(const Round& round) {
    copies.perform(round.stores);
    pack.run(round);
    halos.perform(round.stores, [this, &round] { core.run(round); });
    unpack.run(round);
    for (RoutineRunner& rim : rims) rim.run(round);
    mend.run(round);
  }

  Exchange copies;
  BackgroundExchange halos;
  RoutineRunner pack, core, unpack, mend;
  std::deque<RoutineRunner> rims;
};

PhaseRunner::PhaseRunner(const Phase& phase, runtime::Backend& device, const Options* options)
    : phase_(phase),
      device_(device),
      options_(options),
      at_start_(phase.at_start, device),
      before_(joined(phase.copies, phase.halos), device),
      after_(phase.after, device),
      work_(phase.work, device, options) {}

PhaseRunner::~PhaseRunner() = default;

void PhaseRunner::choose_overlap(const Round& round) {
  const std::optional<bool> forced = forced_overlap();
  Exchange halos(phase_.halos, device_);
  const double seconds = seconds_of(halos, round.stores);
  if (phase_.overlap && (forced ? *forced : overlap_pays(seconds, round.steps)))
    overlapped_ = std::make_unique<Overlapped>(phase_, *phase_.overlap, device_, *options_);
}

bool PhaseRunner::overlap_pays(double exchange_seconds, std::int64_t steps) {
  // Small kernels are slower by the cell than the model has it, and a small gain is not worth their compiling.
  constexpr double caution = 2, least_gain = 0.02;
  const Target& target = device_.target();
  // OpenCL copies in the order of its queue.
  if (target.dialect != Dialect::cpu && target.dialect != Dialect::cuda) return false;
  const Overlap& overlap = phase_.overlap.value();
  std::size_t launches = 0;
  for (const Routine* copies : {&overlap.pack, &overlap.unpack, &overlap.mend})
    launches += copies->program.stages.size();
  for (const Routine& rim : overlap.rims) launches += rim.program.stages.size();

  const double work = work_.modelled_seconds(steps);
  const double cost =
      work * overlap.extra_work + static_cast<double>(launches) * schedule::launch_seconds(target, target.units);
  return std::min(exchange_seconds, work) - caution * cost > least_gain * (exchange_seconds + work);
}

void PhaseRunner::prepare(const Round& round) {
  // The tuner runs routines, so their halos and copies should hold real numbers.
  at_start_.perform(round.stores);
  before_.perform(round.stores);
  after_.prepare(round.stores);
  overlapped_ ? overlapped_->prepare(round) : work_.prepare(round);
}

void PhaseRunner::run(const Round& round) {
  if (overlapped_) {
    overlapped_->run(round);
  } else {
    before_.perform(round.stores);
    work_.run(round);
  }
  after_.perform(round.stores);
}

std::string PhaseRunner::source() {
  std::string text =
      fmt::format("// phase: sends {} before it, {} after it, and {} once a run\n",
                  traffic(joined(phase_.copies, phase_.halos)), traffic(phase_.after), traffic(phase_.at_start));
  if (!overlapped_) return text + work_.source();
  text += fmt::format("// the halos travel while the core is computed; {} rims follow\n", overlapped_->rims.size());
  text += overlapped_->core.source();
  for (RoutineRunner& rim : overlapped_->rims) text += "\n// rim\n" + rim.source();
  return text;
}

}  // namespace shoal::distribute

#include "execute/ranks/phase_runner.hpp"

#include <fmt/core.h>

#include <chrono>

#include "execute/ranks/host_copies.hpp"
#include "runtime/system.hpp"
#include "schedule/cost.hpp"
#include "support/fail.hpp"

namespace shoal::execute {
namespace {

partition::Messages joined(partition::Messages first, const partition::Messages& second) {
  first.sent.insert(first.sent.end(), second.sent.begin(), second.sent.end());
  first.received.insert(first.received.end(), second.received.begin(), second.received.end());
  return first;
}

std::string traffic(const partition::Messages& messages) {
  std::size_t bytes = 0;
  for (const partition::Message& message : messages.sent) bytes += dense_bytes(message.elements.patch.layout);
  return fmt::format("{} bytes in {} messages", bytes, messages.sent.size());
}

std::optional<bool> forced_overlap() {
  const std::string setting = runtime::environment("SHOAL_OVERLAP");
  if (setting.empty()) return {};
  if (setting != "0" && setting != "1") fail("SHOAL_OVERLAP is \"{}\", but must be 0, 1 or not set", setting);
  return setting == "1";
}

/// The least of a few, since the first also waits for the other ranks.
double seconds_of(Exchange& exchange, Memories& memories) {
  constexpr int trials = 4;
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int trial = 0; trial < trials; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    exchange.perform(memories);
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

}  // namespace

RoutineRunner::RoutineRunner(const partition::Routine& routine, runtime::Backend& device, const Options* options)
    : routine_(routine), arrays_(routine.memories.size()) {
  if (routine.program.stages.empty()) return;
  if (options != nullptr) {
    runner_.emplace(routine.program, device, *options);
  } else {
    plain_ = build_once(routine.program, device);
  }
}

Bindings RoutineRunner::bind(const Round& round) {
  for (std::size_t at = 0; at < arrays_.size(); ++at) arrays_[at] = &round.memories[routine_.memories[at]];
  if (plain_) {
    plain_->load();
    plain_->allocate();
  }
  return {arrays_, round.scalars, round.first_step};
}

void RoutineRunner::prepare(const Round& round) {
  const Bindings bindings = bind(round);
  if (runner_) runner_->prepare(bindings, round.steps);
}

void RoutineRunner::run(const Round& round) {
  if (runner_) runner_->run(bind(round), round.steps);
  if (plain_) plain_->run(bind(round), 1);
}

struct PhaseRunner::Overlapped {
  Overlapped(const partition::Phase& phase, const partition::Overlap& overlap, runtime::Backend& device,
             const Options& options)
      : copies(phase.copies, device),
        halos(overlap, device),
        pack(overlap.pack, device, nullptr),
        interior(overlap.interior, device, &options),
        unpack(overlap.unpack, device, nullptr),
        merge(overlap.merge, device, nullptr) {
    Options untuned = options;  // Boundary regions take too little of the time to be worth trials.
    untuned.tune = false;
    for (const partition::Routine& region : overlap.boundary_regions)
      boundary_regions.emplace_back(region, device, &untuned);
  }

  void prepare(const Round& round) {
    copies.prepare(round.memories);
    halos.prepare(round.memories);
    for (RoutineRunner* routine : {&pack, &interior, &unpack, &merge}) routine->prepare(round);
    for (RoutineRunner& region : boundary_regions) region.prepare(round);
  }

  void run(const Round& round) {
    copies.perform(round.memories);
    pack.run(round);
    halos.perform(round.memories, [this, &round] { interior.run(round); });
    unpack.run(round);
    for (RoutineRunner& region : boundary_regions) region.run(round);
    merge.run(round);
  }

  Exchange copies;
  BackgroundExchange halos;
  RoutineRunner pack, interior, unpack, merge;
  std::deque<RoutineRunner> boundary_regions;
};

PhaseRunner::PhaseRunner(const partition::Phase& phase, runtime::Backend& device, const Options* options)
    : phase_(phase),
      device_(device),
      options_(options),

      before_(joined(phase.copies, phase.halos), device),
      after_(phase.after, device),
      work_(phase.work, device, options) {}

PhaseRunner::~PhaseRunner() = default;

void PhaseRunner::choose_overlap(const Round& round) {
  const std::optional<bool> forced = forced_overlap();
  Exchange halos(phase_.halos, device_);
  const double seconds = seconds_of(halos, round.memories);
  if (phase_.overlap && (forced ? *forced : overlap_pays(seconds, round.steps)))
    overlapped_ = std::make_unique<Overlapped>(phase_, *phase_.overlap, device_, *options_);
}

bool PhaseRunner::overlap_pays(double exchange_seconds, std::int64_t steps) {
  // Small kernels are slower by the cell than the model has it, and a small gain is not worth their compiling.
  constexpr double caution = 2, least_gain = 0.02;
  const Target& target = device_.target();
  // OpenCL copies in the order of its queue.
  if (target.dialect != Dialect::cpu && target.dialect != Dialect::cuda) return false;
  const partition::Overlap& overlap = phase_.overlap.value();
  std::size_t launches = 0;
  for (const partition::Routine* copies : {&overlap.pack, &overlap.unpack, &overlap.merge})
    launches += copies->program.stages.size();
  for (const partition::Routine& region : overlap.boundary_regions) launches += region.program.stages.size();

  const double work = work_.modelled_seconds(steps);
  const double cost =
      work * overlap.extra_work + static_cast<double>(launches) * schedule::launch_seconds(target, target.units);
  return std::min(exchange_seconds, work) - caution * cost > least_gain * (exchange_seconds + work);
}

void PhaseRunner::prepare(const Round& round) {
  // The tuner runs routines, so their halos and copies should hold real numbers.

  before_.perform(round.memories);
  after_.prepare(round.memories);
  overlapped_ ? overlapped_->prepare(round) : work_.prepare(round);
}

void PhaseRunner::run(const Round& round) {
  if (overlapped_) {
    overlapped_->run(round);
  } else {
    before_.perform(round.memories);
    work_.run(round);
  }
  after_.perform(round.memories);
}

std::string PhaseRunner::source() {
  partition::Messages hoisted;
  for (const auto& [loop, messages] : phase_.hoisted) hoisted = joined(hoisted, messages);
  std::string text = fmt::format("// phase: sends {} before it, {} after it, and {} when a loop starts\n",
                                 traffic(joined(phase_.copies, phase_.halos)), traffic(phase_.after), traffic(hoisted));
  if (!overlapped_) return text + work_.source();
  text += fmt::format("// the halos travel while the interior is computed; {} boundary regions follow\n",
                      overlapped_->boundary_regions.size());
  text += overlapped_->interior.source();
  for (RoutineRunner& region : overlapped_->boundary_regions) text += "\n// boundary region\n" + region.source();
  return text;
}

}  // namespace shoal::execute

#pragma once

#include "execute/ranks/log_merger.hpp"
#include "execute/ranks/phase_runner.hpp"

namespace shoal::execute {

/// Takes the turns of a partition's regions, with the memory and the runners that its phases need.
class PartitionRunner {
 public:
  /// Without options, it is planned as a statement outside compile() is.
  PartitionRunner(const ir::Program& program, DistributedBackend& backend, const Options* options, std::int64_t steps);

  [[nodiscard]] bool suits_longer_runs() const { return partition_.suits_longer_runs; }
  void prepare(const Bindings& bindings, std::int64_t steps);
  void run(const Bindings& bindings, std::int64_t steps);
  std::string source();

 private:
  using Region = partition::Region;

  void start(const Bindings& bindings, std::int64_t steps);
  /// Calls `visit` with each phase, and the longest round that it has in a run of so many steps.
  void for_each_phase(std::size_t region, const Region& loop, std::int64_t steps,
                      const std::function<void(PhaseRunner&, const Round&)>& visit);
  Round round_of(const Region& loop, std::int64_t turns);

  void run_loop(std::size_t region, ir::Interval turns);
  void run_body(const Region& region, const Region& loop);
  std::int64_t next_whole_turn(const Region& loop, ir::Interval turns);
  std::int64_t agreed_limit(const Region& loop);
  std::string source_of(const Region& region);

  ir::Scalar& counter(int which) { return scalars_[partition_.scalars + static_cast<std::size_t>(which)]; }

  DistributedBackend& backend_;
  partition::Partition partition_;
  Memories memories_;
  std::deque<PhaseRunner> phases_;
  std::vector<std::deque<Exchange>> hoisted_;  // For each region.
  std::vector<LogMerger> logs_;
  std::vector<ir::Scalar> scalars_;
  transport::Digest digest_;
  bool has_chosen_overlaps_;
};

}  // namespace shoal::execute

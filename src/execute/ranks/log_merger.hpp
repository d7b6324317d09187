#pragma once

#include "execute/ranks/distributed_backend.hpp"
#include "execute/ranks/memories.hpp"

namespace shoal::execute {

/// Puts into a distributed array the entries that the routines of all ranks have recorded for it. It looks only at the
/// rows that a run's steps may write, a few at a time.
class LogMerger {
 public:
  LogMerger(const partition::Log& log, const ir::Program& program, DistributedBackend& backend);

  /// Takes in another routine's log, if it is of the same array.
  void include(const partition::Log& log);
  /// Readies the logs for a run of these steps.
  void clear(Memories& memories, ir::Interval steps);
  /// Every rank must call it, after that run.
  void merge(Memories& memories);

 private:
  /// Some rows on the host: their entries, and then as many marks.
  class Sheet;

  [[nodiscard]] std::vector<ir::Box> pages() const;
  [[nodiscard]] ir::Layout place_in_log(DType type, const ir::Box& page) const;
  void merge(Memories& memories, const ir::Box& page);

  std::vector<partition::Log> logs_;
  ir::Layout whole_;
  ir::Graph graph_;
  std::vector<ir::Stage> writers_;
  DistributedBackend& backend_;
  ir::Interval rows_ = ir::nothing;
};

}  // namespace shoal::execute

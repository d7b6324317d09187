#pragma once

#include "distribute/backend.hpp"
#include "distribute/stores.hpp"

namespace shoal::distribute {

/// Puts into a distributed array the entries that the routines of all ranks have recorded for it. It looks only at the
/// rows that a run's steps may write, a few at a time.
class LogMerger {
 public:
  LogMerger(const Log& log, const ir::Program& program, Backend& backend);

  /// Takes in another routine's log, if it is of the same array.
  void include(const Log& log);
  /// Readies the logs for a run of these steps.
  void clear(Stores& stores, ir::Interval steps);
  /// Every rank must call it, after that run.
  void merge(Stores& stores);

 private:
  /// Some rows on the host: their entries, and then as many marks.
  class Sheet;

  [[nodiscard]] std::vector<ir::Box> pages() const;
  [[nodiscard]] ir::Layout place_in_log(DType type, const ir::Box& page) const;
  void merge(Stores& stores, const ir::Box& page);

  std::vector<Log> logs_;
  ir::Layout whole_;
  ir::Graph graph_;
  std::vector<ir::Stage> writers_;
  Backend& backend_;
  ir::Interval rows_ = ir::nothing;
};

}  // namespace shoal::distribute

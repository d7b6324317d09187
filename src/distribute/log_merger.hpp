#pragma once

#include "distribute/backend.hpp"
#include "distribute/stores.hpp"

namespace shoal::distribute {

/// Puts into a distributed array the entries that the routines of all ranks have recorded for it.
class LogMerger {
 public:
  LogMerger(const Log& log, const ir::Layout& whole, Backend& backend);

  /// Takes in another routine's log, if it is of the same array.
  void include(const Log& log);
  /// Forgets what has been recorded.
  void clear(Stores& stores);
  /// Every rank must call it.
  void merge(Stores& stores);

 private:
  /// Entries, and then as many marks.
  using Sheet = std::vector<std::byte>;

  void copy_marked(Sheet& to, const Sheet& from) const;

  std::vector<Log> logs_;
  ir::Layout whole_, dense_, block_in_array_, block_on_sheet_;
  Backend& backend_;
  Sheet merged_, scratch_;
  std::vector<std::byte> block_;
};

}  // namespace shoal::distribute

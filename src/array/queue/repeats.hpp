#pragma once

#include "array/queue/piece.hpp"

namespace shoal::queue {

/// A part of the queue: a block, or turns that look alike.
struct Stretch {
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t period = 0;  ///< 0 for a block.
  /// Null if the turns must run one by one, because each leaves something behind or takes something new.
  std::shared_ptr<const Piece> loop;
  bool recurs = false;  ///< Of a block: it is likely to come again.

  [[nodiscard]] std::size_t turns() const { return (end - first) / period; }
};

/// Cuts the whole queue, whose last uses are noted, into stretches. Where an inner loop does much of the work, as it
/// does when some statement comes only every so many turns, that is the loop, and what lies between are blocks.
std::vector<Stretch> find_repeats(Instructions queue, bool may_collect);

}  // namespace shoal::queue

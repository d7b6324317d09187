#pragma once

#include <atomic>
#include <cstdint>

namespace shoal::detail {

/// When something was made: in which recording, in which loop's body, and after how many events. A thread's later
/// recordings and loops have higher numbers.
struct Moment {
  std::uint64_t recording = 0;
  std::uint64_t loop = 0;
  std::size_t position = 0;
};

/// What arrays and Params have in common. Programs hold them, and not the variables that name them.
struct Identity {
  Moment made;
  std::atomic<int> programs{0};  ///< How many use it.
  bool is_replaced = false;      ///< Its variable has taken over another, so what is left of its users is refused.
};

/// The identity of a Param.
struct Cell : Identity {
  std::uint64_t bits = 0;
};

void require_unreplaced(const Cell& cell);

}  // namespace shoal::detail

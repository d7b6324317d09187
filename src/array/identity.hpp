#pragma once

#include <atomic>
#include <cstdint>

namespace shoal::detail {

/// What arrays and Params have in common. Programs hold them, and not the variables that name them.
struct Identity {
  Identity();

  std::uint64_t made_in;         ///< The recording, or 0.
  std::atomic<int> programs{0};  ///< How many use it.
  bool is_replaced = false;      ///< Its variable has taken over another, so what is left of its users is refused.
};

/// The identity of a Param.
struct Cell : Identity {
  std::uint64_t bits = 0;
};

}  // namespace shoal::detail

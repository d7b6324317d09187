#pragma once

#include "runtime/backend.hpp"
#include "support/counters.hpp"

namespace shoal::runtime {

inline void count_launches(std::size_t launches = 1) {
  counters.launches.fetch_add(static_cast<std::int64_t>(launches), std::memory_order_relaxed);
}

inline void count_transfer(const Rows& rows) {
  counters.bytes_transferred.fetch_add(static_cast<std::int64_t>(rows.bytes * rows.count), std::memory_order_relaxed);
}

}  // namespace shoal::runtime

#pragma once

#include "runtime/backend.hpp"
#include "runtime/cuda/driver.hpp"

/// What is built on the driver's events: timing, and copies on other streams.
namespace shoal::runtime::cuda {

std::unique_ptr<QueueClock> make_event_clock(const Queue& queue);

/// A stream that keeps order with no other.
Stream open_side_stream(const Queue& queue);
/// Copies on `side`, once the queue has done the work that it holds now.
std::unique_ptr<SideCopy> start_copy(const Queue& queue, Stream side, Address to, Address from, std::size_t bytes);

}  // namespace shoal::runtime::cuda

#pragma once

#include <condition_variable>
#include <mutex>
#include <span>
#include <thread>

#include "runtime/transport/transport.hpp"

namespace shoal::transport {

/// A thread that keeps messages moving while a CPU's rank computes, and so makes no call of MPI. It sleeps between
/// its calls, since the cores are all at work.
class ProgressThread {
 public:
  ProgressThread();
  ~ProgressThread();

  /// Until stop(), no other thread may call MPI.
  void start(std::span<Request> requests);
  /// The requests may still be under way.
  void stop();

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::span<Request> requests_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace shoal::transport

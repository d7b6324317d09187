#include "runtime/transport/progress_thread.hpp"

namespace shoal::transport {

ProgressThread::ProgressThread() : thread_([this] { serve(); }) {}

ProgressThread::~ProgressThread() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void ProgressThread::start(std::span<Request> requests) {
  {
    const std::scoped_lock lock(mutex_);
    requests_ = requests;
  }
  changed_.notify_one();
}

void ProgressThread::stop() {
  const std::scoped_lock lock(mutex_);
  requests_ = {};
}

void ProgressThread::serve() {
  constexpr std::chrono::microseconds pause(100);
  std::unique_lock lock(mutex_);
  while (!is_ending_) {
    if (!requests_.empty() && have_finished(requests_)) requests_ = {};
    if (requests_.empty()) {
      changed_.wait(lock);
    } else {
      changed_.wait_for(lock, pause);
    }
  }
}

}  // namespace shoal::transport

#include "distribute/courier.hpp"

#include "distribute/mpi.hpp"

namespace shoal::distribute {

Courier::Courier() : thread_([this] { serve(); }) {}

Courier::~Courier() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Courier::start(std::span<void*> requests) {
  {
    const std::scoped_lock lock(mutex_);
    requests_ = requests;
  }
  changed_.notify_one();
}

void Courier::stop() {
  const std::scoped_lock lock(mutex_);
  requests_ = {};
}

void Courier::serve() {
  constexpr std::chrono::microseconds pause(100);
  std::unique_lock lock(mutex_);
  while (!is_ending_) {
    if (!requests_.empty() && mpi::advance(requests_)) requests_ = {};
    if (requests_.empty()) {
      changed_.wait(lock);
    } else {
      changed_.wait_for(lock, pause);
    }
  }
}

}  // namespace shoal::distribute

#include "models/run/background.hpp"

#include <utility>

namespace shoal::models {

Background::Background(std::size_t budget) : budget_(budget), thread_([this] { work(); }) {}

Background::~Background() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Background::submit(std::size_t bytes, std::function<void()> task) {
  bytes += 256;  // The task itself, so that tiny ones don't pile up without bound.
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return tasks_.empty() || held_ + bytes <= budget_; });
  if (failure_) std::rethrow_exception(failure_);
  tasks_.push_back({bytes, std::move(task)});
  held_ += bytes;
  changed_.notify_all();
}

void Background::drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return tasks_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
}

void Background::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front().run);
    std::exception_ptr failure = failure_;
    lock.unlock();
    try {
      if (!failure) task();
    } catch (...) {
      failure = std::current_exception();
    }
    task = nullptr;
    lock.lock();
    failure_ = failure;
    held_ -= tasks_.front().bytes;
    tasks_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace shoal::models

#include "array/queue/lock.hpp"

#include <pthread.h>

#include <mutex>

namespace shoal::queue {
namespace {

std::mutex mutex;
thread_local int depth = 0;

void lock() {
  for (bool is_held = depth > 0; !is_held && !mutex.try_lock();) {
    const auto wait = [&] {
      mutex.lock();
      is_held = !interpreter.is_ending;
      if (!is_held) mutex.unlock();
    };
    interpreter.stand_aside != nullptr ? interpreter.stand_aside(wait) : wait();
  }
  ++depth;
}

void unlock() {
  if (--depth == 0) mutex.unlock();
}

// The child of a fork finds the queue between two operations.
[[maybe_unused]] const int is_registered = ::pthread_atfork(lock, unlock, unlock);

}  // namespace

Lock::Lock() { lock(); }
Lock::~Lock() { unlock(); }

}  // namespace shoal::queue

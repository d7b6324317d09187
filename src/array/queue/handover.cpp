#include "array/queue/handover.hpp"

#include <atomic>

#include "array/queue/compiled.hpp"
#include "array/queue/plain_statements.hpp"
#include "array/queue/queue.hpp"
#include "array/recording.hpp"

namespace shoal::queue {
namespace {

std::atomic<int> measurements{0};

}  // namespace

Handover::Handover(const char* cause) {
  const Lock lock;
  flush_shared(cause);
  Store::publish_all();
  note_handover(true);
}

Handover::~Handover() {
  const Lock lock;
  note_handover(false);
  try {
    Store::refresh_visible();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the device's next wait reports its failure.
  }
}

void empty(const char* cause) {
  if (detail::is_recording()) return;
  const Lock lock;
  flush(cause);
  note_wait();
}

void synchronize() {
  empty("synchronize()");
  const Lock lock;
  wait_a_while_for_builds();
}

void note_lent(const detail::Buffer& buffer) {
  const Lock lock;
  if (Store* const store = Store::find(buffer)) store->expose_on_device();
}

Measurement::Measurement() {
  empty("a measurement");
  ++measurements;
}

Measurement::~Measurement() { --measurements; }

bool Measurement::is_under_way() { return measurements > 0; }

}  // namespace shoal::queue

#include "array/queue/plain_statements.hpp"

#include <atomic>
#include <unordered_map>

#include "array/access.hpp"
#include "array/gradient/hooks.hpp"
#include "array/queue/expressions.hpp"
#include "array/queue/queue.hpp"
#include "runtime/openers.hpp"

namespace shoal::queue {
namespace {

/// Smaller arrays stay in the cache, or take no longer than their launch.
constexpr std::int64_t fewest_cells = 1 << 16;
/// Fewer large statements between two waits gain nothing from the queue.
constexpr int shortest_loop = 8;
constexpr int fewest_repeats = 4, most_repeats = 1 << 12;

struct State {
  std::atomic<bool> is_on = false;
  int handovers = 0;
  int deferred = 0;  ///< Large statements, since the last handover.
  int needed_repeats = fewest_repeats;
  std::unordered_map<const void*, int> repeats;  ///< Of large statements, since the last wait.
};

State& state() {
  static auto* const state = new State;
  return *state;
}

bool is_large(const detail::Event& statement) { return statement.target->shape.count() >= fewest_cells; }

void end_stretch() {
  if (!state().is_on || state().deferred == 0) return;
  const bool has_paid = std::exchange(state().deferred, 0) >= shortest_loop;
  state().needed_repeats = has_paid ? fewest_repeats : std::min(2 * state().needed_repeats, most_repeats);
  state().is_on = has_paid;
}

}  // namespace

bool is_deferring() { return state().is_on && !detail::is_taping(); }

bool would_defer(const detail::AnyView& target) {
  if (!is_deferring() || &detail::Access::buffer(target)->backend != &device()) return false;
  const Lock lock;
  return state().deferred > 0 || target.size() >= fewest_cells;
}

bool defer(const detail::Event& statement) {
  const Lock lock;
  if (statement.kind != detail::Event::Kind::assign || state().handovers > 0) return false;
  // After a wait, only a large statement starts the queue again.
  if (state().deferred == 0 && !is_large(statement)) return false;
  if (!queue_assignment(statement)) return false;
  state().deferred += is_large(statement) ? 1 : 0;
  return true;
}

bool defer_swap(const detail::AnyView& a, const detail::AnyView& b) {
  if (!is_deferring()) return false;
  const Lock lock;
  if (state().deferred == 0 || state().handovers > 0) return false;
  return queue_swap(detail::Access::buffer(a), detail::Access::buffer(b));
}

void note_statement(const detail::Event& statement, const void* plan) {
  if (statement.kind != detail::Event::Kind::assign || !is_large(statement)) return;
  runtime::Backend* const backend = statement.target->backend;
  if (backend != runtime::known_default_backend() || backend->target().dialect == Dialect::reference) return;
  const Lock lock;
  if (++state().repeats[plan] < state().needed_repeats) return;
  state().repeats.clear();
  state().is_on = backend == &device();
}

void note_wait() {
  const Lock lock;
  end_stretch();
  if (!state().repeats.empty()) state().repeats.clear();
}

void note_handover(bool starts) {
  const Lock lock;
  state().handovers += starts ? 1 : -1;
  if (starts) end_stretch();
}

}  // namespace shoal::queue

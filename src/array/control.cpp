#include <shoal/array.hpp>
#include <shoal/control.hpp>

#include "array/queue/handover.hpp"
#include "array/repetition.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

using detail::Access;
using detail::Event;

constexpr std::int64_t most_turns = std::int64_t{1} << 48U;

void check_turns(std::int64_t turns, std::string_view what) {
  if (turns < 0 || turns > most_turns) fail("{} takes from 0 to {} turns, not {}", what, most_turns, turns);
}

/// Records `body` between `opening` and its end.
void record_region(Event opening, const std::function<void()>& body) {
  detail::open_loop(std::move(opening));
  try {
    body();
    queue::flush_recorded();
  } catch (...) {
    detail::abandon_loops(1);
    throw;
  }
  detail::close_loops(1);
}

/// The same for a body that is repeated, and gets the number of the turn.
void record_turns(Event opening, const std::function<void(Index)>& body) {
  const auto call = [&] { body(detail::loop_index(0, 1)); };
  record_region(std::move(opening), [&] { detail::record_turn(call); });
}

Expr as_condition(const Expr& test) {
  if (test.rank() != 0 || test.dtype() != DType::boolean) {
    fail("the test of repeat_while must be one boolean, but it is {} of shape {}; reduce it, as in amax(abs(r)) > 1e-6",
         ir::name(test.dtype()), ir::to_string(test.shape()));
  }
  return test;
}

}  // namespace

void repeat(std::int64_t turns, const std::function<void(Index)>& body) {
  check_turns(turns, "repeat");
  if (turns == 0) return;
  const Event::Kind kind = detail::is_in_loop() ? Event::Kind::open_serial : Event::Kind::open_repeat;
  record_turns({.kind = kind, .count = turns, .is_run = !detail::is_recording()}, body);
}

// The loop goes on while its turn is below `limit`, which each test sets to the turns taken, or to one past the most.
Expr repeat_while(const std::function<Expr()>& test, const std::function<void()>& body, std::int64_t most,
                  AtMost at_most) {
  check_turns(most, "repeat_while");
  if (detail::is_in_loop()) detail::refuse_while_recording("repeat_while");
  Array<std::int64_t> limit;
  detail::submit_together([&] {
    const Expr first = as_condition(test());
    runtime::Backend* const backend = Access::node(first)->backend;
    if (backend == nullptr)
      fail("the test of repeat_while reads no array, so no turn can change it; keep what it tests in an array");
    limit = detail::ArrayFactory::allocate<std::int64_t>({}, Access::device(*backend)).named("turns");
    limit = where(first, most + 1, 0);
    record_turns({.kind = Event::Kind::open_repeat,
                  .count = most,
                  .limit = Access::node(limit),
                  .must_end = at_most == AtMost::raise},
                 [&](const Index& turn) {
                   body();
                   limit = where(as_condition(test()), most + 1, turn + 1);
                 });
  });
  return min(limit, most);
}

void every(std::int64_t period, const std::function<void()>& body) {
  if (period < 1 || period > most_turns) fail("every takes a period from 1 to {} steps, not {}", most_turns, period);
  if (detail::is_in_loop()) detail::refuse_while_recording("every");
  record_region({.kind = Event::Kind::open_every, .count = period}, body);
}

}  // namespace shoal

#pragma once

#include <functional>
#include <shoal/expr.hpp>

/// Control flow inside a step. Each body is recorded, not run, so the whole loop stays on the device. One that is
/// repeated is called twice, as a step is, and refused if it makes other statements the second time. They nest, and
/// work outside compile() too.
namespace shoal {

/// The body so many times. It may take the number of the turn. Outside compile(), the turns of an outermost
/// repeat() are the steps that step_index() and every() count.
void repeat(std::int64_t turns, const std::function<void(Index)>& body);
inline void repeat(std::int64_t turns, const std::function<void()>& body) {
  repeat(turns, [&](const Index&) { body(); });
}

/// What repeat_while() does if its test still holds after its most turns.
enum class AtMost : std::uint8_t {
  raise,  ///< Diverged, at the next wait.
  stop,
};

/// The body for as long as `test`, a boolean with no axes, holds before a turn. Returns the number of turns.
Expr repeat_while(const std::function<Expr()>& test, const std::function<void()>& body, std::int64_t most,
                  AtMost at_most = AtMost::raise);

/// The body in the steps where step_index() % period == 0. Where no steps are counted, that is always.
void every(std::int64_t period, const std::function<void()>& body);

}  // namespace shoal

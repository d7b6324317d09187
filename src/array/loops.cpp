#include <exception>
#include <shoal/loops.hpp>

#include "array/recording.hpp"
#include "array/selection.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace detail {
namespace {

Run iterations(const RangeParts& range) {
  constexpr std::int64_t longest = std::int64_t{1} << 48U;
  if (!range.stop) fail("a loop needs an end: give it a count or range(a, b), not `all` or from(n)");
  const std::int64_t start = range.start.value_or(0);
  if (start < 0 || *range.stop < 0) {
    fail(
        "loop bounds are never negative, but these are {} and {}; a loop has no array to count from the end of, so "
        "write range(1, n - 1)",
        start, *range.stop);
  }
  if (*range.stop > longest) fail("a loop's bound is at most {}, but this one is {}", longest, *range.stop);
  return run_between(start, *range.stop, range);
}

}  // namespace

Index loop_index(std::int64_t first, std::int64_t stride) {
  auto node = make_node(Node::Kind::loop_index, DType::int64, {});
  node->weak = true;
  node->first = first;
  node->stride = stride;
  node->made = now();
  return Access::expr(node);
}

void LoopScope::open(bool is_serial, const LoopAxis* axes, Index* indices, int count) {
  if (is_open()) fail("a loop is entered inside its own body; call parallel() or serial() again instead");
  exceptions_in_flight_ = std::uncaught_exceptions();
  for (int axis = 0; axis < count; ++axis) {
    const Run run = iterations(axes[axis].range);
    open_loop({.kind = is_serial ? Event::Kind::open_serial : Event::Kind::open_parallel, .count = run.count});
    ++open_axes_;
    indices[axis] = loop_index(run.first, run.step);
  }
}

void LoopScope::close() { close_loops(std::exchange(open_axes_, 0)); }

LoopScope::~LoopScope() noexcept(false) {  // NOLINT(bugprone-exception-escape): the only place that sees a break.
  if (!is_open()) return;
  abandon_loops(open_axes_);
  if (std::uncaught_exceptions() > exceptions_in_flight_) return;
  fail(
      "a parallel or serial loop was left early, by break or return. Its body runs once, on symbols, so nothing of "
      "it was run; shorten its range, or use where()");
}

}  // namespace detail

Index step_index() {
  auto node = detail::make_node(detail::Node::Kind::step, DType::int64, {});
  node->weak = true;
  return detail::Access::expr(node);
}

}  // namespace shoal

#pragma once

#include <gmock/gmock.h>

#include <ranges>

#include "array/recorded.hpp"
#include "common/hollow.hpp"
#include "common/on_each_device.hpp"
#include "generators/dice.hpp"
#include "transform/passes.hpp"

/// For programs that are written once, and then planned at full size for any device, or run small on one.
namespace shoal::test {

inline constexpr Range in = range(1, -1), low = upto(-2), high = from(2);

/// Makes arrays with the same random contents on every device, and reads them all.
class Workbench {
 public:
  explicit Workbench(const Device& on) : device(on) {}
  /// Its arrays hold nothing.
  Workbench() : device(detail::Access::device(hollow)), is_hollow_(true) {}

  template <Element T = float>
  View<T> array(const Shape& shape, double least = -1, double most = 1) {
    if (is_hollow_) return zeros<T>(shape, device);
    std::vector<T> values(static_cast<std::size_t>(shape.count()));
    for (auto&& value : values) value = static_cast<T>(dice.real(least, most));
    const View<T> made = from_vector(values, shape, device);
    readers_.emplace_back([made] {
      const std::vector<T> now = made.to_vector();
      return std::vector<double>(now.begin(), now.end());
    });
    return made;
  }
  View<int> positions(const Shape& shape, std::int64_t end) { return array<int>(shape, 0, static_cast<double>(end)); }

  [[nodiscard]] std::vector<std::vector<double>> contents() const {
    std::vector<std::vector<double>> all;
    for (const auto& read : readers_) all.push_back(read());
    return all;
  }

  Device device;
  Dice dice{1};

 private:
  static inline Hollow& hollow = *new Hollow;
  bool is_hollow_ = false;
  std::vector<std::function<std::vector<double>()>> readers_;
};

using Step = std::function<void()>;

inline testing::AssertionResult have_same_arrays(const Workbench& expected, const Workbench& actual) {
  const auto wanted = expected.contents(), found = actual.contents();
  for (std::size_t array = 0; array < wanted.size(); ++array) {
    const auto [want, got] = std::ranges::mismatch(wanted[array], found[array]);
    if (want == wanted[array].end()) continue;
    return testing::AssertionFailure() << "element " << want - wanted[array].begin() << " of array " << array << " is "
                                       << *got << ", not " << *want;
  }
  return testing::AssertionSuccess();
}

inline const Target h100{.dialect = Dialect::cuda,
                         .hardware = "H100",
                         .units = 132,
                         .memory_bytes = std::int64_t{80} << 30U,
                         .l1_bytes = 228 << 10U,
                         .l2_bytes = 50 << 20U,
                         .architecture = 90,
                         .max_block_threads = 1024,
                         .max_unit_threads = 2048,
                         .unit_registers = 65536,
                         .block_shared_bytes = 227 << 10U,
                         .unit_shared_bytes = 228 << 10U};
inline const Target server{.dialect = Dialect::cpu,
                           .hardware = "16 cores with AVX-512",
                           .units = 16,
                           .memory_bytes = std::int64_t{128} << 30U,
                           .l1_bytes = 48 << 10U,
                           .l2_bytes = 2 << 20U,
                           .l3_bytes = 32 << 20U,
                           .vector_bytes = 64,
                           .vector_registers = 32};

inline ir::Program after_passes(const Program& program, std::int64_t steps, const transform::Observer& observe = {}) {
  detail::Recorded& recorded = detail::Access::recorded(program);
  ir::Program staged = recorded.runner()->program();
  transform::run_passes(staged, {recorded.options, steps}, observe);
  return staged;
}

inline schedule::Plan plan_for(const Target& target, const Program& program, std::int64_t steps) {
  return schedule::make_plan(after_passes(program, steps), {target, detail::Access::recorded(program).options, steps});
}

/// The one that a program has run by.
inline const schedule::Plan& plan_of(const Program& program) {
  return detail::Access::recorded(program).runner()->executable().plan();
}

/// The actions of one kind, in blocks too.
template <class Kind>
std::vector<const Kind*> all_of(const std::vector<schedule::Action>& actions) {
  std::vector<const Kind*> found;
  schedule::for_each_action(actions, [&](const schedule::Action& action) {
    if (const auto* one = std::get_if<Kind>(&action.what)) found.push_back(one);
  });
  return found;
}

/// Whether some loop takes several turns to a pass, with no launch for each.
inline testing::AssertionResult is_blocked(const schedule::Plan& plan) {
  const auto blocks = [](const schedule::Loop* loop) {
    return loop->ways[0].is_pass && all_of<schedule::Loop>(loop->ways[0].block.actions).empty();
  };
  if (std::ranges::any_of(all_of<schedule::Loop>(plan.actions), blocks)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << plan.why_not_blocked << "\n" << schedule::to_string(plan);
}

inline Expr around(const Expr& u) { return u(in, low) + u(in, high) + u(low, in) + u(high, in); }
inline void diffuse(const View<float>& u) { u(in, in) = 0.25 * around(u); }

/// Of values that say what lies beyond their edges.
inline Expr laplacian(const Expr& u) {
  Expr total = -2.0 * u.rank() * u;
  for (int axis = 0; axis < u.rank(); ++axis) total = total + shift(u, axis, 1) + shift(u, axis, -1);
  return total;
}

}  // namespace shoal::test

// What must not compile. Each check has a neighbour that does, so that none passes by a slip of the pen.

#include <shoal/shoal.hpp>

namespace shoal::test::compile_time {

template <class Target>
concept Assignable = requires(Target&& target) {
  std::forward<Target>(target) = 1.0;
};
template <class Target>
concept Incrementable = requires(Target&& target) {
  std::forward<Target>(target) += 1.0;
};
template <class Condition>
concept Testable = requires(Condition condition) {
  condition ? 1 : 0;
};
template <class T>
concept MakesArrays = requires {
  zeros<T>({1});
};

Array<float>& array();
const Array<float>& constant();
Index index();

static_assert(std::is_base_of_v<std::runtime_error, Error>);
static_assert(!std::is_copy_constructible_v<Array<float>> && std::is_nothrow_move_constructible_v<Array<float>>);
static_assert(!std::is_copy_constructible_v<Program> && std::is_nothrow_move_constructible_v<Program>);
static_assert(MakesArrays<std::int64_t> && !MakesArrays<unsigned> && !MakesArrays<short> && !MakesArrays<long double>);

static_assert(std::same_as<decltype(from(1)), Range> && std::same_as<decltype(upto(1)), Range>);
static_assert(std::same_as<decltype(reversed(range(0, 1))), Range> && std::same_as<decltype(all), const Range>);

static_assert(Assignable<decltype(array()(index()))> && Incrementable<decltype(array()(index()))>);
static_assert(Assignable<decltype(interior(array()))> && Assignable<decltype(transpose(array()))>);
static_assert(!Assignable<decltype(periodic(array())(index()))>);
static_assert(!Incrementable<decltype(periodic(array())(index()))>);
static_assert(!Assignable<decltype(shift(array(), 0, 1))>);
static_assert(!Assignable<decltype(array() + 1)>);
static_assert(!Assignable<decltype(interior(array() + 1))>);
static_assert(!Assignable<decltype(constant())> && !Incrementable<decltype(constant())>);
static_assert(!Assignable<decltype(constant()(all))> && !Incrementable<decltype(constant()(all))>);

static_assert(Testable<double>);
static_assert(!Testable<Expr> && !Testable<Index> && !Testable<View<bool>> && !Testable<decltype(index() < 3)>);
static_assert(!std::convertible_to<Expr, double> && !std::convertible_to<Index, std::int64_t>);

}  // namespace shoal::test::compile_time

// Operators nested so deep that their inner levels become stages.

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

constexpr int levels = 9;

class NestedOperators : public CoreTest {
 protected:
  /// Each level of `level` written to an array of its own, against all of them as one expression.
  void expect_same_as_level_by_level(const std::function<Expr(const Expr&)>& level) {
    const auto start = uniform<float>({37, 41}, 1, device);
    Array<float> expected = start.copy();
    Expr nested = start;
    for (int done = 0; done < levels; ++done) {
      expected = level(expected);
      nested = level(nested);
    }
    auto result = zeros<float>(start.shape(), device);
    Program program = compile([&] { result = nested; });
    program.run();
    EXPECT_EQ(result.to_vector(), expected.to_vector());
    EXPECT_THAT(program.source(), testing::HasSubstr("stage."));
  }
};

Expr smoothed(const Expr& open) {
  return max(shift(open, 0, -1), shift(open, 1, 1)) - abs(shift(open, 0, 1) - shift(open, 1, -1));
}

TEST_P(NestedOperators, WithClampedEdges) {
  expect_same_as_level_by_level([](const Expr& e) { return smoothed(clamped(e))(all, all); });
}

TEST_P(NestedOperators, WithEdgesByConcatenation) {
  expect_same_as_level_by_level([](const Expr& e) {
    const Expr wide = concatenate({-e(all, upto(1)), e, e(all, from(-1))}, 1);
    const Expr across = max(wide(all, from(2)), wide(all, upto(-2))) - e;
    const Expr tall = concatenate({across(upto(1)), across, -across(from(-1))}, 0);
    return abs(tall(from(2)) - tall(upto(-2))) - across;
  });
}

TEST_P(NestedOperators, KeepTheValuesFromBeforeAnOverwrite) {
  auto a = uniform<float>({37, 41}, 1, device);
  Array<float> expected = a.copy();
  for (int done = 0; done < levels; ++done) expected = smoothed(periodic(expected));
  auto result = zeros<float>(a.shape(), device);
  Program program = compile([&] {
    Expr nested = a;
    for (int done = 0; done < levels; ++done) nested = smoothed(periodic(nested))(all, all);
    a = 7;
    result = nested;
  });
  program.run();
  EXPECT_EQ(result.to_vector(), expected.to_vector());
}

SHOAL_TEST_ON_EVERY_DEVICE(NestedOperators);

}  // namespace
}  // namespace shoal::test

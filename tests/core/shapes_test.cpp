// Changes of shape, and arrays whose type is chosen at run time.

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Reshaping : public CoreTest {};

TEST_P(Reshaping, ReshapeKeepsTheOrderOfTheElements) {
  const auto a = counting({2, 6, 1, 5});
  for (const Shape& shape : {Shape{60}, Shape{1, 4, 3, 5}, Shape{2, 2, 3, 5, 1}, Shape{2, 10, -1}}) {
    EXPECT_EQ(values(reshape(a, shape)), a.to_vector()) << shape;
  }
  EXPECT_EQ(values(reshape(transpose(counting({2, 3})), {-1})), (Floats{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(values(shift(padded(reshape(counting({2, 3}), {3, 2}), -1), 0, 2)), (Floats{4, 5, -1, -1, -1, -1}));
  EXPECT_EQ(reshape(a(range(0, 0)), {3, 0}).shape(), Shape(3, 0));
}

TEST_P(Reshaping, StackAndBroadcastAreNumPys) {
  const auto row = counting({3});
  EXPECT_EQ(values(stack({row, 7, 2 * row})), (Floats{0, 1, 2, 7, 7, 7, 0, 2, 4}));
  EXPECT_EQ(values(stack({row, -row}, -1)), (Floats{0, 0, 1, -1, 2, -2}));
  EXPECT_EQ(values(broadcast_to(row(all, new_axis), {1, 3, 2})), (Floats{0, 0, 1, 1, 2, 2}));
  EXPECT_EQ(sum(broadcast_to(row, {100, 3})).item(), 300);
}

SHOAL_TEST_ON_EVERY_DEVICE(Reshaping);

class Layouts : public CoreTest {};

TEST_P(Layouts, NewAxesAndSlicesAlongAnAxisAreViews) {
  auto a = counting({2, 3});
  slice_axis(a, -1, 0) = -1;
  slice_axis(a, 0, from(1)) *= 2;
  expand_dims(a, 1)(0, all, 1) = 9;
  EXPECT_EQ(a(new_axis, all, new_axis).shape(), Shape(1, 2, 1, 3));
  EXPECT_EQ(expand_dims(a, -1).to_vector(), (Floats{-1, 9, 2, -2, 8, 10}));
  EXPECT_EQ(values(slice_axis(a + 1, 1, array(Ints{2, 0}))), (Floats{3, 0, 11, -1}));
}

TEST_P(Layouts, MistakesAreNamed) {
  const auto a = counting({2, 3});
  EXPECT_REFUSED(reshape(a, {4, -1}), "6 elements", "(4, -1)");
  EXPECT_REFUSED(reshape(a, {-1, -1}), "negative");
  EXPECT_REFUSED(broadcast_to(a, {3}), "does not broadcast");
  EXPECT_REFUSED(stack({a, transpose(a)}), "differ in stack");
  EXPECT_REFUSED(stack({a}, 3), "no axis 3");
  EXPECT_REFUSED(slice_axis(a, 2, all), "slice_axis", "no axis 2");
  EXPECT_REFUSED(a(0, new_axis, 0, 0), "3 subscripts are too many");
}

TEST_P(Layouts, ATypeCanBeChosenAtRunTime) {
  for (const DType type : {DType::float32, DType::float64, DType::int32}) {
    Array<Dynamic> a = zeros({2, 2}, type, device), b = a.copy();
    a.upload(Doubles{1, 2, 3, 4});
    b(0) = array(Floats{10, 20});
    compile([&] { b += a, swap(a, b); }).run();
    scatter_add(a(1), array(Ints{0, 0}), 1);
    EXPECT_EQ(a.dtype(), type);
    EXPECT_EQ(a.to_vector(), (Doubles{11, 22, 5, 4}));
    EXPECT_EQ(b.at(1, 0), 3);
  }
  auto typed = array(Floats{0.5, 1.5});
  const View<Dynamic> view = typed;
  upload(view(from(1)), Doubles{0.1});
  EXPECT_EQ(view.as<float>().to_vector(), (Floats{0.5, 0.1f}));
  EXPECT_REFUSED((void)view.as<double>(), "float32", "no view of float64");
  Array<Dynamic> taken(std::move(typed)), other = zeros({2}, DType::int64, device);
  EXPECT_FALSE(typed.has_value());  // NOLINT(bugprone-use-after-move)
  EXPECT_REFUSED(swap(taken, other), "one type");
}

TEST_P(Layouts, InspectShowsWhatAnExpressionReads) {
  const auto a = counting({3});
  const Param<float> k = 2;
  const Term sum = inspect(a(from(1)) - k);
  ASSERT_EQ(sum.kind, Term::Kind::sum);
  EXPECT_EQ(inspect(sum.operands.at(0)).source, inspect(a).source);
  EXPECT_EQ(inspect(sum.operands.at(1)).kind, Term::Kind::param);
}

SHOAL_TEST_ON(Layouts, "reference");

class Components : public CoreTest {};

TEST_P(Components, MadeByStackOrReshapeAreSplitAndBlocked) {
  auto f = zeros<float>({4, 2048, 2048}, device).named("f");
  const auto moved = [](const Expr& a, int axis) { return shift(periodic(a), axis, 1); };
  const auto step = [&] {
    const Expr tensor = reshape(f, {2, 2, 2048, 2048});
    const Expr upper = stack({moved(tensor(1, 0), 0), moved(tensor(0, 0), 1)});
    f = reshape(stack({upper, stack({tensor(1, 1) * 0.5, tensor(0, 1) + 1})}), f.shape());
  };
  const std::string source = compile(step, {.schedule = Schedule::stream, .depth = 2}).source();
  EXPECT_THAT(source, testing::AllOf(HasSubstr("f[3]"), Not(HasSubstr("not blocked")), Not(HasSubstr("floor_div"))));
}

SHOAL_TEST_ON(Components, "cpu");

}  // namespace
}  // namespace shoal::test

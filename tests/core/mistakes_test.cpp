// Each mistake gives an Error that names its cause, and changes nothing.

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

class Mistakes : public CoreTest {
 protected:
  void SetUp() override {
    CoreTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    a = counting({6}).named("alpha");
    b = counting({6}).named("beta");
    grid = counting({2, 3}).named("grid");
  }

  void TearDown() override {
    if (IsSkipped() || HasFatalFailure()) return;
    for (const Array<float>* array : {&a, &b, &grid}) EXPECT_EQ(array->to_vector(), (Floats{0, 1, 2, 3, 4, 5}));
    // No loop or recording is left open.
    b += 1;
    EXPECT_EQ(b.at(5), 6);
  }

  Array<float> a, b, grid;
};

TEST_P(Mistakes, ShapesThatDiffer) {
  EXPECT_REFUSED(a = b(from(1)), "alpha", "6", "5");
  EXPECT_REFUSED(a += grid, "shape", "6", "3");
  EXPECT_REFUSED(grid(0) = grid, "grid", "shape");
  EXPECT_REFUSED(swap(a, grid), "swap", "shape");
  EXPECT_REFUSED((void)a.item(), "item", "6");
  EXPECT_REFUSED(a.upload(Floats{1, 2}), "2", "6");
  EXPECT_REFUSED(from_vector(Floats{1, 2}, {3}, device), "2", "3");
  EXPECT_REFUSED(concatenate({grid, transpose(grid)}), "concatenate", "shape");
}

TEST_P(Mistakes, ImpossibleShapes) {
  EXPECT_REFUSED(zeros<float>({3, -1}, device), "negative");
  EXPECT_REFUSED(zeros<float>({1, 1, 1, 1, 1, 1}, device), "5");
  EXPECT_REFUSED(zeros<float>({1LL << 40, 1LL << 40}, device), "1099511627776");
  EXPECT_REFUSED(wrap(static_cast<float*>(nullptr), {3}, device), "null");
  Floats memory(4);
  EXPECT_REFUSED(wrap(memory.data(), {2, 2}, {1}, device), "stride");
}

TEST_P(Mistakes, NoMemoryLeft) { EXPECT_REFUSED(zeros<double>({1LL << 22, 1LL << 22}, device), "memory"); }

TEST_P(Mistakes, SubscriptsOutsideTheArray) {
  EXPECT_REFUSED(a(6) = 1, "alpha", "6");
  EXPECT_REFUSED((void)a.at(-7), "alpha", "-7");
  EXPECT_REFUSED(a(upto(7)) = 1, "alpha", "7");
  EXPECT_REFUSED(a(from(-7)) = 1, "alpha", "-7");
  EXPECT_REFUSED((a + b)(range(2, 9)), "9");
  EXPECT_REFUSED(a(range(0, 6, 0)) = 1, "step");
  EXPECT_REFUSED(a(0, 0) = 1, "alpha", "subscripts");
  EXPECT_REFUSED(a(b) = 1, "integer");
  EXPECT_REFUSED(sum(grid, 2), "axis", "2");
  EXPECT_REFUSED(shift(periodic(a), 1, 1), "axis", "1");
}

TEST_P(Mistakes, AReadOutsideWithNoBoundary) {
  EXPECT_REFUSED(a = shift(b, 0, 1), "beta", "periodic");
  EXPECT_REFUSED(a = shift(periodic(b) * 2, 0, 1), "periodic");
  EXPECT_REFUSED(a = shift(periodic(b)(all), 0, 1), "periodic");
  EXPECT_REFUSED(grid = shift(periodic(grid, 0), 1, 1), "grid", "periodic");
}

TEST_P(Mistakes, AnIndexOutsideTheArray) {
  EXPECT_REFUSED(for (Index i : parallel(6)) a(i) = b(i - 1), "beta", "-1");
  EXPECT_REFUSED(for (Index i : parallel(6)) a(i + 1) = b(i), "alpha", "6");
  EXPECT_REFUSED(for (Index i : serial(4)) a(i) = (b * 2)(2 * i), "6");
  EXPECT_REFUSED(compile([&] {
                   for (Index i : parallel(7)) a(i) = 0;
                 }),
                 "alpha", "6");
}

TEST_P(Mistakes, AnIndexFromDataOutsideTheArray) {
  Floats memory(9, -1);
  const auto middle = wrap(memory.data() + 3, {3}, device).named("middle");
  auto out = zeros<float>({2}, device);
  for (const std::int64_t bad : {std::int64_t{3}, std::int64_t{-1}, std::int64_t{1} << 32}) {
    const auto picks = array(Longs{1, bad});
    const View<float> target = middle;
    EXPECT_REFUSED(out = middle(picks), "middle", "outside");
    EXPECT_REFUSED(target(picks) = 5, "middle", "outside");
    EXPECT_REFUSED(scatter_add(target(picks), 1), "middle", "outside");
  }
  memory[4] = -1;
  EXPECT_EQ(memory, Floats(9, -1));
}

TEST_P(Mistakes, ATraceThatIsTooShort) {
  Floats memory(6, -1);
  auto trace = wrap(memory.data(), {3}, device).named("trace");
  Program program = compile([&] { trace(step_index()) = a(1); }, {.tune = false});
  program.run(3);
  EXPECT_REFUSED(program.run(2), "trace", "outside");
  EXPECT_EQ(memory, (Floats{1, 1, 1, -1, -1, -1}));
}

TEST_P(Mistakes, WritingElementsThatShareAnAddress) {
  Floats memory{1, 2, 3};
  auto repeated = wrap(memory.data(), {2, 3}, {0, 1}, device), windows = wrap(memory.data(), {2, 2}, {1, 1}, device);
  EXPECT_REFUSED(repeated = grid, "address");
  EXPECT_REFUSED(windows += 1, "address");
  EXPECT_EQ(memory, (Floats{1, 2, 3}));
  EXPECT_EQ(windows.to_vector(), (Floats{1, 2, 2, 3}));
}

TEST_P(Mistakes, MixedDevices) {
  const auto elsewhere = a.to(GetParam() == "reference" ? "cpu" : "reference");
  EXPECT_REFUSED(a = elsewhere, "reference", ".to(");
  EXPECT_REFUSED(a = b + elsewhere, "reference", ".to(");
  auto other = elsewhere.copy();
  EXPECT_REFUSED(swap(a, other), "reference");
  const auto on_both = [&] {
    a += 1;
    other += 1;
  };
  EXPECT_REFUSED(compile(on_both).run(), "reference");
}

TEST_P(Mistakes, AParallelLoopWhoseIterationsDependOnEachOther) {
  EXPECT_REFUSED(for (Index i : parallel(range(1, 6))) a(i) = a(i - 1), "alpha", "serial", "view");
  EXPECT_REFUSED(for (Index i : parallel(5)) a(i) = a(i + 1), "alpha", "serial");
  EXPECT_REFUSED(for (Index i : parallel(6)) a(0) += b(i), "alpha", "serial");
  EXPECT_REFUSED(for (Index i : parallel(6)) a(i % 2) = b(i), "alpha", "serial");
  EXPECT_REFUSED(for (Index i : parallel(6)) a(i) = periodic(a)(i + 1), "alpha", "serial");
  EXPECT_REFUSED(for (Index i : parallel(6)) a(i) = sum(a), "alpha", "serial");
  const auto across_statements = [&] {
    for (Index i : parallel(5)) {
      a(i) = 9;
      b(i) = a(i + 1);
    }
  };
  EXPECT_REFUSED(across_statements(), "alpha", "serial");
}

TEST_P(Mistakes, ADependenceThroughAnotherArrayOnTheSameMemory) {
  Floats memory{0, 1, 2, 3};
  auto low = wrap(memory.data(), {4}, device), high = wrap(memory.data() + 1, {3}, device);
  EXPECT_REFUSED(for (Index i : parallel(3)) high(i) = low(i), "serial");
  EXPECT_EQ(memory, (Floats{0, 1, 2, 3}));
}

TEST_P(Mistakes, LeavingALoopEarly) {
  const auto with_break = [&] {
    for (Index i : parallel(6)) {
      a(i) = 9;
      break;
    }
  };
  EXPECT_REFUSED(with_break(), "break");
  const auto with_exception = [&] {
    for (Index i : serial(6)) {
      a(i) = 9;
      throw std::logic_error("the caller's own");
    }
  };
  EXPECT_THROW(with_exception(), std::logic_error);
}

TEST_P(Mistakes, CarryingAValueOutOfALoop) {
  Expr total = 0;
  EXPECT_REFUSED(for (Index i : parallel(6)) total = total + b(i), "sum");
  EXPECT_REFUSED(for (Index i : serial(6)) total += b(i), "sum");
  EXPECT_REFUSED(for ([[maybe_unused]] Index i : serial(6)) total = total + 1, "sum");
  std::vector<Index> escaped;
  for (Index i : parallel(6)) escaped.push_back(i);
  EXPECT_REFUSED(a(escaped[0]) = 1, "loop");
}

TEST_P(Mistakes, LoopBoundsThatAreNegativeOrMissing) {
  EXPECT_REFUSED(for (Index i : parallel(range(1, -1))) a(i) = 9, "negative");
  EXPECT_REFUSED(for (Index i : serial(-2)) a(i) = 9, "negative");
  EXPECT_REFUSED(for (Index i : parallel(from(1))) a(i) = 9, "end");
}

TEST_P(Mistakes, ReadingOrRunningWhileRecording) {
  const auto reads = [&] {
    a += 1;
    (void)sum(a).item();
  };
  EXPECT_REFUSED(compile(reads), "compile");
  Program inner = compile([&] { a += 1; });
  EXPECT_REFUSED(compile([&] { inner.run(); }), "compile");
  EXPECT_REFUSED(a = step_index(), "step_index", "compile");
  EXPECT_REFUSED(inner.run(-1), "-1");
}

TEST_P(Mistakes, ThingsThatHoldNothing) {
  EXPECT_REFUSED(a = Expr(), "Expr");
  EXPECT_REFUSED(a = Array<float>(), "array");
  EXPECT_REFUSED(Program().run(), "compile");
  EXPECT_REFUSED((void)amax(a(range(2, 2))).item(), "amax", "no elements");
}

TEST_P(Mistakes, OperationsOnTheWrongType) { EXPECT_REFUSED(a = a & b, "float"); }

SHOAL_TEST_ON_EVERY_DEVICE(Mistakes);

TEST(Devices, AnUnknownNameListsTheKnownOnes) { EXPECT_REFUSED(Device("gpu"), "gpu", "cuda", "cpu"); }

}  // namespace
}  // namespace shoal::test

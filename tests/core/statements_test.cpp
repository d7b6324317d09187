// When a statement reads and writes, what an expression remembers, and what swap does.

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

class Statements : public CoreTest {};

TEST_P(Statements, ReadOverlappingViewsBeforeTheyWrite) {
  auto a = counting({6});
  a(from(1)) = a(upto(-1));
  EXPECT_EQ(a.to_vector(), (Floats{0, 0, 1, 2, 3, 4}));

  auto b = array(Floats{0, 0, 8, 0, 0, 0});
  b(range(1, -1)) = (b(upto(-2)) + b(from(2))) / 2;
  EXPECT_EQ(b.to_vector(), (Floats{0, 4, 0, 4, 0, 0}));
}

TEST_P(Statements, ReadBeforeTheyWriteAcrossThreadsAndBlocks) {
  constexpr std::size_t n = 600'000;
  Floats spikes(n), expected(n);
  for (std::size_t i = 2; i < n; i += 6) {
    spikes[i] = 8;
    expected[i - 1] = expected[i + 1] = 4;
  }
  auto a = array(spikes);
  a(range(1, -1)) = (a(upto(-2)) + a(from(2))) / 2;
  EXPECT_TRUE(a.to_vector() == expected);
}

TEST_P(Statements, ReverseTransposeAndNormaliseInPlace) {
  auto a = counting({2, 2});
  a = transpose(a);
  EXPECT_EQ(a.to_vector(), (Floats{0, 2, 1, 3}));
  a = a(reversed(all));
  EXPECT_EQ(a.to_vector(), (Floats{1, 3, 0, 2}));
  a -= a(0, 0) + sum(a);
  EXPECT_EQ(a.to_vector(), (Floats{-6, -4, -7, -5}));
}

TEST_P(Statements, JudgeOverlapByAddress) {
  Floats memory(5000);
  std::iota(memory.begin(), memory.end(), 0.0F);
  Floats expected = memory;
  std::shift_right(expected.begin(), expected.end(), 1);
  const auto whole = wrap(memory.data(), {5000}, device);  // OpenCL takes overlapping memory only inside a whole.
  const auto low = wrap(memory.data(), {4999}, device);
  auto high = wrap(memory.data() + 1, {4999}, device);
  high = low;
  synchronize();
  EXPECT_EQ(memory, expected);
}

TEST_P(Statements, TakeEffectInOrder) {
  auto a = counting({4}), b = zeros<float>({4}, device);
  compile([&] {
    b = a + 1;
    a = b(reversed(all));
    a(0) = 9;
    b *= a;
  }).run();
  EXPECT_EQ(a.to_vector(), (Floats{9, 3, 2, 1}));
  EXPECT_EQ(b.to_vector(), (Floats{9, 6, 6, 4}));
}

TEST_P(Statements, AnExpressionKeepsTheOldValuesUnderCompile) {
  auto u = array(Floats{1, 2}), old = array(Floats{0, 4});
  Program leapfrog = compile([&] {
    const Expr next = 2 * u - old;
    old = u;
    u = next;
  });
  leapfrog.run(3);
  EXPECT_EQ(u.to_vector(), (Floats{4, -4}));
  EXPECT_EQ(old.to_vector(), (Floats{3, -2}));
}

TEST_P(Statements, AStaleExpressionNeverGivesTheNewValues) {
  auto a = counting({3}), b = zeros<float>({3}, device), other = counting({3});
  const std::vector<std::function<void()>> writes{[&] { a(1) = 50; }, [&] { swap(a, other); },
                                                  [&] {
                                                    a.upload(Floats{7, 8, 9});
                                                  },
                                                  [&] { compile([&] { a += 1; }).run(); }};
  for (const auto& write : writes) {
    for (const bool is_compiled : {false, true}) {
      other.upload(Floats{5, 5, 5});
      a.upload(Floats{0, 1, 2});
      const Expr doubled = 2 * a;
      write();
      const auto use = [&] { b = doubled; };
      const std::string message = message_of([&] { is_compiled ? compile(use).run() : use(); });
      if (message.empty()) {
        EXPECT_EQ(b.to_vector(), (Floats{0, 2, 4}));
      } else {
        EXPECT_TRUE(mentions(message, {"written"}));
      }
    }
  }
}

TEST_P(Statements, AnExpressionCarriedIntoAProgramNeverGivesTheNewValues) {
  auto a = counting({3}), b = zeros<float>({3}, device);
  const Expr doubled = 2 * a;
  const std::string message = message_of([&] {
    Program program = compile([&] { b = doubled; });
    a.upload(Floats{7, 8, 9});
    program.run();
  });
  if (message.empty()) {
    EXPECT_EQ(b.to_vector(), (Floats{0, 2, 4}));
  } else {
    EXPECT_TRUE(mentions(message, {"compile"}));
  }
}

TEST_P(Statements, ViewsAreLive) {
  auto a = counting({3});
  const auto tail = a(from(1));
  a += 10;
  EXPECT_EQ(values(tail + 0), (Floats{11, 12}));
}

TEST_P(Statements, AssignmentCopiesElements) {
  auto a = zeros<float>({3}, device), b = counting({3});
  const auto view_of_a = a(all);
  a = b;
  b.upload(Floats{5, 6, 7});
  EXPECT_EQ(view_of_a.to_vector(), (Floats{0, 1, 2}));
  a = b.copy();
  EXPECT_EQ(view_of_a.to_vector(), (Floats{5, 6, 7}));
}

TEST_P(Statements, SwapIsSeenByViewsAndProgramsAndMovesNoData) {
  auto a = array(Floats{1, 2}), b = array(Floats{3, 4});
  const auto view_of_a = a(from(1));
  Program increment = compile([&] { a += 10; });
  increment.prepare();
  const Stats before = stats();
  swap(a, b);
  EXPECT_EQ(stats().launches, before.launches);
  EXPECT_EQ(stats().allocations, before.allocations);
  increment.run();
  EXPECT_EQ(view_of_a.to_vector(), Floats{14});
  EXPECT_EQ(b.to_vector(), (Floats{1, 2}));
}

TEST_P(Statements, SwapCanBeRecorded) {
  auto a = array(Floats{1}), b = array(Floats{0});
  Program fibonacci = compile([&] {
    b += a;
    swap(a, b);
  });
  EXPECT_EQ(a.item(), 1);
  fibonacci.run(9);
  EXPECT_EQ(a.item(), 55);
  EXPECT_EQ(b.item(), 34);
}

TEST_P(Statements, SwapLeavesBorrowedMemoryWhereItIs) {
  Floats memory{1, 2};
  auto borrowed = wrap(memory.data(), {2}, device), owned = array(Floats{3, 4});
  swap(borrowed, owned);
  synchronize();
  EXPECT_EQ(memory, (Floats{3, 4}));
  EXPECT_EQ(owned.to_vector(), (Floats{1, 2}));
}

TEST_P(Statements, AnAddressOnceHandedOutStaysGood) {
  if (GetParam() == "opencl") GTEST_SKIP() << "OpenCL's memory has no address";
  auto a = array(Floats{1, 2, 4}), b = array(Floats{8, 16, 32});
  float* const address = a.data();
  swap(a, b);
  compile([&] { a = shift(periodic(a), 0, 1); }).run();
  EXPECT_EQ(a.data(), address);
  EXPECT_EQ(wrap(address, {3}, device).to_vector(), (Floats{16, 32, 8}));
}

TEST_P(Statements, StdSwapDoesTheSame) {
  auto a = array(Floats{1, 2}), b = array(Floats{3, 4});
  auto first_of_a = a(upto(1)), last_of_b = b(from(1));
  std::swap(a, b);
  EXPECT_EQ(first_of_a.to_vector(), Floats{3});
  std::swap(first_of_a, last_of_b);
  EXPECT_EQ(a.to_vector(), (Floats{2, 4}));
  EXPECT_EQ(b.to_vector(), (Floats{1, 3}));
}

SHOAL_TEST_ON_EVERY_DEVICE(Statements);

class Boundaries : public CoreTest {};

TEST_P(Boundaries, SayWhatLiesOutsideAtAnyDistance) {
  const auto a = array(Floats{1, 2, 3});
  auto seen = zeros<float>({4, 13}, device);
  for (Index i : parallel(13)) {
    seen(0, i) = periodic(a)(i - 5);
    seen(1, i) = clamped(a)(i - 5);
    seen(2, i) = mirrored(a)(i - 5);
    seen(3, i) = padded(a, 9)(i - 5);
  }
  EXPECT_EQ(seen.to_vector(), (Floats{2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2,  //
                                      1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3,  //
                                      2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2,  //
                                      9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9, 9}));
}

TEST_P(Boundaries, MayDifferByAxis) {
  const auto a = counting({2, 3});
  EXPECT_EQ(values(shift(shift(padded(periodic(a, 1), -1, 0), 0, 1), 1, -1)), (Floats{5, 3, 4, -1, -1, -1}));
}

TEST_P(Boundaries, SurviveShift) {
  const auto a = array(Floats{1, 2, 3});
  EXPECT_EQ(values(shift(shift(clamped(a), 0, 2), 0, -2)), (Floats{1, 2, 3}));
  EXPECT_EQ(values(shift(shift(periodic(a * 2), 0, 1'000'000'000'000), 0, 1)), (Floats{6, 2, 4}));
}

TEST_P(Boundaries, NeedNoHaloFilledAfterAWrite) {
  auto a = zeros<float>({4}, device);
  a = array(Floats{1, 2, 4, 8});
  EXPECT_EQ(values(shift(periodic(a), 0, 1) - shift(periodic(a), 0, -1)), (Floats{-6, 3, 6, -3}));
}

TEST_P(Boundaries, SevenNeighboursOnARingOfEight) {
  auto a = zeros<float>({8}, device);
  for (Index i : parallel(8)) a(i) = i * i;
  Expr total = 0;
  for (int distance = -3; distance <= 3; ++distance) total += shift(periodic(a), 0, distance);
  EXPECT_EQ(values(total), (Floats{124, 115, 104, 91, 140, 139, 136, 131}));
}

TEST_P(Boundaries, ConcatenateJoinsLazyPieces) {
  const auto a = counting({2, 2});
  EXPECT_EQ(values(concatenate({a(all, from(1)), a * 10, -a(upto(1), from(1))}, 1)),
            (Floats{1, 0, 10, -1, 3, 20, 30, -1}));
}

SHOAL_TEST_ON_EVERY_DEVICE(Boundaries);

}  // namespace
}  // namespace shoal::test

// Devices, arrays, views and borrowed memory.

#include <sstream>

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

class Arrays : public CoreTest {};

TEST_P(Arrays, KnowTheirDevice) {
  const auto a = zeros<float>({3}, device);
  EXPECT_EQ(a.device(), device);
  EXPECT_EQ(Device(device.name()), device);
  EXPECT_THAT(device.name(), testing::StartsWith(GetParam()));
  EXPECT_FALSE(device.hardware().empty());
  EXPECT_GT(device.memory_bytes(), 0);
}

TEST_P(Arrays, HoldEveryType) {
  EXPECT_EQ(zeros<bool>({2}, device).to_vector(), (Bools{false, false}));
  EXPECT_EQ(full<bool>({2}, true, device).to_vector(), (Bools{true, true}));
  EXPECT_EQ(array(Ints{-2147483647 - 1, 7}).to_vector(), (Ints{-2147483647 - 1, 7}));
  EXPECT_EQ(full<std::int64_t>({1}, (1LL << 62) + 1, device).at(0), (1LL << 62) + 1);
  EXPECT_EQ(full<double>({1, 2}, 0.1, device).to_vector(), (Doubles{0.1, 0.1}));
}

TEST_P(Arrays, HaveRanksFromZeroToFive) {
  auto scalar = full<float>({}, 2.5F, device);
  EXPECT_EQ(scalar.rank(), 0);
  EXPECT_EQ(scalar.item(), 2.5);

  const auto a = counting({std::size_t{2}, 3, std::int64_t{1}, short{4}, 5U});
  EXPECT_EQ(a.shape(), Shape(2, 3, 1, 4, 5));
  EXPECT_EQ(a.size(), 120);
  EXPECT_EQ(a.at(1, 2, 0, 3, 1), 116);
  EXPECT_EQ(a.at(-1, -1, -1, -1, -1), 119);
}

TEST_P(Arrays, MayBeEmpty) {
  auto a = zeros<float>({3, 0, 2}, device);
  a = a * 2 + 1;
  EXPECT_TRUE(a.to_vector().empty());
  EXPECT_EQ(sum(a).item(), 0);
  EXPECT_EQ(values(sum(a, 1)), Floats(6, 0));
}

TEST_P(Arrays, UniformIsInTheUnitIntervalAndTheSameEverywhere) {
  const Shape shape{37, 301};
  const Floats numbers = uniform<float>(shape, 5, device).to_vector();
  EXPECT_EQ(numbers, uniform<float>(shape, 5, "reference").to_vector());
  EXPECT_NE(numbers, uniform<float>(shape, 6, device).to_vector());
  EXPECT_EQ(uniform<double>({99}, 5, device).to_vector(), uniform<double>({99}, 5, "reference").to_vector());

  std::array<int, 10> tenths{};
  for (const float x : numbers) {
    ASSERT_TRUE(x >= 0 && x < 1);
    ++tenths.at(static_cast<std::size_t>(x * 10));
  }
  for (const int count : tenths) EXPECT_NEAR(count, 1114, 160);  // Five standard deviations.
}

TEST_P(Arrays, CopiesAreIndependent) {
  auto a = counting({2, 3});
  const auto twin = a.copy();
  const auto column = a(all, 1).copy();
  const auto there_and_back = a.to("reference").to(device);
  a.upload(Floats{9, 9, 9, 9, 9, 8});
  EXPECT_EQ(a.at(1, 2), 8);
  EXPECT_EQ(twin.to_vector(), (Floats{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(column.to_vector(), (Floats{1, 4}));
  EXPECT_EQ(there_and_back.to_vector(), twin.to_vector());
}

TEST_P(Arrays, SliceAsInNumPy) {
  const auto a = counting({6});
  EXPECT_EQ(a(from(4)).to_vector(), (Floats{4, 5}));
  EXPECT_EQ(a(upto(-4)).to_vector(), (Floats{0, 1}));
  EXPECT_EQ(a(range(1, -1, 3)).to_vector(), (Floats{1, 4}));
  EXPECT_EQ(a(reversed(range(0, 6, 2))).to_vector(), (Floats{4, 2, 0}));
  EXPECT_EQ(a(reversed(all))(from(1))(range(0, 4, 2)).to_vector(), (Floats{4, 2}));
  EXPECT_EQ(a(range(4, 2)).shape(), Shape(0));
  EXPECT_EQ(a(from(6)).shape(), Shape(0));
  EXPECT_EQ(interior(a, 2).to_vector(), (Floats{2, 3}));

  const auto b = counting({3, 4});
  EXPECT_EQ(b(-1).to_vector(), (Floats{8, 9, 10, 11}));
  EXPECT_EQ(interior(b).to_vector(), (Floats{5, 6}));
  EXPECT_EQ(transpose(b)(upto(2)).to_vector(), (Floats{0, 4, 8, 1, 5, 9}));
}

TEST_P(Arrays, ExpressionsSliceLikeViews) {
  const auto b = counting({3, 4});
  EXPECT_EQ(values((b + b(0))(from(1), reversed(range(0, 4, 2)))), (Floats{8, 4, 12, 8}));
  EXPECT_EQ(values(interior(transpose(2 * b))), (Floats{10, 12}));
}

TEST_P(Arrays, ViewsNeitherCopyNorLetTheirMemoryGo) {
  std::optional<View<float>> view;
  {
    auto a = counting({3, 4});
    const Stats before = stats();
    view.emplace(transpose(a)(reversed(all), 1));
    EXPECT_EQ(stats().allocations, before.allocations);
    EXPECT_EQ(stats().launches, before.launches);
    EXPECT_EQ(stats().bytes_transferred, before.bytes_transferred);
    a(1, 0) = -1;
  }
  const auto newcomer = zeros<float>({3, 4}, device);
  EXPECT_EQ(view->to_vector(), (Floats{7, 6, 5, -1}));
}

TEST_P(Arrays, EveryElementOfALongThinArrayIsWritten) {
  auto a = zeros<std::int32_t>({70'000, 3, 2}, device);
  for (auto [k, j, i] : parallel(70'000, 3, 2)) a(k, j, i) = (k * 3 + j) * 2 + i;
  EXPECT_EQ(a.to_vector(), counting<std::int32_t>({420'000}).to_vector());
}

TEST_P(Arrays, MayHaveMoreThanTwoBillionElements) {
  if (std::getenv("SHOAL_TEST_HUGE") == nullptr) GTEST_SKIP() << "needs 3 GB; set SHOAL_TEST_HUGE=1";
  if (GetParam() == "reference") GTEST_SKIP() << "too slow to interpret";
  for (const auto& [shape, count] :
       {std::pair(Shape((1LL << 31) + 5), 2147483653.0), {{1291, 1291, 1291}, 2151685171.0}}) {
    auto flags = zeros<bool>(shape, device);
    flags = true;
    EXPECT_EQ(sum(flags).item(), count);
  }
}

TEST_P(Arrays, AColumnOfBorrowedMemory) {
  Floats memory{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const auto a = wrap(memory.data(), {4, 3}, device);
  const Expr doubled = 2 * a(all, range(1, 2));
  EXPECT_EQ(doubled.shape(), Shape(4, 1));
  EXPECT_EQ(values(doubled), (Floats{2, 8, 14, 20}));
}

TEST_P(Arrays, BorrowedMemoryMayHaveAnyStrides) {
  Floats memory{0, 1, 2, 3, 4, 5, 6, 7};
  EXPECT_EQ(wrap(&memory[7], {3}, {-2}, device).to_vector(), (Floats{7, 5, 3}));
  auto columns_first = wrap(memory.data(), {2, 2}, {1, 4}, device);
  EXPECT_EQ(columns_first.to_vector(), (Floats{0, 4, 1, 5}));
  columns_first(0) += 10;
  synchronize();
  EXPECT_EQ(memory, (Floats{10, 1, 2, 3, 14, 5, 6, 7}));
}

TEST_P(Arrays, UnalignedMemoryIsWrittenAndItsGuardsAreNot) {
  constexpr float guard = -77;
  constexpr int margin = 33;
  for (const auto& [n, total] : {std::pair(1, 1), {3, 6}, {7, 28}, {9, 45}, {33, 561}, {257, 33153}}) {
    Floats memory(n + 2 * margin, guard);
    float* const first = memory.data() + margin;
    std::iota(first, first + n, 0.0F);
    auto a = wrap(first, {n}, device);
    a += 1;
    synchronize();
    EXPECT_EQ(std::accumulate(first, first + n, 0.0F), total);
    EXPECT_EQ(Floats(memory.data(), first), Floats(margin, guard));
    EXPECT_EQ(Floats(first + n, first + n + margin), Floats(margin, guard));
  }
}

TEST_P(Arrays, StatsCountWhatHappens) {
  const Stats start = stats();
  auto a = counting({1000});
  EXPECT_EQ(stats().allocations, start.allocations + 1);
  const Stats before = stats();
  a += 1;
  const bool is_gpu = GetParam() == "cuda" || GetParam() == "opencl";
  if (GetParam() != "reference") {
    EXPECT_EQ(stats().launches, before.launches + 1);
  }
  EXPECT_EQ(stats().bytes_transferred, before.bytes_transferred);
  EXPECT_EQ(a.to_vector().back(), 1000);
  EXPECT_GE(stats().bytes_transferred, before.bytes_transferred + (is_gpu ? 4000 : 0));
}

SHOAL_TEST_ON_EVERY_DEVICE(Arrays);

TEST(Shapes, PrintAndCount) {
  std::ostringstream text;
  text << Shape(2, 3);
  EXPECT_THAT(text.str(), testing::ContainsRegex("2.*3"));
  EXPECT_EQ(Shape().count(), 1);
  EXPECT_EQ(Shape(1 << 20, 1 << 20).count(), 1LL << 40);
}

}  // namespace
}  // namespace shoal::test

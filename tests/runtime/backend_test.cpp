#include <limits>
#include <numeric>
#include <random>
#include <thread>

#include "runtime/kernels.hpp"
#include "support/counters.hpp"
#include "support/fail.hpp"

namespace shoal::runtime {
namespace {

using testing::Each;
using testing::ElementsAre;

std::vector<int> iota(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class AnyBackend : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      backend_ = &open_backend(GetParam());
    } catch (const Error& error) {
      if (GetParam() == std::string("cpu") || GetParam() == std::string("reference")) throw;
      GTEST_SKIP() << error.what();
    }
  }
  Backend& backend() { return *backend_; }
  KernelSource source(const std::string& type, const std::string& statement) {
    return elementwise(backend_->target().dialect, type, statement);
  }
  const Kernel* add() { return load_one(*backend_, source("int", "x[i] = y[i] + k")); }
  Block borrow(std::vector<int>& values, std::size_t first, std::size_t count) {
    return {*backend_, backend_->borrow(&values[first], count * sizeof(int))};
  }
  void increment(const Memory& memory) {
    const std::size_t count = memory.bytes / sizeof(int), first = memory.offset / sizeof(int);
    const Kernel* const kernel = first == 0 ? add() : load_one(*backend_, source("int", "x[k + i] += 1"));
    backend_->launch(Call(kernel, memory, memory, count, first == 0 ? 1 : first));
  }

 private:
  Backend* backend_ = nullptr;
};
using Memories = AnyBackend;
using Kernels = AnyBackend;
const auto by_name = [](const auto& test) { return std::string(test.param); };
INSTANTIATE_TEST_SUITE_P(On, Memories, testing::Values("reference", "cpu", "opencl", "cuda"), by_name);
INSTANTIATE_TEST_SUITE_P(On, Kernels, testing::Values("cpu", "opencl", "cuda"), by_name);

TEST_P(Memories, RoundTripCopyAndZeroAtEverySize) {
  for (const std::size_t count : {0, 1, 257, 70'001, 11'000'001}) {
    const std::vector<int> values = iota(count, 1);
    const std::int64_t before = counters.bytes_transferred;
    const Block first(backend(), values), second(backend(), backend().allocate(first.bytes));
    backend().copy(second, first);
    backend().zero(first);
    EXPECT_TRUE(second.read<int>() == values) << count;
    EXPECT_TRUE(first.read<int>() == std::vector<int>(count)) << count;
    EXPECT_EQ(counters.bytes_transferred - before, 3 * first.bytes);
  }
}

TEST_P(Memories, RowsLeaveTheirPaddingAlone) {
  struct Shape {
    std::size_t rows, width, pitch;
  };
  for (const auto [count, width, pitch] : {Shape{3, 2, 5}, Shape{2001, 1501, 1504}, Shape{2, 2'500'001, 2'500'016}}) {
    const std::size_t start = 7;
    const std::vector<int> values = iota(count * width);
    std::vector<int> expected(start + (count - 1) * pitch + width, -1), back(values.size());
    const Block block(backend(), expected);
    const Rows rows{start * sizeof(int), width * sizeof(int), count, pitch * sizeof(int)};
    backend().upload(block, rows, values.data());
    backend().download(back.data(), block, rows);
    for (std::size_t row = 0; row < count; ++row)
      std::copy_n(&values[row * width], width, &expected[start + row * pitch]);
    EXPECT_TRUE(block.read<int>() == expected) << width;
    EXPECT_TRUE(back == values) << width;
  }
}

TEST_P(Memories, ThatAreBorrowedTakePartInEveryTransfer) {
  constexpr std::size_t count = 1'000'001;
  std::vector<int> values = iota(count + 2, -1), back(count);
  const Block borrowed = borrow(values, 1, count), own(backend(), backend().allocate(borrowed.bytes));
  backend().copy(own, borrowed);
  backend().zero(borrowed);
  EXPECT_TRUE(borrowed.read<int>() == std::vector<int>(count));
  backend().copy(borrowed, own);
  const int seven = 7;
  backend().upload(borrowed, {.offset = sizeof(int), .bytes = sizeof(int)}, &seven);
  backend().wait();
  EXPECT_THAT((std::array{values[0], values[1], values[2], values[count], values[count + 1]}),
              ElementsAre(-1, 0, 7, count - 1, count));

  // On CUDA these pages are pinned now: wholly for the first transfer, and in part for the second.
  for (const std::size_t first : {5000, 0}) {
    const Rows rows{.bytes = (count - 10'000) * sizeof(int)};
    backend().upload(own, rows, &values[first]);
    backend().download(back.data(), own, rows);
    EXPECT_TRUE(std::equal(back.begin(), back.end() - 10'000, &values[first]));
  }
}

TEST_P(Memories, AreRecycledAndCounted) {
  const std::int64_t before = counters.allocations;
  void* const first = Block(backend(), backend().allocate(123'456)).handle;
  const Block again(backend(), backend().allocate(123'456)), other(backend(), backend().allocate(123'456));
  EXPECT_EQ(again.handle, first);
  EXPECT_NE(other.handle, first);
  EXPECT_EQ(counters.allocations - before, 3);
}

TEST_P(Memories, RefuseTooMuchWithBothFigures) {
  EXPECT_THAT([&] { backend().allocate(900'000'000'000'000); }, fails_with("out of memory", "900 TB", "available"));
  EXPECT_THROW(backend().allocate(std::numeric_limits<std::size_t>::max()), OutOfMemory);
}

TEST_P(Kernels, PrecedeCopiesThatRunBesideTheQueue) {
  const Block x(backend(), std::vector<int>(1000)), y(backend(), iota(1000));
  const std::shared_ptr<std::byte> pinned = backend().allocate_pinned(x.bytes);
  backend().launch(Call(add(), x, y, 1000, 7));
  if (const auto copy = backend().start_download(pinned.get(), x)) copy->wait();
  if (const auto copy = backend().start_upload(y, pinned.get())) {
    copy->wait();
    EXPECT_TRUE(copy->is_done());
  }
  EXPECT_EQ(y.read<int>(), iota(1000, 7));
}

TEST_P(Kernels, AreTimedByTheClockOfAQueue) {
  const std::unique_ptr<QueueClock> clock = backend().make_clock();
  ASSERT_EQ(clock != nullptr, backend().target().is_gpu());
  if (!clock) return;
  const Block x(backend(), iota(100'000));
  for (int round = 0; round < 3; ++round) {
    clock->mark();
    backend().launch(Call(add(), x, x, 100'000, 1));
    clock->mark();
    EXPECT_GE(clock->take(), 0);
    backend().wait();
    EXPECT_TRUE(clock->has_passed(1));
    EXPECT_GT(clock->take(), 0);
  }
}

TEST_P(Kernels, RunInOrder) {
  for (const std::size_t count : {0, 1, 33, 100'003}) {
    const Block x(backend(), iota(count)), y(backend(), iota(count));
    const std::int64_t before = counters.launches;
    for (int step = 0; step < 50; ++step) {
      backend().launch(Call(add(), y, x, count, 3));
      backend().launch(Call(add(), x, y, count, -1));
    }
    EXPECT_TRUE(x.read<int>() == iota(count, 100)) << count;
    EXPECT_EQ(counters.launches - before, count > 0 ? 100 : 0);
  }
  EXPECT_GE(add()->blocks_per_unit, 1);
}

TEST_P(Kernels, KeepReleasedMemoryUntilTheyAreDone) {
  const std::size_t count = 1'000'000;
  const Block x(backend(), iota(count));
  backend().launch(Call(add(), x, Block(backend(), iota(count, 5)), count, 1));
  const Block reuse(backend(), std::vector<int>(count));
  EXPECT_TRUE(x.read<int>() == iota(count, 6));
}

TEST_P(Kernels, InABatchTakeNewWords) {
  const Block x(backend(), iota(100)), y(backend(), iota(100));
  std::array calls{Call(add(), y, x, 100, 1), Call(add(), x, y, 0), Call(add(), x, y, 100, 10)};
  const std::vector<Launch> launches(calls.begin(), calls.end());
  const auto batch = backend().make_batch(launches);
  if (!batch) GTEST_SKIP() << "this device has no batches";
  batch->run(launches);
  calls[2].words[3] = 1000;
  batch->run(launches);
  batch->run(launches);
  EXPECT_EQ(x.read<int>(), iota(100, 2013));
}

TEST_P(Kernels, RoundEachOperationAndKeepSubnormals) {
  const float tiny = std::numeric_limits<float>::denorm_min(), near_one = 1 + 0x1p-12F;
  const Block x(backend(), std::vector{near_one, 3.F, 2.F, tiny}), y(backend(), std::vector{-1.F, 7.F, 0.F, tiny});
  const auto arithmetic =
      source("float", "x[i] = i == 0 ? x[i] * x[i] + y[i] : i == 3 ? x[i] + y[i] : x[i] / (y[i] + 3)");
  const Kernel* const kernel = load_one(backend(), arithmetic);
  backend().launch(Call(kernel, x, y, 4));
  EXPECT_THAT(x.read<float>(), ElementsAre(0x1p-11F, 3.F / 10, 2.F / 3, 2 * tiny));
}

TEST_P(Kernels, ThatFailToCompileSaySoEachTime) {
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::int64_t before = counters.compilations;
    EXPECT_THAT([&] { load_one(backend(), source("int", "x[i] = no_such_name")); },
                fails_with("test_kernel", "no_such_name"));
    EXPECT_EQ(counters.compilations - before, 1);
  }
}

TEST_P(Kernels, CompileOnceAndLaunchFromManyThreads) {
  const KernelSource fresh = source("int", fmt::format("x[i] = y[i] + k /* {} */", std::random_device()()));
  const std::int64_t before = counters.compilations;
  std::vector<std::jthread> threads(4);
  for (int index = 0; index < 4; ++index)
    threads[index] = std::jthread([&, index] {
      const auto kernels = backend().load(std::vector{fresh, fresh});
      EXPECT_EQ(kernels[0], kernels[1]);
      const Block x(backend(), iota(5000));
      for (int step = 0; step < 200; ++step) backend().launch(Call(kernels[0], x, x, 5000, index));
      EXPECT_TRUE(x.read<int>() == iota(5000, 200 * index));
    });
  threads.clear();
  EXPECT_EQ(counters.compilations - before, 1);
}

TEST_P(Kernels, AndTheHostSeeEachOthersWritesToBorrowedMemory) {
  std::vector<int> values(10'002, 0);
  {
    const Block borrowed = borrow(values, 1, 10'000);
    for (int round = 0; round < 3; ++round) {
      increment(borrowed);
      backend().wait();
      EXPECT_EQ(values[1], 11 * round + 1);
      for (std::size_t index = 1; index <= 10'000; ++index) values[index] += 10;
    }
    EXPECT_THAT(borrowed.read<int>(), Each(33));
    increment(borrowed);
  }
  backend().wait();
  EXPECT_EQ(std::count(values.begin(), values.end(), 34), 10'000);
  EXPECT_EQ(values.front() + values.back(), 0);
}

TEST_P(Kernels, ShareBorrowsThatNestOrAdjoin) {
  std::vector<int> values(20'000, 0);
  const Block next = borrow(values, 100, 19'900);
  std::unique_ptr<Block> outer(new Block(borrow(values, 0, 100)));
  increment(*outer);
  const Block inner = borrow(values, 10, 20);
  increment(inner);
  outer.reset();
  increment(inner);
  increment(next);
  backend().wait();
  for (std::size_t index = 0; index < values.size(); ++index)
    ASSERT_EQ(values[index], index >= 10 && index < 30 ? 3 : 1) << index;
}

TEST_P(Kernels, HonourOrRefuseBorrowsThatOverlapInPart) {
  std::vector<int> values(30'000, 0);
  const Block low = borrow(values, 0, 20'000);
  if (backend().target().dialect == Dialect::opencl) {
    EXPECT_THAT([&] { borrow(values, 10'000, 20'000); }, fails_with("overlap", "views"));
    return;
  }
  const Block high = borrow(values, 10'000, 20'000);
  increment(low);
  increment(high);
  backend().wait();
  EXPECT_THAT((std::array{values[0], values[15'000], values[29'999]}), ElementsAre(1, 2, 1));
}

}  // namespace
}  // namespace shoal::runtime

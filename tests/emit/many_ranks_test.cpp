// Counts what a rank would send for arrays and machines too large to try. docs/mpi.md quotes these.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <shoal/shoal.hpp>

#include "array/recorded.hpp"
#include "common/hollow.hpp"
#include "execute/ranks/host_copies.hpp"
#include "lower/lower.hpp"
#include "transform/partition/decomposer.hpp"
#include "transform/partition/partition.hpp"

namespace shoal::test {
namespace {

constexpr Range in = range(1, -1), low = upto(-2), high = from(2);

Program heat(std::int64_t side, const Device& device) {
  auto u = zeros<float>({side, side}, device);
  return compile([&] { u(in, in) = 0.2 * (u(in, in) + u(in, low) + u(in, high) + u(low, in) + u(high, in)); });
}

Program waves(std::int64_t side, const Device& device) {
  auto eta = zeros<float>({side, side}, device), u = zeros<float>({side, side + 1}, device),
       v = zeros<float>({side + 1, side}, device);
  return compile([&] {
    eta -= 0.3 * (u(all, from(1)) - u(all, upto(-1)) + v(from(1), all) - v(upto(-1), all));
    u(all, in) -= 0.1 * (eta(all, from(1)) - eta(all, upto(-1)));
    v(in, all) -= 0.1 * (eta(from(1), all) - eta(upto(-1), all));
  });
}

ir::Program decomposed(const Program& step, int ranks) {
  const detail::Recorded& recorded = detail::Access::recorded(step);
  ir::Program program = detail::lower(recorded.recording.events, recorded.survey, true);
  partition::Decomposer decomposer(ranks);
  for (ir::Field& buffer : program.fields) buffer.layout.parts = decomposer.parts_of(buffer.layout.shape);
  return program;
}

double bytes_of(const std::vector<partition::Message>& messages) {
  double bytes = 0;
  for (const partition::Message& message : messages)
    bytes += static_cast<double>(execute::dense_bytes(message.elements.patch.layout));
  return bytes;
}

/// Of a rank with as many neighbours as any.
std::string traffic_of(Program (*model)(std::int64_t, const Device&), std::int64_t side, int ranks) {
  Hollow hollow;
  const ir::Program program = decomposed(model(side, detail::Access::device(hollow)), ranks);
  const Shape parts = program.fields[0].layout.parts;
  const auto inner_rank = static_cast<int>(parts[0] / 2 * parts[1] + parts[1] / 2);
  const partition::Partition plan = partition::make_partition(program, {inner_rank, ranks}, 1000, true);
  EXPECT_EQ(plan.phases.size(), 1);
  EXPECT_TRUE(plan.phases[0].overlap);
  const std::vector<partition::Message>& sent = plan.phases[0].halos.sent;
  return fmt::format("{} x {} subdomains; {:.0f} MB in {} messages for {} steps", parts[0], parts[1],
                     bytes_of(sent) / 1e6, sent.size(), plan.regions[0].depth);
}

class LargeFields : public testing::Test {
 protected:
  static constexpr std::int64_t n = 30'000;
  static constexpr int ranks = 16;

  /// The most that any rank receives in a round, in subdomains.
  static double subdomains_received(const std::function<void()>& step) {
    const ir::Program program = decomposed(compile(step), ranks);
    double most = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      double bytes = 0;
      for (const partition::Phase& phase : partition::make_partition(program, {rank, ranks}, 100, true).phases) {
        for (const auto& [loop, messages] : phase.hoisted) bytes += bytes_of(messages.received);
        for (const auto* messages : {&phase.copies, &phase.halos, &phase.after}) bytes += bytes_of(messages->received);
      }
      most = std::max(most, bytes);
    }
    return most / (4.0 * n * n / ranks);
  }

  static Expr around(const Expr& field) {
    const Expr ring = periodic(field);
    return shift(ring, 0, 1) + shift(ring, 0, -1) + shift(ring, 1, 1) + shift(ring, 1, -1);
  }

  Hollow hollow;
  Device device = detail::Access::device(hollow);
  Array<float> u = zeros<float>({n, n}, device), v = zeros<float>({n, n}, device);
  Array<int> rows = zeros<int>({5}, device), columns = zeros<int>({5}, device);
};

TEST_F(LargeFields, ADistantReadInAPeriodicStencilFetchesOneSubdomain) {
  const auto padded = zeros<float>({n + 40, n + 40}, device);
  EXPECT_LT(subdomains_received([&] { u = padded(range(20, -20), range(20, -20)) * around(u); }), 1.2);
  EXPECT_LT(subdomains_received([&] { v = transpose(u), u = around(v); }), 1.2);
  EXPECT_LT(subdomains_received([&] { v = shift(periodic(u), 0, 100); }), 1.2);
  EXPECT_LT(subdomains_received([&] { v(0, 0) = sum(u(range(0, n, 2), range(0, n, 2))); }), 1.2);
}

TEST_F(LargeFields, IterationsWithinAStepNeedOnlyHalos) {
  const auto iterating = [&] {
    for (const Index k : serial(20)) u = around(u) / (k + 4);
  };
  EXPECT_LT(subdomains_received(iterating), 0.1);
  auto history = zeros<float>({100'000}, device);
  const auto solving = [&] {
    const auto smooth = [&] {
      repeat(100'000, [&](const Index& k) { u = around(u), history(k) = u(9, 9), u(k % n, 3) += 1; });
    };
    repeat_while([&] { return amax(u) > 1; }, smooth, 1000);
    every(5, [&] { v = around(u); });
  };
  EXPECT_LT(subdomains_received(solving), 0.1);
}

TEST_F(LargeFields, AFewCellsAreCheapWhereverTheyLie) {
  const auto kinds = zeros<int>({n, n}, device);
  auto table = zeros<float>({8}, device), trace = zeros<float>({100, 5}, device);
  const Param<int> row(3), column(4);
  EXPECT_LT(subdomains_received([&] { u += table(kinds) * around(u); }), 0.1);
  EXPECT_LT(subdomains_received([&] { v = u - u(0) - u(n / 2) - u(n - 1, n - 1); }), 0.1);
  EXPECT_LT(subdomains_received([&] { u(row, column) += 1; }), 0.1);
  EXPECT_LT(subdomains_received([&] { scatter_add(u(rows, columns), 1); }), 0.1);
  const auto interpolating = [&] {
    u = around(u);
    for (const Index g : parallel(5)) trace(step_index(), g) = u(rows(g), columns(g)) + u(rows(g) + 1, columns(g) - 1);
  };
  EXPECT_LT(subdomains_received(interpolating), 0.1);
}

TEST(ManyRanks, SendAboutAsMuchAsFewIfTheGridGrowsWithThem) {
  EXPECT_EQ(traffic_of(heat, 103'622, 10), "5 x 2 subdomains; 32 MB in 5 messages for 64 steps");
  EXPECT_EQ(traffic_of(heat, 327'680, 100), "25 x 4 subdomains; 49 MB in 8 messages for 64 steps");
  EXPECT_EQ(traffic_of(heat, 1'036'215, 1000), "50 x 20 subdomains; 37 MB in 8 messages for 64 steps");
  EXPECT_EQ(traffic_of(waves, 1'036'215, 1000), "50 x 20 subdomains; 108 MB in 24 messages for 62 steps");
}

TEST(ManyRanks, WithSmallSubdomainsStillExchangeRarely) {
  EXPECT_EQ(traffic_of(heat, 259'054, 1000), "100 x 10 subdomains; 15 MB in 8 messages for 64 steps");
  EXPECT_EQ(traffic_of(waves, 259'054, 1000), "100 x 10 subdomains; 43 MB in 24 messages for 62 steps");
}

}  // namespace
}  // namespace shoal::test

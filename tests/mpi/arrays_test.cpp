#include <map>
#include <numeric>

#include "grid/slabs.hpp"
#include "mpi/fixture.hpp"

namespace shoal::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Arrays : public OnRanks {
 protected:
  template <class Work>
  void expect_refusal(const Work& work, const std::string& words) {
    if (spread().ranks() > 1) {
      EXPECT_THAT(work, ThrowsMessage<Error>(HasSubstr(words)));
    }
  }
};

TEST_P(Arrays, AHaloMayBeWiderThanAShare) {
  auto a = zeros<double>({8}, spread());
  for (const Index i : parallel(8)) a(i) = i * i;
  Expr total = a;
  for (int k = 1; k <= 3; ++k) total = total + shift(periodic(a), 0, k) + shift(periodic(a), 0, -k);
  a = total;
  EXPECT_THAT(a.to_vector(), ElementsAre(124, 115, 104, 91, 140, 139, 136, 131));
}

TEST_P(Arrays, IndicesAndViewsAreGlobal) {
  std::vector<int> values(35);
  std::iota(values.begin(), values.end(), 0);
  const auto a = from_vector(values, {7, 5}, spread());
  EXPECT_EQ(a.to_vector(), values);
  EXPECT_EQ(a.at(6, 1), 31);
  EXPECT_THAT(a(range(2, 6), 3).to_vector(), ElementsAre(13, 18, 23, 28));
  EXPECT_THAT(a(reversed(all), 0).to_vector(), ElementsAre(30, 25, 20, 15, 10, 5, 0));
  EXPECT_EQ(a.to("cpu").to(spread()).copy().to_vector(), values);
  EXPECT_EQ(sum(a).item(), 595);
  EXPECT_EQ(amax(a(upto(2))).item(), 9);
}

TEST_P(Arrays, EachRankMayUploadJustItsSubdomain) {
  const Shape shape{30, 140};
  auto a = zeros<std::int64_t>(shape, spread());
  const auto [top, bottom] = spread().share(shape, 0);
  const auto [left, right] = spread().share(shape, 1);
  if (spread().ranks() == 4) {
    EXPECT_EQ(std::pair(bottom - top, right - left), (std::pair<std::int64_t, std::int64_t>(15, 70)));
  }
  std::vector<std::int64_t> mine, whole(static_cast<std::size_t>(shape.count()));
  for (std::int64_t j = top; j < bottom; ++j) {
    for (std::int64_t i = left; i < right; ++i) mine.push_back(j * shape[1] + i);
  }
  upload(a(range(top, bottom), range(left, right)), mine);
  std::iota(whole.begin(), whole.end(), 0);
  EXPECT_EQ(a.to_vector(), whole);
  EXPECT_THAT([&] { static_cast<void>(spread().share(shape, 2)); }, ThrowsMessage<Error>(HasSubstr("has no axis 2")));
}

TEST_P(Arrays, AShortFirstAxisIsNotCut) {
  const Shape shape{2, 400, 50};
  EXPECT_EQ(spread().share(shape, 0), (std::pair<std::int64_t, std::int64_t>(0, 2)));
  expect_same([&](const Device& on) {
    auto q = uniform<float>(shape, 1, on);
    Program step = compile([&] { q(0, in) += 0.5 * (q(1, high) - q(1, low)); }, {.tune = false});
    step.run(2);
    auto peak = zeros<float>({400, 50}, on);
    peak = amax(q, 0);
    return std::pair(q.to_vector(), peak.to_vector());
  });
}

TEST_P(Arrays, ComponentsStayTogetherAndAreCutAsTheirGridIs) {
  using Share = std::pair<std::int64_t, std::int64_t>;
  EXPECT_EQ(spread().share({19, 40, 40, 40}, 0), Share(0, 19));
  EXPECT_EQ(spread().share({9, 36, 200}, 2), spread().share({36, 200}, 1));
  EXPECT_EQ(spread().share({36, 200, 9}, 1), spread().share({36, 200}, 1));
  for (const bool is_first : {true, false}) {
    expect_same([&](const Device& on) {
      auto f = uniform<float>(is_first ? Shape{3, 36, 200} : Shape{36, 200, 3}, 1, on);
      const auto component = [&](int q) { return is_first ? f(q) : f(all, all, q); };
      Program step = compile(
          [&] {
            auto density = zeros<float>({36, 200}, on);
            density = sum(f, is_first ? 0 : 2);
            for (int q = 0; q < 3; ++q)
              component(q) = shift(periodic(0.7 * component(q) + 0.1 * density), q % 2, q - 1);
          },
          {.tune = false});
      step.run(3);
      expect_said(step, on, "1 phases, 3 steps to an exchange");
      return f.to_vector();
    });
  }
}

TEST_P(Arrays, AnArrayThatAStepMakesIsStoredOnlyIfSomeRankKeepsIt) {
  for (const bool is_kept : {false, true}) {
    expect_same([&](const Device& on) {
      auto u = uniform<float>({200}, 1, on);
      std::vector<Array<float>> kept;
      kept.reserve(8);
      const auto step = [&] {
        Array<float> next = u.copy();
        next(in) = 0.5 * (u(low) + u(high));
        swap(u, next);
        if (is_kept && on.rank() == 0) kept.push_back(std::move(next));
      };
      const std::int64_t before = stats().allocations;
      Program program = compile(step, {.tune = false});

      program.run(3);
      if (GetParam() == "reference") {
        EXPECT_EQ(stats().allocations - before, is_kept ? 1 : 0);
      }
      return u.to_vector();
    });
  }
}

TEST_P(Arrays, HalosBringCornersAroundBothPeriodicAxes) {
  const Division division(spread(), 1);
  for (const bool overlaps : {false, true}) {
    const Overlapping overlapping(overlaps);
    expect_same([&](const Device& on) {
      auto u = uniform<float>({71, 67}, 1, on), trace = zeros<float>({7, 4}, on);
      const auto rows = from_vector<int>({0, 35, 34, 18}, {4}, on),
                 columns = from_vector<int>({66, 33, 0, 17}, {4}, on);
      const auto diagonal = [&](int by) { return shift(shift(periodic(u), 0, by), 1, -by); };
      Program step = compile(
          [&] {
            u = 0.5 * (diagonal(1) + diagonal(-1));
            for (const Index gauge : parallel(4)) trace(step_index(), gauge) = u(rows(gauge), columns(gauge));
          },
          {.tune = false});
      step.run(7);
      EXPECT_EQ(step.source().find("the halos travel while the interior is computed") != std::string::npos,
                overlaps && on.ranks() > 1);
      return std::pair(u.to_vector(), trace.to_vector());
    });
  }
}

TEST_P(Arrays, TheLastWriteOfALogEntryWins) {
  const Overlapping overlapping(true);
  expect_same([](const Device& on) {
    auto u = uniform<float>({200}, 1, on), recent = zeros<float>({4, 200}, on);
    Program step = compile(
        [&] {
          u(in) = 0.5 * (u(low) + u(high));
          recent(step_index() % 4) = u;
          recent((step_index() + 1) % 4) = 7;
        },
        {.tune = false});
    step.run(6);
    step.run(1);
    return recent.to_vector();
  });
}

TEST_P(Arrays, DistantReadsAndTablesServeAPeriodicStencil) {
  const Division division(spread(), 1);
  for (const bool overlaps : {false, true}) {
    const Overlapping overlapping(overlaps);
    expect_same([](const Device& on) {
      auto u = uniform<float>({70, 70}, 1, on), v = zeros<float>({70, 70}, on);
      const auto padded = uniform<float>({110, 110}, 2, on), table = uniform<float>({8}, 3, on);
      auto kinds = zeros<int>({70, 70}, on);
      kinds = cast<int>(8 * u);
      const auto around = [](const Expr& e) { return shift(periodic(e), 0, 1) + shift(periodic(e), 1, -1); };
      compile([&] { u = padded(range(20, -20), range(20, -20)) * around(u); }, {.tune = false}).run(3);
      compile(
          [&] {
            v = transpose(u) + shift(periodic(u), 0, 25) - u(0) - u(35) - u(69);
            u = table(kinds) * around(v);
          },
          {.tune = false})
          .run(2);
      return std::pair(u.to_vector(), amax(u(range(1, 70, 3), reversed(all))).item());
    });
  }
}

TEST_P(Arrays, SourcesAndGaugesMayLieWhereDataSays) {
  const Division division(spread(), 1);
  const Overlapping overlapping(true);
  expect_same([](const Device& on) {
    auto u = uniform<float>({70, 70}, 1, on), trace = zeros<float>({6, 5}, on);
    const auto rows = from_vector<int>({0, 34, 34, 22, 68}, {5}, on),
               columns = from_vector<int>({69, 35, 35, 1, 34}, {5}, on);
    const Param<int> row(35), column(34);
    const auto smooth_and_record = [&] {
      u(in, in) = 0.25 * (u(low, in) + u(high, in) + u(in, low) + u(in, high));
      for (const Index g : parallel(5))
        trace(step_index(), g) = u(rows(g), columns(g)) + 2 * u(rows(g) + 1, columns(g) - 1);
    };
    compile(
        [&] {
          u(row, column) += 1;
          scatter_add(u(rows, columns), 4);
        },
        {.tune = false})
        .run(2);
    compile(smooth_and_record, {.tune = false}).run(6);
    return std::pair(u.to_vector(), trace.to_vector());
  });
}

TEST_P(Arrays, AStepMayIterateAStencil) {
  expect_same([](const Device& on) {
    auto u = uniform<double>({90, 11}, 1, on), trace = zeros<double>({3, 7}, on);
    const auto step = [&] {
      for (const Index k : serial(reversed(upto(7)))) {
        u(in) = (u(low) + u(high)) / (k + 2);
        trace(step_index(), k) = u(44, 5);
      }
      u /= amax(u);
    };
    compile(step, {.tune = false}).run(3);
    return std::pair(u.to_vector(), trace.to_vector());
  });
}

TEST_P(Arrays, BoundaryRegionsShareInMaximaAndClocks) {
  const Overlapping overlapping(true);
  expect_same([](const Device& on) {
    auto u = uniform<double>({200}, 1, on), dt = full<double>({}, 0.25, on), time = zeros<double>({}, on);
    Program step = compile(
        [&] {
          time += dt;
          u(in) += dt * (u(low) + u(high) - 2 * u(in)) + 1e-3 * time;
          dt = 0.25 / amax(u(in) + 1);
        },
        {.tune = false});
    step.run(5);
    EXPECT_EQ(step.source().find("boundary regions follow") != std::string::npos, on.ranks() > 1);
    return std::pair(u.to_vector(), time.item());
  });
}

TEST_P(Arrays, ALargeArrayIsSavedAndRestoredInSlabs) {
  const Shape shape{2100, 2001};
  std::vector<float> values(static_cast<std::size_t>(shape.count()));
  std::iota(values.begin(), values.end(), 0.0F);
  std::map<std::string, std::vector<std::byte>> saved;
  detail::save_slabs("a", from_vector(values, shape, spread()),
                     [&](const std::string& name, auto bytes) { saved[name].assign(bytes.begin(), bytes.end()); });
  EXPECT_THAT(saved, ElementsAre(testing::Key("a"), testing::Key("a from row 2096")));
  const auto restored = zeros<float>(shape, spread());
  detail::restore_slabs("a", restored,
                        [&](const std::string& name, auto bytes) { std::ranges::copy(saved[name], bytes.begin()); });
  EXPECT_TRUE(restored.to_vector() == values);
}

TEST_P(Arrays, OneExchangeServesSeveralStepsAndItsGauges) {
  const Division division(spread(), 100);
  expect_same([](const Device& on) {
    auto u = uniform<float>({131, 24}, 1, on), trace = zeros<float>({11, 2}, on);
    const auto rows = from_vector<int>({0, 65}, {2}, on);
    Program step = compile(
        [&] {
          u(all, in) =
              0.25 * (shift(periodic(u), 0, 1)(all, low) + shift(periodic(u), 0, -1)(all, high)) + 0.5 * u(all, in);
          for (const Index gauge : parallel(2)) trace(step_index(), gauge) = u(rows(gauge), 3);
        },
        {.tune = false});
    step.run(9);
    if (on.ranks() > 1) {
      EXPECT_THAT(step.source(), HasSubstr("1 phases, 5 steps to an exchange"));
      EXPECT_THAT(step.source(), HasSubstr("sends 960 bytes in 2 messages before it"));
    }
    step.run(1);
    return std::pair(u.to_vector(), trace.to_vector());
  });
}

TEST_P(Arrays, RecurrencesAndTransposesCrossTheRanks) {
  expect_same([](const Device& on) {
    auto a = uniform<double>({19, 23}, 1, on), b = zeros<double>({23, 19}, on);
    compile(
        [&] {
          for (const Index k : serial(range(1, 19))) a(k) += 0.5 * a(k - 1);
          b = transpose(a) - amin(a);
        },
        {.tune = false})
        .run(2);
    return b.to_vector();
  });
}

TEST_P(Arrays, APreparedRunNeitherCompilesNorAllocates) {
  auto u = uniform<float>({64, 4}, 1, spread());
  for (const bool overlaps : {false, true}) {
    const Overlapping overlapping(overlaps);
    Program step = compile([&] { u(in) = (u(low) + u(high)) / amax(u); }, {.tune = false});
    step.prepare(5);
    const Stats before = stats();
    step.run(5);
    EXPECT_EQ(stats().allocations, before.allocations);
    EXPECT_EQ(stats().compilations, before.compilations);
  }
}

TEST_P(Arrays, AnIndexThatFailsOnOneRankIsAnErrorOnAll) {
  std::vector<int> positions(40);
  positions.back() = 77;
  const auto index = from_vector(positions, {40}, spread());
  auto table = zeros<float>({3}, spread()).named("table"), out = zeros<float>({40}, spread());
  out = table(index);
  EXPECT_THAT([&] { static_cast<void>(out.to_vector()); },
              ThrowsMessage<Error>(HasSubstr("index 77 is outside axis 0 of table")));
  EXPECT_EQ(sum(index).item(), 77);
}

TEST_P(Arrays, WhatCanNotBeDistributedIsRefusedByName) {
  constexpr std::int64_t n = 5'000'000;
  auto line = zeros<bool>({n}, spread()).named("line");
  expect_refusal(
      [&] {
        for (const Index i : serial(range(1, n))) line(i) = !line(i - 1);
      },
      "would need all of line");
  float cell = 0;
  expect_refusal([&] { static_cast<void>(wrap(&cell, {1}, spread())); }, "wrap() can't be used");
  expect_refusal([&] { static_cast<void>(line.data()); }, "the address of an array");
  expect_refusal([&] { static_cast<void>(benchmark(compile([&] { line = true; }), 1)); }, "benchmark()");
  auto cells = zeros<float>({8}, spread());
  expect_refusal([&] { static_cast<void>(benchmark([&] { cells += 1; })); }, "benchmark() can't take work");
  expect_refusal([&] { line = zeros<bool>({1}, device); }, "ranks");
  EXPECT_FALSE(line.at(1));
}

SHOAL_TEST_ON(Arrays, "reference", "cpu", "opencl", "cuda");

}  // namespace
}  // namespace shoal::test

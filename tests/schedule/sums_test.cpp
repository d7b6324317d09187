// A floating-point sum has the same bits on one device, whatever makes its terms and whatever kernel takes them.

#include "common/workbench.hpp"

namespace shoal::test {
namespace {

class Sums : public OnEachDevice {
 protected:
  void expect_same_as_maps(const Options& options, const std::function<Step(Workbench&)>& make) {
    Workbench expected(device), actual(device);
    compile(make(expected), {.schedule = Schedule::map, .tune = false}).run(6);
    Program program = compile(make(actual), options);
    program.run(6);
    EXPECT_THAT(plan_of(program).description, testing::HasSubstr("stream"));
    EXPECT_TRUE(have_same_arrays(expected, actual));
  }

  static constexpr Options blocked{.schedule = Schedule::stream, .depth = 3, .tile_width = 128, .tune = false};
};

TEST_P(Sums, OfALineOrAFewCellsDependOnlyOnTheirTerms) {
  for (const Shape& shape : {Shape{50'003}, Shape{19, 21}}) {
    Workbench bench(device);
    const auto u = bench.array<double>(shape), stored = bench.array<double>(shape), totals = bench.array<double>({2});
    const auto picks = bench.positions({shape[0]}, shape[0]);
    for (const Expr& terms : {laplacian(padded(u, 0)), laplacian(periodic(u)), u(picks) * u}) {
      stored = terms;
      totals(0) = sum(stored);
      compile([&] { totals(1) = sum(terms); }).run();
      EXPECT_EQ(totals.at(0), totals.at(1));
    }
  }
}

TEST_P(Sums, OfSamplesAreThoseOfTheCells) {
  expect_same_as_maps(blocked, [](Workbench& bench) {
    const auto u = bench.array<double>({60, 200}), totals = bench.array<double>({6, 2});
    return [=] {
      u(in, in) = 0.25 * around(u);
      totals(step_index(), 0) = sum(u(7, all));
      totals(step_index(), 1) = sum(u(range(20, 23), all));
    };
  });
}

// A GPU's columns take several rows only on a grid this large.
TEST_P(Sums, OfAGridAreTheSameInTiles) {
  for (const Shape& shape : {Shape{530, 1001}, Shape{35, 70, 110}}) {
    expect_same_as_maps(blocked, [&](Workbench& bench) {
      const auto u = bench.array(shape);
      const auto totals = bench.array<double>({6});
      return [=] {
        u += 0.1 * laplacian(padded(u, 0));
        totals(step_index()) = sum(cast<double>(interior(u)) / 3);
      };
    });
  }
}

TEST_P(Sums, OfATransposedFieldAreTheSameInTiles) {
  expect_same_as_maps({.schedule = Schedule::stream, .depth = 1, .tune = false}, [](Workbench& bench) {
    const auto u = bench.array<double>({90, 90}), totals = bench.array<double>({6});
    return [=] {
      auto turned = zeros<double>(u.shape(), u.device());
      turned = transpose(u) + u;
      totals(step_index()) = sum(turned);
      u(in, in) = 0.25 * around(u);
    };
  });
}

SHOAL_TEST_ON(Sums, "cpu", "cuda");

}  // namespace
}  // namespace shoal::test

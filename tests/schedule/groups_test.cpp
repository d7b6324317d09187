// Where groups end, and how much memory a plan takes. Nothing is run.

#include <numeric>

#include "common/workbench.hpp"

namespace shoal::test {
namespace {

using schedule::Kernel;
using testing::HasSubstr;

constexpr std::int64_t n = 8192, steps = 64;

/// Those that take most of the steps.
std::vector<const Kernel*> kernels_of_steps(const schedule::Plan& plan) {
  std::vector<const Kernel*> kernels;
  for (const auto* launch : all_of<schedule::Launch>(all_of<schedule::Loop>(plan.actions).at(0)->ways[0].block.actions))
    kernels.push_back(launch->kernel.get());
  return kernels;
}

const Kernel& kernel_that_writes(const schedule::Plan& plan, const std::string& array) {
  const std::vector<const Kernel*> kernels = kernels_of_steps(plan);
  const auto found = std::ranges::find_if(kernels, [&](const Kernel* kernel) {
    return std::ranges::count(kernel->sources, array, &Kernel::Source::target) > 0;
  });
  if (found == kernels.end()) throw std::logic_error("no kernel writes " + array);
  return **found;
}

class Plans : public testing::TestWithParam<Target> {
 protected:
  View<float> grid(const std::string& name, const Shape& shape = {n, n}) {
    return zeros<float>(shape, bench.device).named(name);
  }
  static schedule::Plan plan(const Step& step, const Options& options = {}) {
    return plan_for(GetParam(), compile(step, options), steps);
  }

  /// Beside the arrays, in sizes of `unit`.
  static double spares(const schedule::Plan& plan, const View<float>& unit) {
    double bytes = 0;
    for (const schedule::Plan::Memory& memory : std::span(plan.memories).subspan(plan.arrays))
      bytes += static_cast<double>(plan.program.field(memory.field).layout.bytes());
    return bytes / (4.0 * static_cast<double>(unit.shape().count()));
  }

  static void expect_lean(const Step& step, const View<float>& unit, double most_spares) {
    for (const Schedule schedule : {Schedule::automatic, Schedule::map}) {
      const schedule::Plan made = plan(step, {.schedule = schedule});
      // Rings and partial sums are small.
      EXPECT_LT(spares(made, unit), most_spares + 0.25) << schedule::to_string(made);
      for (const Kernel* kernel : kernels_of_steps(made))
        EXPECT_NE(kernel->name, "shoal_copy") << schedule::to_string(made);
    }
  }

  Workbench bench;
  View<float> a = grid("a"), b = grid("b"), c = grid("c"), d = grid("d");
};

TEST_P(Plans, AStatementThatCannotBeTiledSpoilsNoNeighbour) {
  const auto picks = bench.positions({n}, n);
  const std::vector<std::pair<Step, std::string>> obstacles{{[&] { c = transpose(b); }, "reads b"},
                                                            {[&] { c = b(picks); }, "reads b"},
                                                            {[&] { c = b - amax(b, 0); }, "the reduction"},
                                                            {[&] {
                                                               for (const Index j : serial(range(1, n)))
                                                                 c(j) = c(j - 1) + b(j);
                                                             },
                                                             "groups_test.cpp"}};
  for (const auto& [obstacle, why] : obstacles) {
    const schedule::Plan made = plan(
        [&] {
          a(in, in) += around(d);
          b(in, in) += around(a);
          obstacle();
          a(in, in) -= around(c);
          d(in, in) -= around(a);
        },
        {.schedule = Schedule::stream});
    SCOPED_TRACE(schedule::to_string(made));
    const Kernel &before = kernel_that_writes(made, "b"), &after = kernel_that_writes(made, "d");
    for (const Kernel* kernel : {&before, &after}) {
      EXPECT_TRUE(std::holds_alternative<schedule::TiledKernel>(kernel->body));
      EXPECT_EQ(std::ranges::count(kernel->sources, "a", &Kernel::Source::target), 1);
    }
    EXPECT_THAT(before.why_it_ends, HasSubstr(why));
  }
}

TEST_P(Plans, AnInnerLoopIsBlockedAmongStatementsThatAreNot) {
  EXPECT_TRUE(is_blocked(plan([&] {
    b = transpose(a);
    repeat(50, [&] { a(in, in) = 0.25 * (around(a) - b(in, in)); });
    a -= mean(a);
  })));
}

TEST_P(Plans, ASumSharesTheKernelThatWritesItsTerms) {
  const auto total = grid("total", {});
  const schedule::Plan made = plan([&] {
    a -= total * b;
    total = sum(a * a);
  });
  EXPECT_GT(kernel_that_writes(made, "a").sources.size(), 1) << schedule::to_string(made);
}

TEST_P(Plans, StagesThatCheckAnIndexMayShareAField) {
  const auto line = grid("line", {100}), table = grid("table", {9});
  const auto picks = bench.positions({100}, 9);
  EXPECT_NO_THROW(plan([&] {
    line = table(picks);
    line(from(10)) += table(picks(from(10)));
    table += line(upto(9));
  }));
}

TEST_P(Plans, EverySpellingOfADoubleBufferTakesOneSpareAndNoCopy) {
  expect_lean([&] { diffuse(a); }, a, 1);
  expect_lean([&] { a = 0.2 * laplacian(clamped(a)); }, a, 1);
  expect_lean([&] { b(in, in) = 0.25 * around(a), swap(a, b); }, a, 2);
  expect_lean([&] { b = a, a(in, in) = 0.25 * around(b); }, a, 1);
  expect_lean(
      [&] {
        const Array<float> old = a.copy();
        a(in, in) = 0.25 * around(old);
      },
      a, 1);
}

TEST_P(Plans, AFrugalPlanWritesInPlaceWhatItCan) {
  const auto step = [&] {
    a(in, in) += around(b);
    b(in, in) -= around(a);
  };
  const schedule::Request frugal{.target = GetParam(), .steps = 1, .is_frugal = true};
  EXPECT_EQ(spares(schedule::make_plan(after_passes(compile(step), 1), frugal), a), 0);
  expect_lean(step, a, 2);
}

TEST_P(Plans, ATapeHasNoSpare) {
  const auto frames = grid("frames", {steps, n, n});
  expect_lean([&] { diffuse(a), frames(step_index()) = a; }, a, 1);
  expect_lean([&] { diffuse(a), every(4, [&] { frames(floor_div(step_index(), 4)) = a; }); }, a, 1);
}

TEST_P(Plans, ComponentsTakeOneSpare) {
  const auto f = grid("f", {9, n, n});
  const auto streaming = [&] {
    std::vector<Expr> moved;
    for (int q = 0; q < 9; ++q) moved.push_back(shift(shift(periodic(f(q)), 0, q / 3 - 1), 1, q % 3 - 1));
    const Expr density = std::accumulate(moved.begin() + 1, moved.end(), moved[0]);
    for (int q = 0; q < 9; ++q) f(q) = where(a > 0, moved[8 - q], 0.5 * moved[q] + density / 18);
  };
  expect_lean(streaming, f, 1);
}

TEST_P(Plans, ConjugateGradientsTakeOneSpareOfEachVector) {
  const auto rr = grid("rr", {});
  const auto iteration = [&] {
    const Expr q = laplacian(padded(c, 0)), alpha = rr / sum(c * q), old = rr;
    a += alpha * c;
    b -= alpha * q;
    rr = sum(b * b);
    c = b + rr / old * c;
  };
  expect_lean(iteration, a, 3);
}

TEST_P(Plans, AProjectionTakesOneSpareOfEachField) {
  const auto projection = [&] {
    a += 0.1 * laplacian(padded(a, 0)) - b * shift(padded(a, 0), 0, 1);
    b += 0.1 * laplacian(padded(b, 0));
    d = shift(padded(a, 0), 1, 1) - a + shift(padded(b, 0), 0, 1) - b;
    for (int sweep = 0; sweep < 50; ++sweep) c += 0.25 * (laplacian(padded(c, 0)) - d);
    a -= c - shift(padded(c, 0), 1, -1);
    b -= c - shift(padded(c, 0), 0, -1);
  };
  expect_lean(projection, a, 3);
}

INSTANTIATE_TEST_SUITE_P(, Plans, testing::Values(h100, server),
                         [](const auto& test) { return test.param.is_gpu() ? "gpu" : "cpu"; });

}  // namespace
}  // namespace shoal::test

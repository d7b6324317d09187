// Tapes and snapshots in steps that are not blocked in time.

#include "common/on_each_device.hpp"
#include "common/workbench.hpp"

namespace shoal::test {
namespace {

constexpr std::int64_t steps = 5;

/// Two coupled stencils, among stores of their arrays and terms to frames, some of which are read back.
Step step_with_frames(Workbench& bench, std::uint64_t seed) {
  Dice dice(seed);
  const Shape grid = dice.pick<Shape>({{37, 70}, {20, 33}, {9, 12, 40}});
  const auto with_frames = [&](Shape shape) {
    for (const std::int64_t length : grid) shape.push_back(length);
    return bench.array(shape);
  };
  const auto u = bench.array(grid), v = bench.array(grid), frames = with_frames({steps}),
             pairs = with_frames({steps, 2});
  std::vector<int> choices(7);
  for (int& choice : choices) choice = dice.below(9);
  return [=] {
    const Expr turn = step_index();
    for (std::size_t at = 0; at < choices.size(); ++at) {
      const View<float> own = at % 2 == 0 ? u : v, other = at % 2 == 0 ? v : u;
      const Expr term = laplacian(padded(other, 0));
      switch (choices[at]) {
        case 0: frames(turn) = own; break;
        case 1: frames(steps - 1 - turn) = term; break;
        case 2: frames(turn)(in, in) = term(in, in); break;
        case 3: pairs(turn, at % 2) = own * term; break;
        case 4: own -= 0.1 * frames((turn + at % 2) % steps); break;
        case 5: own(0) = pairs(turn, 1)(1); break;
        default: break;
      }
      if (at % 3 != 2) own += 0.05 * term;
    }
  };
}

using Frames = OnEachDevice;

TEST_P(Frames, HaveTheInterpretersBits) {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    Workbench expected("reference"), actual(device);
    compile(step_with_frames(expected, seed)).run(steps);
    const Schedule schedule = seed % 2 == 0 ? Schedule::stream : Schedule::map;
    compile(step_with_frames(actual, seed), {.schedule = schedule, .depth = 1, .tune = false}).run(steps);
    EXPECT_TRUE(have_same_arrays(expected, actual)) << seed;
  }
}

TEST_P(Frames, OneBeyondTheLastIsAnError) {
  for (const Schedule schedule : {Schedule::stream, Schedule::map}) {
    Workbench bench(device);
    const auto u = bench.array({20, 40}), frames = bench.array({2, 20, 40});
    const auto step = [&] {
      u += 0.1 * laplacian(padded(u, 0));
      frames(step_index()) = u;
    };
    Program program = compile(step, {.schedule = schedule, .depth = 1, .tune = false});
    EXPECT_THROW((program.run(3), device.synchronize()), Error);
  }
}

SHOAL_TEST_ON(Frames, "cpu", "opencl", "cuda");

using FramesOnAGpu = OnEachDevice;

/// Runs a step by the first tiling that has these words in its description.
void run_by_tiling(const Program& program, const std::string& words) {
  detail::Recorded& recorded = detail::Access::recorded(program);
  runtime::Backend& backend = recorded.runner()->backend();
  const ir::Program staged = after_passes(program, steps);
  schedule::Request request{backend.target(), recorded.options, steps};
  ir::Program tried = staged;
  for (const schedule::Trial& trial : schedule::list_trials(tried, request)) {
    if (request.timings.empty() && trial.choice.option.find(words) != std::string::npos)
      request.timings[trial.choice.subject][trial.choice.option] = 1e-12;
  }
  execute::Executable executable(schedule::make_plan(staged, request), backend, {recorded.options});
  EXPECT_THAT(executable.plan().description, testing::HasSubstr(words));
  executable.load();
  executable.allocate();
  executable.run(recorded.bindings(), steps);
  backend.wait();
}

TEST_P(FramesOnAGpu, AreReadAndWrittenInVectorsByEveryKindOfMarch) {
  const std::vector<std::tuple<Shape, int, std::string>> cases{{{40, 701}, 1, "1 x 8 cells"},
                                                               {{40, 701}, 4, "1 x 8 cells"},
                                                               {{40, 701}, 4, "1 x 4 cells"},
                                                               {{12, 20, 133}, 1, "4 cells, rings"}};
  for (const auto& [grid, depth, words] : cases) {
    const auto step_on = [shape = grid](Workbench& bench) {
      Shape all{steps};
      for (const std::int64_t length : shape) all.push_back(length);
      const auto padded_rows = [&](const Shape& of) { return View<float>(zeros<float>(of, bench.device)); };
      const View<float> u = bench.array(shape), given = padded_rows(all), made = padded_rows(all);
      given = bench.array(all);
      return std::pair(made, [=] {
        const Expr term = laplacian(padded(u, 0)) * given(steps - 1 - step_index());
        made(step_index()) = term;
        u += 0.1 * term;
      });
    };
    Workbench expected("reference"), actual(device);
    const auto [wanted, plain] = step_on(expected);
    const auto [found, tiled] = step_on(actual);
    compile(plain).run(steps);
    run_by_tiling(compile(tiled, {.schedule = Schedule::stream, .depth = depth}), words);
    EXPECT_TRUE(have_same_arrays(expected, actual)) << words;
    EXPECT_EQ(found.to_vector(), wanted.to_vector()) << words;
  }
}

SHOAL_TEST_ON(FramesOnAGpu, "cuda");

TEST(LargeFrames, AreWrittenByTheKernelThatComputesThem) {
  Workbench bench;
  const auto u = bench.array({4096, 4096}), speed = bench.array({4096, 4096}), tape = bench.array({64, 4096, 4096});
  const auto step = [&] {
    const Expr term = laplacian(padded(u, 0));
    tape(step_index()) = term;
    u += speed * term;
  };
  for (const Target& target : {h100, server}) {
    for (const Schedule schedule : {Schedule::stream, Schedule::map})
      EXPECT_EQ(plan_for(target, compile(step, {.schedule = schedule, .depth = 1}), 64).kernels.size(), 1);
  }
}

}  // namespace
}  // namespace shoal::test

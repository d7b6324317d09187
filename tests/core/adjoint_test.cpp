#include <shoal/adjoint.hpp>

#include "array/gradient/binomial.hpp"
#include "core/fixture.hpp"

namespace shoal::test {
namespace {

Expr laplacian(const Expr& u) {
  const Expr wide = padded(u, 0);
  return shift(wide, 0, 1) + shift(wide, 0, -1) + shift(wide, 1, 1) + shift(wide, 1, -1) - 4 * u;
}

/// A wave from one source, heard at three receivers.
struct Shot {
  Shot(std::int64_t side, std::int64_t length, const Device& device)
      : steps(length),
        u(zeros<double>({side, side}, device).named("u")),
        old(zeros<double>({side, side}, device).named("old")),
        speed(full<double>({side, side}, 0.2, device).named("speed")),
        trace(zeros<double>({steps, 3}, device).named("trace")),
        columns(from_vector<std::int64_t>({1, 4, 4}, {3}, device)) {}

  Expr misfit() {
    repeat(steps, [&] {
      old = 2 * u - old + speed * laplacian(u);
      swap(u, old);
      u(3, 3) += 1.0 / (1 + step_index());
      trace(step_index()) = u(2, columns);
    });
    return sum(square(trace));
  }

  Adjoint by_speed(const AdjointOptions& options = {}) {
    return adjoint([this] { return misfit(); }, {speed}, options);
  }

  std::int64_t steps;
  Array<double> u, old, speed, trace;
  Array<std::int64_t> columns;
};

class Adjoints : public CoreTest {};

TEST_P(Adjoints, FollowTheArraysAndParamsAndLeaveThem) {
  auto x = array<double>({1, 2, 3}), unused = array<double>({5});
  Param<double> rate = 2;
  Adjoint taken = adjoint(
      [&] {
        x = rate * x * x;
        return sum(x);
      },
      {x, rate, unused});
  EXPECT_EQ(taken.run(), 28);
  EXPECT_EQ(taken.gradient(x).to_vector(), (Doubles{4, 8, 12}));
  EXPECT_EQ(taken.gradient(x(from(2))).to_vector(), Doubles{12});
  EXPECT_EQ(taken.gradient(rate), 14);
  EXPECT_EQ(taken.gradient(unused).to_vector(), Doubles{0});
  EXPECT_EQ(x.to_vector(), (Doubles{1, 2, 3}));

  rate = -1;
  x = x + 1;
  EXPECT_EQ(taken.run(), -29);
  EXPECT_EQ(taken.gradient(x).to_vector(), (Doubles{-4, -6, -8}));
}

TEST_P(Adjoints, GetNothingFromABranchThatIsNotTaken) {
  auto x = array<double>({-1, 0, 4}), root = zeros<double>({3}, device);
  Adjoint taken = adjoint(
      [&] {
        repeat(9, [&] { root = sqrt(x); });
        return sum(where(x > 0, root + 4 / x, x)) + sum(max(sqrt(abs(x)), 1.5));
      },
      {x});
  taken.run();
  EXPECT_EQ(taken.gradient(x).to_vector(), (Doubles{1, 1, 0.25}));
}

TEST_P(Adjoints, StopWhereTheyAreTold) {
  auto x = array<float>({2, 3});
  Adjoint taken = adjoint([&] { return sum(x * stop_gradient(x) + floor(x)); }, {x});
  EXPECT_EQ(taken.run(), 18);
  EXPECT_EQ(taken.gradient(x).to_vector(), (Floats{2, 3}));
}

SHOAL_TEST_ON(Adjoints, "reference", "cpu", "cuda");

class Checkpoints : public CoreTest {};

TEST_P(Checkpoints, AreNotNeededByALinearStep) {
  Shot shot(8, 1000, device);
  Adjoint taken = adjoint([&] { return shot.misfit(); }, {shot.u});
  taken.run();
  constexpr std::int64_t bytes_of_trace = 1000 * 3 * 8, bytes_of_state = 2 * 64 * 8;
  EXPECT_LE(taken.stored_bytes(), bytes_of_trace + bytes_of_state);
}

TEST_P(Checkpoints, FitTheBudgetAndChangeNoBit) {
  Shot shot(8, 200, device);
  Adjoint ample = shot.by_speed();
  ample.run();
  for (const std::int64_t memory : {60'000, 40'000, 33'000}) {
    Adjoint tight = shot.by_speed({.memory = memory});
    tight.run();
    EXPECT_LT(tight.stored_bytes(), std::min(memory, ample.stored_bytes()));
    EXPECT_EQ(tight.gradient(shot.speed).to_vector(), ample.gradient(shot.speed).to_vector());
  }
  EXPECT_THAT(ample.source(), testing::ContainsRegex("// adjoint, of 256 rows.*// adjoint, of 256 rows"));
  EXPECT_REFUSED(shot.by_speed({.memory = 5000}).run(), "needs at least", "its budget is 5000 bytes");
}

TEST(ManyCheckpoints, FillMostOfABudgetThatIsALittleShort) {
  auto u = full<double>({256, 256}, 0.5, "cpu");
  const auto loss = [&] {
    repeat(2048, [&] { u = u * (1 - 1e-3 * u); });
    return sum(u);
  };
  constexpr std::int64_t states = 256 * 256 * 8, memory = 90 * states;  // A tape of 32, and up to 64 checkpoints.
  Adjoint taken = adjoint(loss, {u}, {.memory = memory});
  taken.run();
  EXPECT_GT(taken.stored_bytes(), 75 * states);
  EXPECT_LE(taken.stored_bytes(), memory);
}

TEST_P(Checkpoints, LeaveMistakesToClearErrors) {
  auto x = array<double>({1, 2}).named("x"), other = array<double>({1}).named("other");
  auto counts = array<std::int32_t>({1});
  Param<double> rate = 1;
  const auto total = [&] { return sum(x); };
  EXPECT_REFUSED(adjoint([&] { return 2 * x; }, {x}), "one floating-point number", "(2)");
  EXPECT_REFUSED(adjoint(total, {counts}), "floating-point", "int32");
  EXPECT_REFUSED(adjoint(total, {x}, {.memory = 0}), "above 0");
  EXPECT_REFUSED(adjoint([&] { return sum(x) * x.at(0); }, {x}), "reading a value on the host");
  EXPECT_REFUSED(adjoint([&] { return sum(x) * rate.value(); }, {rate}), "reads a listed Param on the host");
  Adjoint taken = adjoint(total, {x});
  EXPECT_REFUSED((void)taken.gradient(x), "only after run()");
  taken.run();
  EXPECT_REFUSED((void)taken.gradient(other), "other", "not listed");
  EXPECT_REFUSED(Adjoint().run(), "holds nothing");
}

SHOAL_TEST_ON(Checkpoints, "reference");

// The trace is here too large beside the grid to be told from it by its size.
class AdjointPlans : public CoreTest {};

TEST_P(AdjointPlans, AreBlockedInTimeAndHaveTheInterpretersBits) {
  Shot expected(24, 20, "reference"), actual(24, 20, device);
  Adjoint judge = expected.by_speed(), taken = actual.by_speed({.options = {.schedule = Schedule::stream, .depth = 2}});
  judge.run();
  taken.run();
  EXPECT_EQ(taken.gradient(actual.speed).to_vector(), judge.gradient(expected.speed).to_vector());
  for (const std::string sweep : {"forward", "taping", "adjoint"})
    EXPECT_THAT(taken.source(), testing::ContainsRegex("// " + sweep + "[^\n]*\n// schedule: stream, depth 2"));
}

TEST_P(AdjointPlans, OfAPaddedStencilStayOnItsGrid) {
  auto u = full<double>({40, 50}, 1, device), weight = full<double>({40, 50}, 0.1, device);
  const auto loss = [&] {
    repeat(20,
           [&] { u += weight * (shift(padded(u, 0), 0, 2) - shift(padded(u, 0), 0, -1) - shift(padded(u, 0), 1, 1)); });
    return sum(u);
  };
  Adjoint taken = adjoint(loss, {u}, {.options = {.schedule = Schedule::map}});
  taken.run();
  EXPECT_THAT(taken.source(), testing::ContainsRegex("\n    adjoint[.][0-9]+\\[i0, i1\\] = "));
  EXPECT_THAT(taken.source(), testing::Not(testing::ContainsRegex("i0 in \\[0, 4[1-9]\\)")));
}

TEST_P(AdjointPlans, TapeAWideStencilAndComputeANarrowOneAgain) {
  for (const int reach : {1, 4}) {
    auto u = full<double>({40, 50}, 1, device).named("u"), weight = full<double>({40, 50}, 0.1, device);
    const auto step = [&] {
      Expr near = 0;
      for (int k = 1; k <= reach; ++k) {
        for (const int axis : {0, 1}) near = near + (shift(padded(u, 0), axis, k) + shift(padded(u, 0), axis, -k)) / k;
      }
      u = weight * (u * u + u * near);
    };
    Adjoint taken = adjoint([&] { return repeat(20, step), sum(u); }, {weight});
    taken.run();
    EXPECT_THAT(taken.source(), testing::HasSubstr("tape_u"));
    EXPECT_EQ(taken.source().find("tape_stage") != std::string::npos, reach > 1);
  }
}

TEST_P(AdjointPlans, AddThePointsOfAGatherInTheirOrder) {
  const auto slopes_on = [](const Device& where, std::int64_t points, std::int64_t length) {
    auto x = zeros<float>({length}, where), weights = uniform<float>({points}, 1, where);
    auto cells = zeros<std::int32_t>({points}, where);
    cells = cast<std::int32_t>(length * noise<float>({points}, 2));
    Adjoint taken = adjoint([&] { return sum(x(cells) * weights); }, {x});
    taken.run();
    EXPECT_THAT(taken.source(), testing::Not(testing::HasSubstr("atomic")));
    return taken.gradient(x).to_vector();
  };
  for (const auto& [points, length] : {std::pair(200, 30), std::pair(700, 3), std::pair(700, 1100)})
    EXPECT_EQ(slopes_on(device, points, length), slopes_on("reference", points, length)) << points << " " << length;
}

SHOAL_TEST_ON(AdjointPlans, "cpu", "opencl", "cuda");

/// The units that are taken forwards, apart from the taping of each.
std::int64_t replays(std::int64_t units, std::int64_t room) {
  if (units == 1) return 0;
  const std::int64_t first = detail::units_to_next_checkpoint(units, room);
  return first + replays(units - first, room - 1) + replays(first, room);
}

TEST(Binomial, NoPlaceForACheckpointTakesFewerReplays) {
  for (std::int64_t room = 1; room < 5; ++room) {
    for (std::int64_t units = 2; units < 60; ++units) {
      for (std::int64_t first = 1; first < units; ++first)
        ASSERT_LE(replays(units, room), first + replays(units - first, room - 1) + replays(first, room));
    }
  }
}

}  // namespace
}  // namespace shoal::test

// Each pass must do its work on a program that it is meant for. tests/random shows that they change no result.

#include "common/workbench.hpp"
#include "ir/print.hpp"
#include "ir/verify.hpp"

namespace shoal::test {
namespace {

using ir::Stage;
using testing::HasSubstr;
using testing::Not;

constexpr std::int64_t n = 2000;

/// What a pass has left.
struct Outcome {
  ir::Program program;
  std::string text = ir::to_string(program);

  /// Of the loop over the steps.
  [[nodiscard]] const Stage& loop() const {
    return *std::ranges::find(program.stages, ir::step_variable, &Stage::counter);
  }
  [[nodiscard]] int count(Stage::Kind kind) const {
    int found = 0;
    ir::for_each_stage(program.stages, [&](const Stage& stage) { found += stage.kind == kind ? 1 : 0; });
    return found;
  }
};

class Passes : public testing::Test {
 protected:
  static Outcome after(std::string_view wanted, const Step& step, std::int64_t steps = 100) {
    std::optional<Outcome> outcome;
    after_passes(compile(step), steps, [&](std::string_view pass, const ir::Program& program) {
      EXPECT_EQ(ir::first_flaw(program), "") << "after " << pass;
      if (pass == wanted) outcome = {program};
    });
    return outcome.value();
  }

  View<float> array(const std::string& name, const Shape& shape = {n, n}) {
    return zeros<float>(shape, bench.device).named(name);
  }

  Workbench bench;
  View<float> u = array("u"), v = array("v"), size = array("size", {});
};

TEST_F(Passes, UnrollWritesOutOnlyAShortLoop) {
  const Outcome brief = after("unroll", [&] { repeat(3, [&] { diffuse(u); }); });
  EXPECT_EQ(brief.count(Stage::Kind::repeat), 0);
  EXPECT_EQ(brief.count(Stage::Kind::assign), 3);
  EXPECT_EQ(after("unroll", [&] { repeat(30, [&] { diffuse(u); }); }).count(Stage::Kind::repeat), 1);
}

TEST_F(Passes, SplitComponentsTakesTheFirstAxisOrTheLast) {
  const auto first = array("f", {3, n, n}), last = array("f", {n, n, 3});
  EXPECT_THAT(after("split components", [&] { first += first(0); }).text,
              HasSubstr("array f[2]: float32 (2000, 2000)"));
  EXPECT_THAT(after("split components", [&] { last *= 2; }).text, HasSubstr("array f[2]: float32 (2000, 2000)"));
}

TEST_F(Passes, SplitComponentsLeavesAnAxisOfSpace) {
  const auto layers = array("f", {n, n, 6}), strip = array("f", {n, 6});
  EXPECT_THAT(after("split components", [&] { layers += laplacian(clamped(layers)); }).text,
              Not(HasSubstr("array f[")));
  EXPECT_THAT(after("split components", [&] { strip += u(all, from(-6)); }).text, Not(HasSubstr("array f[")));
}

TEST_F(Passes, RollMakesARepeatOfAForLoop) {
  const auto sweep = [&](const Expr& weight) { u(in, in) += weight * around(u); };
  const Outcome rolled = after("roll", [&] {
    for (int turn = 0; turn < 50; ++turn) sweep(0.25);
  });
  EXPECT_EQ(rolled.text, after("roll", [&] { repeat(50, [&] { sweep(0.25); }); }).text);

  const Outcome weighted = after("roll", [&] {
    for (int turn = 0; turn < 50; ++turn) sweep(1.0 / (4 + turn));
  });
  EXPECT_EQ(weighted.count(Stage::Kind::assign), 1);
  EXPECT_THAT(weighted.text, testing::ContainsRegex(R"(table numbers\.[0-9]+: float32 \(50\))"));
}

TEST_F(Passes, RollFollowsAValueThroughNewArrays) {
  const Outcome rolled = after("roll", [&] {
    Array<float> latest = u.copy();
    for (int turn = 0; turn < 20; ++turn) {
      auto next = zeros<float>(u.shape(), bench.device);
      next = laplacian(periodic(latest));
      latest = std::move(next);
    }
    u = latest;
  });
  EXPECT_EQ(rolled.count(Stage::Kind::repeat), 1) << rolled.text;
}

TEST_F(Passes, RollMakesOneStageOfLikeStatementsOnCellsOrRows) {
  const auto scattered = [](int number) { return number * number % 1999; };  // All differ.
  const Outcome cells = after("roll", [&] {
    for (int source = 0; source < 1000; ++source) u(scattered(source), 7 * source % n) += source;
  });
  const Outcome rows = after("roll", [&] {
    for (int row = 0; row < 1000; ++row) u(scattered(row)) = v(row) * row;
  });
  EXPECT_EQ(cells.program.stages.size(), 1);
  EXPECT_EQ(rows.program.stages.size(), 1);
  EXPECT_EQ(cells.count(Stage::Kind::repeat) + rows.count(Stage::Kind::repeat), 0);
}

TEST_F(Passes, RollKeepsTheTablesOfAnInnerRoll) {
  const Outcome rolled = after("roll", [&] {
    for (int turn = 0; turn < 12; ++turn) {
      for (int source = 0; source < 20; ++source) u(source * source, 3) += 1;
      diffuse(u);
    }
  });
  EXPECT_EQ(rolled.count(Stage::Kind::assign), 2);
  EXPECT_THAT(rolled.text, Not(HasSubstr("temporary numbers")));
}

TEST_F(Passes, VersionsLeaveNothingOfSwapsAndCopies) {
  const auto by_swap = [&] { v = laplacian(periodic(u)), swap(u, v); };
  const auto by_copy = [&] { v = u, u = laplacian(periodic(v)); };
  EXPECT_EQ(after("versions", by_swap).loop().body.size(), 1);
  EXPECT_EQ(after("dead stages", by_copy).loop().body.size(), 1);
}

TEST_F(Passes, DeadStagesGo) {
  const auto step = [&] { v = u * u, v = u + 1; };
  EXPECT_EQ(after("versions", step).count(Stage::Kind::assign), 2);
  EXPECT_EQ(after("dead stages", step).count(Stage::Kind::assign), 1);
}

TEST_F(Passes, MaskStridesMakesAStencilOfEveryOtherCell) {
  const Outcome masked = after("mask strides", [&] { u(range(1, n, 2)) += u(range(0, n, 2)); });
  EXPECT_TRUE(masked.program.writes_own_cell(masked.loop().body.at(0))) << masked.text;
}

TEST_F(Passes, HoistTakesOutAReductionThatNoStepChanges) {
  const Outcome hoisted = after("hoist", [&] { u(in, in) += around(u) / amax(v); });
  EXPECT_EQ(hoisted.program.stages.at(0).kind, Stage::Kind::reduce);
  EXPECT_EQ(hoisted.loop().body.size(), 1);
}

TEST_F(Passes, RotatePutsAReductionAfterTheStageThatWritesItsTerms) {
  const Outcome rotated = after("rotate", [&] { u(in, in) += around(u) / amax(abs(u)); });
  EXPECT_EQ(rotated.program.stages.at(0).kind, Stage::Kind::reduce);
  EXPECT_EQ(rotated.loop().body.front().kind, Stage::Kind::assign);
  EXPECT_EQ(rotated.loop().body.back().kind, Stage::Kind::reduce);
}

TEST_F(Passes, PruneLeavesToTheLastStepWhatNoStepReads) {
  const auto keeping = [&] { size = amax(abs(around(u))), diffuse(u); };
  const auto gathering = [&] { size += amax(abs(around(u))), diffuse(u); };
  EXPECT_EQ(after("prune", keeping).loop().last_turns, 1);
  EXPECT_EQ(after("prune", gathering).loop().last_turns, 0);
}

TEST_F(Passes, PruneSeesThatGhostCellsCompleteAField) {
  const auto step = [&](bool sets_all) {
    v(in, in) = around(u);
    v(0, all) = v(-2, all), v(-1, all) = v(1, all), v(all, 0) = v(all, -2);
    if (sets_all) v(all, -1) = v(all, 1);
    u(in, in) += around(v);
  };
  EXPECT_EQ(after(
                "prune", [&] { step(true); }, 10)
                .loop()
                .last_turns,
            1);
  EXPECT_EQ(after(
                "prune", [&] { step(false); }, 10)
                .loop()
                .last_turns,
            0);
}

TEST_F(Passes, KeepBordersLetsAnArrayThatOnlyTradesPlacesBePruned) {
  const auto pruned = [](const Step& step) {
    return std::ranges::count(after("prune", step).loop().carried, true, &ir::Carry::is_pruned);
  };
  const auto w = array("w");
  EXPECT_EQ(pruned([&] { v(in, in) = around(u), swap(u, v); }), 1);
  EXPECT_EQ(pruned([&] { v(in, in) = around(u), u(in, in) = around(v); }), 1);
  EXPECT_EQ(pruned([&] { w(in, in) = around(u) - v(in, in), swap(v, u), swap(u, w); }), 1);
  EXPECT_EQ(pruned([&] { v(in, in) = around(u), v(0, all) += 1, swap(u, v); }), 0);
}

TEST_F(Passes, WrapGhostCellsCarriesAPeriodicCore) {
  const auto fill = [&] {
    u(0, all) = u(-2, all), u(-1, all) = u(1, all), u(all, 0) = u(all, -2), u(all, -1) = u(all, 1);
  };
  const auto carried = [](const Step& step) {
    const Outcome outcome = after("prune", step);
    std::vector<Shape> shapes;
    for (const ir::Carry& carry : outcome.loop().carried) {
      if (!carry.is_pruned) shapes.push_back(outcome.program.field(carry.argument).layout.shape);
    }
    return shapes;
  };
  const std::vector<Shape> core{{n - 2, n - 2}}, whole{{n, n}};
  EXPECT_EQ(carried([&] { fill(), diffuse(u); }), core);
  EXPECT_EQ(carried([&] { diffuse(u), fill(); }), core);
  EXPECT_EQ(carried([&] { fill(), v(in, in) = around(u), swap(u, v); }), core);
  // In the first turn, the last flux is made from the caller's ghost cell, and the first from the core.
  EXPECT_EQ(carried([&] { v(upto(-1)) = 0.5 * u(from(1)), u(in) += v(in) - v(low), fill(); }), whole);
  EXPECT_EQ(carried([&] { fill(), u(0, all) *= 2, diffuse(u); }), whole);
}

TEST_F(Passes, RepackTakesInterleavedComponentsApartForALongRun) {
  const auto q = array("q", {n, n, 2});
  const auto step = [&] { q(all, all, 0) += q(all, all, 1), q(all, all, 1) -= q(all, all, 0); };
  const auto pitch = [](const Outcome& outcome) {
    return outcome.program.field(outcome.loop().carried.at(0).argument).layout.strides[1];
  };
  EXPECT_EQ(pitch(after("repack", step)), 1);
  EXPECT_EQ(pitch(after("place", step, 2)), 2);
}

TEST_F(Passes, PlaceLaysATemporaryOutAsTheArrayThatItBecomes) {
  std::vector<float> memory(300 * 301);
  const View<float> wrapped = wrap(memory.data(), {300, 301}, bench.device);
  const auto step = [&] {
    auto next = zeros<float>(wrapped.shape(), bench.device);
    next = laplacian(periodic(wrapped));
    wrapped = next;
  };
  const auto pitch = [](const Outcome& outcome) {
    return outcome.program.field(outcome.loop().carried.at(0).next).layout.strides[0];
  };
  EXPECT_NE(pitch(after("repack", step)), 301);
  EXPECT_EQ(pitch(after("place", step)), 301);
}

TEST_F(Passes, TheVerifierNamesAFlaw) {
  const Outcome sound = after("versions", [&] { diffuse(u), diffuse(u); });
  const auto flaw_after = [&](const std::function<void(std::vector<Stage>&)>& damage) {
    ir::Program program = sound.program;
    damage(program.stages[0].body);
    return ir::first_flaw(program);
  };
  EXPECT_THAT(flaw_after([](auto& body) { std::swap(body[0], body[1]); }),
              HasSubstr("is read where it does not exist"));
  EXPECT_THAT(flaw_after([](auto& body) { body.push_back(body[0]); }), HasSubstr("is made twice"));
  EXPECT_THAT(flaw_after([](auto& body) { body[0].box[0] = ir::nothing; }), HasSubstr("has an empty box"));
}

}  // namespace
}  // namespace shoal::test

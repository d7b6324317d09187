// The logic of verdicts, on fixed figures: no test here takes a time.
#include <gmock/gmock.h>

#include "measure/explain/diagnosis.hpp"

namespace shoal::measure {
namespace {

using testing::HasSubstr;
using testing::Not;

const Machine h100{"cuda:0",
                   {.dialect = Dialect::cuda, .hardware = "H100", .units = 132, .max_unit_threads = 2048},
                   {.levels = {{"L1", 0, 30e12, true}, {"L2", 52e6, 5.5e12}, {"memory", 80e9, 3.04e12}},
                    .float_rate = 60e12,
                    .double_rate = 30e12,
                    .launch_seconds = 2.5e-6}};
const Machine two_cores{
    "cpu",
    {.dialect = Dialect::cpu, .hardware = "EPYC", .units = 2, .vector_bytes = 32},
    {.levels = {{"L1", 65e3, 350e9, true}, {"L2", 1e6, 170e9, true}, {"L3", 33e6, 120e9}, {"memory", 24e9, 50e9}},
     .float_rate = 200e9,
     .double_rate = 100e9,
     .float_division_rate = 16e9,
     .double_division_rate = 6e9,
     .launch_seconds = 20e-9,
     .barrier_seconds = 400e-9}};

/// One launch over floats, which reads as much as it writes.
KernelRecord kernel(double bytes, double operations, double seconds, std::int64_t tasks = 100'000) {
  return {.name = "k",
          .counts = {bytes / 2, bytes / 2, bytes, operations, operations / 2},
          .working_set = bytes,
          .tasks = tasks,
          .block_threads = 256,
          .blocks_per_unit = 8,
          .launches = 1,
          .seconds = seconds};
}

Findings run_of(const Machine& machine, const KernelRecord& record, double seconds = 0) {
  return {.timing = {.median_seconds = std::max(seconds, record.seconds)}, .machines = {machine}, .kernels = {record}};
}

Judgement judge(const Findings& findings) { return diagnose(findings).whole; }

TEST(Verdicts, AStreamAtFullBandwidthHasNothingToGain) {
  const Diagnosis fused = diagnose(run_of(h100, kernel(201e6, 218e6, 67e-6)));
  EXPECT_EQ(fused.whole.bound, Bound::memory);
  EXPECT_THAT(fused.whole.verdict, HasSubstr("99% of the bandwidth of memory"));
  EXPECT_NEAR(fused.possible_gain, 1, 0.02);
  EXPECT_NEAR(diagnose(run_of(h100, kernel(201e6, 218e6, 134e-6))).possible_gain, 2, 0.04);
}

TEST(Verdicts, OneBlockIsLatencyBoundAndSaysHowFewMultiprocessorsItUses) {
  const Judgement wave1d = judge(run_of(h100, kernel(16e3, 12e9, 84e-3, 1)));
  EXPECT_EQ(wave1d.bound, Bound::latency);
  EXPECT_THAT(wave1d.verdict, HasSubstr("only 1 of the 132 multiprocessors"));
}

TEST(Verdicts, SpillsExplainAKernelThatIsFarFromEveryLimit) {
  KernelRecord heavy = kernel(1e9, 1e9, 3e-3);
  heavy.registers = 255, heavy.spilled_bytes = 400, heavy.blocks_per_unit = 1;
  EXPECT_EQ(judge(run_of(h100, heavy)).bound, Bound::latency);
  EXPECT_THAT(judge(run_of(h100, heavy)).verdict, HasSubstr("spills 400 bytes"));
}

TEST(Verdicts, APolynomialIsComputeBoundEvenWhereItsChainHoldsItBack) {
  EXPECT_EQ(judge(run_of(h100, kernel(537e6, 34e9, 0.62e-3))).bound, Bound::compute);
  KernelRecord horner = kernel(16e6, 1e9, 30e-3);
  horner.counts.chained = 1;
  EXPECT_EQ(judge(run_of(two_cores, horner)).bound, Bound::compute);
  EXPECT_THAT(judge(run_of(two_cores, horner)).advice, HasSubstr("chain"));
}

TEST(Verdicts, ACpuIsHeldToTheMeasuredSpeedOfItsDividers) {
  KernelRecord sweep = kernel(200e6, 220e6, 6.5e-3);
  sweep.counts.single_slots = 570e6, sweep.counts.single_divisions = 50e6;
  const Diagnosis quick = diagnose(run_of(two_cores, sweep));
  EXPECT_EQ(quick.whole.bound, Bound::memory);
  EXPECT_NEAR(quick.kernels[0].arithmetic_share, 50e6 / 16e9 / 6.5e-3, 1e-9);

  Machine slow_dividers = two_cores;
  slow_dividers.limits.float_division_rate = 8e9;
  EXPECT_EQ(judge(run_of(slow_dividers, sweep)).bound, Bound::compute);
  EXPECT_THAT(judge(run_of(slow_dividers, sweep)).verdict, HasSubstr("96% busy"));
  EXPECT_THAT(judge(run_of(slow_dividers, sweep)).advice, HasSubstr("Divisions"));
}

TEST(Verdicts, BlockingInTimeIsAdvisedUntilItIsDone) {
  KernelRecord heat = kernel(537e6, 335e6, 180e-6);
  heat.evolves = true, heat.why_not_blocked = "a sum feeds the next step";
  Findings single = run_of(h100, heat);
  EXPECT_THAT(judge(single).advice, HasSubstr("many steps at a call"));
  single.steps = 100;
  EXPECT_THAT(judge(single).advice, HasSubstr("a sum feeds the next step"));

  KernelRecord pass = kernel(537e6, 24 * 670e6, 620e-6);
  pass.counts.steps = 24, pass.counts.overlap = 1.2;
  const Diagnosis blocked = diagnose(run_of(h100, pass));
  EXPECT_EQ(blocked.whole.bound, Bound::compute);
  EXPECT_NEAR(blocked.possible_gain, 1.2 / blocked.kernels[0].arithmetic_share, 1e-9);
}

TEST(Verdicts, TinyStatementsAreLaunchBound) {
  for (const auto& [machine, kernel_seconds] : {std::pair(h100, 3e-6), std::pair(two_cores, 40e-9)}) {
    KernelRecord tiny = kernel(512, 64, 2000 * kernel_seconds, 1);
    tiny.launches = 2000;
    Findings loop = run_of(machine, tiny, tiny.seconds + 2000 * 0.6e-6);
    loop.subject = Findings::Subject::callable;
    EXPECT_EQ(judge(loop).bound, Bound::launch) << machine.name;
    EXPECT_THAT(judge(loop).advice, HasSubstr("compile()"));
  }
}

TEST(Verdicts, ADownloadIsChargedWithItsNewMemoryButNotWithTheProgramsOwnWork) {
  Findings loop = run_of(h100, kernel(134e6, 33e6, 45e-6), 20e-3);
  loop.subject = Findings::Subject::callable;
  loop.down = {1, 67e6, 2e-3};
  EXPECT_EQ(judge(loop).bound, Bound::transfer);
  loop.timing.median_seconds = 2;
  EXPECT_EQ(judge(loop).bound, Bound::latency);
  EXPECT_THAT(judge(loop).verdict, HasSubstr("own code"));
}

TEST(Verdicts, AColumnIsFlaggedWithWhatItWastes) {
  KernelRecord column = kernel(268e6, 4e6, 100e-6);
  column.counts.bytes_used /= 16;
  column.counts.coalescing = 0.125, column.counts.scattered_array = "a", column.counts.scattered_stride = 32;
  const Diagnosis found = diagnose(run_of(h100, column));
  EXPECT_EQ(found.whole.bound, Bound::memory);
  EXPECT_THAT(found.whole.verdict, HasSubstr("uncoalesced: neighbouring cells lie 32 elements apart in a"));
  EXPECT_GT(found.possible_gain, 16);
}

TEST(Verdicts, DataIsInTheCacheThatHoldsAllThatTheRunTouches) {
  KernelRecord sweep = kernel(400e3, 50e3, 3e-6, 2);
  EXPECT_EQ(judge(run_of(two_cores, sweep)).bound, Bound::cache);
  EXPECT_THAT(judge(run_of(two_cores, sweep)).verdict, HasSubstr("of L2"));
  sweep.working_set = 1e9, sweep.seconds = 10e-6;
  EXPECT_EQ(judge(run_of(two_cores, sweep)).bound, Bound::memory);
}

TEST(Verdicts, SpeedDecidesForDataOfAboutACachesSize) {
  EXPECT_EQ(judge(run_of(h100, kernel(40e6, 5e6, 9e-6))).bound, Bound::cache);
  EXPECT_EQ(judge(run_of(h100, kernel(40e6, 5e6, 14e-6))).bound, Bound::memory);
}

TEST(Verdicts, SubnormalsAreNamedOnlyWhereTheyAreSlow) {
  Findings run = run_of(two_cores, kernel(400e3, 50e3, 200e-6, 2));
  run.kernels[0].met_subnormals = true;
  run.subnormal_slowdown = 60;
  EXPECT_EQ(judge(run).bound, Bound::compute);
  EXPECT_THAT(judge(run).verdict, HasSubstr("subnormal numbers make the kernels 60 times slower"));
  EXPECT_THAT(judge(run).advice, HasSubstr("flush_subnormals"));
  run.subnormal_slowdown = 1.02;
  EXPECT_THAT(judge(run).verdict, Not(HasSubstr("subnormal")));
}

Findings program_of(std::vector<KernelRecord> kernels, double bytes, double operations) {
  Findings run{
      .machines = {h100}, .kernels = std::move(kernels), .floor = Floor{kernel(bytes, operations, 0).counts, bytes}};
  run.timing.median_seconds = run.kernel_seconds();
  return run;
}

TEST(Gaps, KernelsAtFullBandwidthStillLoseWhatTheyStoreForEachOther) {
  KernelRecord sweep = kernel(3.04e9, 1e9, 10 * 1.0025e-3);
  sweep.launches = 10, sweep.why_it_ends = {"g at a.py:3 is on another grid"};
  const Diagnosis found = diagnose(program_of({sweep}, 3.04e9, 10e9));
  EXPECT_NEAR(found.gap.floor_seconds, 1e-3, 1e-9);
  EXPECT_NEAR(found.gap[Loss::intermediates], 9e-3, 1e-9);
  EXPECT_NEAR(found.gap[Loss::launches], 25e-6, 1e-9);
  EXPECT_NEAR(found.possible_gain, 10.025, 1e-6);
  EXPECT_THAT(found.whole.verdict, HasSubstr("move 10 times the bytes that the program needs"));
  EXPECT_THAT(found.whole.advice, HasSubstr("ends since g at a.py:3 is on another grid"));
}

TEST(Gaps, WasteIsChargedAtItsKernelsSpeedAndAddsUpToTheTime) {
  KernelRecord tiles = kernel(0.1e9, 120e9, 5.0025e-3);
  tiles.counts.overlap = 1.25;
  const Diagnosis found = diagnose(program_of({tiles, kernel(3.04e9, 0, 1.0025e-3)}, 0.1e9, 30e9));
  EXPECT_NEAR(found.gap[Loss::halos], 1e-3, 1e-9);
  EXPECT_NEAR(found.gap[Loss::copies], 1e-3, 1e-9);
  EXPECT_NEAR(found.gap[Loss::recomputation], 3e-3, 1e-9);
  EXPECT_NEAR(found.gap[Loss::below_limits], 0.5e-3, 1e-9);
  EXPECT_NEAR(found.gap.floor_seconds, 0.5e-3, 1e-9);
  EXPECT_THAT(found.whole.verdict, HasSubstr("do 4 times the arithmetic that the program needs"));
  EXPECT_THAT(text_of(found), HasSubstr("50% recomputation"));
}

TEST(Gaps, ALibraryCountsAsNeededAndWaitsForALoopsEndAsLaunches) {
  KernelRecord transform = kernel(1e9, 0, 3e-3);
  transform.is_library = true;
  Findings run = program_of({transform, kernel(3.04e9, 1e9, 1e-3)}, 3.04e9, 1e9);
  EXPECT_NEAR(diagnose(run).possible_gain, 1, 1e-9);
  run.down = {500, 4000, 8e-3}, run.timing.median_seconds += 8e-3;
  EXPECT_NEAR(diagnose(run).gap[Loss::launches], 8e-3, 1e-9);
  EXPECT_EQ(judge(run).bound, Bound::launch);
}

TEST(Verdicts, TheCostOfTimingComesOffTheShortKernels) {
  Findings run = run_of(h100, kernel(3e9, 0, 1.002e-3), 1.6e-3);
  run.kernels.push_back(kernel(512, 64, 100 * 5e-6, 1));
  run.kernels[1].launches = 100;
  fit_to({.median_seconds = 1.3e-3}, run);
  EXPECT_NEAR(run.kernels[0].seconds, 1e-3, 1e-8);
  EXPECT_NEAR(run.kernels[1].seconds, 0.3e-3, 1e-8);
}

}  // namespace
}  // namespace shoal::measure

// Each test tries some seeded random programs.
//
//   SHOAL_TEST_DEVICES=cpu,cuda   the devices to try; by default, all that are present
//   SHOAL_TEST_PROGRAMS=2000      how many programs each test tries
//   SHOAL_TEST_SEED=17            the first seed
//   SHOAL_TEST_JOBS=16            how many programs are tried at once
//   SHOAL_TEST_VERBOSE=1          print each program, and its plans
#pragma once

#include "generators/generators.hpp"

namespace shoal::test {

using Generator = std::function<void(Script&)>;

struct Verdict {
  std::string program;
  std::string fault;
  bool is_telling = true;  ///< It took the path that the test is about. A map gives the right bits too.
};

/// Runs a generator on both, which have one seed.
Verdict compare(const Generator& expect, Script& expected, const Generator& generate, Script& actual);

/// Fails for each verdict with a fault, and unless more than `telling_share` of them are telling.
void try_seeds(std::int64_t usual_count, double telling_share, const std::function<Verdict(std::uint64_t seed)>& judge);

}  // namespace shoal::test

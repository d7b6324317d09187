// The gradients of random functions, against forward differentiation and finite differences.

#include <fmt/core.h>

#include <cmath>
#include <shoal/adjoint.hpp>

#include "common/on_each_device.hpp"
#include "generators/differentiable.hpp"
#include "random/seeds.hpp"

namespace shoal::test {
namespace {

using Tangents = RandomFunction::Tangents;

const View<double>& view_of(const Place& place) { return std::get<View<double>>(*place.view); }

/// What the adjoint of one function gives.
struct Reversed {
  Reversed(std::uint64_t seed, const Device& device, const AdjointOptions& options = {}) : script(seed, device) {
    RandomFunction function(script, Tangents::left_out, 0, options.options);
    std::vector<detail::Independent> listed;
    for (const RandomFunction::Variable& variable : function.variables) {
      if (variable.is_listed) listed.emplace_back(view_of(variable.value));
    }
    if (function.param_direction != 0) listed.emplace_back(function.param);
    const std::vector<Snapshot> before = script.read_arrays();
    Adjoint taken = adjoint([&] { return script.let(function().value).value; }, listed, options);
    value = taken.run();
    change = first_difference(before, script.read_arrays());
    stored_bytes = taken.stored_bytes();
    source = taken.source();
    for (const RandomFunction::Variable& variable : function.variables) {
      if (variable.is_listed)
        add(taken.gradient(view_of(variable.value)).to_vector(), view_of(variable.tangent).to_vector());
    }
    if (function.param_direction != 0) add({taken.gradient(function.param)}, {function.param_direction});
  }

  void add(const std::vector<double>& slopes, const std::vector<double>& direction) {
    for (std::size_t at = 0; at < slopes.size(); ++at) {
      gradient.push_back(slopes[at]);
      along += slopes[at] * direction[at];
      size += std::abs(slopes[at] * direction[at]);
    }
  }

  Script script;
  double value = 0;
  std::string change, source;
  std::int64_t stored_bytes = 0;
  std::vector<double> gradient;
  double along = 0, size = 1;  ///< Its product with the direction, and the size of the terms of that.
};

/// The value, and the derivative along the direction, without an adjoint.
std::pair<double, double> forwards(std::uint64_t seed, Tangents tangents, double distance = 0) {
  Script script(seed, "reference");
  RandomFunction function(script, tangents, distance);
  const RandomFunction::Dual result = function();
  return {result.value.value.item(), tangents == Tangents::carried ? result.tangent.value.item() : 0};
}

std::string unless_near(const char* what, double actual, double expected, double tolerance) {
  return std::abs(actual - expected) <= tolerance ? "" : fmt::format("{} is {}, not {}. ", what, actual, expected);
}

Verdict passes_dot_product_test(std::uint64_t seed, const Reversed& reversed) {
  const auto [value, slope] = forwards(seed, Tangents::carried);
  return {reversed.script.text(),
          unless_near("The value", reversed.value, value, 1e-12 * (1 + std::abs(value))) +
              unless_near("The slope", reversed.along, slope, 1e-12 * reversed.size) + reversed.change,
          slope != 0};
}

TEST(RandomGradients, PassTheDotProductTest) {
  try_seeds(200, 0.9, [](std::uint64_t seed) { return passes_dot_product_test(seed, {seed, "reference"}); });
}

TEST(RandomGradients, AgreeWithFiniteDifferences) {
  try_seeds(50, 0.9, [](std::uint64_t seed) {
    const Reversed reversed(seed, "reference");
    Verdict verdict{reversed.script.text(), "", reversed.along != 0};
    // The longer step may cross a kink, or be too long for a loop that is chaotic.
    for (const double h : {1e-6, 1e-8}) {
      const double rise = forwards(seed, Tangents::left_out, h).first - forwards(seed, Tangents::left_out, -h).first;
      verdict.fault = unless_near("The slope", reversed.along, rise / (2 * h), 1e-6 * reversed.size);
      if (verdict.fault.empty()) break;
    }
    return verdict;
  });
}

/// Lowers the budget until it is refused.
TEST(RandomGradients, HaveTheSameBitsUnderEveryBudget) {
  try_seeds(30, 0.2, [](std::uint64_t seed) {
    const Reversed ample(seed, "reference");
    Verdict verdict{ample.script.text(), "", false};
    try {
      for (std::int64_t memory = 1 << 15; memory > 0 && verdict.fault.empty(); memory = memory * 4 / 5) {
        const Reversed tight(seed, "reference", {.memory = memory});
        if (tight.gradient != ample.gradient) verdict.fault = fmt::format("The bits differ in {} bytes.", memory);
        if (tight.stored_bytes > memory)
          verdict.fault = fmt::format("It took {} of {} bytes.", tight.stored_bytes, memory);
        verdict.is_telling = tight.stored_bytes < ample.stored_bytes;
      }
    } catch (const Error& error) {
      if (std::string(error.what()).find("its budget") == std::string::npos) verdict.fault = error.what();
    }
    return verdict;
  });
}

class GradientsOnDevice : public OnEachDevice {};

TEST_P(GradientsOnDevice, AreRightWithTheSameBitsUnderEverySchedule) {
  try_seeds(2, 0.1, [&](std::uint64_t seed) {
    const Reversed maps(seed, device, {.options = {.schedule = Schedule::map, .tune = false}});
    const Reversed tiles(seed, device, {.options = {.schedule = Schedule::stream, .tune = false}});
    Verdict verdict = passes_dot_product_test(seed, maps);
    if (tiles.gradient != maps.gradient) verdict.fault += "Tiles give other bits than maps.";
    verdict.is_telling = tiles.source.find("schedule: stream") != std::string::npos;
    return verdict;
  });
}

SHOAL_TEST_ON(GradientsOnDevice, "cpu", "cuda");

}  // namespace
}  // namespace shoal::test

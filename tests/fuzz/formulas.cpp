// Formulas, and quantities with units.

#include <array>
#include <cmath>

#include "fuzz.hpp"
#include "models/case/formula.hpp"
#include "models/case/quantity.hpp"

using namespace shoal;

void fuzz(const std::string& bytes) {
  for (const io::Measure measure : {io::Measure::none, io::Measure::length, io::Measure::time, io::Measure::angle}) {
    allow_refusal([&] { require(std::isfinite(models::parse_quantity(bytes, measure))); });
  }
  allow_refusal([&] {
    const std::array<std::string_view, 3> names = {"x", "y", "t"};
    const std::array<double, 3> points = {-1.5, 0, 1e300};
    const std::array<std::span<const double>, 3> values = {points, points, std::span(points).first(1)};
    std::array<double, 3> results{};
    models::Formula(bytes, names).evaluate(values, results);
  });
}

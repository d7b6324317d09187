#include "models/case/quantity.hpp"

#include <charconv>
#include <cmath>

#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::models {

double parse_quantity(std::string_view text, io::Measure measure) {
  std::string_view rest = io::trim(text);
  if (rest.starts_with('+') && !rest.starts_with("+-")) rest.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error != std::errc() || !std::isfinite(number)) fail("\"{:.60}\" is not a finite number", text);

  const std::string_view unit = io::trim(rest.substr(static_cast<std::size_t>(end - rest.data())));
  if (unit.empty()) return number;
  if (unit.starts_with(',')) fail("\"{:.60}\" has a comma: write a decimal point, and no thousands separator", text);
  const auto factor = io::unit_factor(unit, measure);
  if (!factor) fail("\"{:.60}\" has the unit \"{:.30}\", but takes {}", text, unit, io::unit_examples(measure));
  if (!std::isfinite(number * *factor)) fail("\"{:.60}\" is too large", text);
  return number * *factor;
}

std::string readable_duration(double seconds) {
  if (!(seconds >= 59.5 && seconds < 1e15)) return fmt::format("{:.3g} s", seconds);
  const auto both = [](long long large, const char* large_unit, long long small, const char* small_unit) {
    return fmt::format("{} {}", large, large_unit) + (small != 0 ? fmt::format(" {} {}", small, small_unit) : "");
  };
  if (const long long whole = std::llround(seconds); whole < 3600) return both(whole / 60, "min", whole % 60, "s");
  const long long minutes = std::llround(seconds / 60);
  return both(minutes / 60, "h", minutes % 60, "min");
}

}  // namespace shoal::models

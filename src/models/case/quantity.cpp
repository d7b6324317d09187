#include "models/case/quantity.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    const int lower = std::tolower(static_cast<unsigned char>(letter));
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (lower == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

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

std::string_view nearest_word(std::string_view word, std::span<const std::string_view> candidates) {
  word = word.substr(0, 64);
  std::string_view nearest;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const std::string_view candidate : candidates) {
    // An abbreviation, or a word spelled out, is closer than its count of edits says.
    const bool stem =
        std::min(word.size(), candidate.size()) >= 3 && (word.starts_with(candidate) || candidate.starts_with(word));
    const std::size_t distance = edit_distance(word, candidate) * (stem ? 1 : 4);
    if (distance < least) least = distance, nearest = candidate;
  }
  return nearest;
}

}  // namespace shoal::models

#include "models/case/nearest_word.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "io/text.hpp"

namespace shoal::models {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest_word(std::string_view word, std::span<const std::string_view> candidates) {
  word = word.substr(0, 64);
  std::string_view nearest;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const std::string_view candidate : candidates) {
    // An abbreviation, or a word spelled out, is closer than its count of edits says.
    const bool stem =
        std::min(word.size(), candidate.size()) >= 3 && (word.starts_with(candidate) || candidate.starts_with(word));
    const std::size_t distance = edit_distance(io::lower_case(word), io::lower_case(candidate)) * (stem ? 1 : 4);
    if (distance < least) least = distance, nearest = candidate;
  }
  return nearest;
}

}  // namespace shoal::models

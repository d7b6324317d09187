#pragma once

#include <span>
#include <string_view>

namespace shoal::models {

/// The candidate that takes the fewest edits to reach from `word`, letter case aside.
std::string_view nearest_word(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace shoal::models

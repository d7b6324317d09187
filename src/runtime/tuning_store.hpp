#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shoal::runtime {

/// Small measured facts, such as a tuner's choice, kept in the disk cache. A failure is a miss, never an error.
std::optional<std::string> recall(std::string_view key);
void remember(std::string_view key, std::string_view value);

}  // namespace shoal::runtime

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shoal::runtime {

/// Empty where the variable is not set.
std::string environment(const char* name);
/// Nothing where the variable is not set; an Error where it is not a whole number above zero.
std::optional<std::int64_t> positive_environment(const char* name);

std::optional<std::string> read_file(const std::filesystem::path& file);
/// Makes a file for this user alone. On failure, errno says why.
bool write_new_file(const std::filesystem::path& file, std::string_view contents);

/// The parts that are not empty.
std::vector<std::string> split(std::string_view text, char separator);
/// The first whole number in the text, in any locale.
std::optional<std::int64_t> first_number(std::string_view text);
/// Prints to standard error, unless this process has said the same before.
void warn_once(const std::string& message);

}  // namespace shoal::runtime

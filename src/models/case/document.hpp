#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shoal::models {

inline constexpr std::size_t max_case_bytes = 4 << 20;
inline constexpr int max_case_nesting = 16;

/// A value of a TOML document.
struct Value {
  enum class Kind : std::uint8_t { number, boolean, text, list, table };

  Kind kind = Kind::table;
  std::string key;  ///< In the table that holds it.
  double number = 0;
  std::string text;          ///< Of any value that is no list or table.
  std::vector<Value> items;  ///< In the order of the file.
  int line = 0;              ///< 0 for a value from the command line.
};

/// `name` stands for the text in messages.
Value parse_document(std::string_view text, const std::string& name);

/// Applies `time.end=2 h` or `fault[0].slip=10`. A value that is not TOML is text, as the shell removes quotes.
void apply_setting(Value& document, std::string_view setting);

}  // namespace shoal::models

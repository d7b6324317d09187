#pragma once

// Works out how a text table is laid out: its separator, its header and where its rows begin.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/label.hpp"

namespace shoal::io {

using Cells = std::vector<std::string>;

/// The separator that stands for any run of spaces and tabs.
inline constexpr char white_space = ' ';

/// Takes one row off the front of `text`: a line, or more where quotes hold a line end. Cells outside quotes are
/// trimmed. Stops after `most` + 1 cells. Returns false if a quote is never closed.
bool take_row(std::string_view& text, char separator, std::size_t most, Cells& cells);

/// Blank lines, comments, rules and code fences.
bool is_decoration(std::string_view line);

/// Joins neighbouring cells that are not numbers, as "top" and "center" in a table separated by spaces.
void join_words(Cells& cells);

struct TableLayout {
  static constexpr std::size_t max_columns = 1000;
  static constexpr std::size_t max_lines_above = 500;

  char separator = white_space;
  Cells names;             ///< Empty without a header. Units from a row of their own are added in brackets.
  std::size_t width = 0;   ///< Columns.
  std::size_t offset = 0;  ///< Of the first row, in bytes.
};

/// `landmarks` are columns that the header is known by. A table of numbers alone needs none.
TableLayout find_layout(std::string_view text, std::span<const Meaning> landmarks, const std::string& name);

}  // namespace shoal::io

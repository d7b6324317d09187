#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/table/table_layout.hpp"
#include "io/text.hpp"

namespace shoal::io {

/// Reads a text table row by row. Every complaint names the file, and the line and column where it can.
class Table {
 public:
  /// A column of numbers, and what takes them to base units.
  struct Column {
    std::size_t index = 0;
    double factor = 1;
  };

  /// Borrows decoded `text`. `name` stands for the file in messages. See `find_layout` for `landmarks`.
  Table(std::string_view text, std::string name, std::span<const Meaning> landmarks);

  const std::string& name() const { return name_; }
  const Cells& names() const { return layout_.names; }
  std::size_t width() const { return layout_.width; }

  /// The column with this meaning. Two are an error.
  std::optional<std::size_t> find(const Meaning& meaning) const;
  std::size_t require(const Meaning& meaning) const;
  /// The column with this name, with or without its unit, or else this number counted from 1.
  std::optional<std::size_t> find_named(std::string_view name) const;

  /// What it says of all its rows: in a title such as "Units: Feet", or in a column that has one word throughout.
  std::optional<std::string> stated(const Meaning& meaning) const;

  std::string unit(std::size_t index, Measure measure) const;
  Column measured(std::size_t index, Measure measure) const;

  /// Moves to the next row. At the end it checks the table as a whole, and returns false.
  bool next();
  std::int64_t line() const { return line_; }
  std::string_view text(std::size_t index) const;
  double number(const Column& column);
  /// NaN where the cell has no value.
  double number_or_missing(const Column& column);

  /// Refuses a cell of this row: "file, line 3, column "x": `complaint`".
  [[noreturn]] void refuse(std::size_t index, std::string_view complaint) const;

 private:
  void check_comment(std::string_view line);
  void check_width();

  std::string name_;
  TableLayout layout_;
  std::string_view titles_, rest_;
  Cells cells_;
  std::size_t landmark_ = 0;  ///< The first column that the header is known by.
  std::int64_t line_ = 0, next_line_ = 0;
  DecimalMarks marks_;
};

}  // namespace shoal::io

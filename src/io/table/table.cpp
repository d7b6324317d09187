#include "io/table/table.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/fail.hpp"

namespace shoal::io {

Table::Table(std::string_view text, std::string name, std::span<const Meaning> landmarks)
    : name_(std::move(name)),
      layout_(find_layout(text, landmarks, name_)),
      titles_(text.substr(0, layout_.offset)),
      rest_(text.substr(layout_.offset)),
      next_line_(std::ranges::count(titles_, '\n') + 1) {
  const auto is_landmark = [&](const std::string& column) {
    return std::ranges::any_of(landmarks, [&](const Meaning& meaning) { return meaning.fits(column); });
  };
  if (const auto found = std::ranges::find_if(names(), is_landmark); found != names().end()) {
    landmark_ = found - names().begin();
  }
}

std::optional<std::size_t> Table::find(const Meaning& meaning) const {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < names().size(); ++i) {
    if (!meaning.fits(names()[i])) continue;
    if (found) {
      fail("{}: the columns {} and {} both give the {}; rename or remove one", name_, quote(names()[*found]),
           quote(names()[i]), meaning.usual_name());
    }
    found = i;
  }
  return found;
}

std::size_t Table::require(const Meaning& meaning) const {
  if (const auto found = find(meaning)) return *found;
  if (names().empty())
    fail("{}: it needs a header that names its columns, such as \"{}\"", name_, meaning.usual_name());
  fail("{}: it needs a column \"{}\", and has only {}", name_, meaning.usual_name(), quote_all(names()));
}

std::optional<std::size_t> Table::find_named(std::string_view name) const {
  if (const auto exact = std::ranges::find(names(), name); exact != names().end()) return exact - names().begin();
  const std::string key = parse_label(name, Measure::length).key;
  if (!key.empty() && key.find('|') == std::string::npos) {
    if (const auto found = find({'|' + key + '|', Measure::length})) return found;
  }
  const double number = parse_number(name).value_or(0);
  if (number >= 1 && number <= static_cast<double>(width()) && number == std::floor(number)) {
    return static_cast<std::size_t>(number) - 1;
  }
  return std::nullopt;
}

std::optional<std::string> Table::stated(const Meaning& meaning) const {
  std::optional<std::string> word;
  if (const auto column = find(meaning)) {
    for (Table rows = *this; rows.next();) {
      const std::string_view cell = rows.text(*column);
      if (word && !cell.empty() && cell != *word)
        rows.refuse(*column, fmt::format("it changes from {} to {}; give all rows one", quote(*word), quote(cell)));
      if (!cell.empty()) word = cell;
    }
  }
  for (std::string_view titles = titles_; !word && !titles.empty();) {
    std::string_view line = take_line(titles);
    line.remove_prefix(std::min(line.find_first_not_of("#% \""), line.size()));
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || !meaning.fits(line.substr(0, colon))) continue;
    word = trim(line.substr(colon + 1, line.find_last_not_of(",;\" \t") - colon));
  }
  return word == "" ? std::nullopt : word;
}

std::string Table::unit(std::size_t index, Measure measure) const {
  return names().empty() ? "" : parse_label(names()[index], measure).unit;
}

Table::Column Table::measured(std::size_t index, Measure measure) const {
  if (const auto factor = stated_unit_factor(unit(index, measure), measure)) return {index, *factor};
  fail("{}: the column {} is in {}, which is not a unit known for it; use {}", name_, quote(names()[index]),
       quote(unit(index, measure)), unit_examples(measure));
}

bool Table::next() {
  while (!rest_.empty()) {
    const std::string_view before = rest_;
    if (const std::string_view line = take_line(rest_); is_decoration(line)) {
      check_comment(trim(line));
      ++next_line_;
      continue;
    }
    rest_ = before;
    line_ = next_line_;
    if (!take_row(rest_, layout_.separator, TableLayout::max_columns, cells_)) {
      fail("{}, line {}: a quote is opened and never closed", name_, line_);
    }
    next_line_ += std::ranges::count(before.substr(0, before.size() - rest_.size()), '\n');
    check_width();
    return true;
  }
  if (line_ == 0) fail("{}: there are no rows below the header", name_);
  marks_.check(name_, layout_.separator == ';');
  return false;
}

void Table::check_comment(std::string_view line) {
  // Before a number the mark can only start a comment; before a name it may be part of that, as in "#1 pier".
  const std::string_view opening = line.substr(0, 2);
  if (landmark_ == 0 || opening.find_first_of("#%") != 0 || opening.find_first_of("#% \t", 1) == 1) return;
  take_row(line, layout_.separator, TableLayout::max_columns, cells_);
  if (layout_.separator == white_space && cells_.size() > width()) join_words(cells_);
  if (!parse_number(text(landmark_))) return;
  fail(
      "{}, line {}: {} may start a row or a comment; put it in quotes for a row, or a space after the {} for a comment",
      name_, next_line_, quote(text(0)), opening.front());
}

void Table::check_width() {
  const bool spaced = layout_.separator == white_space;
  while (cells_.size() > width() && cells_.back().empty()) cells_.pop_back();
  if (spaced && cells_.size() > width()) join_words(cells_);
  // Between spaces an empty cell leaves no trace, so a short row can't be matched to the columns.
  if (cells_.size() == width() || (cells_.size() < width() && !spaced)) return;
  fail("{}, line {}: it has {} values where the table has {} columns{}", name_, line_, cells_.size(), width(),
       layout_.separator == ',' ? "; if numbers hold commas, separate the columns with semicolons" : "");
}

std::string_view Table::text(std::size_t index) const { return index < cells_.size() ? trim(cells_[index]) : ""; }

double Table::number(const Column& column) {
  const double value = number_or_missing(column);
  if (std::isnan(value)) refuse(column.index, fmt::format("a number is needed, not {}", quote(text(column.index))));
  return value;
}

double Table::number_or_missing(const Column& column) {
  const std::string_view cell = text(column.index);
  if (const auto value = parse_number(cell); value && !std::isinf(*value * column.factor)) {
    marks_.note(cell, line_);
    return *value * column.factor;
  }
  if (is_missing_mark(cell) || cell == "MM") return NAN;  // NDBC's mark, which in a header is a month.
  const bool is_clock = cell.find(':') != std::string_view::npos || std::ranges::count(cell, '-') == 2;
  refuse(column.index,
         fmt::format("{} is not a number; {}", quote(cell),
                     is_clock ? "give times as seconds since the start, or as dates like 2011-03-11 05:46:24"
                              : "write it like -1234.5, without thousands separators or a unit"));
}

void Table::refuse(std::size_t index, std::string_view complaint) const {
  fail("{}, line {}, column {}: {}", name_, line_, names().empty() ? std::to_string(index + 1) : quote(names()[index]),
       complaint);
}

}  // namespace shoal::io

#include "io/table/table_layout.hpp"

#include <algorithm>
#include <optional>

#include "io/date.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

constexpr std::size_t npos = std::string_view::npos;
using Lines = std::vector<std::string_view>;

bool is_number(const std::string& cell) { return parse_number(cell).has_value(); }
std::ptrdiff_t count_numbers(const Cells& cells) { return std::ranges::count_if(cells, is_number); }

/// Takes a cell that starts with a quote, in which a doubled quote stands for one.
bool take_quoted(std::string_view& text, std::string& cell) {
  do {
    const std::size_t close = text.find('"', 1);
    if (close == npos) return false;
    cell += text.substr(1, close - 1);
    text.remove_prefix(close + 1);
    if (text.starts_with('"')) cell += '"';
  } while (text.starts_with('"'));
  return true;
}

/// The cells of one line, without empty ones at its end.
Cells split(std::string_view line, char separator) {
  Cells cells;
  take_row(line, separator, TableLayout::max_columns, cells);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

Lines first_lines(std::string_view text, const std::string& name) {
  constexpr std::size_t longest = 1 << 16;
  Lines lines;
  while (!text.empty() && lines.size() < TableLayout::max_lines_above + 20) {
    lines.push_back(take_line(text));
    if (lines.back().size() > longest) {
      fail("{}, line {}: it is longer than the limit of {} characters for a row", name, lines.size(), longest);
    }
  }
  return lines;
}

bool holds_several_numbers(const std::string& cell) {
  const Cells words = split(cell, white_space);
  return words.size() > 1 && count_numbers(words) == std::ssize(words);
}

/// Judges by the last lines, which are rows whatever stands above them.
char find_separator(const Lines& lines) {
  std::vector<std::string_view> rows;
  for (auto line = lines.rbegin(); line != lines.rend() && rows.size() < 12; ++line) {
    if (!is_decoration(*line) && line->find_first_of("0123456789") != npos) rows.push_back(*line);
  }
  const auto score = [&](char separator) {
    std::ptrdiff_t total = 0;
    for (const std::string_view row : rows) {
      const Cells cells = split(row, separator);
      if (separator == '\t' && std::ranges::any_of(cells, holds_several_numbers)) return std::ptrdiff_t{0};
      // A number counts for more than a word against it, so that "1,5 2,5" is two numbers and not 1, "5 2" and 5.
      const std::ptrdiff_t numbers = count_numbers(cells);
      if (cells.size() > 1 && numbers > 0)
        total += 64 * numbers - std::min<std::ptrdiff_t>(std::ssize(cells) - numbers, 63);
    }
    return total;
  };
  const std::ptrdiff_t by_comma = score(',');
  for (const char separator : {';', '\t', '|'}) {
    if (const std::ptrdiff_t own = score(separator); own > 0 && 2 * own > by_comma) return separator;
  }
  const bool has_commas =
      !rows.empty() && std::ranges::all_of(rows, [](auto row) { return split(row, ',').size() > 1; });
  const std::ptrdiff_t by_space = score(white_space);
  if (by_space == 0 || (has_commas && by_comma >= by_space)) return ',';
  // Names such as "Pier 1 2" may hold more numbers than the rest of their row; a header with commas settles it.
  const bool comma_header = std::ranges::any_of(lines, [&](std::string_view line) {
    const Cells cells = split(line, ',');
    return !is_decoration(line) && count_numbers(cells) == 0 && cells.size() == split(rows.front(), ',').size();
  });
  return has_commas && by_comma > 0 && comma_header ? ',' : white_space;
}

std::string_view without_comment_mark(std::string_view line) {
  const std::size_t mark = line.find_first_not_of(' ');
  if (mark == npos || (line[mark] != '#' && line[mark] != '%')) return line;
  return trim(line.substr(std::min(line.find_first_not_of("#% "), line.size())));
}

/// Names that may hold single spaces end at a tab, a wider gap or a closing bracket.
Cells split_at_gaps(std::string_view line) {
  Cells names;
  std::size_t start = 0;
  for (std::size_t i = 1; i <= line.size(); ++i) {
    if (i < line.size() && line[i] != '\t' && line.substr(i, 2) != "  " && line[i - 1] != ')' && line[i - 1] != ']')
      continue;
    if (const std::string_view name = trim(line.substr(start, i - start)); !name.empty()) names.emplace_back(name);
    start = i;
  }
  return names;
}

/// The ways to read a header. Above columns that white space separates, names may hold spaces themselves.
std::vector<Cells> header_readings(std::string_view line, char separator) {
  line = without_comment_mark(line);
  std::vector<Cells> readings = {split(line, separator)};
  if (separator != white_space && separator != '\t') return readings;
  Cells glued;
  for (std::string& word : split(line, white_space)) {
    const bool is_bracket = word.starts_with('(') || word.starts_with('[');
    if (is_bracket && !glued.empty()) {
      glued.back() += " " + word;
    } else {
      glued.push_back(std::move(word));
    }
  }
  if (separator == white_space) readings.clear();
  readings.push_back(split(line, ','));
  readings.push_back(split_at_gaps(line));
  readings.push_back(std::move(glued));
  return readings;
}

std::optional<std::size_t> find_landmark(const Cells& names, std::span<const Meaning> landmarks) {
  for (std::size_t i = 0; names.size() > 1 && i < names.size(); ++i) {
    if (std::ranges::any_of(landmarks, [&](const Meaning& meaning) { return meaning.fits(names[i]); })) return i;
  }
  return std::nullopt;
}

bool is_numeric_row(const Cells& cells) {
  if (cells.size() > 1 && is_date(cells.front()) && count_numbers(cells) > 0) return true;
  return cells.size() > 1 && is_number(cells.front()) &&
         std::ranges::all_of(cells, [](const std::string& cell) { return is_number(cell) || is_missing_mark(cell); });
}

struct Top {
  std::optional<std::size_t> header;  ///< The last line with a landmark above the first row.
  std::size_t row = 0;                ///< The first line that is clearly a row; past the end if none is.
};

Top find_top(const Lines& lines, char separator, std::span<const Meaning> landmarks) {
  Top top;
  std::size_t landmark = 0;
  for (; top.row < lines.size(); ++top.row) {
    const std::string_view line = lines[top.row];
    if (!is_decoration(line)) {
      Cells cells = split(line, separator);
      if (is_numeric_row(cells)) break;
      if (separator == white_space) join_words(cells);
      if (top.header && landmark < cells.size() && is_number(cells[landmark])) break;
    }
    // A remark below a header doesn't replace it.
    if (top.header && is_decoration(line) && !is_decoration(lines[*top.header])) continue;
    for (const Cells& names : header_readings(line, separator)) {
      if (const auto found = find_landmark(names, landmarks)) {
        top.header = top.row;
        landmark = *found;
        break;
      }
    }
  }
  return top;
}

/// The reading of `line` that has a name for each cell of `row`, or nothing.
Cells fit_header(std::string_view line, Cells row, char separator) {
  std::vector<Cells> readings = header_readings(line, separator);
  const std::size_t width = row.size();
  if (separator == white_space) join_words(row);
  for (const Cells& names : readings) {
    if (names.size() == width || names.size() == row.size()) return names;
  }
  // With a true separator, rows may end early, and those that run on are reported one by one.
  return separator != white_space && readings.front().size() > 1 && !is_decoration(line) ? readings.front() : Cells();
}

std::string_view without_brackets(std::string_view cell) {
  return cell.size() > 1 && (cell.front() == '(' || cell.front() == '[') ? cell.substr(1, cell.size() - 2) : cell;
}

/// Adds a row of units to the names. Returns false if `line` is no such row.
bool add_units(std::string_view line, char separator, Cells& names) {
  const Cells units = split(without_comment_mark(line), separator);
  const auto known =
      std::ranges::count_if(units, [](const std::string& cell) { return is_unit(without_brackets(cell)); });
  const auto empty = std::ranges::count_if(units, is_missing_mark);
  const bool aligned = separator == white_space ? units.size() == names.size() : units.size() <= names.size();
  const bool are_few = known == 0 || (known == 1 && std::ssize(units) - empty > 2);
  if (!aligned || count_numbers(units) > 0 || are_few) return false;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (is_missing_mark(units[i]) || names[i].find_first_of("([") != npos) continue;
    const Label label = parse_label(names[i], Measure::none);
    const std::size_t space = label.key.rfind(' ');
    if (space != npos && is_unit(label.key.substr(space + 1))) continue;
    names[i] += fmt::format(" ({})", without_brackets(units[i]));
  }
  return true;
}

/// Tabs may pad columns into line, or each end a cell, in which case the header has a name for every cell.
bool tabs_are_padding(const Lines& lines, const Top& top) {
  const Cells row = split(lines[top.row], '\t');
  if (std::ranges::count(row, "") == 0) return false;
  if (!top.header) return true;
  const Cells names = split(lines[*top.header], '\t');
  return names.size() < row.size() || std::find(names.begin() + 1, names.end(), "") != names.end();
}

std::optional<std::size_t> line_above(const Lines& lines, std::size_t line) {
  while (line-- > 0) {
    if (lines[line].find_first_not_of(" \t,;|-=`:+") != npos) return line;
  }
  return std::nullopt;
}

/// Takes what stands just above a table of numbers as its header, if that has a name for each column.
void read_unknown_header(const Lines& lines, const Top& top, TableLayout& layout, std::size_t& first_row) {
  const auto above = line_above(lines, top.row);
  if (!above) return;
  const Cells row = split(lines[top.row], layout.separator), cells = split(lines[*above], layout.separator);
  if (!is_decoration(lines[*above]) && cells.size() == row.size() && count_numbers(cells) > 0) {
    first_row = *above;  // More likely a row with a mistake, which must be reported and not skipped.
    return;
  }
  Cells names = fit_header(lines[*above], row, layout.separator);
  if (names.size() != row.size() || count_numbers(names) > 0) return;
  const auto higher = line_above(lines, *above);
  layout.names = higher ? fit_header(lines[*higher], row, layout.separator) : Cells();
  if (layout.names.size() != row.size() || !add_units(lines[*above], layout.separator, layout.names)) {
    layout.names = std::move(names);
  }
}

/// Refuses to pass over a header that can't be matched to the columns if it may name their units.
void check_skipped_header(std::string_view line, std::size_t number, std::size_t width, const std::string& name) {
  std::string spaced(line);
  std::ranges::replace_if(
      spaced, [](char c) { return std::string_view("()[]_,;").find(c) != npos; }, ' ');
  const Cells words = split(spaced, white_space);
  if (std::ranges::any_of(words, [](const std::string& word) { return word != "in" && is_unit(word); })) {
    fail("{}, line {}: the header can't be matched to the {} columns below it; give each one name without spaces", name,
         number, width);
  }
}

}  // namespace

bool take_row(std::string_view& text, char separator, std::size_t most, Cells& cells) {
  const auto is_padding = [&](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
  const auto ends_cell = [&](char c) { return c == '\n' || c == separator || (separator == white_space && c == '\t'); };
  cells.clear();
  while (cells.size() <= most) {
    while (!text.empty() && is_padding(text.front())) text.remove_prefix(1);
    if (separator == white_space && (text.empty() || text.front() == '\n')) break;
    std::string& cell = cells.emplace_back();
    if (text.starts_with('"') && !take_quoted(text, cell)) return false;
    const auto length = static_cast<std::size_t>(std::ranges::find_if(text, ends_cell) - text.begin());
    cell += trim(text.substr(0, length));
    text.remove_prefix(length);
    if (text.empty() || text.front() == '\n') break;
    text.remove_prefix(1);
  }
  take_line(text);
  return true;
}

bool is_decoration(std::string_view line) {
  line = trim(line);
  if (line.find_first_not_of(" \t,;|\"-=:+") == npos || line.starts_with("```") || line.starts_with('%')) return true;
  if (!line.starts_with('#')) return false;
  const std::string first = lower_case(line.substr(0, line.find_first_of(" \t,;|")));
  return !is_among(first, "|#n/a|#ref!|#div/0!|#value!|#num!|#name?|#null!|");
}

void join_words(Cells& cells) {
  Cells joined;
  bool after_word = false;
  for (std::string& cell : cells) {
    const bool word = !is_number(cell);
    if (word && after_word) {
      joined.back() += " " + cell;
    } else {
      joined.push_back(std::move(cell));
    }
    after_word = word;
  }
  cells = std::move(joined);
}

TableLayout find_layout(std::string_view text, std::span<const Meaning> landmarks, const std::string& name) {
  const Lines lines = first_lines(text, name);
  TableLayout layout{.separator = find_separator(lines)};
  Top top = find_top(lines, layout.separator, landmarks);
  if (top.row == lines.size() && top.header) {  // No row has a number under the landmark: let the first say why.
    top.row =
        std::find_if_not(lines.begin() + static_cast<std::ptrdiff_t>(*top.header) + 1, lines.end(), is_decoration) -
        lines.begin();
    if (top.row == lines.size()) {
      fail("{}: there are no rows below the header on line {}{}", name, *top.header + 1,
           *top.header + 1 < lines.size() ? "; a row that starts with # or % is a comment, unless that is in quotes"
                                          : "");
    }
  }
  if (top.row >= lines.size() || top.row > TableLayout::max_lines_above) {
    fail(
        "{0}: within the first {2} lines it has neither a row of several numbers nor a header with \"{1}\" and other "
        "columns",
        name, landmarks.front().usual_name(), TableLayout::max_lines_above);
  }
  if (layout.separator == '\t' && tabs_are_padding(lines, top)) layout.separator = white_space;

  const Cells row = split(lines[top.row], layout.separator);
  std::size_t first_row = top.row;
  if (top.header) layout.names = fit_header(lines[*top.header], row, layout.separator);
  if (!layout.names.empty()) {
    first_row = *top.header + 1;
    while (first_row < top.row && is_decoration(without_comment_mark(lines[first_row]))) ++first_row;
    if (add_units(lines[first_row], layout.separator, layout.names)) ++first_row;
  } else {
    read_unknown_header(lines, top, layout, first_row);
    if (top.header && layout.names.empty()) check_skipped_header(lines[*top.header], *top.header + 1, row.size(), name);
  }
  layout.width = layout.names.empty() ? row.size() : layout.names.size();
  if (layout.width > TableLayout::max_columns) {
    fail("{}: it has more than the limit of {} columns; keep those that you need", name, TableLayout::max_columns);
  }
  layout.offset = first_row < lines.size() ? lines[first_row].data() - text.data() : text.size();
  return layout;
}

}  // namespace shoal::io

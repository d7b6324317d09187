#pragma once

// Text and numbers as people save them. Nothing here depends on the locale.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shoal::io {

/// What a file is, if it is a common stand-in for data (an archive, a web page), and what to do about it.
std::optional<std::string_view> explain_foreign(std::string_view start);

/// Whether a file that starts so has a byte-order mark, or else no control characters.
bool is_text(std::string_view start);

struct TextFile {
  std::filesystem::path path;
  std::string encoding;  ///< As iconv names it; UTF-8 if empty. A byte-order mark overrides it.
};

inline constexpr std::string_view name_the_encoding =
    R"(save it as UTF-8, or give its `encoding`, as in { file = "...", encoding = "windows-1252" })";

/// The bytes of `file` as UTF-8, with '\n' for any line end, and plain spaces and minus signs. Refuses what is empty,
/// and gives `advice` on what is not in that encoding.
std::string decode_text(std::string bytes, const TextFile& file, std::string_view advice = name_the_encoding);

/// Takes one character off the front of UTF-8 text. A stray byte gives U+FFFD.
char32_t take_character(std::string_view& text);

/// Takes one line, or one word between white space, off the front.
std::string_view take_line(std::string_view& text);
std::string_view take_word(std::string_view& text);
/// The words of a line between white space, commas or semicolons.
std::vector<std::string> words_of(std::string_view line);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// Whether `word` is among `list`, whose entries stand between bars: "|lon|longitude|".
bool is_among(std::string_view word, std::string_view list);

/// As valid UTF-8 with spaces for control characters, and cut short after `most` characters.
std::string printable(std::string_view text, std::size_t most = SIZE_MAX);
/// A piece of a user's file for a message: quoted, short and without control characters.
std::string quote(std::string_view text);
std::string quote_all(const std::vector<std::string>& names);

/// A finite number with a decimal point or comma, and an exponent after E or Fortran's D. "NaN" is a number too.
std::optional<double> parse_number(std::string_view text);

/// Whether a cell says that it has no value: empty, "NA", "#N/A" and the like.
bool is_missing_mark(std::string_view cell);

/// Watches the numbers of a file for commas and points that might group thousands and not mark decimals.
class DecimalMarks {
 public:
  void note(std::string_view number, std::int64_t line);

  /// Refuses a file that uses both marks, or whose every comma could be either.
  /// `commas_expected` is for files separated by semicolons, which is done to set the comma free.
  void check(const std::string& name, bool commas_expected) const;

 private:
  using Example = std::optional<std::pair<std::string, std::int64_t>>;
  Example point_, comma_;
  bool clearly_decimal_ = false;
};

}  // namespace shoal::io

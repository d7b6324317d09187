#include "io/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <memory>

#include "support/fail.hpp"

namespace shoal::io {
namespace {

using namespace std::string_view_literals;

constexpr char32_t replacement = 0xFFFD;

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The encoding that a byte-order mark gives, or null.
const char* marked_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return "UTF-16";
  return bytes.starts_with("\xEF\xBB\xBF") ? "UTF-8" : nullptr;
}

std::int64_t line_at(std::string_view text, std::size_t position) {
  return std::ranges::count(text.substr(0, position), '\n') + 1;
}

void unify_line_ends(std::string& text) {
  if (text.find('\r') == std::string::npos) return;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && i + 1 < text.size() && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

std::string to_utf8(std::string bytes, const std::string& encoding, const std::string& name, std::string_view advice) {
  iconv_t descriptor = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(descriptor) == -1) {
    fail("{}: the encoding {} is unknown; `iconv -l` lists the names, such as \"windows-1252\"", name, quote(encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> closer(descriptor, iconv_close);
  std::string text;
  text.reserve(bytes.size());
  std::vector<char> piece(1 << 16);
  char* in = bytes.data();
  for (std::size_t left = bytes.size(); left > 0;) {
    char* out = piece.data();
    std::size_t room = piece.size();
    const bool invalid = iconv(descriptor, &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG;
    text.append(piece.data(), out);
    if (!invalid) continue;
    unify_line_ends(text);
    fail("{}, line {}: it has bytes that are not {}; {}", name, line_at(text, text.size()), encoding, advice);
  }
  return text;
}

/// Undoes what word processors do to numbers: marks of no width, no-break and thin spaces, and the minus sign.
void flatten_typography(std::string& text) {
  constexpr std::pair<std::string_view, std::string_view> plain[] = {{"\uFEFF", ""},  {"\u200B", ""},  {"\u00A0", " "},
                                                                     {"\u2009", " "}, {"\u202F", " "}, {"\u2212", "-"}};
  if (std::ranges::none_of(text, [](unsigned char c) { return c >= 0x80; })) return;
  std::size_t kept = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto* found = std::ranges::find_if(plain, [&](const auto& pair) { return rest.starts_with(pair.first); });
    const auto [from, to] = found == std::end(plain) ? std::pair(rest.substr(0, 1), rest.substr(0, 1)) : *found;
    for (const char c : to) text[kept++] = c;
    rest.remove_prefix(from.size());
  }
  text.resize(kept);
}

/// Like 12,345: one to three digits, the first not zero, then a comma and exactly three more.
bool could_group_thousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t comma = number.find(',');
  return comma >= 1 && comma <= 3 && number.front() != '0' && number.size() == comma + 4 &&
         std::all_of(number.end() - 3, number.end(), is_digit);
}

}  // namespace

std::optional<std::string_view> explain_foreign(std::string_view start) {
  if (start.starts_with("PK\3\4") || start.starts_with("\xD0\xCF\x11\xE0")) {
    return "this is a zip archive or a spreadsheet; unpack it, or save the sheet as CSV";
  }
  for (std::string_view magic : {"\x1F\x8B"sv, "BZh9"sv, "\xFD\x37zXZ"sv, "\x28\xB5\x2F\xFD"sv, "7z\xBC\xAF"sv}) {
    if (start.starts_with(magic)) return "this file is compressed; unpack it first";
  }
  const std::string opening = lower_case(trim(start.substr(0, 64)));
  if (opening.starts_with("<!doctype html") || opening.starts_with("<html")) {
    return "this is a web page, as a failed download leaves; download the data again";
  }
  if (opening.starts_with("version https://git-lfs")) return "this is a Git LFS pointer; run `git lfs pull`";
  return std::nullopt;
}

bool is_text(std::string_view start) {
  return marked_encoding(start) != nullptr ||
         std::ranges::none_of(start, [](unsigned char c) { return c < '\t' || (c > '\r' && c < 0x1A); });
}

std::string decode_text(std::string bytes, const TextFile& file, std::string_view advice) {
  const std::string name = file.path.string();
  if (const auto what = explain_foreign(bytes)) fail("{}: {}", name, *what);
  const char* const marked = marked_encoding(bytes);
  const std::string encoding = marked ? marked : file.encoding.empty() ? "UTF-8" : file.encoding;
  if (marked) advice = "save it again as UTF-8";
  std::string text = to_utf8(std::move(bytes), encoding, name, advice);
  flatten_typography(text);
  unify_line_ends(text);
  if (text.ends_with('\x1A')) text.pop_back();  // The end-of-file mark of DOS.
  // UTF-16 without its mark and ISO 2022 are valid as UTF-8, but hold NUL and escape.
  if (const std::size_t bad = std::min(text.find('\0'), text.find('\x1B')); bad != std::string::npos) {
    fail("{}, line {}: it has a NUL or escape character, so it is damaged or not {}; {}", name, line_at(text, bad),
         encoding, advice);
  }
  if (trim(text).empty()) fail("{}: the file is empty; export or download it again", name);
  return text;
}

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const std::size_t extra = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < extra) return replacement;
  char32_t c = lead & (0x3F >> extra);
  for (const char next : text.substr(0, extra)) {
    if ((next & 0xC0) != 0x80) return replacement;
    c = c << 6 | (next & 0x3F);
  }
  constexpr std::array<char32_t, 4> least = {0, 0x80, 0x800, 0x10000};
  if (c < least[extra] || c > 0x10FFFF || (c >= 0xD800 && c < 0xE000)) return replacement;
  text.remove_prefix(extra);
  return c;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::string_view take_word(std::string_view& text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  const std::string_view word = text.substr(0, std::ranges::find_if(text, is_space) - text.begin());
  text.remove_prefix(word.size());
  return word;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

bool is_among(std::string_view word, std::string_view list) {
  return word.find('|') == std::string_view::npos && list.find('|' + std::string(word) + '|') != std::string_view::npos;
}

std::string printable(std::string_view text, std::size_t most) {
  std::string result;
  for (; !text.empty() && most > 0; --most) {
    const std::string_view before = text;
    const char32_t c = take_character(text);
    const bool control = c < ' ' || (c >= 0x7F && c < 0xA0);
    const bool is_none = c == replacement || (c & 0xFFFEU) == 0xFFFE || (c >= 0xFDD0 && c <= 0xFDEF);
    result += is_none ? "\uFFFD" : control ? " " : before.substr(0, before.size() - text.size());
  }
  return text.empty() ? result : result + "...";
}

std::string quote(std::string_view text) { return '"' + printable(text, 40) + '"'; }

std::string quote_all(const std::vector<std::string>& names) {
  constexpr std::size_t most = 16;
  std::string result;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) result += (i ? ", " : "") + quote(names[i]);
  return names.size() > most ? fmt::format("{} and {} more", result, names.size() - most) : result;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::array<char, 400> plain;  // NOLINT: room for the greatest double written out in full.
  if (text.size() > plain.size() || text.ends_with(',')) return std::nullopt;
  const char* end = std::transform(text.begin(), text.end(), plain.data(), [](char c) {
    return c == ',' ? '.' : c == 'D' || c == 'd' ? 'e' : c;
  });
  double value = 0;
  const auto [stop, error] = std::from_chars(plain.data(), end, value);
  if (error != std::errc() || stop != end || std::isinf(value)) return std::nullopt;
  return value;
}

std::vector<std::string> words_of(std::string_view line) {
  std::string spaced(line);
  std::ranges::replace_if(
      spaced, [](char c) { return c == ',' || c == ';'; }, ' ');
  std::vector<std::string> words;
  for (std::string_view rest = spaced; !trim(rest).empty();) words.emplace_back(take_word(rest));
  return words;
}

bool is_missing_mark(std::string_view cell) {
  return cell.empty() || (cell.size() <= 4 && is_among(lower_case(cell), "|nan|na|n/a|#n/a|null|none|-|--|"));
}

void DecimalMarks::note(std::string_view number, std::int64_t line) {
  if (!point_ && number.find('.') != std::string_view::npos) point_.emplace(number, line);
  if (clearly_decimal_ || number.find(',') == std::string_view::npos) return;
  if (!comma_) comma_.emplace(number, line);
  clearly_decimal_ = !could_group_thousands(number);
}

void DecimalMarks::check(const std::string& name, bool commas_expected) const {
  if (!comma_) return;
  if (point_) {
    fail("{}: it has both {} (line {}) and {} (line {}); use one decimal mark, and no thousands separators", name,
         quote(point_->first), point_->second, quote(comma_->first), comma_->second);
  }
  if (!clearly_decimal_ && !commas_expected) {
    fail("{}, line {}: the comma in {} may mark decimals or thousands; use decimal points, and no thousands separators",
         name, comma_->second, quote(comma_->first));
  }
}

}  // namespace shoal::io

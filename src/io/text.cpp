#include "io/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "support/fail.hpp"

namespace shoal::io {
namespace {

using namespace std::string_view_literals;

constexpr char32_t replacement = 0xFFFD;

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

void append_character(std::string& text, char32_t c) {
  if (c < 0x80) return text.push_back(static_cast<char>(c));
  const int extra = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80 >> extra) | (c >> (6 * extra)));
  for (int i = extra - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((c >> (6 * i)) & 0x3F));
}

enum class Utf16 { no, little, big };

/// Without a byte-order mark, UTF-16 shows in the zero bytes of its first Latin letters.
Utf16 detect_utf16(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return Utf16::little;
  if (bytes.starts_with("\xFE\xFF")) return Utf16::big;
  const auto latin_at = [&](std::size_t low) {
    for (std::size_t i = 0; i < 16; i += 2) {
      if (bytes[i + 1 - low] != 0 || !(is_space(bytes[i + low]) || bytes[i + low] > ' ')) return false;
    }
    return true;
  };
  if (bytes.size() < 16) return Utf16::no;
  return latin_at(0) ? Utf16::little : latin_at(1) ? Utf16::big : Utf16::no;
}

std::string from_utf16(std::string_view bytes, Utf16 order) {
  const std::size_t low = order == Utf16::little ? 0 : 1;
  const auto unit = [&](std::size_t i) -> char32_t {
    return static_cast<unsigned char>(bytes[i + low]) | static_cast<unsigned char>(bytes[i + 1 - low]) << 8;
  };
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    char32_t c = unit(i);
    if (c >> 10 == 0xD800 >> 10 && i + 3 < bytes.size() && unit(i + 2) >> 10 == 0xDC00 >> 10) {
      i += 2;
      c = 0x10000 + ((c & 0x3FF) << 10 | (unit(i) & 0x3FF));
    }
    append_character(text, c >= 0xD800 && c < 0xE000 ? replacement : c);
  }
  return text;
}

char32_t from_windows_1252(unsigned char byte) {
  constexpr std::u32string_view from_0x80 = U"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  return byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : byte;
}

std::string plain_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::string_view before = bytes;
    char32_t c = take_character(bytes);
    if (c == replacement && before.size() - bytes.size() == 1) c = from_windows_1252(before.front());
    if (c == 0xFEFF || c == 0x200B) continue;              // Marks of no width.
    if (c == 0xA0 || c == 0x2009 || c == 0x202F) c = ' ';  // No-break and thin spaces.
    if (c == 0x2212) c = '-';
    append_character(text, c);
  }
  return text;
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
  return detect_utf16(start) != Utf16::no ||
         std::ranges::none_of(start, [](unsigned char c) { return c < '\t' || (c > '\r' && c < 0x1A); });
}

std::string decode_text(std::string bytes, const std::string& name) {
  if (const auto what = explain_foreign(bytes)) fail("{}: {}", name, *what);
  if (const Utf16 order = detect_utf16(bytes); order != Utf16::no) bytes = from_utf16(bytes, order);
  if (std::ranges::any_of(bytes, [](unsigned char c) { return c >= 0x80; })) bytes = plain_utf8(bytes);
  unify_line_ends(bytes);
  if (bytes.ends_with('\x1A')) bytes.pop_back();  // The end-of-file mark of DOS.
  if (const std::size_t nul = bytes.find('\0'); nul != std::string::npos) {
    fail("{}, line {}: it has a NUL byte, so the file is damaged or not text; save it again as plain text", name,
         std::ranges::count(std::string_view(bytes).substr(0, nul), '\n') + 1);
  }
  if (trim(bytes).empty()) fail("{}: the file is empty; export or download it again", name);
  return bytes;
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

std::string quote(std::string_view text) {
  std::string result = "\"";
  for (int count = 0; !text.empty() && count < 40; ++count) {
    const char32_t c = take_character(text);
    append_character(result, c < ' ' || (c >= 0x7F && c < 0xA0) ? U' ' : c);
  }
  return result + (text.empty() ? "\"" : "...\"");
}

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

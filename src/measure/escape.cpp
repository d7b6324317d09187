#include "measure/escape.hpp"

#include <fmt/core.h>

namespace shoal::measure {
namespace {

constexpr std::string_view replacement = "\xEF\xBF\xBD";

/// The length of the character at the start; 0 if it is ill-formed, or one that XML forbids.
std::size_t character_bytes(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3FU);
  }
  const bool is_overlong = code < (length == 4 ? 0x10000 : length == 3 ? 0x800 : 0x80);
  const bool is_reserved = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
  return is_overlong || is_reserved ? 0 : length;
}

/// `escape` is for characters of one byte.
template <class Escape>
std::string escaped(std::string_view text, const Escape& escape) {
  std::string result;
  while (!text.empty()) {
    const std::size_t bytes = character_bytes(text);
    if (bytes == 1) {
      result += escape(text[0]);
    } else {
      result += bytes == 0 ? replacement : text.substr(0, bytes);
    }
    text.remove_prefix(bytes == 0 ? 1 : bytes);
  }
  return result;
}

}  // namespace

std::string json_string(std::string_view text) {
  const auto escape = [](char c) {
    return c < ' ' ? fmt::format("\\u{:04x}", int{c}) : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  };
  return '"' + escaped(text, escape) + '"';
}

std::string xml_text(std::string_view text) {
  return escaped(text, [](char c) {
    if (c < ' ') return std::string(replacement);
    return c == '<' || c == '>' || c == '&' || c == '"' ? fmt::format("&#{};", int{c}) : std::string{c};
  });
}

}  // namespace shoal::measure

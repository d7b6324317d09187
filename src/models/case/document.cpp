// The only file that includes the TOML parser, which is slow to compile.
#include "models/case/document.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

/// The position after the string that starts at `at`.
std::size_t skip_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const std::string_view closer = text.substr(at, text.substr(at, 3) == triple ? 3 : 1);
  for (at += closer.size(); at < text.size(); ++at) {
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (text.substr(at, closer.size()) == closer) {
      return closer.size() == 1 ? at + 1 : text.find_first_not_of(quote, at);
    }
  }
  return text.size();
}

/// The parser recurses once for each part of a dotted key, with no limit of its own.
void check_nesting(std::string_view text, const std::string& name) {
  int brackets = 0, dots = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '[' || c == '{') ++brackets;
    if (c == ']' || c == '}') brackets = std::max(brackets - 1, 0);
    if (c == '.') ++dots;
    if (c == ',' || c == '=' || c == '\n') dots = 0;
    if (std::max(brackets, dots) > max_case_nesting) {
      fail("{}:{}: keys and lists nest at most {} deep", name, 1 + std::ranges::count(text.substr(0, at), '\n'),
           max_case_nesting);
    }
    at = c == '"' || c == '\'' ? skip_string(text, at) : c == '#' ? text.find('\n', at) : at + 1;
  }
}

Value convert(const toml::node& node, bool from_file) {
  Value value{.kind = Value::Kind::text, .line = from_file ? static_cast<int>(node.source().begin.line) : 0};
  if (const auto* table = node.as_table()) {
    value.kind = Value::Kind::table;
    for (const auto& [key, item] : *table) value.items.emplace_back(convert(item, from_file)).key = key.str();
    std::ranges::stable_sort(value.items, {}, &Value::line);
  } else if (const auto* list = node.as_array()) {
    value.kind = Value::Kind::list;
    for (const toml::node& item : *list) value.items.push_back(convert(item, from_file));
  } else if (node.is_number()) {
    value.kind = Value::Kind::number;
    value.number = node.is_integer() ? static_cast<double>(node.as_integer()->get()) : node.as_floating_point()->get();
    value.text = fmt::format("{}", value.number);
  } else if (const auto* flag = node.as_boolean()) {
    value.kind = Value::Kind::boolean;
    value.text = flag->get() ? "true" : "false";
  } else if (const auto* text = node.as_string()) {
    value.text = text->get();
  } else {
    std::ostringstream date;
    node.visit([&](const auto& concrete) { date << concrete; });
    value.text = date.str();
  }
  return value;
}

std::string_view line_of(std::string_view text, std::size_t number) {
  for (; number > 1 && text.find('\n') != std::string_view::npos; --number) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find_first_of("\r\n"));
}

/// The usual reason why a line that looks right is not TOML.
std::string_view advice(std::string_view line) {
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (line.starts_with("```")) return "\nRemove the lines of backticks, which belong to the page that the case was on.";
  if (has("“") || has("”") || has("‘") || has("’")) return "\nWrite straight quotes (\") in place of curly ones.";
  if (has("\\")) return "\nWrite paths with forward slashes.";
  if (has("=") && !has("\"") && !has("[")) {
    return has(",") ? "\nNumbers take a decimal point."
                    : "\nText and quantities with units go in quotes, as in \"9 h\".";
  }
  return "";
}

Value setting_value(std::string_view text, const std::string& name) {
  check_nesting(text, name);
  try {
    const toml::table parsed = toml::parse("value = " + std::string(text));
    if (parsed.size() == 1) return convert(*parsed.get("value"), false);
  } catch (const toml::parse_error& error) {
    if (text.starts_with('[') || text.starts_with('{')) {
      fail("{}: {}. Text in a list or table needs quotes that the shell leaves in place", name, error.description());
    }
  }
  return {.kind = Value::Kind::text, .text = std::string(text)};
}

Value& child(Value& parent, std::string_view part, const std::string& name) {
  if (parent.kind == Value::Kind::list) {
    std::size_t index = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), index);
    if (error == std::errc() && end == part.data() + part.size() && index < parent.items.size()) {
      return parent.items[index];
    }
    if (error != std::errc() && parent.items.size() == 1) return child(parent.items[0], part, name);
    fail("{0}: {1} is a list of {2}: pick one by its number, from {1}[0] on", name, parent.key, parent.items.size());
  }
  if (parent.kind != Value::Kind::table) parent = Value{.key = parent.key};
  const auto found = std::ranges::find(parent.items, part, &Value::key);
  return found != parent.items.end() ? *found : parent.items.emplace_back(Value{.key = std::string(part)});
}

}  // namespace

Value parse_document(std::string_view text, const std::string& name) {
  if (text.size() > max_case_bytes) fail("{}: a case file holds at most {} MB", name, max_case_bytes >> 20);
  check_nesting(text, name);
  try {
    return convert(toml::parse(text), true);
  } catch (const toml::parse_error& error) {
    const std::string_view line = line_of(text, error.source().begin.line);
    fail("{}:{}: {}\n    {:.120}{}", name, error.source().begin.line, error.description(), line, advice(line));
  }
}

void apply_setting(Value& document, std::string_view setting) {
  const std::size_t equals = setting.find('=');
  std::string key(io::trim(setting.substr(0, equals)));
  if (equals == std::string_view::npos || key.empty()) {
    fail("--set {:.80}: write key=value, as in time.end=\"2 h\"", setting);
  }
  const std::string name = fmt::format("--set {:.80}", key);
  std::erase(key, ']');
  std::ranges::replace(key, '[', '.');
  if (std::ranges::count(key, '.') > max_case_nesting) fail("{}: keys nest at most {} deep", name, max_case_nesting);

  Value value = setting_value(io::trim(setting.substr(equals + 1)), name);
  Value* target = &document;
  std::istringstream parts(key);
  for (std::string part; std::getline(parts, part, '.');) target = &child(*target, part, name);
  value.key = target->key;
  *target = std::move(value);
}

}  // namespace shoal::models

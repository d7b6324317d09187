#include "models/case/case_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/file.hpp"
#include "io/text.hpp"
#include "models/case/nearest_word.hpp"
#include "models/case/quantity.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Kind = Value::Kind;

std::string joined(const std::string& table, std::string_view key) {
  return fmt::format("{}{}{:.60}", table, table.empty() ? "" : ".", key);
}

void flatten(const Value& value, const std::string& name, std::vector<std::string>& lines) {
  if (value.kind != Kind::list && value.kind != Kind::table) lines.push_back(name + " = " + value.text);
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    const Value& item = value.items[i];
    flatten(item, value.kind == Kind::list ? fmt::format("{}[{}]", name, i) : joined(name, item.key), lines);
  }
}

}  // namespace

Entry Entry::root() const { return file_->root(); }

double Entry::number(io::Measure measure) const {
  if (is(Kind::text)) return blame([&] { return parse_quantity(value_->text, measure); });
  if (!is(Kind::number) || !std::isfinite(value_->number)) refuse("must be a finite number");
  return value_->number;
}

double Entry::positive(io::Measure measure) const {
  const double value = number(measure);
  if (value <= 0) refuse(fmt::format("must be above zero, but is {}", value_->text));
  return value;
}

double Entry::within(double least, double most, io::Measure measure) const {
  const double value = number(measure);
  if (value < least || value > most) {
    refuse(fmt::format("must lie between {:g} and {:g}, but is {}", least, most, value_->text));
  }
  return value;
}

std::optional<double> Entry::constant(io::Measure measure) const {
  if (!is(Kind::text)) return number();
  try {
    return parse_quantity(value_->text, measure);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::int64_t Entry::whole(std::int64_t least, std::int64_t most) const {
  const double value = within(static_cast<double>(least), static_cast<double>(most));
  if (value != std::floor(value)) refuse(fmt::format("must be a whole number, but is {}", value_->text));
  return static_cast<std::int64_t>(value);
}

bool Entry::flag() const { return choice({"false", "true"}) == 1; }

const std::string& Entry::text() const {
  if (is(Kind::list) || is(Kind::table)) refuse("must be one value, not a list or a table");
  return value_->text;
}

std::size_t Entry::choice(const Words& words) const {
  const std::string word = io::lower_case(io::trim(text()));
  const auto found = std::ranges::find(words, word);
  if (found == words.end())
    refuse(fmt::format("is \"{:.60}\", but must be \"{}\"", text(), fmt::join(words, "\" or \"")));
  return static_cast<std::size_t>(found - words.begin());
}

std::filesystem::path Entry::path() const {
  std::string name = text();
  std::ranges::replace(name, '\\', '/');
  return file_->path().parent_path() / name;
}

std::filesystem::path Entry::file() const {
  std::error_code ignored;
  if (text().empty() || !std::filesystem::exists(path(), ignored)) {
    refuse(fmt::format("there is no file {:.300}; paths start from the case file's folder", path().string()));
  }
  return file_->inputs_[name_] = path();
}

io::TextFile Entry::text_file(Words other_keys) const {
  if (!is(Kind::table)) return {file()};
  other_keys.insert(other_keys.begin(), {"file", "encoding"});
  allow(other_keys);
  const auto encoding = find("encoding");
  return {at("file").file(), encoding ? encoding->text() : ""};
}

std::vector<Entry> Entry::items() const {
  if (!is(Kind::list)) return {*this};
  std::vector<Entry> entries;
  entries.reserve(value_->items.size());
  for (const Value& item : value_->items)
    entries.emplace_back(*file_, item, fmt::format("{}[{}]", name_, entries.size()));
  return entries;
}

std::vector<Entry> Entry::members() const {
  if (!is(Kind::table)) refuse("must be a table, as in { name = value }");
  std::vector<Entry> entries;
  entries.reserve(value_->items.size());
  for (const Value& item : value_->items) entries.push_back(member(item, item.key));
  return entries;
}

void Entry::allow(const Words& keys) const {
  if (!is(Kind::table)) refuse(fmt::format("must be a table, with keys among {}", fmt::join(keys, ", ")));
  Words& top_level = file_->top_level_keys_;
  if (name_.empty()) top_level = keys;
  for (const Value& item : value_->items) {
    if (std::ranges::count(keys, item.key) != 0) continue;
    const bool strayed = std::ranges::count(top_level, item.key) != 0;
    member(item, item.key)
        .refuse(strayed ? fmt::format("unknown key; \"{}\" belongs at the top, above the first [table]", item.key)
                        : fmt::format("unknown key; the nearest known one is \"{}\"", nearest_word(item.key, keys)));
  }
}

Entry Entry::member(const Value& value, std::string_view key) const { return {*file_, value, joined(name_, key)}; }

std::optional<Entry> Entry::find(std::string_view key) const {
  const auto found = std::ranges::find(value_->items, key, &Value::key);
  if (found == value_->items.end()) return std::nullopt;
  return member(*found, key);
}

Entry Entry::at(std::string_view key) const {
  if (auto found = find(key)) return *std::move(found);
  const std::string line = value_->line > 0 && !name_.empty() ? fmt::format(":{}", value_->line) : "";
  fail("{}{}: the key {} is missing", file_->path().string(), line, joined(name_, key));
}

Entry Entry::section(std::string_view key, const Words& keys) const {
  static const Value absent{.line = -1};
  Entry table = find(key).value_or(member(absent, key));
  table.allow(keys);
  return table;
}

std::string Entry::place() const {
  if (from_command_line()) return "--set " + name_;
  if (name_.empty()) return file_->path().string();
  return fmt::format("{}{}: {}", file_->path().string(), value_->line > 0 ? fmt::format(":{}", value_->line) : "",
                     name_);
}

void Entry::refuse(std::string_view problem) const { fail("{}: {}", place(), problem); }

CaseFile CaseFile::read(const std::filesystem::path& path, std::span<const std::string> settings) {
  return {io::read_file(path, max_case_bytes, "a case file"), path, settings};
}

CaseFile::CaseFile(std::string_view text, std::filesystem::path path, std::span<const std::string> settings)
    : path_(std::move(path)),
      text_(io::decode_text(std::string(text), {path_}, "save it as UTF-8, the encoding of TOML")),
      document_(parse_document(text_, path_.string())) {
  document_.line = 1;
  for (const std::string& setting : settings) {
    apply_setting(document_, setting);
    text_ += "\n# --set " + setting;
  }
}

void CaseFile::replace(std::string_view key, const std::optional<std::string>& text) {
  const auto removed = std::erase_if(document_.items, [&](const Value& value) { return value.key == key; });
  if (text) document_.items.push_back({.kind = Kind::text, .key = std::string(key), .text = *text});
  if (text || removed > 0) text_ += fmt::format("\n# {}: {}", key, text ? io::printable(*text) : "left out");
  inputs_.clear();
}

std::vector<std::string> CaseFile::statements() const {
  std::vector<std::string> lines;
  flatten(document_, "", lines);
  std::ranges::sort(lines);
  return lines;
}

}  // namespace shoal::models

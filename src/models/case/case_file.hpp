#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <shoal/error.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/text.hpp"
#include "io/units.hpp"
#include "models/case/document.hpp"

namespace shoal::models {

class CaseFile;
using Words = std::vector<std::string_view>;

/// One value of a case file, which must outlive it. Every complaint names the file, the line and the key.
class Entry {
 public:
  Entry(const CaseFile& file, const Value& value, std::string name)
      : file_(&file), value_(&value), name_(std::move(name)) {}

  [[nodiscard]] bool is(Value::Kind kind) const { return value_->kind == kind; }
  /// With the tables that hold it: "time.end".
  [[nodiscard]] const std::string& name() const { return name_; }
  /// In the table that holds it.
  [[nodiscard]] const std::string& key() const { return value_->key; }
  /// The whole case.
  [[nodiscard]] Entry root() const;
  [[nodiscard]] bool from_command_line() const { return value_->line == 0; }

  /// A finite number in base units, or text with a unit.
  [[nodiscard]] double number(io::Measure measure = io::Measure::none) const;
  [[nodiscard]] double positive(io::Measure measure = io::Measure::none) const;
  [[nodiscard]] double within(double least, double most, io::Measure measure = io::Measure::none) const;
  /// As number(), but nothing for text that is no quantity, and so may be a formula.
  [[nodiscard]] std::optional<double> constant(io::Measure measure) const;
  [[nodiscard]] std::int64_t whole(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] const std::string& text() const;
  /// Which of the words this is, in any letter case.
  [[nodiscard]] std::size_t choice(const Words& words) const;
  /// Taken from the case file's folder.
  [[nodiscard]] std::filesystem::path path() const;
  /// A path that must exist.
  [[nodiscard]] std::filesystem::path file() const;
  /// A file's name, or a table with `file`, perhaps `encoding`, and no other keys but these.
  [[nodiscard]] io::TextFile text_file(Words other_keys = {}) const;
  /// The items of a list; any other value is its own only item.
  [[nodiscard]] std::vector<Entry> items() const;
  /// The values of a table whose keys the user chooses.
  [[nodiscard]] std::vector<Entry> members() const;

  /// Requires a table with no keys but these. Call it first, so that a slip is not reported as a missing key.
  void allow(const Words& keys) const;
  [[nodiscard]] std::optional<Entry> find(std::string_view key) const;
  /// A key that must be there.
  [[nodiscard]] Entry at(std::string_view key) const;
  /// A table that may be left out, with no keys but these.
  [[nodiscard]] Entry section(std::string_view key, const Words& keys) const;

  /// "case.toml:12: time.end"
  [[nodiscard]] std::string place() const;
  [[noreturn]] void refuse(std::string_view problem) const;
  /// Calls `read`, and blames this entry for any Error of its.
  template <class Read>
  auto blame(const Read& read) const {
    try {
      return read();
    } catch (const Error& error) {
      refuse(error.what());
    }
  }

 private:
  [[nodiscard]] Entry member(const Value& value, std::string_view key) const;

  const CaseFile* file_;
  const Value* value_;
  std::string name_;
};

/// A case file, with the command line's settings applied.
class CaseFile {
 public:
  static CaseFile read(const std::filesystem::path& path, std::span<const std::string> settings = {});
  /// `path` names the text in messages and anchors its relative paths.
  CaseFile(std::string_view text, std::filesystem::path path, std::span<const std::string> settings = {});
  CaseFile(const CaseFile&) = delete;
  CaseFile& operator=(const CaseFile&) = delete;

  /// Gives a key of the top level this text, or removes it. No Entry may be in use.
  void replace(std::string_view key, const std::optional<std::string>& text);

  [[nodiscard]] Entry root() const { return {*this, document_, ""}; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// As written, with the settings as comments at the end.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// "key = value" for every value, sorted: what the case says, however it is laid out.
  [[nodiscard]] std::vector<std::string> statements() const;
  /// The files that have been asked for, by the names of their keys.
  [[nodiscard]] const std::map<std::string, std::filesystem::path>& inputs() const { return inputs_; }

 private:
  friend Entry;

  std::filesystem::path path_;
  std::string text_;
  Value document_;
  mutable Words top_level_keys_;  ///< Noted by Entry::allow(), to recognise one that strayed into a table.
  mutable std::map<std::string, std::filesystem::path> inputs_;
};

}  // namespace shoal::models

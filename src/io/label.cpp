#include "io/label.hpp"

#include <algorithm>

#include "io/text.hpp"

namespace shoal::io {
namespace {

using namespace std::string_view_literals;

/// "Rise_Time" and "riseTime" both give "rise time".
std::string spaced_words(std::string_view name) {
  std::string spaced;
  char previous = ' ';
  for (const char c : name) {
    if (c >= 'A' && c <= 'Z' && previous >= 'a' && previous <= 'z') spaced += ' ';
    spaced += std::string_view("_-./,:").find(c) == std::string_view::npos ? c : ' ';
    previous = c;
  }
  std::string words;
  for (std::string_view rest = spaced; !trim(rest).empty();) {
    if (!words.empty()) words += ' ';
    words += take_word(rest);
  }
  return lower_case(words);
}

/// As in "hours after the quake" or "height cm above datum". Single letters and "in" are too often something else.
std::string unit_among(std::string_view words, Measure measure) {
  while (!words.empty()) {
    const std::string_view word = take_word(words);
    if (word.size() > 1 && word != "in" && unit_factor(word, measure)) return std::string(word);
  }
  return "";
}

}  // namespace

Label parse_label(std::string_view name, Measure measure) {
  for (const auto& [opening, closing] : {std::pair("("sv, ")"sv), {"[", "]"}, {"（", "）"}}) {
    const std::size_t open = name.find(opening);
    if (open == std::string_view::npos) continue;
    const std::string_view inside = name.substr(open + opening.size());
    return {spaced_words(name.substr(0, open)), std::string(trim(inside.substr(0, inside.find(closing))))};
  }
  // A rate, as in "rain_mm/h" or "rain_mm_per_h", is several words.
  if (measure == Measure::speed || measure == Measure::discharge) {
    std::string words = spaced_words(name);
    if (const std::size_t per = words.rfind(" per "); per != std::string::npos) words.erase(per, 4);
    if (const std::size_t last = words.rfind(' '); last != std::string::npos) {
      words[last] = '/';
      const std::size_t unit = words.rfind(' ') + 1;
      if (unit_factor(words.substr(unit), measure))
        return {std::string(trim(words.substr(0, unit))), words.substr(unit)};
    }
  }
  Label label{spaced_words(name), ""};
  const std::size_t space = label.key.rfind(' ');
  if (space == std::string::npos || !unit_factor(label.key.substr(space + 1), measure)) {
    label.unit = unit_among(label.key, measure);
    return label;
  }
  label.unit = label.key.substr(space + 1);
  label.key.resize(space);
  if (label.key.ends_with(" in")) label.key.resize(space - 3);
  return label;
}

std::optional<double> stated_unit_factor(std::string_view unit, Measure measure) {
  unit = trim(unit);
  if (unit.empty() || unit == "-" || measure == Measure::none) return 1;
  if (unit.starts_with("in ")) unit.remove_prefix(3);
  if (const auto factor = unit_factor(unit, measure)) return factor;
  if (measure == Measure::angle && is_among(lower_case(unit), "|wgs84|wgs 84|epsg:4326|")) return 1;
  // Neither a direction after "degrees" nor the rest of a compound unit ("m s-1") is a mere remark.
  const bool compound = unit.find_first_of("/^*") != std::string_view::npos || unit.ends_with("-1") ||
                        unit.ends_with("-2") || unit.find(" per ") != std::string_view::npos;
  if (measure == Measure::angle || compound) return std::nullopt;
  return unit_factor(unit.substr(0, unit.find_first_of(" ,")), measure);
}

bool is_unit(std::string_view word) {
  const auto measures = {Measure::length, Measure::time, Measure::angle, Measure::speed, Measure::discharge};
  return std::ranges::any_of(measures, [&](Measure measure) { return unit_factor(word, measure).has_value(); });
}

bool Meaning::fits(std::string_view name) const { return is_among(parse_label(name, measure).key, keys); }

}  // namespace shoal::io

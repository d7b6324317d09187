#include "io/source/finite_fault.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "support/fail.hpp"

namespace shoal::io {
namespace {

double potency_of(const FaultRecord& fault) { return std::abs(fault.slip) * fault.length * fault.width; }

/// A model's rows may stand for point sources above the middle of their cells, so that the top row, taken as
/// centroids, would stick out of the ground.
void bury(FaultRecord& fault) {
  const double half_height = fault.width * std::sin(fault.dip * std::numbers::pi / 180) / 2;
  if (fault.reference == "centroid" && fault.depth > 0) fault.depth = std::max(fault.depth, half_height);
}

/// The rigidity that each row at one depth implies, and its line.
using Layer = std::vector<std::pair<double, std::int64_t>>;

/// Rock is alike at one depth, so a row that stands out is damaged.
void check_layer(Layer& layer, const std::string& name) {
  constexpr double most_apart = 4;
  std::ranges::sort(layer);
  const double usual = layer[layer.size() / 2].first;
  for (const auto& [rigidity, line] : {layer.front(), layer.back()}) {
    if (layer.size() < 3 || std::max(rigidity / usual, usual / rigidity) < most_apart) continue;
    fail("{}, line {}: its slip and moment imply {:.3g} GPa, where others at its depth have {:.3g}; download it again",
         name, line, rigidity / 1e9, usual / 1e9);
  }
}

}  // namespace

std::optional<std::vector<FaultRecord>> parse_finite_fault(std::string_view text, const std::string& name) {
  const std::string start = lower_case(trim(text.substr(0, 1 << 16)));
  const auto has = [&](std::string_view part) { return start.find(part) != std::string::npos; };
  const auto parse = start.starts_with('{')                                    ? parse_ffm
                     : has("fault_segment") && has("along-strike")             ? parse_param
                     : has("finite-source rupture model") || has("% eventtag") ? parse_fsp
                                                                               : nullptr;
  if (!parse) return std::nullopt;
  std::vector<FaultRecord> faults = parse(text, name);
  if (faults.empty()) fail("{}: it has no subfaults; was the download cut short?", name);
  for (FaultRecord& fault : faults) {
    if (!(std::abs(fault.y) < 90 && std::abs(fault.x) <= 720))
      fail("{}, line {}: longitude {:g}, latitude {:g} is no place on the Earth", name, fault.line, fault.x, fault.y);
    // Inversions leave times a little below zero at the hypocentre.
    if (fault.rupture_time > -5) fault.rupture_time = std::max(fault.rupture_time, 0.0);
    bury(fault);
  }
  return faults;
}

std::optional<double> value_of(std::string_view line, std::string_view key) {
  const auto is_inside_word = [&](std::size_t at) {
    return at < line.size() && std::isalpha(static_cast<unsigned char>(line[at])) != 0;
  };
  for (std::size_t at = line.find(key); at != std::string_view::npos; at = line.find(key, at + 1)) {
    if (is_inside_word(at - 1) || is_inside_word(at + key.size())) continue;
    std::string_view rest = trim(line.substr(at + key.size()));
    if (rest.starts_with('(')) rest = trim(rest.substr(rest.find(')') + 1));
    if (!rest.starts_with('=')) continue;
    rest = trim(rest.substr(1));
    double value = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    const std::string_view after = rest.substr(static_cast<std::size_t>(end - rest.data()));
    const bool has_decimal_comma = after.size() > 1 && after[0] == ',' && after[1] >= '0' && after[1] <= '9';
    if (error == std::errc() && std::isfinite(value) && !has_decimal_comma) return value;
  }
  return std::nullopt;
}

std::vector<double> numbers_of(std::string_view line, const std::string& name, int line_number) {
  std::vector<double> numbers;
  for (const std::string& word : words_of(line)) {
    numbers.push_back(parse_number(word).value_or(NAN));
    if (!(std::abs(numbers.back()) < 1e50))
      fail("{}, line {}: {} is not a number; download the file again", name, line_number, quote(word));
  }
  return numbers;
}

void take_moments(std::vector<FaultRecord>& faults, const std::vector<double>& moments, const std::string& name) {
  if (moments.size() != faults.size()) return;
  const double rigidity = std::reduce(moments.begin(), moments.end()) /
                          std::transform_reduce(faults.begin(), faults.end(), 0.0, std::plus(), potency_of);
  const auto is_rock = [](double pascals) { return pascals > 2e9 && pascals < 1.5e11; };
  if (is_rock(rigidity / 100) || is_rock(rigidity * 100)) {
    fail(
        "{}: its slips and moments imply a rigidity of {:.3g} GPa, so the slip is not in the format's unit: cm in a "
        ".param, and otherwise m",
        name, rigidity / 1e9);
  }
  if (!is_rock(rigidity)) return;              // Some writers put other things in that column.
  constexpr double least_telling_slip = 0.05;  // Less may be mostly rounding.
  std::map<double, Layer> layers;
  for (std::size_t k = 0; k < faults.size(); ++k) {
    const double own = moments[k] / potency_of(faults[k]);
    faults[k].rigidity = own > 0 && own < 2e11 ? own : rigidity;
    if (std::abs(faults[k].slip) > least_telling_slip) layers[faults[k].depth].emplace_back(own, faults[k].line);
  }
  for (auto& [depth, layer] : layers) check_layer(layer, name);
}

}  // namespace shoal::io

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/units.hpp"

namespace shoal::io {

/// A column's or variable's name taken apart. "Depth (km)", "depth_km" and "depth in km" give "depth" and "km".
struct Label {
  std::string key;   ///< In lower case, with one space between words.
  std::string unit;  ///< What stands in brackets, or else a word that is a unit of the measure asked for.
};

Label parse_label(std::string_view name, Measure measure);

/// As `unit_factor`, but also for a unit followed by a remark ("m above sea level"), and 1 for none.
std::optional<double> stated_unit_factor(std::string_view unit, Measure measure);

/// Whether `word` is a unit of any measure.
bool is_unit(std::string_view word);

/// What a column or variable may be called: keys between bars.
struct Meaning {
  std::string_view keys;
  Measure measure;

  bool fits(std::string_view name) const;
  /// The first key, for messages.
  std::string_view usual_name() const { return keys.substr(1, keys.find('|', 1) - 1); }
};

namespace meanings {
inline constexpr Meaning longitude{"|longitude|lon|long|lng|lon e|longitude e|", Measure::angle};
inline constexpr Meaning latitude{"|latitude|lat|lat n|latitude n|", Measure::angle};
inline constexpr Meaning x{"|x|easting|", Measure::length};
inline constexpr Meaning y{"|y|northing|", Measure::length};
inline constexpr Meaning height{"|elevation|z|height|elev|altitude|topo|topography|bathymetry|bathy|depth|rose|band1|",
                                Measure::length};
}  // namespace meanings

}  // namespace shoal::io

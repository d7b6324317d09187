#pragma once

// Earthquakes as they are published: many rectangles, placed by longitude and latitude.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/records.hpp"

namespace shoal::io {

/// The subfaults in decoded `text`, or nothing if it is in none of the formats below. `name` is for messages.
std::optional<std::vector<FaultRecord>> parse_finite_fault(std::string_view text, const std::string& name);

/// The USGS's .param, and the subfault files of UCSB and Caltech that it came from.
std::vector<FaultRecord> parse_param(std::string_view text, const std::string& name);
/// SRCMOD's .fsp, which the USGS writes too.
std::vector<FaultRecord> parse_fsp(std::string_view text, const std::string& name);
/// The USGS's FFM.geojson.
std::vector<FaultRecord> parse_ffm(std::string_view text, const std::string& name);

/// The number after `key` and the next "=" in a line of a header, both in lower case: "dx" in "nx= 15 dx= 15.00km".
std::optional<double> value_of(std::string_view line, std::string_view key);

/// The same as numbers, which they must be.
std::vector<double> numbers_of(std::string_view line, const std::string& name, int line_number);

/// Gives each subfault the rigidity that its `moments` entry, in N m, implies, if together they make sense.
void take_moments(std::vector<FaultRecord>& faults, const std::vector<double>& moments, const std::string& name);

}  // namespace shoal::io

#pragma once

#include <string>
#include <string_view>

/// Users' names, as text of other languages. Bytes that are not UTF-8 become U+FFFD.
namespace shoal::measure {

/// With its quotes.
std::string json_string(std::string_view text);
std::string xml_text(std::string_view text);

}  // namespace shoal::measure

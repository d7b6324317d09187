// Tables of gauges, faults and water levels.

#include <algorithm>
#include <functional>

#include "fuzz.hpp"
#include "io/table/records.hpp"

using namespace shoal::io;

void fuzz(const std::string& bytes) {
  const bool geographic = bytes.size() % 2 == 0;
  allow_refusal([&] { require(!parse_sites(bytes, {"gauges"}, geographic).empty()); });
  allow_refusal([&] { require(!parse_faults(bytes, {"faults"}, geographic).empty()); });
  allow_refusal([&] {
    SeriesSource source{.file = {"series"}, .column = geographic ? "" : "2", .hint = "a"};
    if (bytes.size() % 3 != 0) source.start = 1299822384;
    if (bytes.size() % 5 == 0) source.detide = true;
    const Series series = parse_series(bytes, source);
    require(!series.times.empty() && series.times.size() == series.values.size());
    require(std::ranges::adjacent_find(series.times, std::greater_equal()) == series.times.end());
  });
}

// Published models of earthquakes.

#include <cmath>

#include "fuzz.hpp"
#include "io/table/records.hpp"

using namespace shoal::io;

void fuzz(const std::string& bytes) {
  allow_refusal([&] {
    const std::vector<FaultRecord> faults = parse_faults(bytes, {"faults"}, true);
    require(!faults.empty());
    for (const FaultRecord& fault : faults) require(std::abs(fault.y) <= 90 && !std::isnan(fault.slip + fault.rake));
  });
}

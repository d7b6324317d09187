#pragma once

#include "measure.hpp"

namespace shoal::bench {

std::string table_head(const Device& device, double copy_gb_per_s);
std::string table_row(const Result& result, double copy_gb_per_s);
std::string to_json(const Device& device, double copy_gb_per_s, const std::vector<Result>& results);

}  // namespace shoal::bench

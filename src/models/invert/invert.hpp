#pragma once

#include "models/run/run.hpp"

namespace shoal::models {

/// Fits the slip of a case's faults to its gauges' records, writes faults.csv, and runs the case with that source.
/// `file` is changed to name it. `announce` is told of each stage, through which the request's `go_on` then counts.
RunSummary invert_case(CaseFile& file, const RunRequest& request,
                       const std::function<void(const std::string&)>& announce);

}  // namespace shoal::models

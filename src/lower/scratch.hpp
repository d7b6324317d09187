#pragma once

#include "lower/survey.hpp"

namespace shoal::detail {

/// For each of the survey's arrays, whether it is scratch: the step made it and filled it, and nothing else holds it.
/// Nobody can look at such an array, so it need never be stored.
std::vector<bool> find_scratch(std::uint64_t recording, std::span<const Event> events, const Survey& survey);

/// Makes temporaries of them. The other arrays keep their order, and come first.
void make_temporary(ir::Program& program, const std::vector<bool>& is_scratch);

}  // namespace shoal::detail

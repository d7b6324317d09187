#pragma once

#include "runtime/backend.hpp"

// What each back end offers the registry. Any of these throws an Error that says why the device is missing.
namespace shoal::runtime {

std::unique_ptr<Backend> open_reference();
std::unique_ptr<Backend> open_cpu();

}  // namespace shoal::runtime

#pragma once

#include <stdexcept>

namespace shoal {

/// A mistake of the caller's, or something missing on the machine. The message names the cause and the fix.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace shoal

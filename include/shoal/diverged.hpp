#pragma once

#include <stdexcept>

namespace shoal {

/// A model's solution stopped being finite or stable, or a repeat_while() did not end. The message says which.
class Diverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace shoal

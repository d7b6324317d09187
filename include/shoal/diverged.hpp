#pragma once

#include <stdexcept>

namespace shoal {

/// A model's solution stopped being finite or stable. The message says when and where.
class Diverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace shoal

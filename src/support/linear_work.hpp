#pragma once

#include <memory>
#include <vector>

#include "support/opaque_work.hpp"

namespace shoal {

/// Work on two arrays that makes one a linear function of the other, and may spoil that other. It has a derivative.
class LinearWork : public OpaqueWork {
 public:
  /// The transpose is `work` on the same two arrays the other way round, between two scalings of its rows.
  struct Transpose {
    std::shared_ptr<LinearWork> work;
    std::vector<double> before, after;  ///< Empty for none. A row may span several of the last axes.
  };

  /// Which of its arrays it reads: 0 or 1.
  [[nodiscard]] virtual std::size_t input() const = 0;
  [[nodiscard]] virtual Transpose transpose() const = 0;
};

}  // namespace shoal

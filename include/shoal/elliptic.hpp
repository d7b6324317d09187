#pragma once

/// Direct solution of Poisson's equation on a Grid. Link with shoal::models.

#include <memory>
#include <shoal/grid.hpp>

namespace shoal {

namespace detail {
class PoissonMethod;
}

/// Inverts laplacian() to round-off, with no gradient at the ends of bounded axes.
class PoissonSolver {
 public:
  /// For a plane grid of any size and any mix of axes, of which one may be stretched. It takes its memory now.
  /// It runs on the CPU, or with cuFFT on CUDA, and refuses other devices.
  explicit PoissonSolver(const Grid& grid);
  PoissonSolver(PoissonSolver&&) noexcept;
  PoissonSolver& operator=(PoissonSolver&&) noexcept;
  ~PoissonSolver();

  /// The field of mean zero whose Laplacian is `source` less its mean; both sit at the centres. This is a statement,
  /// which compile() records, and its result reads an array that the next solve() overwrites.
  [[nodiscard]] Field solve(const Field& source);

 private:
  Grid grid_;
  std::unique_ptr<detail::PoissonMethod> method_;
};

}  // namespace shoal

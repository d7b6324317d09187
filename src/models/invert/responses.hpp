#pragma once

#include <functional>
#include <shoal/adjoint.hpp>

#include "models/shallow_water/case.hpp"
#include "models/shallow_water/kajiura.hpp"
#include "models/shallow_water/solver.hpp"

namespace shoal::models {

/// What a gauge reads after each fault slips by a metre, at once, at time 0: its Green's functions.
struct Response {
  double interval = 0;
  std::vector<std::vector<double>> heights;  ///< For each multiple of the interval, one for each fault.

  /// The same at any time, for a slip that follows the fault's own rupture and rise times.
  [[nodiscard]] double at(double time, std::size_t number, const Fault& fault) const;

 private:
  [[nodiscard]] double sudden(double time, std::size_t number) const;
};

/// The linear equations on a case's outermost grid, run backwards from a gauge.
///
/// They don't change with time, so the gradient of one reading by the uplift t seconds earlier gives the reading at
/// time t for any uplift. One run of the adjoint then serves every fault and every time, and stores no state.
class AdjointSea {
 public:
  /// It uses up the fields of the case. `faults` slip by a metre. Steps divide `record_interval`, as those of a run do.
  AdjointSea(ShallowWaterCase& model, std::span<const Fault> faults, double record_interval);

  /// `progress` takes the time that has been covered.
  Response response(std::size_t gauge, double until, const std::function<void(double)>& progress);

 private:
  [[nodiscard]] Expr record_stretch();
  [[nodiscard]] std::vector<double> by_faults();

  UpliftBasis basis_;
  std::unique_ptr<Solver> solver_;
  std::vector<GridArray*> state_;
  std::vector<GridArray> weights_;  // The gradient of the reading by each part of the state, at the end of a stretch.
  GridArray rise_;
  std::optional<KajiuraFilter> filter_;
  Adjoint stretch_;
};

}  // namespace shoal::models

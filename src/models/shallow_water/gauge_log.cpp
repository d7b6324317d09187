#include "models/shallow_water/gauge_log.hpp"

#include <algorithm>
#include <cmath>

namespace shoal::models {

void GaugeLog::note(const Solver& solver) {
  const std::vector<double> heights = solver.gauges.now(solver.w.values());
  readings_.times.push_back(solver.clock.time);
  readings_.heights.insert(readings_.heights.end(), heights.begin(), heights.end());
}

void GaugeLog::collect(const Solver& solver, const std::vector<double>& times) {
  if (times.empty()) return;
  readings_.times.insert(readings_.times.end(), times.begin(), times.end());
  solver.gauges.collect(times.size(), readings_.heights);
}

ShallowWater::Readings GaugeLog::merge(const std::vector<const GaugeLog*>& logs) {
  ShallowWater::Readings all;
  std::size_t count = 0;
  for (const GaugeLog* log : logs) {
    count += log->gauges.size();
    if (log != logs.front() && log->gauges.empty()) continue;
    all.times.insert(all.times.end(), log->readings_.times.begin(), log->readings_.times.end());
  }
  std::ranges::sort(all.times);
  all.times.erase(std::ranges::unique(all.times).begin(), all.times.end());
  all.times.erase(all.times.begin());

  all.heights.resize(all.times.size() * count);
  for (const GaugeLog* log : logs) {
    const auto& [times, heights] = log->readings_;
    const std::size_t own = log->gauges.size();
    for (std::size_t row = 0, after = 1; own > 0 && row < all.times.size(); ++row) {
      while (times[after] < all.times[row]) ++after;
      const double share = (all.times[row] - times[after - 1]) / (times[after] - times[after - 1]);
      for (std::size_t k = 0; k < own; ++k) {
        all.heights[row * count + log->gauges[k]] =
            std::lerp(heights[(after - 1) * own + k], heights[after * own + k], share);
      }
    }
  }
  return all;
}

}  // namespace shoal::models

#include "models/run/clock.hpp"

#include <algorithm>
#include <cmath>

#include "support/fail.hpp"

namespace shoal::models {

std::int64_t Ticks::count_until(double time) const {
  return static_cast<std::int64_t>(std::floor(time / interval + time_slack)) + 1;
}

Stride plan_stride(double time, double until, double longest, double current) {
  const double span = until - time;
  if (!(span / longest < 1e15)) fail("{:g} s is too long a time for steps of {:g} s", span, longest);
  // Late in a long run, the rounding of the times themselves is more than the slack.
  const auto slack = [&](double dt) { return time_slack + 1e-15 * std::abs(until) / dt; };
  const auto fits = [&](double dt) {
    return dt > 0 && span > dt / 2 && std::abs(span / dt - std::round(span / dt)) <= slack(dt);
  };
  const double fewest = std::max(1.0, std::ceil(span / longest - slack(longest)));
  const double dt = fits(current) && current > longest / 2 ? current : fits(longest) ? longest : span / fewest;
  return {until, dt, std::llround(span / dt)};
}

}  // namespace shoal::models

#include "models/run/resampler.hpp"

#include <algorithm>
#include <cmath>

namespace shoal::models {

Samples Resampler::take(const Samples& samples) {
  const std::size_t columns = last_.values.size();
  Samples rows;
  for (std::size_t k = 0; k < samples.times.size(); ++k) {
    const double start = last_.times[0], end = samples.times[k];
    const double* values = samples.values.data() + k * columns;
    // A row at the moment of a sudden change shows what follows it.
    const bool changes = k + 1 < samples.times.size() && samples.times[k + 1] == end;
    const std::int64_t due = ticks_.count_until(changes ? end - 2 * time_slack * ticks_.interval : end);
    for (; done_ < due; ++done_) {
      const double time = ticks_.at(done_),
                   share = end > start ? std::clamp((time - start) / (end - start), 0.0, 1.0) : 1;
      rows.times.push_back(time);
      for (std::size_t c = 0; c < columns; ++c) rows.values.push_back(std::lerp(last_.values[c], values[c], share));
    }
    last_.times[0] = end;
    std::copy_n(values, columns, last_.values.begin());
  }
  return rows;
}

}  // namespace shoal::models

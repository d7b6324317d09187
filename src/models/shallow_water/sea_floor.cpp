#include "models/shallow_water/sea_floor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace shoal::models {
namespace {

struct Spell {
  double start, end;
};

std::vector<double> move_times(const std::vector<Spell>& spells, double spacing) {
  double first = std::numeric_limits<double>::infinity(), last = 0;
  for (const Spell& spell : spells) first = std::min(first, spell.start), last = std::max(last, spell.end);
  spacing = std::max(spacing, (last - first) / SeaFloor::max_moves);

  std::set<double> sudden, times;
  for (const Spell& spell : spells) {
    if (spell.end == spell.start) sudden.insert(spell.start);
  }
  const bool few = sudden.size() <= SeaFloor::max_moves;
  for (const Spell& spell : spells) {
    if (spell.end == spell.start && few) {
      times.insert(spell.start);
      continue;
    }
    // All spells share one lattice, on which each move stands in the middle of the time that it covers.
    const auto slot = [&](double time) { return static_cast<int>((time - first) / spacing); };
    for (int k = slot(spell.start); k <= slot(spell.end); ++k)
      times.insert(std::min(first + (k + 0.5) * spacing, last));
  }
  return {times.begin(), times.end()};
}

}  // namespace

SeaFloor::SeaFloor(std::vector<Fault> faults, std::optional<io::Dtopo> dtopo, const io::Lattice& cells, double spacing)
    : faults_(std::move(faults)), dtopo_(std::move(dtopo)), cells_(cells) {
  std::vector<Spell> spells;
  spells.reserve(faults_.size() + 2);
  for (const Fault& fault : faults_) spells.push_back({fault.starts(), fault.ends()});
  if (dtopo_) {
    const double first = std::max(dtopo_->times.front(), 0.0), last = std::max(dtopo_->times.back(), 0.0);
    spells.insert(spells.end(), {{first, first}, {first, last}});
  }
  times_ = move_times(spells, spacing);
}

std::vector<double> SeaFloor::frame_weights(double time) const {
  const std::vector<double>& times = dtopo_->times;
  std::vector<double> weights(times.size());
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(times, time) - times.begin());
  if (next == times.size()) {
    weights.back() = 1;
  } else if (next > 0) {
    weights[next] = (time - times[next - 1]) / (times[next] - times[next - 1]);
    weights[next - 1] = 1 - weights[next];
  }
  return weights;
}

std::vector<double> SeaFloor::rise(std::size_t move) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const double from = move == 0 ? -infinity : (times_[move - 1] + times_[move]) / 2;
  const double to = move + 1 == times_.size() ? infinity : (times_[move] + times_[move + 1]) / 2;

  Uplift total(cells_);
  for (std::size_t k = 0; k < faults_.size(); ++k) {
    const Fault& fault = faults_[k];
    const double share = fault.progress(to) - fault.progress(from);
    if (share != 0) total.add(slipping_.try_emplace(k, cells_, fault).first->second, share);
    if (to >= fault.ends()) slipping_.erase(k);
  }
  std::vector<double> heights = total.heights();
  if (!dtopo_) return heights;
  const std::vector<double> before = frame_weights(from), after = frame_weights(to);
  for (std::size_t frame = 0; frame < after.size(); ++frame) {
    if (after[frame] == before[frame]) continue;
    const std::vector<double> displacement = io::sample_dtopo(*dtopo_, frame, cells_);
    for (std::size_t i = 0; i < heights.size(); ++i) heights[i] += (after[frame] - before[frame]) * displacement[i];
  }
  return heights;
}

}  // namespace shoal::models

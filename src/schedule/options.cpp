#include "schedule/options.hpp"

#include <cmath>
#include <ranges>

namespace shoal::schedule {

namespace {

using Kind = std::array<std::int64_t, 7>;

Kind kind_of(const Option& option) {
  const Tiling tiling = option.tiling.value_or(Tiling{.depth = 0});
  return {tiling.depth,
          tiling.cells,
          tiling.rows,
          tiling.has_rings ? tiling.blocks_per_unit : tiling.threads(),
          tiling.lanes,
          tiling.shares_stages,
          tiling.has_rings ? tiling.width() : static_cast<int>(tiling.is_roomy)};
}

}  // namespace

bool is_measured(const Timings& timings, const std::string& subject) {
  return timings.contains(subject) && std::ranges::any_of(timings.at(subject) | std::views::values,
                                                          [](double seconds) { return std::isfinite(seconds); });
}

void Menu::apply(const Timings& timings) {
  if (!timings.contains(subject)) return;
  const std::map<std::string, double>& times = timings.at(subject);
  is_measured = std::ranges::any_of(options, [&](const Option& option) {
    return times.contains(option.name) && std::isfinite(times.at(option.name));
  });
  // Where one tiling is short of registers, so are those like it.
  std::set<Kind> unfit;
  for (const Option& option : options) {
    if (times.contains(option.name) && !std::isfinite(times.at(option.name))) unfit.insert(kind_of(option));
  }
  std::erase_if(options, [&](const Option& option) {
    return times.contains(option.name) ? !std::isfinite(times.at(option.name))
                                       : is_measured || unfit.contains(kind_of(option));
  });
  if (!is_measured) return;
  for (Option& option : options) option.seconds = times.at(option.name);
  std::ranges::stable_sort(options, {}, &Option::seconds);
}

Actions Menu::make(const Option& option) const {
  Actions actions = option.make();
  for (Action& action : actions) {
    if (auto* launch = std::get_if<Launch>(&action.what)) launch->kernel->choice = {subject, option.name};
  }
  return actions;
}

std::vector<const Option*> Menu::varied(const std::function<double(const Option&)>& cost) const {
  constexpr double most_behind = 1.8;
  constexpr std::size_t most = 64;
  std::vector<const Option*> found;
  std::set<Kind> kinds;
  for (const Option& option : options) {
    if (found.size() == most || cost(option) > most_behind * cost(options[0])) continue;
    if (kinds.insert(kind_of(option)).second) found.push_back(&option);
  }
  return found;
}

}  // namespace shoal::schedule

#include "schedule/group.hpp"

#include <fmt/ranges.h>

#include <numeric>
#include <ranges>

#include "schedule/cost.hpp"
#include "schedule/loops/map.hpp"
#include "schedule/tiles/tiled_kernel.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace shoal::schedule {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
/// Maps win a tie, since they compile sooner, and their model is the surer.
constexpr double tile_handicap = 1.15;
/// In a long cluster, a group either spans so few cuts, or runs between stages that are not thin, of which it has so
/// many.
constexpr std::size_t few_cuts = 3, most_thick_levels = 9;
/// Other ways to cut a cluster are timed if the model puts them no further behind.
constexpr double most_behind = 1.7;
/// On a grid this small, memory is no limit, and tiles have nothing to offer a single turn.
constexpr std::int64_t fewest_tiled_cells = 4096;

/// A group runs from one of the cluster's cuts to a later one.
using Span = std::pair<std::size_t, std::size_t>;

struct Partition {
  std::vector<std::pair<Span, const Option*>> groups;
  double seconds = never;
};

class Grouping {
 public:
  Grouping(const Context& context, const Cluster& cluster, const ir::FieldSet& live, const ir::FieldSet& owned)
      : context_(context),
        builder_(context.builder),
        program_(builder_.program),
        cluster_(cluster),
        owned_(owned),
        live_(cluster.cuts.size(), live) {
    for (std::size_t cut = last(); cut-- > 0;) {
      live_[cut] = live_[cut + 1];
      for (const ir::Stage& stage : stages_of({cut, cut + 1})) live_[cut].merge(program_.inputs(stage));
    }
  }

  /// Nothing if some stages between two cuts have no schedule together.
  std::optional<Planned> run(double times) && {
    const std::vector<Span> spans = worth_a_look();
    const Timings& timings = context_.request.timings;
    for (const Span& span : spans) {
      if (is_measured(timings, subject_of(span))) add_menu(span);
    }
    Partition best = cheapest([](const Option&) { return true; });
    if (best.groups.empty()) {
      for (const Span& span : spans) add_menu(span);
      best = cheapest([](const Option&) { return true; });
    }
    if (best.groups.empty()) return {};
    if (context_.trials != nullptr) list_trials(best, times);

    Planned planned;
    for (const auto& [span, option] : best.groups) {
      Actions actions = menus_.at(span).make(*option);
      std::get<Launch>(actions[0].what).kernel->why_it_ends =
          span.second == last() ? cluster_.why_it_ends : why_it_ends(span);
      planned.add({std::move(actions), option->seconds});
    }
    return planned;
  }

 private:
  [[nodiscard]] std::size_t last() const { return cluster_.cuts.size() - 1; }

  [[nodiscard]] Stages stages_of(Span span) const {
    return Stages(cluster_.stages)
        .subspan(cluster_.cuts[span.first], cluster_.cuts[span.second] - cluster_.cuts[span.first]);
  }

  [[nodiscard]] std::vector<Span> worth_a_look() const {
    std::vector<bool> is_thick;
    for (std::size_t cut = 0; cut < last(); ++cut)
      is_thick.push_back(!is_thin(program_, cluster_.stages[cluster_.cuts[cut]]));
    const auto is_major = [&](std::size_t cut) {
      return cut == 0 || cut == last() || is_thick[cut] || is_thick[cut - 1];
    };
    std::vector<Span> spans;
    for (std::size_t end = 1; end <= last(); ++end) {
      for (std::size_t first = end, thick = 0; first-- > 0;) {
        thick += is_thick[first] ? 1 : 0;
        const bool is_whole = first == 0 && end == last();
        if (end - first <= few_cuts ||
            (is_major(first) && is_major(end) && thick > 0 && (thick <= most_thick_levels || is_whole)))
          spans.emplace_back(first, end);
      }
    }
    return spans;
  }

  /// The fields that a group makes, with a mark on those that it must store.
  [[nodiscard]] std::string subject_of(Span span) const {
    std::string subject = "group";
    for (const ir::Stage& stage : stages_of(span))
      subject += fmt::format(" {}{}", program_.target_of(stage),
                             live_[span.second].contains(program_.target_of(stage)) ? "*" : "");
    return subject;
  }

  [[nodiscard]] bool may_tile(Stages stages) const {
    const Request& request = context_.request;
    if (request.steps == 0 || request.is_frugal || request.options.schedule == Schedule::map ||
        !is_on_grid(builder_, stages[0]))
      return false;
    return std::ranges::any_of(stages, [&](const ir::Stage& stage) {
      return !is_thin(program_, stage) && stage.box.points() >= (context_.is_forced() ? 2 : fewest_tiled_cells);
    });
  }

  void add_menu(Span span) {
    if (menus_.contains(span)) return;
    Interruptible::check();
    const Group group{stages_of(span), live_[span.second], owned_};
    Menu& menu = menus_[span] = {subject_of(span)};
    // What is too long to write out stays so with more stages.
    const bool is_hopeless = too_long_.contains({span.first + 1, span.second}) && !is_thin(program_, group.stages[0]);
    if (const std::optional<Actions> map = is_hopeless ? std::nullopt : plan_map(builder_, group)) {
      menu.options.push_back({"map", estimated_seconds(builder_, *map), [map] { return *map; }, {}, new_bytes(*map)});
    } else if (span.second - span.first > few_cuts) {
      too_long_.insert(span);
    }
    try {
      if (may_tile(group.stages)) add_tilings(group, menu);
    } catch (const NoTile& refusal) {
      refusals_[span] = refusal.reason;
    }
    std::ranges::stable_sort(menu.options, {}, [&](const Option& option) { return cost_of(menu, option); });
    menu.apply(context_.request.timings);
  }

  /// The memory that actions take beyond that of the fields which they replace.
  [[nodiscard]] double new_bytes(const Actions& actions) const {
    double bytes = 0;
    for (const int field : fields_written(program_.graph, *std::get<Launch>(actions[0].what).kernel)) {
      if (std::ranges::count(actions[0].handovers, field, &Action::Handover::to) == 0)
        bytes += static_cast<double>(program_.field(field).layout.bytes());
    }
    return bytes;
  }

  void add_tilings(const Group& group, Menu& menu) {
    const auto tiled = std::make_shared<const TiledGroup>(tile_group(builder_, group));
    const bool is_pointwise = tiled->chain.reach(program_.graph) == ir::Box();
    if (is_pointwise && !menu.options.empty() && !context_.is_forced()) return;
    const double finishing = static_cast<double>(tiled->reductions.size()) * 2 * launch_seconds(builder_.target, 1);
    for (const Tiling& tiling : list_tilings({program_, tiled->chain, builder_.target, context_.request.options})) {
      menu.options.push_back({describe(tiling, builder_.target), tiling.seconds + finishing,
                              [builder = builder_, tiled, tiling] { return plan_tiled(builder, *tiled, tiling); },
                              tiling});
    }
  }

  [[nodiscard]] double cost_of(const Menu& menu, const Option& option) const {
    constexpr double forced = 1e-3;
    if (context_.request.is_frugal) return option.seconds + option.new_bytes;
    return option.seconds * (!option.tiling ? 1 : context_.is_forced() ? forced : menu.is_measured ? 1 : tile_handicap);
  }

  /// With `cut`, it must end a group there, or with `through` have that group.
  [[nodiscard]] Partition cheapest(const std::function<bool(const Option&)>& allows,
                                   std::optional<Span> through = {}) const {
    std::vector<Partition> up_to(last() + 1);
    up_to[0].seconds = 0;
    for (const auto& [span, menu] : menus_) {
      const auto option = std::ranges::find_if(menu.options, allows);
      const bool cuts_across =
          through && span != *through && span.first < through->second && through->first < span.second;
      if (option == menu.options.end() || cuts_across) continue;
      const double seconds = up_to[span.first].seconds + cost_of(menu, *option);
      if (seconds >= up_to[span.second].seconds) continue;
      up_to[span.second] = {up_to[span.first].groups, seconds};
      up_to[span.second].groups.emplace_back(span, &*option);
    }
    return up_to.back();
  }

  [[nodiscard]] std::string why_it_ends(Span span) const {
    const Span longer{span.first, span.second + 1};
    const std::string next = describe(program_, cluster_.stages[cluster_.cuts[span.second]]);
    if (refusals_.contains(longer)) return fmt::format("{} can't join its tile: {}", next, refusals_.at(longer));
    const bool was_timed = is_measured(context_.request.timings, subject_of(longer));
    return fmt::format("{} it faster to leave {} to the next kernel",
                       was_timed ? "the tuner found" : "the cost model finds", next);
  }

  void list_trials(const Partition& best, double times) const {
    std::vector<Partition> rivals;
    for (const Span& span : menus_ | std::views::keys)
      rivals.push_back(cheapest([](const Option&) { return true; }, span));
    std::ranges::stable_sort(rivals, {}, &Partition::seconds);
    const Partition maps = cheapest([](const Option& option) { return !option.tiling; });
    rivals.insert(rivals.begin(), {best, maps});

    std::set<const Option*> listed;
    const auto add = [&](Span span, const Option& option, int rank) {
      if (!listed.insert(&option).second) return;
      context_.trials->push_back(
          {{menus_.at(span).subject, option.name}, option.make, option.seconds, times * best.seconds, rank});
    };
    int rank = 0;
    std::set<std::vector<std::pair<Span, const Option*>>> seen;
    for (const Partition& rival : rivals) {
      const bool are_maps = rival.groups == maps.groups;
      if (rival.seconds > (are_maps ? 2 : 1) * most_behind * best.seconds || !seen.insert(rival.groups).second)
        continue;
      for (const auto& [span, chosen] : rival.groups) {
        add(span, *chosen, are_maps ? 0 : rank);
        int further = rank;
        for (const Option* option : menus_.at(span).varied(&Option::seconds))
          add(span, *option, further += listed.contains(option) ? 0 : 1 + rank);
      }
      rank += are_maps && rival.groups != best.groups ? 0 : 1;
    }
  }

  const Context& context_;
  const Builder& builder_;
  ir::Program& program_;
  const Cluster& cluster_;
  const ir::FieldSet& owned_;
  std::vector<ir::FieldSet> live_;  // At each cut.
  std::map<Span, Menu> menus_;
  std::map<Span, std::string> refusals_;
  std::set<Span> too_long_;
};

}  // namespace

Planned plan_groups(const Context& context, const Cluster& cluster, const ir::FieldSet& live, const ir::FieldSet& owned,
                    double times) {
  if (std::optional<Planned> planned = Grouping(context, cluster, live, owned).run(times)) return std::move(*planned);
  Cluster finer = cluster;
  finer.cuts.resize(cluster.stages.size() + 1);
  std::iota(finer.cuts.begin(), finer.cuts.end(), 0);
  if (finer.cuts == cluster.cuts) internal_error("a stage has no schedule");
  return plan_groups(context, finer, live, owned, times);
}

}  // namespace shoal::schedule

// A loop has up to three ways through its turns. Passes take most of them; a shallow pass or single turns take what
// those leave, and the last turns, which compute what was pruned from the others.
#include <fmt/core.h>

#include <ranges>

#include "schedule/block.hpp"
#include "schedule/cost.hpp"
#include "schedule/time_loop.hpp"
#include "schedule/turns.hpp"

namespace shoal::schedule {
namespace {

using ir::Stage;

/// Past this gain in the cost model, single turns are not even timed.
constexpr double sure_gain = 2;
/// Single turns meet at every turn, which a short trial on a shared machine flatters.
constexpr double benefit_of_doubt = 1.1;
/// What a loop that ends by itself is planned for.
constexpr std::int64_t usual_turns_to_converge = 240;
/// Of a pass that is timed; deeper ones take as much longer.
constexpr std::int64_t deepest_trial = 1024;

class LoopPlanner {
 public:
  LoopPlanner(const Context& context, Stage loop, double times)
      : context_(context),
        builder_(context.builder),
        program_(builder_.program),
        options_(context.request.options),
        loop_(std::move(loop)),
        times_(times) {
    result_ = {
        .counter = loop_.counter, .carried = loop_.carried, .last_turns = loop_.last_turns, .limit = loop_.limit};
    turns_ = is_over_steps() ? context.request.steps : loop_.box[loop_.counter].count();
    if (!is_over_steps() && loop_.counter != ir::turn_in_pass) result_.turns = turns_;
    if (has_limit()) turns_ = std::min(turns_, usual_turns_to_converge);
    stretch_ = turns_;
  }

  Planned run() && {
    if (is_over_steps()) plan_events();
    try {
      plan_passes();
    } catch (const NoTile& refusal) {
      result_.why_not_blocked = refusal.reason;
    }
    plan_single_turns();
    result_.ways.back().is_last = true;

    Action action{std::move(result_)};
    for (const ir::Carry& carry : loop_.carried) {
      action.handovers.push_back({carry.initial, carry.argument});
      action.fields.insert(carry.result);
    }
    planned_.actions.push_back(std::move(action));
    return std::move(planned_);
  }

 private:
  [[nodiscard]] bool is_over_steps() const { return loop_.counter == ir::step_variable; }
  [[nodiscard]] bool has_limit() const { return loop_.limit != ir::no_field; }
  /// How often the loop is cut short by an every(), and once more.
  [[nodiscard]] double stretches() const { return static_cast<double>(turns_) / static_cast<double>(stretch_); }

  void plan_events() {
    const Events events = take_events(program_, loop_);
    for (const std::vector<Stage>* list : {&events.before, &events.after}) {
      for (const Stage& event : *list) {
        const double due = static_cast<double>(turns_) / static_cast<double>(event.period);
        auto [block, seconds] = plan_body(context_, event, times_ * due);
        result_.events.push_back({std::move(block), event.period, list == &events.after});
        planned_.seconds += due * seconds;
        stretch_ = std::min(stretch_, event.period);
      }
    }
    for (const Stage& stage : loop_.body) {
      if (stage.kind != Stage::Kind::every) continue;
      result_.periods_within.push_back(stage.period);
      stretch_ = std::clamp<std::int64_t>(stage.period - 1, 1, stretch_);
    }
  }

  /// Of a stretch, the turns that may be pruned.
  [[nodiscard]] std::int64_t early_turns() const { return stretch_ < turns_ ? stretch_ : turns_ - loop_.last_turns; }

  void plan_single_turns() {
    const auto add = [&](const Stage& body, double turns, bool is_pruned) {
      auto [block, seconds] = plan_body(context_, body, times_ * turns);
      for (Action& action : block.actions) {
        auto* launch = std::get_if<Launch>(&action.what);
        if (launch == nullptr) continue;
        launch->kernel = std::make_shared<Kernel>(*launch->kernel);
        launch->kernel->why_not_blocked =
            result_.why_not_blocked.empty() ? "it takes the turns that the passes leave" : result_.why_not_blocked;
      }
      result_.ways.push_back({.block = std::move(block), .is_pruned = is_pruned});
      planned_.seconds += turns * seconds;
    };
    double left = static_cast<double>(turns_) - blocked_turns_;
    if (result_.ways.empty() && loop_.last_turns > 0 && turns_ > loop_.last_turns && !has_limit()) {
      add(pruned(program_, loop_), left - loop_.last_turns, true);
      left = loop_.last_turns;
    }
    // A loop with a fixed count may leave none.
    if (left > 0 || !result_.turns || has_limit()) add(loop_, left, false);
  }

  /// The time of one single turn, with no trial listed.
  [[nodiscard]] double turn_seconds(const Stage& body, double trial_turns) const {
    Context quiet = context_;
    if (trial_turns == 0) quiet.trials = nullptr;
    return plan_body(quiet, body, times_ * trial_turns).second;
  }

  [[nodiscard]] Way outline(const TimeLoop& loop, const Tiling& tiling) const {
    const auto is_anchored = [&](const Chain::Output& output) { return program_.field_of(output.element).pinned; };
    return {.is_pass = true,
            .depth = tiling.depth,
            .granule = tiling.granule(),
            .in_pairs =
                is_over_steps() && stretch_ == turns_ && std::ranges::any_of(loop.group.chain.outputs, is_anchored)};
  }

  /// For so many turns, of which single ones take what the passes leave.
  [[nodiscard]] double seconds_for(const TimeLoop& loop, const Option& pass, std::int64_t turns, double single) const {
    const Tiling& tiling = pass.tiling.value();
    const Way::Share share = outline(loop, tiling).share_of(turns);
    const double beside = static_cast<double>(loop.before.size() + loop.to_limits.size() + loop.after.size() +
                                              loop.group.reductions.size()) *
                          launch_seconds(builder_.target, 1);
    // A shallow pass still moves every cell.
    const double moving = tiling.marches() && tiling.groups > 1 ? pass.seconds : std::min(pass.seconds, single);
    const std::int64_t left = turns - share.turns;
    return static_cast<double>(share.launches) * (moving + beside) +
           static_cast<double>(share.turns) / static_cast<double>(tiling.depth) * (pass.seconds - moving) +
           static_cast<double>(has_limit() || left < 2 ? left : std::min<std::int64_t>(left, 2)) * single;
  }

  /// With `any_depth`, only those that take any number of turns.
  [[nodiscard]] Menu list_passes(const std::shared_ptr<const TimeLoop>& loop, std::string subject, std::int64_t turns,
                                 bool any_depth) const {
    Menu menu{std::move(subject)};
    Options options = options_;
    if (any_depth) options.depth = 0;
    for (const bool shares_stages : {true, false}) {
      if (!shares_stages && !loop->unshared) continue;
      const auto group = std::make_shared<TiledGroup>(loop->group);
      if (!shares_stages) group->chain = *loop->unshared;
      for (Tiling& tiling : list_tilings({program_, group->chain, builder_.target, options, turns})) {
        tiling.shares_stages = shares_stages;
        if (tiling.depth == 1 || (any_depth && (tiling.granule() > 1 || tiling.depth < turns))) continue;
        menu.options.push_back({describe(tiling, builder_.target), tiling.seconds,
                                [builder = builder_, group, tiling] { return plan_tiled(builder, *group, tiling); },
                                tiling});
      }
    }
    menu.apply(context_.request.timings);
    if (menu.options.empty()) throw NoTile{"no tile of it fits on the chip"};
    return menu;
  }

  void plan_passes() {
    const bool is_asked_for = context_.is_forced() || options_.depth > 1;
    if (context_.request.is_frugal) throw NoTile{context_.request.why_frugal};
    if (options_.schedule == Schedule::map) throw NoTile{"the map schedule was asked for"};
    if (options_.depth == 1) throw NoTile{"depth 1 was asked for"};
    if (context_.request.steps == 0 || loop_.counter == ir::turn_in_pass) throw NoTile{"it is planned to run once"};
    if (early_turns() < 2)
      throw NoTile{stretch_ < turns_ ? "an every() is due too often" : "it has too few turns at a call"};
    if (has_limit() && loop_.last_turns > 1) throw NoTile{"an array that it leaves is made over several turns"};
    const Stage body = pruned(program_, is_over_steps() ? without_everys(program_, loop_) : loop_);
    const auto loop = std::make_shared<const TimeLoop>(find_time_loop(builder_, body, turns_));
    const std::string subject = fmt::format("loop {}", loop_.carried[0].argument);
    Menu menu = list_passes(loop, subject, early_turns(), false);

    // Once the passes are timed, so are single turns, unless they had no chance.
    const double single = turn_seconds(body, 0);
    const auto seconds = [&](const Option& pass) { return seconds_for(*loop, pass, early_turns(), single); };
    std::ranges::stable_sort(menu.options, {}, seconds);
    const Option& best = menu.options[0];
    const double gain = single * static_cast<double>(early_turns()) / seconds(best);
    if (context_.trials != nullptr && (is_asked_for || sure_gain * gain > 1)) {
      int rank = 0;
      for (const Option* option : menu.varied(seconds))
        add_trial(menu, *option, times_ * stretches() * seconds(best), rank++);
      if (!is_asked_for && gain >= 1 && gain < sure_gain)
        static_cast<void>(turn_seconds(body, static_cast<double>(turns_)));
    }
    if (!is_asked_for && gain * (menu.is_measured ? benefit_of_doubt : 1) < 1)
      throw NoTile{menu.is_measured ? "the tuner found passes no faster" : "the cost model finds passes no faster"};

    add_pass(*loop, menu, best, early_turns(), loop_.last_turns > 0, single);
    const std::int64_t left = stretch_ - result_.ways[0].share_of(early_turns()).turns;
    if (left >= 2 && !has_limit()) plan_shallow_pass(subject, left, single);
  }

  void plan_shallow_pass(const std::string& subject, std::int64_t left, double single) {
    const Stage whole = is_over_steps() ? without_everys(program_, loop_) : loop_;
    for (const bool is_pruned : {false, true}) {
      const std::int64_t turns = is_pruned && stretch_ == turns_ ? left - loop_.last_turns : left;
      try {
        if (turns < 2 || (is_pruned && loop_.last_turns == 0)) return;
        const auto loop = std::make_shared<const TimeLoop>(
            find_time_loop(builder_, is_pruned ? pruned(program_, whole) : whole, turns_));
        Menu menu = list_passes(loop, subject + " rest", turns, true);
        std::ranges::stable_sort(menu.options, {}, &Option::seconds);
        if (menu.options[0].seconds > single * static_cast<double>(turns)) return;
        return add_pass(*loop, menu, menu.options[0], turns, is_pruned, single);
      } catch (const NoTile&) {  // NOLINT(bugprone-empty-catch): single turns take them.
      }
    }
  }

  [[nodiscard]] Action index_points(const TimeLoop& loop, const Action& tiles) const {
    const auto& kernel = std::get<TiledKernel>(std::get<Launch>(tiles.what).kernel->body);
    IndexPoints index{
        .layout = kernel.points.value(), .cells = loop.cells, .table = kernel.point_field, .numbers = loop.numbers};
    const Context once{builder_, once_};
    index.block = {plan_block(once, loop.to_cells, {loop.cells}, {}, 0).actions, {loop.cells}};
    ir::FieldSet sources = program_.named(loop.to_cells);
    std::erase_if(sources, [&](int field) {
      return program_.field(field).table || program_.field(field).name == program_.field(loop.cells).name;
    });
    const auto is_fixed = [&](const Stage& stage) {
      return (program_.uses(stage) & (ir::uses_arguments | ir::uses_counters | ir::bit(ir::step_variable))) == 0;
    };
    const auto is_array = [&](int field) {
      return !program_.field(field).temporary && program_.field(field).component_of == ir::no_field;
    };
    if (std::ranges::all_of(loop.to_cells, is_fixed) && std::ranges::all_of(sources, is_array))
      index.depends_on.emplace(sources.begin(), sources.end());
    return {std::move(index)};
  }

  void add_trial(const Menu& menu, const Option& option, double run_seconds, int rank) const {
    const Tiling& tiling = option.tiling.value();
    const std::int64_t depth = std::max<std::int64_t>(
        ir::round_down(std::min({tiling.depth, deepest_trial, turns_}), tiling.granule()), tiling.granule());
    if (depth > turns_) return;
    context_.trials->push_back({{menu.subject, option.name},
                                option.make,
                                option.seconds,
                                run_seconds,
                                rank,
                                loop_.counter,
                                depth,
                                static_cast<double>(depth) / static_cast<double>(tiling.depth)});
  }

  void add_pass(const TimeLoop& loop, const Menu& menu, const Option& option, std::int64_t turns, bool is_pruned,
                double single) {
    Way way = outline(loop, option.tiling.value());
    way.is_pruned = is_pruned;
    way.block.yields = loop.yields;
    Actions& actions = way.block.actions;
    const Context once{builder_, once_};
    const auto add = [&](const std::vector<Stage>& loops) {
      for (const Stage& stage : loops) {
        const std::vector<int> made = program_.outputs(stage);
        append(actions, plan_block(once, {stage}, {made.begin(), made.end()}, {}, 0).actions);
      }
    };
    add(loop.before);
    const Actions tiles = menu.make(option);
    if (loop.cells != ir::no_field) planned_.actions.push_back(index_points(loop, tiles[0]));
    append(actions, tiles);
    add(loop.to_limits);
    if (has_limit()) {
      // It keeps all that the turn started with.
      Action& test = actions.emplace_back(Action{StopTest{loop.limits}, {loop.limits}});
      for (const ir::Carry& carry : loop_.carried) test.fields.insert(carry.argument);
    }
    add(loop.after);
    const std::int64_t taken = way.share_of(turns).turns;
    blocked_turns_ += stretches() * static_cast<double>(taken);
    planned_.seconds += stretches() * seconds_for(loop, option, taken, single);
    result_.ways.push_back(std::move(way));
  }

  const Context& context_;
  const Builder& builder_;
  ir::Program& program_;
  const Options& options_;
  const Request once_{builder_.target};
  Stage loop_;
  double times_;
  std::int64_t turns_;
  std::int64_t stretch_;  // The turns between two every()s.
  double blocked_turns_ = 0;
  Loop result_;
  Planned planned_;
};

}  // namespace

Planned plan_loop(const Context& context, const Stage& loop, double times) {
  return LoopPlanner(context, loop, times).run();
}

}  // namespace shoal::schedule

// How an Executable goes through the turns of a loop.
#include <utility>

#include "execute/executable.hpp"

namespace shoal::execute {

using schedule::Action;
using schedule::Loop;
using schedule::Way;

void Executable::run_loop(const Loop& loop) {
  if (loop.limit != ir::no_field) return run_to_limit(loop);
  const bool is_over_steps = loop.counter == ir::step_variable;
  const std::int64_t first = is_over_steps ? variable(ir::step_variable) : 0;
  const std::int64_t end = first + loop.turns.value_or(is_over_steps ? steps_ : variable(ir::depth_variable));
  for (std::int64_t turn = first, stop = end; turn < end; turn = stop) {
    // A stretch of turns runs up to the next every() that is due.
    stop = end;
    bool allows_passes = true;
    for (const Loop::Event& event : loop.events)
      stop = std::min(stop,
                      event.comes_after ? ir::round_up(turn, event.period) + 1 : ir::round_up(turn + 1, event.period));
    for (const std::int64_t period :
         loop.ways[0].is_pass ? std::span(loop.periods_within) : std::span<const std::int64_t>()) {
      allows_passes = allows_passes && turn % period != 0;
      stop = std::min(stop, std::max(ir::round_up(turn, period), turn + 1));
    }
    run_events(loop, turn, false);
    run_turns(loop, {turn, stop - 1}, end, allows_passes);
    run_events(loop, stop - 1, true);
  }
}

void Executable::run_events(const Loop& loop, std::int64_t step, bool after) {
  for (const Loop::Event& event : loop.events) {
    if (event.comes_after != after || step % event.period != 0) continue;
    variable(ir::step_variable) = step;
    perform(event.block.actions);
  }
}

/// Each way in turn takes its share, in launches of even depth.
void Executable::run_turns(const Loop& loop, ir::Interval turns, std::int64_t end, bool allows_passes) {
  std::int64_t turn = turns.first;
  for (const Way& way : loop.ways) {
    if (way.is_pass && !allows_passes) continue;
    const std::int64_t stop = way.is_pruned ? std::min(turns.end(), end - loop.last_turns) : turns.end();
    for (; batch_ && mode_ == Mode::launch && loop.counter == ir::step_variable && &way == loop.ways.data() &&
           turn + batch_->steps() <= stop;
         turn += batch_->steps()) {
      gather_batch(loop, turn);
      batch_->run();
    }
    Way::Share share = way.share_of(stop - turn);
    for (; share.launches > 0; --share.launches) {
      const std::int64_t depth = ir::ceil_div(share.turns / way.granule, share.launches) * way.granule;
      run_way(loop, way, turn, depth);
      turn += depth;
      share.turns -= depth;
    }
  }
}

bool Executable::run_way(const Loop& loop, const Way& way, std::int64_t turn, std::int64_t depth) {
  variable(loop.counter) = turn;
  if (!way.is_pass) return perform(way.block.actions);
  variable(ir::pass_variable) = turn;
  variable(ir::depth_variable) = depth;
  const bool is_whole = perform(way.block.actions);
  variable(ir::depth_variable) = 1;
  return is_whole;
}

std::int64_t Executable::least_of(int field_slot, std::int64_t count) {
  downloaded_.resize(static_cast<std::size_t>(count));
  const std::size_t bytes = downloaded_.size() * sizeof(std::int64_t);
  backend_.download(downloaded_.data(), slot(field_slot), {.bytes = bytes, .pitch = bytes});
  return std::ranges::min(downloaded_);
}

std::int64_t Executable::run_single_turns(const Loop& loop, ir::Interval turns) {
  const Way& single = loop.ways.back();
  if (loop.runs_ahead) saved_slots_ = slots_;
  for (std::int64_t turn = turns.first; turn < turns.end(); ++turn) run_way(loop, single, turn, 1);
  const std::int64_t limit = least_of(loop.limit, 1);
  if (limit >= turns.end()) return limit;
  // The turns that did nothing must not swap either.
  slots_ = saved_slots_;
  mode_ = Mode::skip;
  for (std::int64_t turn = turns.first; turn < limit; ++turn) run_way(loop, single, turn, 1);
  mode_ = Mode::launch;
  return limit;
}

void Executable::run_to_limit(const Loop& loop) {
  // Turns that a GPU is given before the host looks. Each one past the last costs its launches.
  constexpr std::int64_t fewest_ahead = 4, most_ahead = 256;
  const std::int64_t most = loop.turns.value();
  History& history = histories_[&loop];
  std::int64_t& expected = history.turns;
  ++history.all.runs;
  std::int64_t turn = 0, end = most;
  const auto take_single_turns = [&](std::int64_t count) {
    const std::int64_t stop = std::min(turn + (loop.runs_ahead ? count : 1), most);
    end = std::min(run_single_turns(loop, {turn, stop - 1}), most);
    turn = std::min(stop, end);
  };
  const Way& pass = loop.ways[0];
  if (((pass.is_pass && expected != 1) || !loop.runs_ahead) && least_of(loop.limit, 1) == 0) return;
  if (expected == 1) take_single_turns(1);

  // A pass learns only afterwards whether it has gone too far. It then leaves no trace, and is taken again, shorter.
  while (pass.is_pass && turn < end) {
    const std::int64_t likely = turn < expected ? ir::round_up(expected - turn, pass.granule) : pass.depth;
    const std::int64_t depth =
        ir::round_down(std::min({pass.depth, likely, most - loop.last_turns - turn}), pass.granule);
    if (depth < 2) break;
    limit_ = most;
    const bool goes_on = run_way(loop, pass, turn, depth);
    const std::int64_t limit = std::exchange(limit_, std::nullopt).value();
    if (!goes_on) {
      history.all.total += expected = limit;
      return run_turns(loop, {turn, limit - 1}, limit, true);
    }
    turn += depth;
  }

  while (turn < end)
    take_single_turns(std::min(turn < expected ? expected - turn : std::max(turn / 4, fewest_ahead), most_ahead));
  history.all.total += expected = turn;
}

Executable::Turns Executable::turns_of(const Loop& loop) const {
  return histories_.contains(&loop) ? histories_.at(&loop).all : Turns();
}

void Executable::gather_batch(const Loop& loop, std::int64_t turn) {
  batch_->begin();
  mode_ = Mode::gather;
  for (std::int64_t step = 0; step < batch_->steps(); ++step) run_way(loop, loop.ways[0], turn + step, 1);
  mode_ = Mode::launch;
}

void Executable::make_batch(std::int64_t steps) {
  constexpr std::int64_t enough_launches = 48, most_launches = 2048, longest_period = 12;
  constexpr double longest_launch = 12e-6;
  const auto is_over_steps = [](const Action& action) {
    return std::holds_alternative<Loop>(action.what) && std::get<Loop>(action.what).counter == ir::step_variable;
  };
  const auto found = std::ranges::find_if(plan_.actions, is_over_steps);
  if (!backend_.target().is_gpu() || found == plan_.actions.end()) return;
  const Loop& loop = std::get<Loop>(found->what);
  bool can_batch = !loop.ways[0].is_pass;
  std::int64_t most_turns = 1;
  schedule::for_each_action(loop.ways[0].block.actions, [&](const Action& action) {
    const auto* inner = std::get_if<Loop>(&action.what);
    if (inner != nullptr && !inner->ways[0].is_pass)
      most_turns = std::min(most_turns * inner->turns.value_or(1), most_launches + 1);
    can_batch = can_batch && (std::holds_alternative<schedule::Launch>(action.what) ||
                              std::holds_alternative<schedule::Swap>(action.what) ||
                              (inner != nullptr && inner->limit == ir::no_field));
  });
  if (!can_batch || most_turns > most_launches) return;

  // Swaps bring the slots round in a few steps, and then a batch runs again just as it is.
  for (std::size_t at = 0; at < slots_.size(); ++at) slots_[at] = {.handle = memories_.back().handle, .offset = at};
  const auto is_round = [&] { return std::ranges::is_sorted(slots_, {}, &runtime::Memory::offset); };
  std::int64_t period = 0;
  batch_.emplace(1);
  do {
    gather_batch(loop, period++);
  } while (!is_round() && period < longest_period);
  const std::int64_t launches = std::ssize(batch_->launches());
  const auto changes = [&](const runtime::Launch& launch) {
    return std::ranges::count(emitted_[launch.provenance.kernel].words,
                              emit::Word{emit::Word::Kind::variable, ir::step_variable}) > 0;
  };
  // Changing a launch's words costs as much as making it.
  const bool pays = launches > 0 && launches <= most_launches &&
                    2 * std::ranges::count_if(batch_->launches(), changes) < launches &&
                    plan_.seconds < longest_launch * static_cast<double>(launches * steps);
  const std::int64_t batched = pays ? ir::round_up(ir::ceil_div(enough_launches, launches), period) : steps + 1;
  batch_.reset();
  if (batched > steps) return;
  try {
    batch_.emplace(batched);
    gather_batch(loop, 0);
    if (!batch_->record(backend_)) batch_.reset();
  } catch (...) {
    batch_.reset();
    throw;
  }
}

}  // namespace shoal::execute

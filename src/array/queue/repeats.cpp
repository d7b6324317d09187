// A run of instructions that repeats either crosses the middle of a range or lies in one half of it.
#include "array/queue/repeats.hpp"

#include <algorithm>

namespace shoal::queue {
namespace {

constexpr std::size_t longest_period = 8192, longest_compiled_period = 2048;
/// Like arrays may take like statements one after another, which then look like turns.
constexpr std::size_t most_alike_parts = 32;
/// Fewer turns are better left among their neighbours, unless they are most of what there is, or long.
constexpr std::size_t many_turns = 9, long_run = 512;

struct Run {
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t period = 0;

  [[nodiscard]] std::size_t size() const { return end - first; }
  [[nodiscard]] std::size_t turns() const { return size() / period; }
};

class Finder {
 public:
  Finder(Instructions queue, bool may_collect) : queue_(queue), may_collect_(may_collect), work_{0} {
    forms_.reserve(queue.size());
    work_.reserve(queue.size() + 1);
    for (const Instruction& instruction : queue) {
      forms_.push_back(hash_of_form(instruction));
      work_.push_back(work_.back() + prebuilt_seconds({&instruction, 1}));
    }
  }

  /// `whole` is the size of the range that short runs are measured against.
  void cut(std::size_t first, std::size_t end, std::size_t whole, std::vector<Stretch>& into) const {
    if (end - first < std::min(many_turns, whole) || end - first < 2) return add_block(first, end, false, into);
    const std::size_t middle = first + (end - first) / 2;
    Run run = widest_through(middle, first, end);
    const bool is_large = run.size() >= long_run || 4 * run.size() >= 3 * whole;
    if (run.period > 0 && (is_large || run.turns() >= many_turns)) {
      if (const std::optional<std::size_t> start = inner_loop(run))
        return cut_at_each_turn(run, *start, first, end, into);
      const std::shared_ptr<const Piece> loop = settle_turns(run);
      if (loop || (is_large && (run.turns() > 2 || run.size() >= long_run))) {
        cut(first, run.first, whole, into);
        add_turns(run, loop, into);
        return cut(run.end, end, whole, into);
      }
    }
    cut(first, middle, whole, into);
    cut(middle, end, whole, into);
  }

 private:
  [[nodiscard]] Run widest_through(std::size_t middle, std::size_t first, std::size_t end) const {
    Run widest;
    const std::size_t longest = std::min((end - first) / 2, longest_period);
    for (std::size_t period = 1; period <= longest && 4 * widest.size() < 3 * (end - first); ++period) {
      if (widest.period > 0 && period % widest.period == 0 && period < widest.size()) continue;
      for (const std::size_t start : {middle, middle - std::min(period, middle - first)}) {
        if (start + period >= end || forms_[start] != forms_[start + period]) continue;
        Run run{start, start + period, period};
        while (run.first > first && forms_[run.first - 1] == forms_[run.first - 1 + period]) --run.first;
        while (run.end < end && forms_[run.end] == forms_[run.end - period]) ++run.end;
        if (run.turns() >= 2 && run.size() > widest.size()) widest = run;
      }
    }
    return widest;
  }

  /// Where a loop starts that does much of the work of a turn.
  [[nodiscard]] std::optional<std::size_t> inner_loop(const Run& run) const {
    if (run.period <= many_turns) return {};
    std::vector<Stretch> inside;
    const std::size_t first = run.first + (run.turns() - 2) / 2 * run.period;
    cut(first, first + 2 * run.period - 1, queue_.size(), inside);
    std::optional<std::size_t> start;
    double most = run.period > longest_compiled_period ? 0 : (work_[first + run.period] - work_[first]) / 3;
    for (const Stretch& stretch : inside) {
      const double work = work_[stretch.end] - work_[stretch.first];
      if (!stretch.loop || stretch.turns() < many_turns - 1 || work <= most) continue;
      const Instructions turns = queue_.subspan(stretch.first, stretch.end - stretch.first);
      if (run.period <= longest_compiled_period && stretch.loop->cycle_of_components(turns) != 1) continue;
      most = work;
      start = stretch.first;
    }
    return start;
  }

  void cut_at_each_turn(const Run& run, std::size_t start, std::size_t first, std::size_t end,
                        std::vector<Stretch>& into) const {
    const std::size_t blocks = into.size();
    for (start = run.first + (start - run.first) % run.period; start < run.end; start += run.period)
      cut(std::exchange(first, start), start, queue_.size(), into);
    cut(first, end, queue_.size(), into);
    for (Stretch& stretch : std::span(into).subspan(blocks)) stretch.recurs = stretch.first >= run.first;
  }

  /// How far into a run its turns should start, so that little is handed from one to the next.
  [[nodiscard]] std::size_t phase_of(const Run& run) const {
    if (run.size() % run.period == 0) return 0;
    const std::size_t first = run.first + (run.turns() - 1) / 2 * run.period;
    std::vector<std::int64_t> live{0};
    std::int64_t largest = 0;
    for (std::size_t at = first; at + 1 < first + run.period; ++at) {
      const std::span operands = queue_[at].operands();
      live.push_back(live.back() + (queue_[at].creates ? operands[0].store->cells : 0));
      for (const Operand& operand : operands) {
        const Store* const store = operand.store;
        if (store == nullptr) continue;
        largest = std::max(largest, store->cells);
        const bool is_first_mention = &*std::ranges::find(operands, store, &Operand::store) == &operand;
        if (is_first_mention && is_dead_at(*store, at + 1)) live.back() -= store->cells;
      }
    }
    const std::int64_t least = std::ranges::min(live);
    const auto is_low = [&](std::int64_t cells) { return cells <= least + largest / 2; };
    return static_cast<std::size_t>(std::ranges::find_if(live, is_low) - live.begin());
  }

  [[nodiscard]] std::optional<Piece> loop_in(const Run& run, std::size_t period) const {
    const std::size_t turns = run.size() / period;
    if (turns < 2 || period > longest_compiled_period) return {};
    const std::size_t sample = run.first + (turns - 1) / 2 * period;
    std::optional<Piece> loop = Piece::loop(queue_.subspan(sample, period), queue_.subspan(sample + period, period));
    if (loop && may_collect_) loop->collect(queue_.subspan(sample), sample + period);
    return loop;
  }

  /// Narrows the run to whole turns, of a period at which they hand on their arrays alike if there is one.
  [[nodiscard]] std::shared_ptr<const Piece> settle_turns(Run& run) const {
    const std::size_t phase = phase_of(run);
    if (run.size() - phase >= 2 * run.period) run.first += phase;
    std::optional<Piece> loop;
    for (std::size_t parts = 1; !loop && parts <= most_alike_parts; ++parts) loop = loop_in(run, parts * run.period);
    if (loop) {
      // As in `u[(n + 1) % 2] = f(u[n % 2])`. The first turn may be unlike the others.
      const std::size_t cycle = loop->cycle_of_components(queue_.first(run.end).subspan(run.first + loop->period()));
      if (std::optional<Piece> longer = cycle > 1 ? loop_in(run, cycle * loop->period()) : std::nullopt)
        loop = std::move(longer);
    }
    if (loop) run.period = loop->period();
    run.end -= run.size() % run.period;
    return loop ? std::make_shared<const Piece>(std::move(*loop)) : nullptr;
  }

  void add_turns(const Run& run, const std::shared_ptr<const Piece>& loop, std::vector<Stretch>& into) const {
    std::size_t odd = run.first;  // The first turn that is in no stretch yet.
    const auto add_odd_turns = [&](std::size_t end) {
      if (end - odd > run.period) return into.push_back({odd, end, run.period});
      add_block(odd, end, true, into);
    };
    for (std::size_t first = run.first; loop && first < run.end;) {
      std::size_t end = first;
      while (end < run.end && loop->matches(queue_.subspan(end)) &&
             (end == first || loop->links(queue_.subspan(end - run.period))) &&
             loop->leaves_nothing(queue_.subspan(end), end + run.period, end == first)) {
        end += run.period;
      }
      if (end - first >= 2 * run.period) {
        add_odd_turns(first);
        into.push_back({first, odd = end, run.period, loop});
      }
      first = std::max(end, first + run.period);
    }
    add_odd_turns(run.end);
  }

  static void add_block(std::size_t first, std::size_t end, bool recurs, std::vector<Stretch>& into) {
    if (first == end) return;
    if (into.empty() || into.back().period > 0) into.push_back({.first = first, .recurs = !into.empty()});
    into.back().end = end;
    into.back().recurs = into.back().recurs || recurs;
  }

  Instructions queue_;
  bool may_collect_;
  std::vector<std::uint64_t> forms_;
  std::vector<double> work_;  // Up to each position.
};

}  // namespace

std::vector<Stretch> find_repeats(Instructions queue, bool may_collect) {
  std::vector<Stretch> stretches;
  Finder(queue, may_collect).cut(0, queue.size(), queue.size(), stretches);
  return stretches;
}

}  // namespace shoal::queue

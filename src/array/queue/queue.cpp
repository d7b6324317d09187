#include "array/queue/queue.hpp"

#include <algorithm>
#include <ranges>

#include "array/gradient/hooks.hpp"
#include "array/queue/compiled.hpp"
#include "array/queue/handover.hpp"
#include "array/queue/host_access.hpp"
#include "array/queue/prebuilt.hpp"
#include "array/queue/profile.hpp"
#include "array/queue/repeats.hpp"
#include "array/queue/statements.hpp"
#include "array/queue/taped.hpp"
#include "array/recording.hpp"
#include "runtime/system.hpp"
#include "support/fail.hpp"
#include "support/float_mode.hpp"
#include "support/interruption.hpp"

namespace shoal::queue {
namespace {

/// On smaller arrays, compiled code would save less than finding the repeats costs.
constexpr std::int64_t fewest_compiled_cells = 1024;
/// Lengths of the queue: one that stays in the cache, one at which repeats are first looked for, and the limits.
constexpr std::size_t short_queue = 256, usual_queue = 4096, longest_queue = 32768, longest_recorded = 1 << 18;
constexpr std::size_t most_held_bytes = std::size_t{256} << 20U;
constexpr std::size_t longest_block = 1536;
/// A gradient reverses a run in units of up to so many turns, and a short one would waste a checkpoint.
constexpr std::size_t taped_turns = 32;
constexpr std::int64_t cells_between_checks = 1 << 16;

/// A loop with fewer turns in the queue is worth waiting for. A GPU idles meanwhile, and can't block long turns deeply.
std::size_t enough_turns(std::size_t period) {
  return detail::is_taping() ? taped_turns + 2 : !is_on_gpu() ? 32 : period > short_queue ? 4 : 16;
}

bool is_light(std::int64_t cells, std::size_t count) {
  return cells < fewest_compiled_cells * static_cast<std::int64_t>(count);
}

bool can_run_on_host(const Instruction& instruction) {
  const auto is_there = [&](const Operand& operand) {
    return operand.store == nullptr || operand.store->is_on_host(&operand == instruction.slots.data());
  };
  return !is_on_gpu() || (instruction.is_exact() && std::ranges::all_of(instruction.operands(), is_there));
}

bool can_compile(const Instruction& instruction) {
  const auto is_borrowed = [](const Operand& operand) {
    return operand.store != nullptr && operand.store->is_borrowed();
  };
  return is_on_gpu() || (compiles_alike(instruction) && std::ranges::none_of(instruction.operands(), is_borrowed));
}

bool prefers_prebuilt(Instructions instructions) {
  if (kernels() == Kernels::compiled) return false;
  if (kernels() == Kernels::prebuilt || device().target().dialect == Dialect::reference) return true;
  std::int64_t cells = 0;
  for (const Instruction& instruction : instructions) cells += instruction.cells;
  return is_light(cells, instructions.size()) && std::ranges::all_of(instructions, can_run_on_host);
}

/// Whether instructions that run once are too little work, or too few, to gain by fusing.
bool gains_nothing(Instructions block) {
  constexpr std::int64_t fewest_cells = 1 << 14;
  if (is_on_gpu() || kernels() != Kernels::automatic) return false;
  std::int64_t cells = 0, on_arrays = 0;
  for (const Instruction& instruction : block) {
    cells += instruction.cells;
    on_arrays += instruction.cells > 1 ? 1 : 0;
  }
  return cells < fewest_cells || on_arrays < 2;
}

void retire(const Instruction& instruction) {
  --instruction.slots[0].store->writes;
  for (const Operand& operand : instruction.operands()) {
    if (operand.store != nullptr && --operand.store->uses == 0) operand.store->forget_if_unused();
  }
}

class Queue {
 public:
  explicit Queue(bool records) : records_(records) {}

  /// Whether it has instructions, and is not running them.
  [[nodiscard]] bool is_waiting() const { return !list_.empty() && !is_running_; }
  /// Whether an instruction names an array of the library's.
  [[nodiscard]] bool is_shared() const { return is_shared_; }

  void push(Instruction& instruction) {
    require_idle();
    Store& target = *instruction.slots[0].store;
    for (const Operand& operand : instruction.operands().subspan(1)) {
      if (operand.store == nullptr) continue;
      operand.store->is_blank = false;
      operand.store->has_been_read = true;
    }
    instruction.creates = std::exchange(target.is_blank, false) && (!records_ || target.recording != 0);
    instruction.line = line_of_statement;
    if (instruction.line.file == nullptr && interpreter.line_of_caller != nullptr && (records_ || is_profiling()))
      instruction.line = interpreter.line_of_caller();
    list_.push_back(instruction);
    for (const Operand& operand : instruction.operands()) {
      if (operand.store != nullptr) ++operand.store->uses;
    }
    ++target.writes;
    records_ ? target.set_version(0) : target.mark_written();
    count(instruction);
    streak_ = instruction.cells == 1 ? streak_ + 1 : 0;
    if (list_.size() % short_queue == 0 || held_bytes_ > most_held_bytes) relieve();
  }

  void flush(const char* cause) {
    if (list_.empty()) return;
    const Wait wait(records_ ? nullptr : cause);
    run(false);
  }

  void discard() noexcept {
    advance(list_.size());
    close();
  }

  void note_held_bytes(std::size_t bytes) { held_bytes_ += list_.empty() ? 0 : bytes; }

  [[nodiscard]] bool is_on_elements() const {
    constexpr std::int64_t shortest_streak = 24, cells_for_an_element = 4096;
    return streak_ > shortest_streak + cells_ / cells_for_an_element;
  }

  [[nodiscard]] bool is_cheap_to_flush() const {
    return kernels() != Kernels::compiled && !detail::is_taping() && (is_on_elements() || is_for_host());
  }

 private:
  void require_idle() const {
    if (is_running_)
      fail("an array is used by a finalizer or a signal handler while its queue runs; use it afterwards");
  }

  void count(const Instruction& instruction) {
    cells_ += instruction.cells;
    for (const Operand& operand : instruction.operands())
      is_shared_ |= operand.store != nullptr && operand.store->has_buffer();
    needs_device_ = needs_device_ || (is_on_gpu() && !can_run_on_host(instruction));
  }

  [[nodiscard]] bool is_for_host() const { return list_.empty() || (is_light(cells_, list_.size()) && !needs_device_); }

  void relieve() {
    if (records_) return list_.size() >= longest_recorded ? run(false) : void();
    // On a tape nothing runs by prebuilt kernels, and each run of a loop needs a checkpoint.
    if (detail::is_taping() && held_bytes_ <= most_held_bytes)
      return list_.size() >= std::max(is_on_gpu() ? usual_queue : longest_queue / 2, next_look_) ? run(true) : void();
    // A GPU should work while the next turns are being queued.
    const std::size_t first_look = is_on_gpu() ? 2 * short_queue : usual_queue;
    const bool is_full = held_bytes_ > most_held_bytes || is_for_host();
    if (!is_full && list_.size() < std::max(first_look, next_look_)) return;
    const Wait wait("a full queue");
    run(!is_full);
  }

  /// If it `may_keep` some, whole turns are run, or none if they are few.
  void run(bool may_keep) {
    require_idle();
    is_running_ = true;
    try {
      const FloatMode mode(false);
      std::optional<Interruptible> interruptible;
      if (interpreter.wants_stop != nullptr && cells_ >= cells_between_checks)
        interruptible.emplace(interpreter.wants_stop);
      drop_dead();
      if (!records_ && !detail::is_taping() && (gains_nothing(list_) || prefers_prebuilt(list_))) {
        run_prebuilt_to(list_.size());
      } else {
        std::vector<Stretch> stretches = find_repeats(list_, !records_);
        if (may_keep) keep_open_turns(stretches);
        for (const Stretch& stretch : stretches) records_ ? record(stretch) : run(stretch);
      }
    } catch (...) {
      records_ ? discard() : close();
      throw;
    }
    close();
  }

  /// Also notes each store's last use.
  void drop_dead() {
    const std::uint64_t stamp = fresh_stamp();
    bool has_dead = false;
    for (Instruction& instruction : list_ | std::views::reverse) {
      const Store& target = *instruction.slots[0].store;
      if (target.notes.flush != stamp && !target.is_held()) {
        retire(instruction);
        instruction.count = 0;
        has_dead = true;
      }
      note_uses(instruction, stamp);
    }
    if (!has_dead) return;
    std::erase_if(list_, [](const Instruction& instruction) { return instruction.count == 0; });
    const std::uint64_t again = fresh_stamp();
    for (const Instruction& instruction : list_ | std::views::reverse) note_uses(instruction, again);
  }

  void note_uses(const Instruction& instruction, std::uint64_t stamp) {
    for (const Operand& operand : instruction.operands()) {
      if (operand.store != nullptr && std::exchange(operand.store->notes.flush, stamp) != stamp)
        operand.store->notes.last_use = static_cast<std::size_t>(&instruction - list_.data());
    }
  }

  /// The last turn still has all its names bound, so it is unlike the others until more have followed.
  void keep_open_turns(std::vector<Stretch>& stretches) {
    std::size_t kept = stretches.size(), turns = 0;
    while (kept > 0 && stretches[kept - 1].period == 0) --kept;
    for (const Stretch& stretch : stretches) turns += stretch.period == 0 ? 0 : stretch.turns();
    const bool has_repeats = kept > 0 && 2 * stretches[kept - 1].end >= list_.size();
    const bool can_wait = list_.size() < longest_queue;
    if (can_wait && (!has_repeats || turns < enough_turns(stretches[kept - 1].period))) {
      next_look_ = std::min(2 * list_.size(), longest_queue);
      stretches.clear();
    } else if (has_repeats) {
      next_look_ = list_.size();
      stretches.resize(kept);
      Stretch& last = stretches.back();
      last.end -= last.period;
      if (detail::is_taping() && last.turns() > taped_turns) last.end -= last.turns() % taped_turns * last.period;
    }
  }

  [[nodiscard]] Instructions next(std::size_t count) const { return Instructions(list_).subspan(done_, count); }

  void advance(std::size_t count) {
    for (const Instruction& instruction : next(std::min(count, list_.size() - done_))) retire(instruction);
    done_ += count;
  }

  void run_prebuilt_to(std::size_t end) {
    while (done_ < end) {
      if ((unchecked_cells_ += list_[done_].cells) >= cells_between_checks) {
        unchecked_cells_ = 0;
        Interruptible::check();
      }
      advance(run_prebuilt(next(end - done_), done_));
    }
  }

  void run(const Stretch& stretch) {
    if (stretch.period == 0) return run_block(stretch.end, stretch.recurs);
    if (stretch.turns() == 0) return;
    // A turn that is not claimed can't make a later one varied, unless that takes new arrays.
    while (done_ < stretch.end && detail::is_taping()) {
      if (!stretch.loop) {
        run_block(done_ + stretch.period, true);
      } else if (claim_for_tape(next(stretch.period))) {
        advance(run_taped(*stretch.loop, next(stretch.end - done_), done_) * stretch.period);
      } else {
        break;
      }
    }
    if (done_ == stretch.end) return;
    if (prefers_prebuilt(next(stretch.period))) return run_prebuilt_to(stretch.end);
    if (!stretch.loop || !std::ranges::all_of(next(stretch.period), can_compile)) {
      while (done_ < stretch.end) run_block(done_ + stretch.period, true);
      return;
    }
    Compiled compiled(*stretch.loop, next(stretch.end - done_), true);
    while (done_ < stretch.end) {
      Interruptible::check();
      const std::size_t turns = compiled.run(next(stretch.end - done_), done_);
      turns > 0 ? advance(turns * stretch.period) : run_prebuilt_to(done_ + stretch.period);
    }
  }

  void run_block(std::size_t end, bool recurs) {
    while (done_ < end) {
      Interruptible::check();
      const Instructions rest = next(std::min(end - done_, longest_block));
      if (claim_for_tape(rest)) {
        advance(run_taped(Piece::block(rest, done_), rest, done_) * rest.size());
        continue;
      }
      const Instructions block(rest.begin(), std::ranges::find_if_not(rest, can_compile));
      if (block.empty() || gains_nothing(block) || prefers_prebuilt(block)) {
        run_prebuilt_to(done_ + std::max<std::size_t>(block.size(), 1));
        continue;
      }
      const Piece piece = Piece::block(block, done_);
      Compiled compiled(piece, block, recurs);
      compiled.run(block, done_) > 0 ? advance(block.size()) : run_prebuilt_to(done_ + block.size());
    }
  }

  void record(const Stretch& stretch) {
    const Instructions all = next(stretch.end - done_);
    record_piece(stretch.loop ? *stretch.loop : Piece::block(all, done_), all);
    advance(all.size());
  }

  void close() noexcept {
    list_.erase(list_.begin(), list_.begin() + static_cast<std::ptrdiff_t>(std::min(done_, list_.size())));
    if (done_ > 0) held_bytes_ = 0;
    if (list_.empty()) next_look_ = 0;
    done_ = 0;
    cells_ = 0;
    needs_device_ = is_shared_ = is_running_ = false;
    for (const Instruction& instruction : list_) count(instruction);
    forget_snapshots();
    Store::drop_owners();
  }

  bool records_;
  std::vector<Instruction> list_;
  std::size_t done_ = 0;
  std::size_t next_look_ = 0;
  std::size_t held_bytes_ = 0;
  std::int64_t cells_ = 0;
  std::int64_t unchecked_cells_ = 0;
  std::int64_t streak_ = 0;
  bool needs_device_ = false;
  bool is_shared_ = false;
  bool is_running_ = false;
};

/// Static arrays may be used before and after any static of ours.
Queue& plain() {
  static auto* const queue = new Queue(false);
  return *queue;
}

thread_local Queue recorded(true);

/// What a recording reads must be current when it runs.
Queue& queue_of_thread() {
  if (!detail::is_recording()) return plain();
  if (plain().is_waiting()) detail::outside_recording([] { plain().flush("a recording"); });
  return recorded;
}

Kernels kernels_in_environment() {
  const std::string name = runtime::environment("SHOAL_QUEUE");
  if (name == "compiled") return Kernels::compiled;
  if (name == "prebuilt") return Kernels::prebuilt;
  if (!name.empty()) fail("SHOAL_QUEUE is \"{}\": set it to prebuilt or compiled, or unset it", name);
  return Kernels::automatic;
}

}  // namespace

void push(Instruction& instruction) { queue_of_thread().push(instruction); }
void flush(const char* cause) { queue_of_thread().flush(cause); }

void flush_shared(const char* cause) {
  if (plain().is_waiting() && plain().is_shared()) detail::outside_recording([&] { plain().flush(cause); });
}

void flush_recorded() {
  if (!recorded.is_waiting()) return;
  const Lock lock;
  recorded.flush(nullptr);
}

void discard_recorded() noexcept {
  if (!recorded.is_waiting()) return;
  const Lock lock;
  recorded.discard();
}

bool keeps_scalars() { return detail::is_recording() || detail::is_taping(); }
void note_held_bytes(std::size_t bytes) { plain().note_held_bytes(bytes); }
bool is_on_elements() { return plain().is_on_elements(); }
bool is_cheap_to_flush() { return plain().is_cheap_to_flush(); }

Kernels& kernels() {
  static Kernels chosen = kernels_in_environment();
  return chosen;
}

}  // namespace shoal::queue

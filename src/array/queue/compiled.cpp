#include "array/queue/compiled.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "array/queue/build.hpp"
#include "array/queue/handover.hpp"
#include "array/queue/queue.hpp"
#include "support/interruption.hpp"

namespace shoal::queue {

struct CacheEntry {
  std::vector<Variation> variations;
  std::optional<Built> built;
  std::future<Built> building;
  double prebuilt_seconds = 0;  ///< That all its turns so far would take.
  double seconds_of_turn = 0;
  std::string failure;
};

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Kind = Variation::Kind;

/// A program is quick to build again, since its kernels stay on disk; so a full cache is simply emptied.
constexpr std::size_t most_entries = 512;
/// Devices limit a kernel's arguments.
constexpr std::ptrdiff_t most_arguments = 96;
constexpr double seconds_worth_a_build = 0.02, seconds_of_batch = 0.5, longest_stand_in_for_gpu = 0.15;

/// With nothing to run, a build is waited for up to so many times as long as its piece has taken so far.
constexpr double worth_of_wait = 20, longest_wait_at_exit = 1.5;
/// A run may stop to tune only with this much patience left.
constexpr double seconds_of_tuning = 10;
/// On a GPU, how much quicker compiled code is than the host's prebuilt kernels, and what the bus carries in a second.
constexpr double gain_of_gpu = 500, bytes_in_second = 8e9;

/// How long this process may still wait for compilers where it need not. It grows by the time saved beside NumPy.
double patience = 1.5;
/// Roughly the work that a GPU has been given since it was last waited for.
double backlog = 0;

double seconds_since(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

template <class Work>
void spend_patience(const Work& wait) {
  const auto start = Clock::now();
  wait();
  patience -= seconds_since(start);
}

struct KeyHash {
  std::size_t operator()(const std::vector<std::int64_t>& key) const {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.data()), key.size() * sizeof(key[0])});
  }
};

auto& cache = *new std::unordered_map<std::vector<std::int64_t>, std::shared_ptr<CacheEntry>, KeyHash>;

/// What prebuilt kernels would take beyond their own work, with the arrays on a GPU. Infinite if they can't stand in.
double seconds_to_fetch(const Piece& piece, Instructions turn) {
  constexpr double never = std::numeric_limits<double>::infinity();
  if (!std::ranges::all_of(turn, &Instruction::is_exact)) return never;
  double bytes = 0;
  for (int at = 0; at < std::ssize(piece.variables); ++at) {
    const Store& store = piece.store_of(turn, at);
    if (store.has_buffer()) return never;
    if (!store.is_on_host(false)) bytes += 2 * static_cast<double>(store.bytes());
  }
  return bytes / bytes_in_second;
}

/// What serves both.
Variation widened(const Variation& old, const Variation& seen) {
  if (old == seen) return old;
  return old.kind <= Kind::argument && seen.kind == Kind::fixed ? Variation{Kind::argument} : Variation{Kind::table};
}

void collect(CacheEntry& entry, double most_seconds) {
  if (!entry.building.valid()) return;
  const auto start = Clock::now();
  while (entry.building.wait_for(Seconds(0)) != std::future_status::ready) {
    const double left = most_seconds - seconds_since(start);
    if (left <= 0) return;
    entry.building.wait_for(std::min<Seconds>(Seconds(left), Interruptible::interval));
    Interruptible::check();
  }
  try {
    entry.built = entry.building.get();
  } catch (const std::exception& error) {
    entry.failure = error.what();  // The prebuilt kernels give the same results.
    if (kernels() == Kernels::compiled) throw;
  }
}

/// Memory of the device for the length of a run.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes) : memory(device().allocate(bytes)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (memory.handle != nullptr) device().release(memory);
  }

  runtime::Memory memory;
};

}  // namespace

bool widen(std::vector<Variation>& variations, const std::vector<Variation>& seen) {
  bool has_changed = false;
  for (std::size_t at = 0; at < seen.size(); ++at) {
    const Variation wide = widened(variations[at], seen[at]);
    has_changed = std::exchange(variations[at], wide) != wide || has_changed;
  }
  if (has_changed && std::ranges::count(variations, Kind::argument, &Variation::kind) > most_arguments)
    std::ranges::replace(variations, Variation{Kind::argument}, Variation{Kind::table});
  return has_changed;
}

void upload(const runtime::Memory& to, const Piece& piece, const Signature::Table& table, Instructions turns) {
  const auto size = static_cast<std::size_t>(ir::size_of(table.type));
  std::vector<std::byte> bytes(turns.size() / piece.period() * table.numbers.size() * size);
  for (std::byte* next = bytes.data(); !turns.empty(); turns = turns.subspan(piece.period())) {
    for (const int number : table.numbers)
      ir::write_scalar(std::exchange(next, next + size), table.type, piece.value_of(turns, piece.numbers[number]));
  }
  device().upload(to, {.bytes = bytes.size(), .pitch = bytes.size()}, bytes.data());
}

Compiled::Compiled(const Piece& piece, Instructions turns, bool recurs)
    : piece_(piece), note_(turns.first(piece.period()), piece.is_loop) {
  if (cache.size() >= most_entries) cache.clear();
  std::vector<Variation> seen = variations_in(piece, turns);
  std::vector<std::int64_t> key = piece.key();
  for (std::size_t at = 0; piece.is_loop && at < seen.size(); ++at) {
    if (piece.picks_component(piece.numbers[at])) key.push_back(seen[at].kind == Kind::fixed ? seen[at].value : -1);
  }
  std::shared_ptr<CacheEntry>& cached = cache[std::move(key)];
  recurs = recurs || cached;
  if (!cached) {
    cached = std::make_shared<CacheEntry>(CacheEntry{std::move(seen)});
  } else if (widen(cached->variations, seen)) {
    *cached = {.variations = cached->variations, .prebuilt_seconds = cached->prebuilt_seconds};
  }
  entry_ = cached;

  const auto count = std::min(static_cast<std::int64_t>(turns.size() / piece.period()), table_rows);
  const Instructions turn = turns.first(piece.period());
  const double seconds =
      prebuilt_seconds(turn) * static_cast<double>(count) + (is_on_gpu() ? seconds_to_fetch(piece, turn) : 0);
  const bool must_wait = kernels() == Kernels::compiled || Measurement::is_under_way() ||
                         (is_on_gpu() && seconds > longest_stand_in_for_gpu);
  numpy_seconds_ = numpy_seconds(turn) * static_cast<double>(count);
  entry_->prebuilt_seconds += std::min(seconds, 1e3);
  collect(*entry_, 0);
  const bool is_planned = entry_->building.valid() || (entry_->built && count <= entry_->built->most_turns);
  const bool pays = must_wait || (recurs && entry_->prebuilt_seconds >= seconds_worth_a_build);
  if (!is_planned && pays && entry_->failure.empty() && can_build())
    entry_->building = start_build(piece, entry_->variations, count, entry_->prebuilt_seconds);
  if (entry_->building.valid() && can_build()) {
    // Code that is on disk already loads in less time than large turns take.
    const double longest = must_wait ? std::numeric_limits<double>::infinity() : std::min(seconds / 2, patience);
    spend_patience([&] { collect(*entry_, entry_->built && !must_wait ? 0 : longest); });
  }
  start_ = Clock::now();
}

Compiled::~Compiled() {
  patience += std::max(numpy_seconds_ - seconds_since(start_), 0.0);
  if (!is_profiling()) return;
  if (entry_->built) note_.describe(entry_->built->runner->executable().plan());
  note_.failure = entry_->failure;
  note_.book();
}

std::size_t Compiled::run(Instructions turns, std::size_t position) {
  collect(*entry_, 0);
  if (!entry_->built) {
    ++note_.prebuilt_turns;
    return 0;
  }
  // Between batches there is time for Ctrl-C.
  constexpr std::int64_t multiple = 16;
  const auto left = static_cast<std::int64_t>(turns.size() / piece_.period());
  if (entry_->seconds_of_turn == 0)
    entry_->seconds_of_turn = prebuilt_seconds(turns.first(piece_.period())) / (is_on_gpu() ? gain_of_gpu : 8);
  const auto timely = static_cast<std::int64_t>(seconds_of_batch / entry_->seconds_of_turn) + 1;
  std::int64_t count = left <= 2 * timely ? left : timely - (timely > multiple ? timely % multiple : 0);
  count = std::min(count, entry_->built->most_turns);
  const auto start = Clock::now();
  launch(turns.first(static_cast<std::size_t>(count) * piece_.period()), position);
  if (!is_on_gpu()) {
    const double took = seconds_since(start) / static_cast<double>(count);
    entry_->seconds_of_turn = std::clamp(took, 1e-9, 2 * entry_->seconds_of_turn);  // It may have stopped to tune.
  } else if ((backlog += entry_->seconds_of_turn * static_cast<double>(count)) > seconds_of_batch) {
    backlog = 0;
    device().wait();
  }
  note_.compiled_turns += count;
  return static_cast<std::size_t>(count);
}

void Compiled::launch(Instructions turns, std::size_t position) {
  const Built& built = *entry_->built;
  std::deque<Scratch> scratch;
  std::vector<runtime::Memory*> arrays;
  for (const int at : built.arrays) {
    if (at >= std::ssize(piece_.variables)) {
      const Built::Table& table = built.tables[at - piece_.variables.size()];
      arrays.push_back(&scratch.emplace_back(table_rows * table.numbers.size() * ir::size_of(table.type)).memory);
      upload(*arrays.back(), piece_, table, turns);
      continue;
    }
    const Piece::Variable& variable = piece_.variables[at];
    Store& store = piece_.store_of(turns, at);
    const bool moves = piece_.is_loop && variable.source != at;
    if (variable.is_collected) {
      arrays.push_back(&scratch.emplace_back(table_rows * store.bytes()).memory);
    } else if (moves && !variable.is_kept && !is_dead_at(store, position + piece_.period())) {
      arrays.push_back(&scratch.emplace_back(store.bytes()).memory);
      device().copy(*arrays.back(), store.on_device(false));
    } else {
      arrays.push_back(&store.on_device(moves || variable.writes > 0));
    }
  }
  std::vector<ir::Scalar> scalars;
  for (const int at : built.scalars) {
    const Piece::Number& number = piece_.numbers[at];
    scalars.push_back(ir::convert(piece_.value_of(turns, number), number.type, argument_type(number.type)));
  }
  const auto count = static_cast<std::int64_t>(turns.size() / piece_.period());
  if (patience > seconds_of_tuning || Measurement::is_under_way()) {
    built.runner->run_and_release({arrays, scalars}, count);
  } else {
    built.runner->run_as_planned({arrays, scalars}, count);
  }

  // Each input now holds what its source was in the last turn.
  std::vector<std::pair<Store*, runtime::Memory>> moved;
  for (std::size_t at = 0; piece_.is_loop && at < arrays.size(); ++at) {
    const int variable = built.arrays[at];
    if (variable >= std::ssize(piece_.variables) || piece_.variables[variable].source == variable) continue;
    if (piece_.variables[variable].is_collected) {
      hand_out(variable, *arrays[at], turns, position);
      continue;
    }
    moved.emplace_back(&piece_.store_of(turns.last(piece_.period()), piece_.variables[variable].source),
                       std::exchange(*arrays[at], {}));
  }
  for (const auto& [store, memory] : moved) store->receive(memory);
}

void Compiled::hand_out(int variable, const runtime::Memory& collected, Instructions turns,
                        std::size_t position) const {
  const Store& first = piece_.store_of(turns, variable);
  const auto size = static_cast<std::size_t>(first.cells * ir::size_of(first.type));
  std::vector<std::byte> values(turns.size() / piece_.period() * size);
  device().download(values.data(), collected, {.bytes = values.size(), .pitch = values.size()});
  for (std::size_t turn = 0; turn * size < values.size(); ++turn) {
    Store& store = piece_.store_of(turns.subspan(turn * piece_.period()), variable);
    if (!is_dead_at(store, position + turns.size())) std::copy_n(&values[turn * size], size, store.on_host(true));
  }
}

void wait_a_while_for_builds() {
  if (worth_of_builds() > 0)
    spend_patience([] { wait_for_builds(std::min(patience, worth_of_wait * worth_of_builds())); });
}

void finish_builds() {
  patience = std::min(patience, longest_wait_at_exit);
  wait_a_while_for_builds();
}

}  // namespace shoal::queue

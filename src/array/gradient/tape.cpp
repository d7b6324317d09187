#include "array/gradient/tape.hpp"

#include <cmath>
#include <cstring>
#include <mutex>
#include <shoal/array.hpp>

#include "array/gradient/hooks.hpp"
#include "array/queue/lock.hpp"
#include "array/selection.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

constexpr double share_of_free_memory = 0.8;
/// A unit is long enough to be blocked in time, and on a small grid to make its launches few.
constexpr std::int64_t few_rows = 16, many_rows = 32, most_rows = 4096, small_tape_bytes = 1 << 24,
                       tapes_in_memory = 16;
/// More checkpoints would save little, and fresh memory is slow.
constexpr std::size_t ample_cuts = 256;
constexpr std::int64_t ample_bytes = 1 << 28;
constexpr std::int64_t any_length = std::int64_t{1} << 61U;

struct OpenTapes {
  std::mutex mutex;  ///< Also of their entries.
  std::vector<Tape*> all;
  std::atomic<bool> has_any{false};
  std::atomic<std::uint64_t> made{0};
};

OpenTapes& open_tapes() {
  static auto* const tapes = new OpenTapes;
  return *tapes;
}

bool are_finite(const ir::Program& step, std::span<const ir::Scalar> scalars) {
  return std::ranges::all_of(step.arguments, [&](const ir::Argument& argument) {
    const ir::Scalar passed =
        ir::convert(scalars[static_cast<std::size_t>(argument.scalar)], argument.from, argument.to);
    return std::isfinite(ir::convert(passed, argument.to, DType::float64).float64());
  });
}

/// Another library may write pinned memory unseen. Only the host's is cheap to compare.
bool is_unchanged(const Buffer& buffer, const Version& root) {
  if (!buffer.pinned() || !root.values) return true;
  const runtime::Memory& memory = buffer.memory();
  const Dialect dialect = buffer.backend.target().dialect;
  return (dialect == Dialect::cpu || dialect == Dialect::reference) &&
         std::memcmp(memory.handle, root.values.memory.handle, std::min(memory.bytes, buffer.layout.bytes())) == 0;
}

}  // namespace

Tape::Tape(std::optional<std::int64_t> bytes) : number(++open_tapes().made), asked_bytes_(bytes) {
  if (bytes && *bytes <= 0) fail("the memory of a gradient is a number of bytes above 0, not {}", *bytes);
  const std::scoped_lock lock(open_tapes().mutex);
  open_tapes().all.push_back(this);
  open_tapes().has_any = true;
}

Tape::~Tape() { close(); }

void Tape::close() {
  scratch_.clear();
  const std::scoped_lock lock(open_tapes().mutex);
  std::erase(open_tapes().all, this);
  open_tapes().has_any = !open_tapes().all.empty();
  entries_.clear();
}

bool Tape::is_any_open() { return open_tapes().has_any.load(std::memory_order_relaxed); }

Tape* Tape::of(const Buffer& buffer) {
  const std::scoped_lock lock(open_tapes().mutex);
  for (Tape* tape : open_tapes().all) {
    if (const VersionPtr version = tape->known_version(buffer); version && version->is_varied) return tape;
  }
  return nullptr;
}

Tape* Tape::of_any(std::span<Buffer* const> buffers) {
  Tape* found = nullptr;
  for (const Buffer* buffer : buffers) {
    Tape* const tape = of(*buffer);
    if (tape != nullptr && found != nullptr && found != tape)
      fail("a gradient of a gradient is not supported: a statement has arrays of two functions being differentiated");
    if (tape != nullptr) found = tape;
  }
  return found;
}

void Tape::forget(const Buffer& buffer) {
  const std::scoped_lock lock(open_tapes().mutex);
  for (Tape* tape : open_tapes().all) tape->entries_.erase(&buffer);
}

void Tape::mark_write_ahead(Buffer& buffer) {
  const std::scoped_lock lock(open_tapes().mutex);
  buffer.mark_written();
  entries_.at(&buffer).stamp = buffer.version();
}

VersionPtr Tape::take_version(const Buffer& array) {
  VersionPtr version = known_version(array);
  forget(array);
  return version;
}

VersionPtr Tape::known_version(const Buffer& buffer) const {
  const auto found = entries_.find(&buffer);
  if (found == entries_.end() || found->second.buffer.expired()) return nullptr;
  if (found->second.stamp == buffer.version()) return found->second.version;
  if (!found->second.version || !found->second.version->is_varied) return nullptr;
  fail(
      "{} depends on what is differentiated, and was written in a way that has no gradient, such as through another "
      "array on the same memory",
      buffer.describe());
}

VersionPtr Tape::varied_version(const Buffer& array) {
  const VersionPtr version = known_version(array);
  return version && version->is_varied ? version : nullptr;
}

void Tape::enter(const std::shared_ptr<Buffer>& buffer, VersionPtr version) {
  const std::scoped_lock lock(open_tapes().mutex);
  entries_[buffer.get()] = {buffer, buffer->version(), std::move(version)};
}

VersionPtr Tape::watch(const std::shared_ptr<Buffer>& array) {
  if (execute::DistributedBackend::of(array->backend) != nullptr)
    fail("gradients on several ranks are not supported yet, and {} is distributed", array->describe());
  if (!ir::is_float(array->layout.type))
    fail("a gradient is taken with respect to floating-point numbers, not {}", array->describe());
  if (const Tape* other = of(*array); other != nullptr && other != this)
    fail("a gradient of a gradient is not supported: {} is being differentiated already", array->describe());
  if (VersionPtr known = varied_version(*array)) return known;
  auto version = std::make_shared<Version>(Version{.layout = array->layout, .is_varied = true, .is_root = true});
  enter(array, version);
  return version;
}

VersionPtr Tape::watch(const Cell& param) {
  VersionPtr& version = params_[&param];
  if (!version) version = std::make_shared<Version>(Version{ir::Layout::owned(DType::float64, {}), true, true});
  return version;
}

/// Inputs that are read late take their room from the tapes first, which get at most as much as the checkpoints.
void Tape::make_room() {
  while (!taped_.empty() && budget_.working - least_working_ > budget_.for_checkpoints()) {
    budget_.working = least_working_;
    for (const auto& [run, fixed_bytes, row_bytes] : taped_) {
      run->unit = run->activity.rows /= 2;
      budget_.working = std::max(budget_.working, fixed_bytes + run->activity.rows * row_bytes);
    }
    std::erase_if(taped_, [](const TapedRun& taped) { return taped.run->activity.rows == 1; });
  }
  if (budget_.for_checkpoints() >= 0) return;
  fail(
      "this gradient needs at least {} bytes, for the inputs that it has read so far, one state and their derivatives, "
      "but {} is {} bytes; a long loop is slow without room for some more states",
      budget_.working + budget_.roots, asked_bytes_ ? "its budget" : "the memory that it may take of what is free",
      budget_.total);
}

VersionPtr Tape::read(const std::shared_ptr<Buffer>& buffer) {
  VersionPtr version = known_version(*buffer);
  if (!version || (version->is_root && !version->is_varied && !is_unchanged(*buffer, *version)))
    enter(buffer, version = std::make_shared<Version>(Version{.layout = buffer->layout, .is_root = true}));
  if (version->values) return version;
  if (version->is_root) {
    budget_.roots += version->bytes();
  } else if (!cuts_.empty() && version->maker < cuts_.back() &&
             budget_.checkpoints + version->bytes() <= budget_.for_checkpoints()) {
    budget_.checkpoints += version->bytes();
    saved_.push_back(version);
  } else {
    return version;
  }
  version->values = Storage::copy(buffer->backend, buffer->layout, buffer->memory());
  return version;
}

bool Tape::fit(const std::shared_ptr<BlockRun>& shared, std::int64_t steps) {
  BlockRun& run = *shared;
  Block& block = *run.block;
  const Block::Reversal& reversal = block.reversal(run.activity);
  std::int64_t working = reversal.needs.empty() ? 0 : 2 * block.state_bytes(), inputs = 0;
  for (int array = 0; array < block.arrays(); ++array) {
    const auto bytes = static_cast<std::int64_t>(block.array(array).layout.bytes());
    if (run.activity.varied[array] || block.writes(array)) working += 2 * bytes;
    inputs += bytes;
  }
  run.unit = any_length;
  const std::int64_t row = reversal.most_tape_bytes;
  if (row > 0) {
    const std::int64_t usual =
        std::clamp(block.backend.target().memory_bytes / tapes_in_memory / row, few_rows, many_rows);
    const std::int64_t wanted = std::clamp(small_tape_bytes / row, usual, most_rows);
    const std::int64_t affordable = (budget_.total - budget_.roots - inputs - working) / 2 / row;
    const auto rows = std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(affordable, 1, wanted)));
    run.unit = run.activity.rows =
        static_cast<std::int64_t>(std::min(rows, std::bit_ceil(static_cast<std::uint64_t>(steps))));
  }
  if (run.activity.rows > 1) taped_.push_back({shared, working, row});
  least_working_ = std::max(least_working_, working + std::min<std::int64_t>(run.activity.rows, 1) * row);
  budget_.working = std::max(budget_.working, working + run.activity.rows * row);
  return !reversal.needs.empty();
}

/// Drops every other cut, from the oldest on, and only as many as it must. It leaves room for the checkpoints of a
/// replay between two cuts, up to half of all.
void Tape::thin_out() {
  const auto takes_too_much = [&] {
    const std::int64_t cuts = std::ssize(cuts_),
                       for_replays = budget_.checkpoints / cuts * std::min(2 * spacing_, cuts);
    return budget_.checkpoints + for_replays > budget_.for_checkpoints() ||
           (cuts_.size() > ample_cuts && budget_.checkpoints > ample_bytes);
  };
  while (!cuts_.empty() && takes_too_much()) {
    if (thinned_cuts_ + 1 == std::ssize(cuts_)) units_since_cut_ += spacing_;
    cuts_.erase(cuts_.begin() + thinned_cuts_);
    if (++thinned_cuts_ >= std::ssize(cuts_)) {
      thinned_cuts_ = 0;
      spacing_ = std::min(2 * spacing_, any_length);
    }
    std::erase_if(saved_, [&](const VersionPtr& version) {
      const auto cut = std::ranges::upper_bound(cuts_, version->maker);
      if (cut != cuts_.end() && *cut <= version->last_reader) return false;
      budget_.checkpoints -= version->bytes();
      version->values = {};
      return true;
    });
  }
}

std::shared_ptr<Buffer> Tape::scratch(runtime::Backend& backend, const ir::Layout& layout, int which) {
  for (auto [known, end] = scratch_.equal_range(which); known != end; ++known) {
    if (known->second->layout == layout) return known->second;
  }
  return scratch_.emplace(which, std::make_shared<Buffer>(backend, layout, Moment()))->second;
}

void Tape::run(const std::shared_ptr<Block>& block, std::span<const std::shared_ptr<Buffer>> arrays,
               std::span<const Cell* const> params, std::vector<ir::Scalar> scalars, std::int64_t first_step,
               std::int64_t steps) {
  require_whole();
  is_cut_short_ = true;
  record(block, arrays, params, std::move(scalars), first_step, steps);
  is_cut_short_ = false;
}

void Tape::require_whole() const {
  if (is_cut_short_) fail("a statement has failed while this gradient was taken, so it can't go on");
}

void Tape::record(const std::shared_ptr<Block>& block, std::span<const std::shared_ptr<Buffer>> arrays,
                  std::span<const Cell* const> params, std::vector<ir::Scalar> scalars, std::int64_t first_step,
                  std::int64_t steps) {
  std::vector<runtime::Memory*> memories;
  Block::Flags varied;
  for (const std::shared_ptr<Buffer>& array : arrays) {
    memories.push_back(&array->memory());
    varied.push_back(varied_version(*array) != nullptr);
  }
  varied.resize(arrays.size() + params.size(), true);
  const auto run = std::make_shared<BlockRun>(BlockRun{block, std::move(scalars)});
  const double seconds_to_come = block->seconds_to_come(steps_of_[block.get()] += steps);
  const auto advance = [&](const Stretch& stretch) {
    const execute::Bindings bindings{memories, run->scalars, stretch.first_step};
    if (run->activity.rows > 1) block->forward.look_ahead(bindings, stretch.steps, seconds_to_come);
    block->forward.run_and_release(bindings, stretch.steps);
    for (int array = 0; array < block->arrays(); ++array) {
      if (!block->writes(array)) continue;
      arrays[array]->mark_written();
      const VersionPtr made = stretch.outputs.empty() ? nullptr : stretch.outputs[array];
      enter(arrays[array], made ? made : std::make_shared<Version>(Version{arrays[array]->layout, false, true}));
    }
  };

  Block::Flags after = varied;
  if (std::ranges::count(varied, true) > 0) std::tie(run->activity.varied, after) = block->spread(varied, steps);
  run->activity.useful.resize(varied.size());
  for (int array = 0; array < block->arrays(); ++array)
    run->activity.useful[array] = after[array] && block->writes(array);
  if (std::ranges::count(run->activity.useful, true) == 0) return advance({run, first_step, steps});
  if (steps > 1) run->activity.useful = block->ever_useful(run->activity.useful);
  run->activity.rows = steps > 1 ? 1 : 0;
  run->activity.has_finite_scalars = are_finite(block->forward.program(), run->scalars);
  if (stretches_.empty()) {
    const double free = share_of_free_memory * static_cast<double>(block->backend.available_bytes());
    budget_.total = asked_bytes_.value_or(static_cast<std::int64_t>(free));
  }
  const bool needs_values = fit(run, steps);

  for (const std::int64_t end = first_step + steps; first_step < end; first_step += stretches_.back().steps) {
    const std::ptrdiff_t place = std::ssize(stretches_);
    if (needs_values && units_since_cut_ >= spacing_) {
      cuts_.push_back(place);
      units_since_cut_ = 0;
    }
    Stretch stretch{run, first_step, end - first_step};
    for (int array = 0; array < block->arrays(); ++array) {
      const VersionPtr& input = stretch.inputs.emplace_back(block->reads(array) ? read(arrays[array]) : nullptr);
      stretch.is_first_reader.push_back(input && std::exchange(input->last_reader, place) == Version::none);
    }
    for (const Cell* param : params) stretch.inputs.push_back(params_.at(param));
    make_room();
    thin_out();

    const std::int64_t units_to_cut = std::max<std::int64_t>(spacing_ - units_since_cut_, 1);
    if (stretch.units() > units_to_cut) stretch.steps = units_to_cut * run->unit;
    units_since_cut_ += stretch.units();
    const Block::Flags& made_varied = first_step + stretch.steps == end ? after : run->activity.varied;
    stretch.outputs.resize(varied.size());
    for (int array = 0; array < block->arrays(); ++array) {
      if (!block->writes(array)) continue;
      stretch.outputs[array] =
          std::make_shared<Version>(Version{arrays[array]->layout, made_varied[array], false, {}, place});
    }
    advance(stretch);
    stretches_.push_back(std::move(stretch));
  }
}

std::vector<std::shared_ptr<Block>> Tape::blocks() const {
  std::vector<std::shared_ptr<Block>> found;
  for (const Stretch& stretch : stretches_) {
    if (std::ranges::count(found, stretch.run->block) == 0) found.push_back(stretch.run->block);
  }
  return found;
}

std::vector<AnyView> Tape::pull_back(std::span<const std::pair<VersionPtr, AnyView>> seeds,
                                     std::span<const VersionPtr> watched, runtime::Backend& backend) {
  close();
  require_whole();
  Cotangents cotangents;
  for (const auto& [version, seed] : seeds) {
    if (is_varied(*Access::buffer(seed))) fail("a gradient of a gradient is not supported");
    Array<Dynamic> copy = zeros(version->layout.shape, version->layout.type, Access::device(backend));
    copy = Expr(seed);
    cotangents[version] = Storage::copy(backend, version->cotangent_layout(), Access::buffer(copy)->memory());
  }
  const queue::Lock lock;
  saved_.clear();
  cotangents = sweep_back(stretches_, std::move(cotangents), budget_);

  std::map<VersionPtr, std::shared_ptr<Buffer>> buffers;
  std::vector<AnyView> gradients;
  for (const VersionPtr& version : watched) {
    const ir::Layout layout = version->cotangent_layout();
    if (!buffers.contains(version)) {
      Storage stored = cotangents[version] ? std::move(cotangents[version]) : Storage::zeros(backend, layout);
      buffers[version] = std::make_shared<Buffer>(backend, layout, Moment(), std::exchange(stored.memory, {}));
    }
    gradients.push_back(Access::view(buffers.at(version), select_all(layout.shape)));
  }
  return gradients;
}

}  // namespace shoal::detail

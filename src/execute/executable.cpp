#include "execute/executable.hpp"

#include <set>
#include <utility>

#include "execute/faults.hpp"
#include "plan/cost.hpp"
#include "runtime/intercept.hpp"
#include "runtime/reference/interpreter.hpp"
#include "support/float_mode.hpp"
#include "support/interruption.hpp"

namespace shoal::execute {

using emit::Word;
using plan::Action;

namespace {

void call_library(runtime::Backend& backend, const ir::OpaqueCall& opaque, std::span<const runtime::Memory> memories) {
  runtime::Call call{.kind = runtime::Call::Kind::library, .name = opaque.work->name()};
  for (const int buffer : opaque.buffers) call.bytes += memories[static_cast<std::size_t>(buffer)].bytes;
  runtime::perform_call(backend, call, [&] { opaque.run(memories); });
}

}  // namespace

Executable::Executable(plan::Plan plan, runtime::Backend& backend, const emit::Settings& settings)
    : plan_(std::move(plan)), backend_(backend), flush_subnormals_(settings.options.flush_subnormals) {
  for (const plan::Kernel& kernel : plan_.kernels) {
    Interruptible::check();
    emitted_.push_back(emit::emit_kernel(plan_, kernel, backend.target(), settings));
    words_.resize(std::max(words_.size(), emitted_.back().words.size()));
  }
  memories_.resize(plan_.program.buffers.size());
  arguments_.resize(plan_.program.arguments.size());
  variables_[ir::depth_variable] = 1;
  note_used_buffers();
}

Executable::~Executable() {
  release();
  batch_.reset();
  backend_.unload(kernels_);
}

void Executable::note_used_buffers() {
  std::set<int> used;
  for (const emit::Emitted& kernel : emitted_) {
    for (const Word& word : kernel.words) {
      if (word.kind == Word::Kind::buffer) used.insert(static_cast<int>(word.value));
    }
  }
  const bool interprets = backend_.target().dialect == Dialect::reference;
  for (int buffer = 0; buffer < static_cast<int>(memories_.size()); ++buffer) {
    if (plan_.program.buffer(buffer).temporary && (interprets || used.contains(buffer))) temporaries_.push_back(buffer);
  }
}

void Executable::load() {
  if (!plan_.program.sites.empty() && fault_table_ == nullptr) {
    first_site_ = register_sites(plan_.program.sites);
    fault_table_ = fault_table(backend_).handle;
  }
  if (kernels_.size() == emitted_.size()) return;
  std::vector<KernelSource> sources;
  for (const emit::Emitted& kernel : emitted_) sources.push_back(kernel.source);
  kernels_ = backend_.load(sources);
}

bool Executable::can_launch() const {
  return std::ranges::all_of(kernels_, [](const runtime::Kernel* kernel) { return kernel->blocks_per_unit > 0; });
}

void Executable::allocate() {
  if (allocated_) return;
  try {
    for (const int buffer : temporaries_) {
      memories_[static_cast<std::size_t>(buffer)] = backend_.allocate(plan_.program.buffer(buffer).layout.bytes());
    }
  } catch (...) {
    release();
    throw;
  }
  allocated_ = true;
}

void Executable::release() noexcept {
  for (const int buffer : temporaries_) {
    const runtime::Memory memory = std::exchange(memories_[static_cast<std::size_t>(buffer)], {});
    if (memory.handle != nullptr) backend_.release(memory);
  }
  allocated_ = false;
}

void Executable::bind(const Bindings& bindings) {
  for (std::size_t array = 0; array < bindings.arrays.size(); ++array) memories_[array] = *bindings.arrays[array];
  for (std::size_t at = 0; at < arguments_.size(); ++at) {
    const ir::Argument& argument = plan_.program.arguments[at];
    arguments_[at] =
        ir::convert(bindings.scalars[static_cast<std::size_t>(argument.scalar)], argument.from, argument.to);
  }
  if (fault_table_ != nullptr) fault_code_ = bindings.is_trial ? unread_fault_row : arm_faults(backend_, first_site_);
  variables_[ir::step_variable] = bindings.first_step;
}

void Executable::run(const Bindings& bindings, std::int64_t steps) {
  bind(bindings);
  // Even after a failed launch, each block of memory must have exactly one owner. Arrays that are only read may be
  // in use on other threads, so they are not written.
  const auto hand_back = [&] {
    for (std::size_t array = 0; array < bindings.arrays.size(); ++array) {
      if (bindings.arrays[array]->handle != memories_[array].handle) *bindings.arrays[array] = memories_[array];
    }
  };
  try {
    steps -= run_passes(steps);
    for (; batch_ && steps >= batch_->steps(); steps -= batch_->steps()) {
      gather_batch();
      batch_->run();
    }
    for (; steps > 0; --steps) take_step();
  } catch (...) {
    hand_back();
    throw;
  }
  hand_back();
}

void Executable::take_step() {
  if (backend_.target().dialect == Dialect::reference) {
    interpret_step();
  } else {
    perform(plan_.step);
  }
  ++variables_[ir::step_variable];
}

void Executable::interpret_step() {
  const FloatMode mode(flush_subnormals_);
  auto* fault = static_cast<std::int64_t*>(fault_table_);
  if (fault != nullptr) fault += fault_code_ % emit::fault_rows * emit::fault_row_words;
  runtime::interpret(plan_.program, {memories_, arguments_, variables_[ir::step_variable], fault, first_site_});
}

void Executable::gather_batch() {
  batch_->begin();
  for (std::int64_t step = 0; step < batch_->steps(); ++step) take_step();
}

void Executable::make_batch(std::int64_t steps) {
  // Swaps bring the memories round in two or three steps, and then a batch runs again just as it is.
  constexpr std::int64_t period = 6;
  constexpr std::int64_t enough_launches = 48;
  constexpr double longest_launch = 12e-6;
  const Target& target = backend_.target();
  std::int64_t launches = 0;
  std::int64_t changing = 0;
  std::size_t words = 0;
  for (const Action& action : plan_.step) {
    if (action.kind == Action::Kind::swap) continue;
    if (action.kind != Action::Kind::launch) return;
    ++launches;
    words += emitted_[action.kernel].words.size();
    changing += std::ranges::count(emitted_[action.kernel].words, Word{Word::Kind::variable, ir::step_variable});
  }
  // Changing a launch's words costs as much as making it.
  if (!target.is_gpu() || plan_.pass || 2 * changing >= launches ||
      estimated_seconds(plan_, plan_.step, target) > longest_launch * static_cast<double>(launches)) {
    return;
  }
  const std::int64_t batched = ir::round_up(ir::ceil_div(enough_launches, launches), period);
  if (batched > steps) return;

  batch_.emplace(batched, batched * launches, batched * words);
  const std::vector<runtime::Memory> before = memories_;
  gather_batch();
  memories_ = before;
  try {
    if (!batch_->record(backend_)) batch_.reset();
  } catch (...) {
    batch_.reset();
    throw;
  }
}

/// The passes share their steps evenly. Returns how many they took.
std::int64_t Executable::run_passes(std::int64_t steps) {
  if (!plan_.pass) return 0;
  const plan::Pass::Share share = plan_.pass->share_of(steps);
  std::int64_t& depth = variables_[ir::depth_variable];
  for (std::int64_t passes = share.passes, left = share.steps; passes > 0; --passes, left -= depth) {
    depth = ir::ceil_div(left / plan_.pass->granule, passes) * plan_.pass->granule;
    perform(plan_.pass->actions);
    variables_[ir::step_variable] += depth;
  }
  depth = 1;
  return share.steps;
}

void Executable::try_pass(const Bindings& bindings, std::int64_t depth) {
  bind({bindings.arrays, bindings.scalars, bindings.first_step, true});
  variables_[ir::depth_variable] = depth;
  launch(plan_.pass.value().actions[0].kernel);
  variables_[ir::depth_variable] = 1;
}

void Executable::perform(const std::vector<Action>& actions) {
  for (const Action& action : actions) {
    switch (action.kind) {
      case Action::Kind::launch: launch(action.kernel); break;
      case Action::Kind::opaque: call_library(backend_, action.call, memories_); break;
      case Action::Kind::swap:
        std::swap(memories_[static_cast<std::size_t>(action.swapped[0])],
                  memories_[static_cast<std::size_t>(action.swapped[1])]);
        break;
      case Action::Kind::repeat: {
        std::int64_t& counter = variables_[static_cast<std::size_t>(action.counter)];
        const std::int64_t count = action.count.value_or(variables_[ir::depth_variable]);
        for (counter = 0; counter < count; ++counter) perform(action.body);
      }
    }
  }
}

void Executable::launch(std::size_t kernel) {
  const emit::Emitted& emitted = emitted_[kernel];
  int handles = 0;
  auto out = words_.begin();
  for (const Word& word : emitted.words) {
    const auto which = static_cast<std::size_t>(word.value);
    handles += word.is_handle() ? 1 : 0;
    switch (word.kind) {
      case Word::Kind::buffer: *out++ = reinterpret_cast<std::uintptr_t>(memories_[which].handle); break;
      case Word::Kind::fault_table: *out++ = reinterpret_cast<std::uintptr_t>(fault_table_); break;
      case Word::Kind::number: *out++ = which; break;
      case Word::Kind::argument: *out++ = arguments_[which].bits; break;
      case Word::Kind::variable: *out++ = static_cast<std::uint64_t>(variables_[which]); break;
      case Word::Kind::fault_code: *out++ = static_cast<std::uint64_t>(fault_code_); break;
    }
  }
  const runtime::Launch launch{kernels_[kernel],
                               emitted.tasks,
                               {words_.begin(), out},
                               handles,
                               {&plan_, kernel, memories_.data(), variables_[ir::depth_variable]},
                               subnormals_.flush ? &subnormals_ : nullptr};
  if (batch_ && batch_->is_gathering()) return batch_->add(launch);
  backend_.launch(launch);
}

}  // namespace shoal::execute

#include "execute/executable.hpp"

#include <utility>

#include "execute/faults.hpp"
#include "ir/interpret.hpp"
#include "runtime/intercept.hpp"
#include "support/float_mode.hpp"
#include "support/interruption.hpp"

namespace shoal::execute {

using emit::Word;
using schedule::Action;

namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

template <class T>
runtime::Rows all_of(const std::vector<T>& values) {
  return {.bytes = values.size() * sizeof(T), .pitch = values.size() * sizeof(T)};
}

}  // namespace

Executable::Executable(schedule::Plan plan, runtime::Backend& backend, const emit::Settings& settings)
    : plan_(std::move(plan)), backend_(backend), flush_subnormals_(settings.options.flush_subnormals) {
  for (const auto& kernel : plan_.kernels) {
    Interruptible::check();
    emit::Emitted& emitted = emitted_.emplace_back(emit::emit_kernel(plan_, *kernel, backend.target(), settings));
    for (Word& word : emitted.words) {
      if (word.kind == Word::Kind::field) word.value = kernel->slots.at(static_cast<int>(word.value));
    }
    words_.resize(std::max(words_.size(), emitted.words.size()));
  }
  memories_.resize(plan_.memories.size());
  slots_.resize(plan_.slots.size());
  saved_slots_.resize(plan_.slots.size());
  arguments_.resize(plan_.program.arguments.size());
  variable(ir::depth_variable) = 1;
}

Executable::~Executable() {
  release();
  batch_.reset();
  backend_.unload(kernels_);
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

void Executable::allocate() {
  if (allocated_) return;
  try {
    for (auto at = static_cast<std::size_t>(plan_.arrays); at < memories_.size(); ++at) {
      const ir::Field& field = plan_.program.field(plan_.memories[at].field);
      memories_[at] = backend_.allocate(field.layout.bytes());
      if (field.table) upload_table(memories_[at], field);
    }
  } catch (...) {
    release();
    throw;
  }
  allocated_ = true;
}

void Executable::upload_table(const runtime::Memory& memory, const ir::Field& field) {
  const auto size = static_cast<std::size_t>(ir::size_of(field.layout.type));
  std::vector<std::byte> bytes(field.table->size() * size);
  for (std::size_t at = 0; at < field.table->size(); ++at)
    ir::write_scalar(&bytes[at * size], field.layout.type, (*field.table)[at]);
  backend_.upload(memory, all_of(bytes), bytes.data());
}

void Executable::release() noexcept {
  for (runtime::Memory& held : std::span(memories_).subspan(static_cast<std::size_t>(plan_.arrays))) {
    if (const runtime::Memory memory = std::exchange(held, {}); memory.handle != nullptr) backend_.release(memory);
  }
  histories_.clear();
  allocated_ = false;
}

void Executable::bind(const Bindings& bindings) {
  for (std::size_t array = 0; array < static_cast<std::size_t>(plan_.arrays); ++array)
    memories_[array] = *bindings.arrays[array];
  for (std::size_t at = 0; at < slots_.size(); ++at)
    slots_[at] = memories_[static_cast<std::size_t>(plan_.slots[at].memory)];
  for (std::size_t at = 0; at < arguments_.size(); ++at) {
    const ir::Argument& argument = plan_.program.arguments[at];
    arguments_[at] =
        ir::convert(bindings.scalars[static_cast<std::size_t>(argument.scalar)], argument.from, argument.to);
  }
  if (fault_table_ != nullptr) fault_code_ = bindings.is_trial ? unread_fault_row : arm_faults(backend_, first_site_);
  variable(ir::step_variable) = bindings.first_step;
  versions_ = bindings.versions;
  mode_ = Mode::launch;
  limit_.reset();
}

void Executable::run(const Bindings& bindings, std::int64_t steps) {
  bind(bindings);
  if (backend_.target().dialect == Dialect::reference) return interpret(steps);
  steps_ = steps;
  // Even after a failed launch, each block of memory must have exactly one owner. Arrays that are only read may be
  // in use on other threads, so they are not written.
  const auto hand_back = [&] {
    for (std::size_t at = 0; at < slots_.size(); ++at) {
      if (!plan_.slots[at].is_anchored) memories_[static_cast<std::size_t>(plan_.slots[at].memory)] = slots_[at];
    }
    for (std::size_t array = 0; array < static_cast<std::size_t>(plan_.arrays); ++array) {
      if (bindings.arrays[array]->handle != memories_[array].handle) *bindings.arrays[array] = memories_[array];
    }
  };
  try {
    perform(plan_.actions);
  } catch (...) {
    hand_back();
    throw;
  }
  hand_back();
}

void Executable::interpret(std::int64_t steps) {
  const FloatMode mode(flush_subnormals_);
  auto* fault = static_cast<std::int64_t*>(fault_table_);
  if (fault != nullptr) fault += fault_code_ % emit::fault_rows * emit::fault_row_words;
  std::vector<void*> handles;
  for (const runtime::Memory& memory : memories_) handles.push_back(memory.handle);
  ir::interpret(plan_.program, {handles, arguments_, variable(ir::step_variable), steps, fault, first_site_});
}

void Executable::start_trial(const Bindings& bindings, int counter, std::int64_t depth) {
  // Subnormal numbers come and go in a run, and would make a lottery of the times.
  subnormals_.flush = true;
  for (auto at = static_cast<std::size_t>(plan_.arrays); at < memories_.size(); ++at) {
    const auto [field, copy_of] = plan_.memories[at];
    if (copy_of == ir::no_field) {
      if (!plan_.program.field(field).table) backend_.zero(memories_[at]);
      continue;
    }
    const runtime::Memory& original = *bindings.arrays[static_cast<std::size_t>(copy_of)];
    backend_.copy({memories_[at].handle, original.offset, original.bytes}, original);
  }
  variable(ir::depth_variable) = depth;
  variable(ir::pass_variable) = counter == ir::step_variable ? bindings.first_step : 0;
}

bool Executable::perform(const std::vector<Action>& actions) {
  for (const Action& action : actions) {
    std::visit(Overloaded{
                   [&](const schedule::Launch& each) { launch(*each.kernel); },
                   [&](const schedule::Call& each) { call(each); },
                   [&](const schedule::Swap& each) { std::swap(slot(each.slots[0]), slot(each.slots[1])); },
                   [&](const schedule::Loop& each) { run_loop(each); },
                   [&](const schedule::Every& each) {
                     if (variable(ir::step_variable) % each.period == 0) perform(each.block.actions);
                   },
                   [&](const schedule::StopTest& each) {
                     if (limit_) limit_ = least_of(each.limits, variable(ir::depth_variable));
                   },
                   [&](const schedule::IndexPoints& each) { index_points(each); },
                   [&](const schedule::Settle& each) { settle(each); },
               },
               action.what);
    if (limit_ && std::holds_alternative<schedule::StopTest>(action.what) &&
        *limit_ <= variable(ir::pass_variable) + variable(ir::depth_variable)) {
      return false;
    }
  }
  return true;
}

void Executable::launch(const schedule::Kernel& kernel) {
  if (mode_ == Mode::skip) return;
  const emit::Emitted& emitted = emitted_[kernel.number];
  int handles = 0;
  auto out = words_.begin();
  for (const Word& word : emitted.words) {
    const auto which = static_cast<std::size_t>(word.value);
    handles += word.is_handle() ? 1 : 0;
    switch (word.kind) {
      case Word::Kind::field: *out++ = reinterpret_cast<std::uintptr_t>(slots_[which].handle); break;
      case Word::Kind::fault_table: *out++ = reinterpret_cast<std::uintptr_t>(fault_table_); break;
      case Word::Kind::number: *out++ = which; break;
      case Word::Kind::argument: *out++ = arguments_[which].bits; break;
      case Word::Kind::variable: *out++ = static_cast<std::uint64_t>(variables_[which]); break;
      case Word::Kind::fault_code: *out++ = static_cast<std::uint64_t>(fault_code_); break;
    }
  }
  const runtime::Launch launch{kernels_[kernel.number],
                               emitted.tasks,
                               {words_.begin(), out},
                               handles,
                               {&plan_, kernel.number, slots_.data(), variable(ir::depth_variable)},
                               subnormals_.flush ? &subnormals_ : nullptr};
  if (mode_ == Mode::gather) return batch_->add(launch);
  backend_.launch(launch);
}

void Executable::call(const schedule::Call& call) {
  runtime::Call traced{.kind = runtime::Call::Kind::library, .name = call.call.work->name()};
  for (const int field : call.call.fields) traced.bytes += slot(call.slots.at(field)).bytes;
  const auto handle_of = [&](int field) { return slot(call.slots.at(field)).handle; };
  runtime::perform_call(backend_, traced, [&] { call.call.run(std::cref(handle_of)); });
}

void Executable::index_fixed_points(Bindings bindings) {
  bindings.is_trial = true;
  for (const Action& action : plan_.actions) {
    const auto* index = std::get_if<schedule::IndexPoints>(&action.what);
    if (index == nullptr || !index->depends_on) continue;
    bind(bindings);
    index_points(*index);
  }
}

void Executable::index_points(const schedule::IndexPoints& index) {
  History& history = histories_[&index];
  const auto version_of = [&](int array) { return versions_.empty() ? 0 : versions_[static_cast<std::size_t>(array)]; };
  const auto is_known = [&](int array, std::uint64_t version) { return version != 0 && version == version_of(array); };
  if (index.depends_on && !history.cells.empty() && std::ranges::equal(*index.depends_on, history.versions, is_known))
    return;

  perform(index.block.actions);
  downloaded_.resize(static_cast<std::size_t>(index.layout.points()));
  backend_.download(downloaded_.data(), slot(index.cells), all_of(downloaded_));
  history.versions.clear();
  for (const int array : index.depends_on ? std::span(*index.depends_on) : std::span<const int>())
    history.versions.push_back(version_of(array));
  if (downloaded_ == history.cells) return;
  const schedule::PointTable::Contents built = index.layout.build(downloaded_);
  backend_.upload(slot(index.table), all_of(built.table), built.table.data());
  backend_.upload(slot(index.numbers), all_of(built.numbers), built.numbers.data());
  // A point outside its array must raise its fault in every run.
  history.cells = built.has_strays ? std::vector<std::int64_t>() : downloaded_;
}

void Executable::settle(const schedule::Settle& settle) {
  const auto handle_of = [&](const schedule::Settle::Part& part) { return slot(part.slot).handle; };
  void* const home = memories_[static_cast<std::size_t>(settle.array)].handle;
  void* const first = handle_of(settle.parts[0]);
  if (settle.may_trade && std::ranges::count(settle.parts, first, handle_of) == std::ssize(settle.parts)) {
    if (first != home) std::swap(slot(settle.array), *std::ranges::find(memories_, first, &runtime::Memory::handle));
    return;
  }
  for (const schedule::Settle::Part& part : settle.parts) {
    if (handle_of(part) != home) launch(*part.copy);
  }
}

}  // namespace shoal::execute

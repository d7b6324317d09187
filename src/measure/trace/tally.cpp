#include "measure/trace/tally.hpp"

#include <fmt/format.h>

#include <utility>

#include "schedule/plan.hpp"

namespace shoal::measure {
namespace {

using Kind = runtime::Call::Kind;

Statement describe(const schedule::Kernel::Source& source) {
  if (source.origin.file == nullptr) return {source.target};
  const std::string_view path = source.origin.file;
  return {source.target, fmt::format("{}:{}", path.substr(path.rfind('/') + 1), source.origin.line)};
}

void add_reasons(std::vector<std::string>& reasons, const std::vector<std::string>& more) {
  for (const std::string& reason : more) {
    if (std::ranges::count(reasons, reason) == 0) reasons.push_back(reason);
  }
}

std::string schedule_of(const schedule::Kernel& kernel, const Target& target) {
  if (const auto* tiled = std::get_if<schedule::TiledKernel>(&kernel.body))
    return schedule::describe(tiled->tiling, target);
  const std::size_t first = kernel.name.find('_') + 1;  // It follows "shoal_".
  return kernel.name.substr(first, kernel.name.find('_', first) - first);
}

bool reads_what_a_step_writes(const schedule::Plan& plan, const schedule::Kernel& kernel) {
  return std::ranges::any_of(schedule::fields_read(plan.program.graph, kernel), [&](int field) {
    return std::ranges::count(plan.program.results, plan.program.field(field).version_of, &ir::Program::Result::array) >
           0;
  });
}

KernelRecord describe(const runtime::Launch& launch, const Target& target) {
  const runtime::Kernel& loaded = *launch.kernel;
  KernelRecord record{.name = loaded.source.name,
                      .tasks = launch.tasks,
                      .block_threads = loaded.source.block_threads,
                      .registers = loaded.registers,
                      .spilled_bytes = loaded.spilled_bytes,
                      .blocks_per_unit = loaded.blocks_per_unit};
  const runtime::Provenance& from = launch.provenance;
  if (from.plan == nullptr) return record;
  const schedule::Kernel& kernel = *from.plan->kernels[from.kernel];
  for (const schedule::Kernel::Source& source : kernel.sources) record.statements.push_back(describe(source));
  record.schedule = schedule_of(kernel, target);
  if (!kernel.why_it_ends.empty()) record.why_it_ends = {kernel.why_it_ends};
  record.why_not_blocked = kernel.why_not_blocked;
  record.evolves = reads_what_a_step_writes(*from.plan, kernel);
  record.counts = count_work(*from.plan, kernel, target, from.steps);
  return record;
}

/// The passes of one kernel differ in depth where that does not divide the steps. They share a line of the report.
void add_to_report(std::vector<KernelRecord>& kernels, KernelRecord added) {
  const auto same = std::ranges::find_if(kernels, [&](const KernelRecord& kernel) {
    return kernel.counts.steps > 1 && added.counts.steps > 1 &&
           std::tie(kernel.machine, kernel.schedule, kernel.statements, kernel.tasks) ==
               std::tie(added.machine, added.schedule, added.statements, added.tasks);
  });
  if (same == kernels.end()) return kernels.push_back(std::move(added));
  if (added.launches > same->launches) std::swap(added, *same);
  same->launches += added.launches;
  same->seconds += added.seconds;
  same->met_subnormals = same->met_subnormals || added.met_subnormals;
  for (double Counts::*mean :
       {&Counts::bytes_written, &Counts::bytes_used, &Counts::operations, &Counts::single_slots, &Counts::double_slots,
        &Counts::single_divisions, &Counts::double_divisions, &Counts::overlap})
    same->counts.*mean += (added.counts.*mean - same->counts.*mean) * added.launches / same->launches;
}

}  // namespace

std::string_view name_of(const runtime::Call& call) {
  static constexpr std::array names{"clear",
                                    "copy",
                                    "library",
                                    "upload",
                                    "download",
                                    "start an upload",
                                    "start a download",
                                    "waiting for an upload",
                                    "waiting for a download",
                                    "waiting for the device",
                                    "compile",
                                    "allocate"};
  return call.name.empty() ? names[static_cast<std::size_t>(call.kind)] : call.name;
}

std::size_t Tally::number_of(runtime::Backend& device) {
  if (std::ranges::count(devices_, &device) == 0) devices_.push_back(&device);
  return static_cast<std::size_t>(std::ranges::find(devices_, &device) - devices_.begin());
}

// Statements that differ only in where they slice have a plan each, but should share a line of the report.
KernelRecord& Tally::record_like(KernelRecord wanted) {
  std::string description = fmt::format("{} {} {} {} {} {}", wanted.machine, wanted.name, wanted.tasks,
                                        wanted.counts.bytes_used, wanted.counts.operations, wanted.counts.steps);
  for (const Statement& statement : wanted.statements) description += " " + statement.text();
  KernelRecord*& record = by_description_[description];
  if (record == nullptr) return *(record = &kernels_.emplace_back(std::move(wanted)));
  add_reasons(record->why_it_ends, wanted.why_it_ends);
  return *record;
}

KernelRecord& Tally::record_of(runtime::Backend& device, const runtime::Launch& launch) {
  const auto find = [&]() -> KernelRecord& {
    KernelRecord described = describe(launch, device.target());
    described.machine = number_of(device);
    return record_like(std::move(described));
  };
  const runtime::Provenance& from = launch.provenance;
  if (from.plan == nullptr) return find();
  const std::shared_ptr<const schedule::Kernel>& kernel = from.plan->kernels[from.kernel];
  Known& known = by_launch_[{kernel.get(), from.steps}];
  if (known.kernel.expired()) known = {kernel, &find()};
  return *known.record;
}

/// Returns the bytes touched since the block last was, its own included.
double Tally::touch(void* handle, double bytes) {
  constexpr std::size_t most_blocks = 1024;
  auto place = std::ranges::find(touched_, handle, &Touch::handle);
  double distance = bytes;
  if (place != touched_.end()) {
    for (const Touch& later : std::span(touched_.begin(), place)) distance += later.bytes;
  } else {
    if (touched_.size() < most_blocks) touched_.emplace_back();
    place = touched_.end() - 1;
  }
  *place = {handle, bytes};
  std::rotate(touched_.begin(), place, place + 1);
  return distance;
}

/// The largest block speaks for the kernel, so that a rarely used table does not.
double Tally::working_set(const runtime::Launch& launch, double bytes) {
  if (launch.provenance.plan == nullptr) return 0;
  const std::span buffers(launch.provenance.buffers, launch.provenance.plan->slots.size());
  std::pair<double, double> largest{0, 0};
  double own = 0;
  for (const std::uint64_t word : launch.words.first(static_cast<std::size_t>(launch.handles))) {
    const auto buffer = std::ranges::find(buffers, reinterpret_cast<void*>(word), &runtime::Memory::handle);
    if (buffer == buffers.end()) continue;
    const double size = std::min(static_cast<double>(buffer->bytes), bytes);
    own += size;
    largest = std::max(largest, {size, touch(buffer->handle, size)});
  }
  return std::max(largest.second, std::min(own, bytes));
}

KernelRecord& Tally::add(runtime::Backend& device, const runtime::Launch& launch) {
  KernelRecord& record = record_of(device, launch);
  record.working_set = working_set(launch, record.counts.bytes());
  ++record.launches;
  return record;
}

KernelRecord& Tally::add(runtime::Backend& device, const runtime::Call& call) {
  // A library is taken to read half of the bytes that it is given, and to write the others.
  const double bytes = static_cast<double>(call.bytes) / (call.kind == Kind::library ? 2 : 1);
  const double read = call.kind == Kind::zero ? 0 : bytes;
  KernelRecord& record = record_like(
      {.machine = number_of(device),
       .name = std::string(name_of(call)),
       .schedule = call.kind == Kind::library ? "a library's; only one pass over its arrays is counted" : "",
       .counts = {.bytes_read = read, .bytes_written = bytes, .bytes_used = read + bytes},
       .working_set = read + bytes,
       .is_library = call.kind == Kind::library});
  ++record.launches;
  return record;
}

Transfers& Tally::add_transfer(runtime::Backend& device, const runtime::Call& call) {
  number_of(device);
  const bool is_up = call.kind == Kind::upload || call.kind == Kind::start_upload || call.kind == Kind::finish_upload;
  Transfers& way = is_up ? up_ : down_;
  way.count += call.bytes > 0 ? 1 : 0;
  way.bytes += static_cast<double>(call.bytes);
  return way;
}

Findings Tally::take(double runs) {
  const auto share = [&](double& total) { return std::exchange(total, 0) / runs; };
  Findings findings{.up = {share(up_.count), share(up_.bytes), share(up_.seconds)},
                    .down = {share(down_.count), share(down_.bytes), share(down_.seconds)}};
  for (runtime::Backend* device : devices_)
    findings.machines.push_back({device->name(), device->target(), limits_of(*device)});
  for (KernelRecord& total : kernels_) {
    if (total.launches == 0) continue;
    KernelRecord kernel = total;
    kernel.launches = share(total.launches);
    kernel.seconds = share(total.seconds);
    add_to_report(findings.kernels, std::move(kernel));
  }
  return findings;
}

}  // namespace shoal::measure

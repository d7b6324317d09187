#include "execute/ranks/distributed_backend.hpp"

#include <map>
#include <mutex>
#include <shoal/diverged.hpp>
#include <utility>

#include "execute/faults.hpp"
#include "execute/ranks/host_copies.hpp"
#include "ir/boxes.hpp"
#include "runtime/transport/transport.hpp"
#include "support/fail.hpp"

namespace shoal::execute {
namespace {

thread_local std::string_view local_only_caller;

/// Where the ranks' parts lie in a box that is dense on the host.
class HostBox {
 public:
  HostBox(const ir::Layout& whole, const ir::Box& box)
      : all_{box, ir::Layout::dense(whole.type, partition::shape_of(box, whole.shape.rank()))} {}

  [[nodiscard]] ir::Layout place_of(const ir::Box& part) const { return all_.layout_of(part); }
  [[nodiscard]] bool is_dense(const ir::Box& part) const {
    const ir::Layout place = place_of(part);
    return place.strides == ir::Layout::dense(place.type, place.shape).strides;
  }
  [[nodiscard]] std::int64_t offset_of(const ir::Box& part) const {
    return place_of(part).origin * ir::size_of(all_.layout.type);
  }

 private:
  partition::Patch all_;
};

}  // namespace

// The name is the same on every rank, though their GPUs differ.
DistributedBackend::DistributedBackend(runtime::Backend& device)
    : local(device),
      ranks(transport::world()),
      name_(fmt::format("{} on {} ranks", device.name().substr(0, device.name().find(':')), ranks.count)) {}

runtime::Backend& DistributedBackend::over(runtime::Backend& local) {
  if (of(local) != nullptr || transport::world().count == 1) return local;
  static std::mutex mutex;
  static auto& opened = *new std::map<runtime::Backend*, DistributedBackend*>;
  const std::scoped_lock lock(mutex);
  DistributedBackend*& backend = opened[&local];
  if (backend == nullptr) backend = new DistributedBackend(local);
  return *backend;
}

void DistributedBackend::read(std::byte* to, const runtime::Memory& from, const ir::Layout& whole, const ir::Box& box) {
  transport::Digest purpose = transport::Digest().add(whole);
  for (int axis = 0; axis < whole.shape.rank(); ++axis) purpose.add(box[axis].first).add(box[axis].last);
  synchronize(purpose);
  const partition::Patch stored = partition::stored_patch(whole, ranks);
  if (whole.shape.rank() == 0) return execute::download(local, to, from, stored.layout);
  const HostBox host(whole, box);
  std::vector<std::byte> packed;
  for (int rank = 0; rank < ranks.count; ++rank) {
    const ir::Box part = ir::common(box, partition::owned_by(whole, rank, ranks.count), whole.shape.rank());
    if (part.points() == 0) continue;
    const std::size_t bytes = dense_bytes(host.place_of(part));
    if (!host.is_dense(part)) packed.resize(bytes);
    std::byte* const dense = host.is_dense(part) ? to + host.offset_of(part) : packed.data();
    if (rank == ranks.mine) execute::download(local, dense, from, stored.layout_of(part));
    transport::broadcast({dense, bytes}, rank);
    if (!host.is_dense(part)) scatter(to, host.place_of(part), dense);
  }
}

void DistributedBackend::write(const runtime::Memory& to, const ir::Layout& whole, const ir::Box& box,
                               const std::byte* from) {
  const ir::Box mine = ir::common(box, partition::owned_by(whole, ranks.mine, ranks.count), whole.shape.rank());
  if (mine.points() == 0) return;
  const HostBox host(whole, box);
  const ir::Layout place = partition::stored_patch(whole, ranks).layout_of(mine);
  if (host.is_dense(mine)) return execute::upload(local, to, place, from + host.offset_of(mine));
  std::vector<std::byte> packed(dense_bytes(place));
  gather(packed.data(), from, host.place_of(mine));
  execute::upload(local, to, place, packed.data());
}

void DistributedBackend::synchronize(transport::Digest purpose) {
  execute::begin_joint_call(purpose);
  std::string message;
  bool has_diverged = false;
  try {
    local.wait();
    raise_faults(local);
  } catch (const Error& error) {
    message = error.what();
  } catch (const Diverged& error) {
    message = error.what();
    has_diverged = true;
  }
  const int first = transport::first_rank_where(!message.empty());
  if (first == ranks.count) return;
  transport::broadcast(message, first);
  transport::broadcast(std::as_writable_bytes(std::span(&has_diverged, 1)), first);
  if (has_diverged) throw Diverged(message);
  throw Error(message);
}

void DistributedBackend::refuse(std::string_view what) const {
  fail(
      "{} can't be used with a distributed device ({}), since no rank holds a whole array; use upload(), to_vector() "
      "or to(device)",
      what, name_);
}

LocalOnly::LocalOnly(std::string_view caller) : outer_(std::exchange(local_only_caller, caller)) {}

LocalOnly::~LocalOnly() { local_only_caller = outer_; }

void begin_joint_call(transport::Digest call) {
  if (!local_only_caller.empty()) {
    fail("{} can't take work on a distributed device; time it between two calls of device.synchronize()",
         local_only_caller);
  }
  transport::begin_joint_call(call);
}

std::vector<bool> hold_on_all_ranks(std::vector<bool> conditions) {
  execute::begin_joint_call(transport::Digest().add(std::ssize(conditions)));
  // This also sees to it that the ranks have as many.
  if (transport::least(std::ranges::count(conditions, true)) == 0) return std::vector<bool>(conditions.size());
  std::vector<std::byte> failed;
  for (const bool holds : conditions) failed.push_back(holds ? std::byte{0} : std::byte{1});
  transport::combine_bits(failed);
  for (std::size_t at = 0; at < failed.size(); ++at) conditions[at] = failed[at] == std::byte{0};
  return conditions;
}

void refuse_if_distributed(runtime::Backend& device, std::string_view what) {
  if (const DistributedBackend* distributed = DistributedBackend::of(device)) distributed->refuse(what);
}

ir::Layout decomposed(runtime::Backend& device, ir::Layout layout) {
  if (DistributedBackend* distributed = DistributedBackend::of(device))
    layout.parts = distributed->decomposer.parts_of(layout.shape);
  return layout;
}

std::size_t stored_bytes(runtime::Backend& device, const ir::Layout& layout) {
  const DistributedBackend* distributed = DistributedBackend::of(device);
  return (distributed != nullptr ? partition::stored_patch(layout, distributed->ranks).layout : layout).bytes();
}

}  // namespace shoal::execute

#include "distribute/backend.hpp"

#include <map>
#include <mutex>

#include "distribute/transfer.hpp"
#include "execute/faults.hpp"
#include "support/fail.hpp"

namespace shoal::distribute {

// The name is the same on every rank, though their GPUs differ.
Backend::Backend(runtime::Backend& device)
    : local(device),
      ranks(mpi::world()),
      name_(fmt::format("{} on {} ranks", device.name().substr(0, device.name().find(':')), ranks.count)) {}

runtime::Backend& Backend::over(runtime::Backend& local) {
  if (of(local) != nullptr || !mpi::is_launched()) return local;
  static std::mutex mutex;
  static auto& opened = *new std::map<runtime::Backend*, Backend*>;
  const std::scoped_lock lock(mutex);
  Backend*& backend = opened[&local];
  if (backend == nullptr) backend = new Backend(local);
  return *backend;
}

void Backend::read(std::byte* to, const runtime::Memory& from, const ir::Layout& whole, const ir::Box& box) {
  synchronize();
  const Part stored = stored_part(whole, ranks);
  if (whole.shape.rank() == 0) return distribute::download(local, to, from, stored.layout);
  for (int rank = 0; rank < ranks.count; ++rank) {
    const ir::Layout place =
        stored.layout_of(intersection(box, owned_by(whole.shape, rank, ranks.count), whole.shape.rank()));
    if (rank == ranks.mine) distribute::download(local, to, from, place);
    mpi::broadcast({to, dense_bytes(place)}, rank);
    to += dense_bytes(place);
  }
}

void Backend::write(const runtime::Memory& to, const ir::Layout& whole, const ir::Box& box, const std::byte* from) {
  const ir::Box mine = intersection(box, owned_by(whole.shape, ranks.mine, ranks.count), whole.shape.rank());
  if (mine.points() == 0) return;
  const std::int64_t row_bytes = box.points() / box[0].count() * ir::size_of(whole.type);
  distribute::upload(local, to, stored_part(whole, ranks).layout_of(mine),
                     from + (mine[0].first - box[0].first) * row_bytes);
}

void Backend::synchronize() {
  std::string message;
  try {
    local.wait();
    execute::raise_faults(local);
  } catch (const Error& error) {
    message = error.what();
  }
  const int first = mpi::first_rank_where(!message.empty());
  if (first == ranks.count) return;
  mpi::broadcast(message, first);
  throw Error(message);
}

void Backend::refuse(std::string_view what) const {
  fail(
      "{} can't be used with a distributed device ({}), since no rank holds a whole array; use upload(), to_vector() "
      "or to(device)",
      what, name_);
}

void refuse_if_distributed(runtime::Backend& device, std::string_view what) {
  if (const Backend* distributed = Backend::of(device)) distributed->refuse(what);
}

std::size_t stored_bytes(runtime::Backend& device, const ir::Layout& layout) {
  const Backend* distributed = Backend::of(device);
  return (distributed != nullptr ? stored_part(layout, distributed->ranks).layout : layout).bytes();
}

}  // namespace shoal::distribute

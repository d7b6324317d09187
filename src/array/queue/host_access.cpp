#include "array/queue/host_access.hpp"

#include <cstring>
#include <vector>

#include "array/queue/pass.hpp"
#include "array/queue/prebuilt.hpp"
#include "array/queue/queue.hpp"
#include "array/queue/submit.hpp"
#include "array/queue/taped.hpp"
#include "array/recording.hpp"
#include "array/transfer.hpp"

namespace shoal::queue {
namespace {

constexpr std::size_t most_snapshots = 32;
/// From a GPU, one element of a larger array is fetched alone.
constexpr std::int64_t most_mirrored_cells = 1 << 16;

std::vector<Strided>& snapshots = *new std::vector<Strided>;

bool is_awaited(const Store& store, bool writes) { return (writes ? store.uses : store.writes) > 0; }

Strided copy_of(const HostArray& source) {
  Strided copy = Strided::empty(source.type, source.shape);
  copy.store->is_blank = false;
  copy_elements(source.shape, Elements::at(copy.store->on_host(true), source.type, copy.steps), source.type,
                Elements::at(source.data, source.type, source.steps), source.type);
  return copy;
}

}  // namespace

bool can_touch(const Store& store, bool writes) {
  return !is_awaited(store, writes) && store.is_on_host(writes) && !detail::is_recording() && !is_varied(store);
}

bool prepare_element(Store& store, bool writes) {
  if (can_touch(store, writes)) return true;
  if (detail::is_recording() || !is_cheap_to_flush()) return false;
  if (is_awaited(store, writes)) flush("a single element");
  if (is_on_gpu() && is_on_elements()) store.on_host(false);
  return store.is_on_host(writes);
}

HostArray on_host(const Strided& array, bool writes) {
  detail::refuse_while_recording("reading a value on the host");
  Store& store = *array.store;
  if (is_awaited(store, writes)) flush("values on the host");
  store.is_blank = false;
  if (writes) store.mark_written();
  return {store.on_host(writes) + array.offset * ir::size_of(store.type), store.type, array.shape, array.steps};
}

ir::Scalar value_of(const Strided& array) {
  detail::refuse_while_recording("reading a value on the host");
  Store& store = *array.store;
  if (is_awaited(store, false)) flush("a value on the host");
  refuse_if_varied(store);
  const auto size = static_cast<std::size_t>(ir::size_of(store.type));
  const std::size_t offset = static_cast<std::size_t>(array.offset) * size;
  if (store.is_on_host(false) || store.cells <= most_mirrored_cells)
    return ir::read_scalar(store.on_host(false) + offset, store.type);
  ir::Scalar value;
  device().download(&value, store.on_device(false), {.offset = offset, .bytes = size, .pitch = size});
  return ir::read_scalar(&value, store.type);
}

void set_value(const Strided& array, ir::Scalar value) {
  ir::write_scalar(on_host(array, true).data, array.type(), value);
}

std::pair<std::int64_t, std::int64_t> extremes(const Strided& array) {
  using Key = std::tuple<std::uint64_t, std::int64_t, Shape, Steps>;
  using Entry = std::pair<Key, std::pair<std::int64_t, std::int64_t>>;
  static std::array<Entry, 32> known;
  static std::size_t oldest = 0;
  const Key key{array.store->version(), array.offset, array.shape, array.steps};
  const auto* const found = std::ranges::find(known, key, &Entry::first);
  if (found != known.end() && std::get<0>(key) != 0) return found->second;

  on_host(array, false);
  const Strided result = Strided::empty(array.type(), {});
  const auto extreme = [&](ir::Op op) {
    run_reduction({.kind = Instruction::Kind::reduce,
                   .op = op,
                   .count = 2,
                   .axis = -1,
                   .cells = array.cells(),
                   .shape = array.shape,
                   .slots = {operand_of(result, {}), operand_of(array, array.shape)}});
    return value_of(result).integer();
  };
  return (known[oldest++ % known.size()] = {key, {extreme(ir::Op::min), extreme(ir::Op::max)}}).second;
}

Strided from_host(const HostArray& source) {
  Strided copy = copy_of(source);
  note_held_bytes(copy.store->bytes());
  if (!detail::is_recording()) return copy;
  // A recorded step may write it, and must find it fresh each time.
  const detail::AnyView constant =
      detail::uploaded(copy.store->on_host(false), source.type, source.shape, detail::Access::device(device()));
  return copy_as(Strided::of(Store::on(detail::Access::buffer(constant))), source.type);
}

Strided snapshot(const HostArray& source) {
  std::optional<Strided> copy;
  if (!Strided{{}, 0, source.shape, source.steps}.is_contiguous()) copy = copy_of(source);
  const std::byte* const values = copy ? copy->store->on_host(false) : source.data;
  const auto bytes = static_cast<std::size_t>(cells_of(source.shape) * ir::size_of(source.type));
  for (const Strided& kept : snapshots) {
    if (kept.shape == source.shape && kept.type() == source.type && bytes > 0 &&
        std::memcmp(kept.store->on_host(false), values, bytes) == 0) {
      return kept;
    }
  }
  if (snapshots.size() == most_snapshots) snapshots.erase(snapshots.begin());
  snapshots.push_back(copy ? *copy : copy_of(source));
  note_held_bytes(bytes);
  return snapshots.back();
}

void forget_snapshots() {
  std::erase_if(snapshots, [](const Strided& kept) { return kept.store->uses == 0; });
}

Strided borrow(const HostArray& source, std::shared_ptr<void> owner) {
  Strided view{{}, 0, source.shape, source.steps};
  if (view.cells() == 0) return Strided::empty(source.type, source.shape);
  const auto [low, high] = view.reach();
  view.store = StoreRef(new Store(source.type, view.is_contiguous() ? source.shape : Shape{high - low + 1},
                                  source.data + low * ir::size_of(source.type), std::move(owner)));
  view.offset = -low;
  return view;
}

}  // namespace shoal::queue

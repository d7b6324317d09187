#include "distribute/transfer.hpp"

#include <utility>

namespace shoal::distribute {
namespace {

/// Calls `copy(rows, dense_offset)` for as few sets of equally spaced rows as make up `place`.
template <class Copy>
void for_each_rows(const ir::Layout& place, const Copy& copy) {
  if (place.shape.count() == 0) return;
  const auto bytes = [&](std::int64_t elements) {
    return static_cast<std::size_t>(elements * ir::size_of(place.type));
  };
  std::size_t outer = place.shape.size();
  std::int64_t length = 1, rows = 1;
  for (; outer > 0 && place.strides[outer - 1] == length; --outer) length *= place.shape[outer - 1];
  const std::int64_t pitch = outer > 0 ? place.strides[outer - 1] : length;
  constexpr std::int64_t longest_pitch = std::int64_t{1} << 27U;  // Of a GPU's copy engine.
  for (; outer > 0 && place.strides[outer - 1] == pitch * rows && pitch <= longest_pitch; --outer)
    rows *= place.shape[outer - 1];

  for (std::int64_t set = 0; set < place.shape.count() / (rows * length); ++set) {
    std::int64_t first = place.origin, rest = set;
    for (std::size_t axis = outer; axis-- > 0; rest /= place.shape[axis])
      first += rest % place.shape[axis] * place.strides[axis];
    copy(runtime::Rows{bytes(first), bytes(length), static_cast<std::size_t>(rows), bytes(rows > 1 ? pitch : length)},
         bytes(set * rows * length));
  }
}

}  // namespace

void download(runtime::Backend& device, std::byte* to, const runtime::Memory& from, const ir::Layout& place) {
  for_each_rows(place, [&](const runtime::Rows& rows, std::size_t at) { device.download(to + at, from, rows); });
}

void upload(runtime::Backend& device, const runtime::Memory& to, const ir::Layout& place, const std::byte* from) {
  for_each_rows(place, [&](const runtime::Rows& rows, std::size_t at) { device.upload(to, rows, from + at); });
}

std::size_t dense_bytes(const ir::Layout& place) {
  return static_cast<std::size_t>(place.shape.count() * ir::size_of(place.type));
}

Exchange::Exchange(const Messages& messages, runtime::Backend& device)
    : device_(device), requests_(messages.sent.size() + messages.received.size()) {
  const Target& target = device.target();
  const bool is_direct = !target.is_gpu() || (target.dialect == Dialect::cuda && mpi::takes_cuda_memory());
  std::size_t bytes = 0;
  const auto parcel = [&](const Message& message) {
    const ir::Layout& place = message.place;
    return Parcel{message, mpi::Pattern(is_direct ? place : ir::Layout::dense(place.type, place.shape)),
                  std::exchange(bytes, bytes + dense_bytes(place))};
  };
  for (const Message& message : messages.sent) sent_.push_back(parcel(message));
  for (const Message& message : messages.received) received_.push_back(parcel(message));
  if (!is_direct && bytes > 0) staging_ = device.allocate_pinned(bytes);
}

std::byte* Exchange::address(const Parcel& parcel, std::span<runtime::Memory* const> stores) const {
  if (staging_) return staging_.get() + parcel.staged_at;
  const auto& [peer, store, place] = parcel.message;
  return static_cast<std::byte*>(stores[static_cast<std::size_t>(store)]->handle) +
         place.origin * ir::size_of(place.type);
}

void Exchange::perform(std::span<runtime::Memory* const> stores) {
  if (requests_.empty()) return;
  const auto memory = [&](const Parcel& parcel) { return *stores[static_cast<std::size_t>(parcel.message.store)]; };
  device_.wait();
  auto request = requests_.begin();
  for (const Parcel& in : received_) *request++ = in.pattern.receive(address(in, stores), in.message.peer);
  for (const Parcel& out : sent_) {
    if (staging_) download(device_, address(out, stores), memory(out), out.message.place);
    *request++ = out.pattern.send(address(out, stores), out.message.peer);
  }
  mpi::wait_for(requests_);
  if (!staging_) return;
  for (const Parcel& in : received_) upload(device_, memory(in), in.message.place, address(in, stores));
}

}  // namespace shoal::distribute

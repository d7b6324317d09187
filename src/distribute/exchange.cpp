#include "distribute/exchange.hpp"

#include <utility>

#include "distribute/transfer.hpp"

namespace shoal::distribute {
namespace {

bool is_in_reach_of_mpi(const Target& target) {
  return !target.is_gpu() || (target.dialect == Dialect::cuda && mpi::takes_cuda_memory());
}

const ir::Layout& place_of(const Message& message) { return message.elements.part.layout; }

std::byte* first_element(void* store, const Message& message) {
  return static_cast<std::byte*>(store) + place_of(message).origin * ir::size_of(place_of(message).type);
}

}  // namespace

Exchange::Exchange(const Messages& messages, runtime::Backend& device)
    : device_(device), requests_(messages.sent.size() + messages.received.size()) {
  const bool is_direct = is_in_reach_of_mpi(device.target());
  std::size_t bytes = 0;
  const auto parcel = [&](const Message& message) {
    const ir::Layout& place = place_of(message);
    return Parcel{message, mpi::Pattern(is_direct ? place : ir::Layout::dense(place.type, place.shape)),
                  std::exchange(bytes, bytes + dense_bytes(place))};
  };
  for (const Message& message : messages.sent) sent_.push_back(parcel(message));
  for (const Message& message : messages.received) received_.push_back(parcel(message));
  if (!is_direct && bytes > 0) staging_ = device.allocate_pinned(bytes);
}

std::byte* Exchange::address(const Parcel& parcel, Stores& stores) const {
  if (staging_) return staging_.get() + parcel.staged_at;
  return first_element(stores[parcel.message.elements.store].handle, parcel.message);
}

void Exchange::prepare(Stores& stores) const {
  for (const auto* parcels : {&sent_, &received_}) {
    for (const Parcel& parcel : *parcels) stores.allocate(parcel.message.elements.store);
  }
}

void Exchange::perform(Stores& stores) {
  if (requests_.empty()) return;
  const auto memory = [&](const Parcel& parcel) { return stores[parcel.message.elements.store]; };
  prepare(stores);
  device_.wait();
  auto request = requests_.begin();
  for (const Parcel& in : received_) *request++ = in.pattern.receive(address(in, stores), in.message.peer);
  for (const Parcel& out : sent_) {
    if (staging_) download(device_, address(out, stores), memory(out), place_of(out.message));
    *request++ = out.pattern.send(address(out, stores), out.message.peer);
  }
  mpi::wait_for(requests_);
  if (!staging_) return;
  for (const Parcel& in : received_) upload(device_, memory(in), place_of(in.message), address(in, stores));
}

BackgroundExchange::BackgroundExchange(const Overlap& overlap, runtime::Backend& device)
    : overlap_(overlap), device_(device) {
  for (const auto* messages : {&overlap.halos.received, &overlap.halos.sent}) {
    for (const Message& message : *messages) patterns_.emplace_back(place_of(message));
  }
  requests_.resize(patterns_.size());
  if (!is_in_reach_of_mpi(device.target())) {
    pinned_outbox_ = device.allocate_pinned(overlap.outbox.bytes);
    pinned_inbox_ = device.allocate_pinned(overlap.inbox.bytes);
  }
  if (!device.target().is_gpu() && mpi::allows_threads()) courier_.emplace();
}

void BackgroundExchange::prepare(Stores& stores) const {
  for (const int mailbox : {overlap_.outbox.store, overlap_.inbox.store}) stores.allocate(mailbox);
}

void BackgroundExchange::post(std::byte* outbox, std::byte* inbox) {
  std::size_t at = 0;
  for (const Message& in : overlap_.halos.received) {
    requests_[at] = patterns_[at].receive(first_element(inbox, in), in.peer);
    ++at;
  }
  for (const Message& out : overlap_.halos.sent) {
    requests_[at] = patterns_[at].send(first_element(outbox, out), out.peer);
    ++at;
  }
}

void BackgroundExchange::perform(Stores& stores, const std::function<void()>& meanwhile) {
  const runtime::Memory outbox = stores[overlap_.outbox.store], inbox = stores[overlap_.inbox.store];
  device_.wait();
  if (!pinned_outbox_) post(static_cast<std::byte*>(outbox.handle), static_cast<std::byte*>(inbox.handle));

  // Even if the work fails, the other ranks must get their messages, and ours must land while the inbox is there.
  std::exception_ptr failure;
  if (courier_) courier_->start(requests_);
  try {
    meanwhile();
  } catch (...) {
    failure = std::current_exception();
  }
  if (courier_) courier_->stop();

  // A GPU has only been given its work, and does it now.
  if (pinned_outbox_) {
    device_.download_aside(pinned_outbox_.get(), outbox);
    post(pinned_outbox_.get(), pinned_inbox_.get());
  }
  mpi::wait_for(requests_);
  if (pinned_inbox_) device_.upload_aside(inbox, pinned_inbox_.get());
  if (failure) std::rethrow_exception(failure);
}

}  // namespace shoal::distribute

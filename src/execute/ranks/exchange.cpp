#include "execute/ranks/exchange.hpp"

#include <utility>

#include "execute/ranks/host_copies.hpp"

namespace shoal::execute {
namespace {

bool is_in_reach_of_mpi(const Target& target) {
  return !target.is_gpu() || (target.dialect == Dialect::cuda && transport::takes_cuda_memory());
}

const ir::Layout& place_of(const partition::Message& message) { return message.elements.patch.layout; }

std::byte* first_element(void* memory, const partition::Message& message) {
  return static_cast<std::byte*>(memory) + place_of(message).origin * ir::size_of(place_of(message).type);
}

}  // namespace

Exchange::Exchange(const partition::Messages& messages, runtime::Backend& device)
    : device_(device), requests_(messages.sent.size() + messages.received.size()) {
  const bool is_direct = is_in_reach_of_mpi(device.target());
  std::size_t bytes = 0;
  const auto posting = [&](const partition::Message& message) {
    const ir::Layout& place = place_of(message);
    return Posting{message, transport::Datatype(is_direct ? place : ir::Layout::dense(place.type, place.shape)),
                   std::exchange(bytes, bytes + dense_bytes(place))};
  };
  for (const partition::Message& message : messages.sent) sent_.push_back(posting(message));
  for (const partition::Message& message : messages.received) received_.push_back(posting(message));
  if (!is_direct && bytes > 0) staging_ = device.allocate_pinned(bytes);
}

std::byte* Exchange::address(const Posting& posting, Memories& memories) const {
  if (staging_) return staging_.get() + posting.staged_at;
  return first_element(memories[posting.message.elements.memory].handle, posting.message);
}

void Exchange::prepare(Memories& memories) const {
  for (const auto* postings : {&sent_, &received_}) {
    for (const Posting& posting : *postings) memories.allocate(posting.message.elements.memory);
  }
}

void Exchange::perform(Memories& memories) {
  if (requests_.empty()) return;
  const auto memory = [&](const Posting& posting) { return memories[posting.message.elements.memory]; };
  prepare(memories);
  device_.wait();
  auto request = requests_.begin();
  for (const Posting& in : received_) *request++ = in.datatype.receive(address(in, memories), in.message.peer);
  for (const Posting& out : sent_) {
    if (staging_) download(device_, address(out, memories), memory(out), place_of(out.message));
    *request++ = out.datatype.send(address(out, memories), out.message.peer);
  }
  transport::wait_for(requests_);
  if (!staging_) return;
  for (const Posting& in : received_) upload(device_, memory(in), place_of(in.message), address(in, memories));
}

BackgroundExchange::BackgroundExchange(const partition::Overlap& overlap, runtime::Backend& device)
    : overlap_(overlap), device_(device) {
  for (const auto* messages : {&overlap.halos.received, &overlap.halos.sent}) {
    for (const partition::Message& message : *messages) datatypes_.emplace_back(place_of(message));
  }
  requests_.resize(datatypes_.size());
  if (!is_in_reach_of_mpi(device.target())) {
    pinned_outgoing_ = device.allocate_pinned(overlap.outgoing.bytes);
    pinned_incoming_ = device.allocate_pinned(overlap.incoming.bytes);
  }
  if (!device.target().is_gpu() && transport::allows_threads()) progress_.emplace();
}

void BackgroundExchange::prepare(Memories& memories) const {
  for (const int packed : {overlap_.outgoing.memory, overlap_.incoming.memory}) memories.allocate(packed);
}

void BackgroundExchange::post(std::byte* outgoing, std::byte* incoming) {
  std::size_t at = 0;
  for (const partition::Message& in : overlap_.halos.received) {
    requests_[at] = datatypes_[at].receive(first_element(incoming, in), in.peer);
    ++at;
  }
  for (const partition::Message& out : overlap_.halos.sent) {
    requests_[at] = datatypes_[at].send(first_element(outgoing, out), out.peer);
    ++at;
  }
}

void BackgroundExchange::perform(Memories& memories, const std::function<void()>& meanwhile) {
  const runtime::Memory outgoing = memories[overlap_.outgoing.memory], incoming = memories[overlap_.incoming.memory];
  device_.wait();
  if (!pinned_outgoing_) post(static_cast<std::byte*>(outgoing.handle), static_cast<std::byte*>(incoming.handle));

  // Even if the work fails, the other ranks must get their messages, and ours must land while their memory is there.
  std::exception_ptr failure;
  if (progress_) progress_->start(requests_);
  try {
    meanwhile();
  } catch (...) {
    failure = std::current_exception();
  }
  if (progress_) progress_->stop();

  // A GPU has only been given its work, and does it now.
  if (pinned_outgoing_) {
    device_.download_aside(pinned_outgoing_.get(), outgoing);
    post(pinned_outgoing_.get(), pinned_incoming_.get());
  }
  transport::wait_for(requests_);
  if (pinned_incoming_) device_.upload_aside(incoming, pinned_incoming_.get());
  if (failure) std::rethrow_exception(failure);
}

}  // namespace shoal::execute

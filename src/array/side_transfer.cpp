// Copies that overlap kernels. Each goes through a block of its own on the device, so no kernel can race with the bus.
#include <cstring>
#include <limits>
#include <shoal/transfer.hpp>

#include "array/gradient/hooks.hpp"
#include "array/queue/handover.hpp"
#include "array/recording.hpp"
#include "array/selection.hpp"
#include "execute/faults.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace detail {

struct PendingTransfer {
  std::shared_ptr<void> values;
  AnyView block;
  std::optional<AnyView> destination;       ///< Of an upload.
  std::unique_ptr<runtime::SideCopy> copy;  ///< Last, so that it ends before the memory on either side.
};

std::shared_ptr<void> allocate_pinned(std::size_t count, std::size_t element_bytes, const Device& device) {
  if (count > std::numeric_limits<std::ptrdiff_t>::max() / element_bytes) {
    fail("{} pinned elements are more than any memory holds; is the count negative?", count);
  }
  std::shared_ptr<void> values = Access::backend(device).allocate_pinned(count * element_bytes);
  std::memset(values.get(), 0, count * element_bytes);
  return values;
}

namespace {

void assign(const AnyView& to, const AnyView& from) {
  submit({.target = Access::node(to), .value = Access::node(from)});
}

}  // namespace
}  // namespace detail

using detail::Access;

Transfer::Transfer() noexcept = default;
Transfer::Transfer(Transfer&&) noexcept = default;

Transfer::Transfer(Way way, const detail::AnyView& view, std::shared_ptr<void> values, std::size_t count) {
  detail::refuse_while_recording("a transfer");
  const queue::Handover handover("a transfer");
  runtime::Backend& backend = Access::buffer(view)->backend;
  execute::refuse_if_distributed(backend, "a Transfer");
  if (static_cast<std::int64_t>(count) != view.size()) {
    fail("the shape {} has {} elements, but the pinned memory holds {}; they must be as many",
         ir::to_string(view.shape()), view.size(), count);
  }
  if (count == 0) return;
  if (way == Way::down) detail::refuse_if_varied(*Access::buffer(view));
  const auto layout = ir::Layout::dense(view.dtype(), view.shape());
  const auto buffer = std::make_shared<detail::Buffer>(backend, layout, detail::now());
  auto pending = std::make_unique<detail::PendingTransfer>(
      detail::PendingTransfer{std::move(values), Access::view(buffer, detail::select_all(view.shape()))});
  if (way == Way::down) detail::assign(pending->block, view);
  runtime::Memory elements = buffer->memory();
  elements.bytes = count * static_cast<std::size_t>(ir::size_of(view.dtype()));
  if (way == Way::up) pending->destination = view;
  pending->copy = way == Way::up ? backend.start_upload(elements, pending->values.get())
                                 : backend.start_download(pending->values.get(), elements);
  pending_ = std::move(pending);
}

Transfer& Transfer::operator=(Transfer&& other) noexcept {
  if (this == &other) return *this;
  const Transfer dropped(std::move(*this));
  pending_ = std::move(other.pending_);
  return *this;
}

Transfer::~Transfer() {
  try {
    if (pending_ && pending_->destination) wait();  // A download just ends, and leaves the kernels' errors in place.
  } catch (const std::exception&) {                 // The device has failed, as its next use will say.
  }
}

bool Transfer::ready() const { return !pending_ || !pending_->copy || pending_->copy->is_done(); }

void Transfer::wait() {
  if (!pending_) return;
  detail::refuse_while_recording("Transfer::wait");
  const std::unique_ptr<detail::PendingTransfer> pending = std::move(pending_);
  if (pending->copy) pending->copy->wait();
  if (pending->destination) return detail::assign(*pending->destination, pending->block);
  execute::raise_faults(Access::buffer(pending->block)->backend);
}

}  // namespace shoal

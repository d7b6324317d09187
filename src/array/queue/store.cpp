#include "array/queue/store.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "array/allocation.hpp"
#include "array/gradient/hooks.hpp"
#include "array/recording.hpp"

namespace shoal::queue {
namespace {

// Never destroyed, since other libraries may hold arrays until after this one's statics are gone.
/// Those with a buffer, whose elements the host may write or look at meanwhile.
auto& on_both_sides() {
  static auto* const stores = new std::unordered_set<Store*>;
  return *stores;
}

auto& on_buffers() {
  static auto* const stores = new std::unordered_map<const detail::Buffer*, Store*>;
  return *stores;
}
std::vector<std::shared_ptr<void>>& former_owners = *new std::vector<std::shared_ptr<void>>;

/// Small blocks of the host's that stores have just given up, and that are still in the cache.
class Spares {
 public:
  runtime::Memory take(std::size_t bytes) {
    for (std::size_t at = count_; at-- > 0;) {
      if (blocks_[at].bytes == bytes) return std::exchange(blocks_[at], blocks_[--count_]);
    }
    return host().allocate(bytes);
  }

  void give(const runtime::Memory& block) {
    constexpr std::size_t most_bytes = 1 << 16;
    if (block.bytes > most_bytes) return host().release(block);
    if (count_ == blocks_.size()) host().release(std::exchange(blocks_[++evicted_ % count_], blocks_[count_ - 1]));
    count_ = std::min(count_ + 1, blocks_.size());
    blocks_[count_ - 1] = block;
  }

 private:
  std::array<runtime::Memory, 32> blocks_{};
  std::size_t count_ = 0, evicted_ = 0;
};
constinit Spares spares;

}  // namespace

runtime::Backend& device() {
  static runtime::Backend& chosen = runtime::default_backend();
  return chosen;
}

bool is_on_gpu() {
  static const bool is_gpu = device().target().is_gpu();
  return is_gpu;
}

runtime::Backend& host() {
  static runtime::Backend& chosen = is_on_gpu() ? runtime::open_backend("cpu") : device();
  return chosen;
}

std::uint64_t fresh_stamp() {
  static std::uint64_t last = 0;
  return ++last;
}

Steps dense_steps(const Shape& shape) {
  Steps steps{};
  std::int64_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; step *= std::max<std::int64_t>(shape[axis], 1)) steps[axis] = step;
  return steps;
}

Store::Store(DType element, const Frame& placed)
    : type(element), frame(placed), cells(cells_of(placed.shape)), recording(detail::now().recording) {}

Store::Store(DType element, const Shape& lengths, void* address, std::shared_ptr<void> owner)
    : Store(element, {lengths}) {
  host_ = {.handle = address, .bytes = rows().bytes, .borrowed = true};
  owner_ = std::move(owner);
  exposures_ = 1;
  is_blank = false;
}

Store* Store::on(const std::shared_ptr<detail::Buffer>& buffer) {
  if (Store* const known = find(*buffer)) return known;
  const ir::Layout& layout = buffer->layout;
  const std::size_t rank = layout.shape.size();
  auto* const store =
      new Store(layout.type, {layout.shape, rank > 1 ? layout.strides[rank - 2] - layout.shape[rank - 1] : 0});
  store->adopt(buffer);
  return store;
}

Store* Store::find(const detail::Buffer& buffer) {
  const auto found = on_buffers().find(&buffer);
  return found != on_buffers().end() ? found->second : nullptr;
}

Store::~Store() {
  if (buffer_) {
    publish();
    on_buffers().erase(buffer_.get());
    on_both_sides().erase(this);
  }
  if (own_.handle != nullptr) is_on_gpu() ? device().release(own_) : spares.give(own_);
  if (host_.handle != nullptr && !host_.borrowed) spares.give(host_);
}

void Store::destroy() {
  std::shared_ptr<void> owner = std::move(owner_);
  delete this;
  if (owner) former_owners.push_back(std::move(owner));
}

void Store::drop_owners() {
  while (!former_owners.empty()) {
    const std::shared_ptr<void> owner = std::move(former_owners.back());
    former_owners.pop_back();
  }
}

bool Store::is_pinned() const { return is_visible() || (buffer_ && buffer_->pinned()); }

runtime::Rows Store::rows() const {
  const auto size =
      static_cast<std::size_t>((frame.padding == 0 ? cells : cells_of(frame.padded())) * ir::size_of(type));
  return {.bytes = size, .pitch = size};
}

std::size_t Store::bytes() const {
  constexpr std::size_t cache_line = 64;  // As in ir::Layout.
  return (std::max<std::size_t>(rows().bytes, 1) + cache_line - 1) / cache_line * cache_line;
}

runtime::Memory& Store::device_memory() {
  if (device_ == nullptr) device_ = &buffer_->memory();
  if (device_->handle == nullptr) *device_ = is_on_gpu() ? device().allocate(bytes()) : spares.take(bytes());
  return *device_;
}

bool Store::is_on_host(bool for_writing) const {
  if (!is_on_gpu()) return true;
  if (host_is_stale_ || is_lent_on_device_) return false;
  return !buffer_ || (!for_writing && buffer_->version() == mirrored_version_);
}

std::byte* Store::on_host(bool for_writing) {
  if (buffer_) detail::refuse_if_varied(*buffer_);
  if (!is_on_gpu()) return static_cast<std::byte*>(host_.borrowed ? host_.handle : device_memory().handle);
  if (host_.handle == nullptr) host_ = spares.take(bytes());
  if (!is_on_host(false) && cells > 0) device().download(host_.handle, device_memory(), rows());
  host_is_stale_ = false;
  device_is_stale_ = device_is_stale_ || for_writing;
  if (buffer_) mirrored_version_ = buffer_->version();
  if (buffer_ && device_is_stale_) on_both_sides().insert(this);
  return static_cast<std::byte*>(host_.handle);
}

runtime::Memory& Store::on_device(bool for_writing) {
  runtime::Memory& memory = device_memory();
  if (!is_on_gpu()) return memory;
  const bool may_have_changed = is_visible() && is_on_host(false);
  if ((device_is_stale_ || may_have_changed) && cells > 0) device().upload(memory, rows(), host_.handle);
  device_is_stale_ = false;
  host_is_stale_ = host_is_stale_ || for_writing;
  if (host_is_stale_ && !is_visible() && host_.handle != nullptr) host().release(std::exchange(host_, {}));
  return memory;
}

void Store::receive(const runtime::Memory& memory) {
  if (device_ == nullptr) device_ = &buffer_->memory();
  if (device_->handle != nullptr) device().release(*device_);
  *device_ = memory;
  device_is_stale_ = false;
  host_is_stale_ = is_on_gpu();
}

void Store::make_blank() {
  receive({});
  is_blank = true;
}

void Store::expose() {
  if (buffer_) on_both_sides().insert(this);
  ++exposures_;
  is_blank = false;
  version_ = 0;
}

void Store::unexpose() noexcept {
  if (buffer_) publish();
  --exposures_;
}

void Store::expose_on_device() {
  if (!std::exchange(is_lent_on_device_, true)) expose();
}

void Store::adopt(std::shared_ptr<detail::Buffer> buffer) {
  on_buffers()[buffer.get()] = this;
  if (is_visible()) on_both_sides().insert(this);
  buffer_ = std::move(buffer);
  host_is_stale_ = is_on_gpu() && (host_is_stale_ || host_.handle == nullptr);
  device_ = nullptr;
  is_blank = false;
}

const std::shared_ptr<detail::Buffer>& Store::buffer() {
  if (buffer_) return buffer_;
  const ir::Layout layout = ir::Layout::dense(type, frame.shape);
  const bool has_memory = own_.handle != nullptr || host_.handle != nullptr;
  if (host_.borrowed && !is_on_gpu()) {
    // Programs may outlive this store, and need the lender's memory as long.
    using Loan = std::pair<std::shared_ptr<void>, std::shared_ptr<detail::Buffer>>;
    std::shared_ptr<Loan> loan;
    detail::outside_recording([&] {
      loan = std::make_shared<Loan>(owner_, detail::borrow_buffer(device(), host_.handle, type, frame.shape, nullptr));
    });
    adopt({loan, loan->second.get()});
  } else if (recording != 0 && recording == detail::now().recording && !has_memory) {
    adopt(std::make_shared<detail::Buffer>(device(), layout, detail::now()));
  } else {
    adopt(std::make_shared<detail::Buffer>(device(), layout, detail::Moment(), on_device(false)));
    own_ = {};
  }
  return buffer_;
}

void Store::mark_written() {
  version_ = 0;
  if (!buffer_) return;
  const bool was_mirrored = buffer_->version() == mirrored_version_;
  detail::mark_write_ahead(*buffer_);
  if (was_mirrored) mirrored_version_ = buffer_->version();
}

std::uint64_t Store::version() {
  if (is_pinned()) return 0;
  if (version_ == 0 || occasion_ != occasion()) set_version(fresh_stamp());
  return version_;
}

void Store::set_version(std::uint64_t version) {
  version_ = version;
  if (version != 0) occasion_ = occasion();
}

// It changes with each of the library's own statements that may have written the store, recorded ones included.
std::uint64_t Store::occasion() const {
  const detail::Moment moment = detail::now();
  const std::array<std::uint64_t, 4> words{buffer_ ? buffer_->version() : 0, moment.recording, moment.loop,
                                           moment.position};
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(words.data()), sizeof words});
}

void Store::publish() noexcept {
  try {
    if (is_on_gpu() && (device_is_stale_ || is_visible())) on_device(false);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the device's next wait reports its failure.
  }
}

void Store::publish_all() {
  std::erase_if(on_both_sides(), [](const Store* store) { return !store->is_visible() && !store->device_is_stale_; });
  for (Store* const store : on_both_sides()) {
    store->publish();
    if (store->is_visible() && !is_on_gpu()) store->buffer_->pin(store->on_host(false), store->bytes());
  }
}

void Store::refresh_visible() {
  for (Store* const store : on_both_sides()) {
    if (store->is_visible() && !store->is_lent_on_device_) store->on_host(false);
  }
}

bool Strided::is_contiguous() const {
  std::int64_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; step *= shape[axis]) {
    if (shape[axis] != 1 && steps[axis] != step) return cells() == 0;
  }
  return true;
}

std::pair<std::int64_t, std::int64_t> Strided::reach() const {
  std::int64_t low = offset, high = offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    (steps[axis] < 0 ? low : high) += steps[axis] * (shape[axis] - 1);
  return {low, high};
}

Strided Strided::transposed() const {
  Strided result = *this;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    result.shape[axis] = shape[shape.size() - 1 - axis];
    result.steps[axis] = steps[shape.size() - 1 - axis];
  }
  return result;
}

}  // namespace shoal::queue

#pragma once

#include <array>
#include <memory>
#include <utility>

#include "ir/op.hpp"
#include "runtime/backend.hpp"

namespace shoal::detail {
struct Buffer;
}

/// Arrays with NumPy's meaning, whose statements are queued. Callers hold a Lock, even to copy or drop a view.
namespace shoal::queue {

/// Strides, in elements.
using Steps = std::array<std::int64_t, max_rank>;

/// Where all stores live: the default device, as it was at the first call.
runtime::Backend& device();
/// Whose memory the prebuilt kernels work on. It is device() unless that is a GPU.
runtime::Backend& host();
bool is_on_gpu();

inline std::int64_t cells_of(const Shape& shape) {
  std::int64_t cells = 1;
  for (const std::int64_t length : shape) cells *= length;
  return cells;
}
Steps dense_steps(const Shape& shape);

/// How the elements of a store lie: in row-major order, and side by side but for the library's padding of long rows.
struct Frame {
  Shape shape;
  std::int64_t padding = 0;

  /// The shape with the padding as cells.
  [[nodiscard]] Shape padded() const {
    Shape all = shape;
    if (padding != 0) all[all.size() - 1] += padding;
    return all;
  }
  [[nodiscard]] Steps steps() const { return dense_steps(padded()); }
  /// Of the element at an offset.
  [[nodiscard]] std::int64_t position_of(std::int64_t offset, std::size_t axis) const {
    return offset / steps()[axis] % padded()[axis];
  }
  friend bool operator==(const Frame&, const Frame&) = default;
};

/// The elements behind an array and its views. It takes memory only when they have to be stored, and deletes itself
/// when no view and no instruction refers to it.
class Store {
 public:
  Store(DType element, const Frame& placed);
  /// On the memory of another library, which `owner` keeps alive.
  Store(DType element, const Shape& lengths, void* address, std::shared_ptr<void> owner);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  /// The one store on an array that the library owns.
  static Store* on(const std::shared_ptr<detail::Buffer>& buffer);
  /// Null if it has none.
  static Store* find(const detail::Buffer& buffer);

  void forget_if_unused() {
    if (views == 0 && uses == 0) destroy();
  }
  /// Lets go of the owners of borrowed memory, which may run any code, and so not while the queue runs.
  static void drop_owners();

  /// Whether anyone can look at it once the queue has run.
  [[nodiscard]] bool is_held() const { return views > 0 || buffer_.use_count() > 1 || is_visible(); }
  /// Whether another library can look at any time.
  [[nodiscard]] bool is_visible() const { return exposures_ > 0; }
  [[nodiscard]] bool is_borrowed() const { return host_.borrowed; }
  [[nodiscard]] bool is_lent_on_device() const { return is_lent_on_device_; }
  /// Whether its memory must stay where it is.
  [[nodiscard]] bool is_pinned() const;
  [[nodiscard]] bool has_buffer() const { return buffer_ != nullptr; }
  /// Whether on_host() would move nothing between devices.
  [[nodiscard]] bool is_on_host(bool for_writing) const;
  [[nodiscard]] std::size_t bytes() const;

  /// The elements as the instructions run so far have left them.
  std::byte* on_host(bool for_writing);
  runtime::Memory& on_device(bool for_writing);
  /// Takes over memory of the device, in place of what was moved out of on_device().
  void receive(const runtime::Memory& memory);
  /// Gives back the memory of one that has never been written.
  void make_blank();

  /// Between these, the address that on_host() gives stays valid and current.
  void expose();
  void unexpose() noexcept;
  /// Tells of the address on the device, for good.
  void expose_on_device();

  /// The same elements as an array of the library's own statements and programs.
  const std::shared_ptr<detail::Buffer>& buffer();
  /// Expressions that were built on buffer() no longer have their values.
  void mark_written();
  /// Equal only for the same contents; 0 if they can change unseen.
  std::uint64_t version();
  /// For a new store whose contents are those of a version, or with 0, for one that is about to change.
  void set_version(std::uint64_t version);
  /// Before and after the library's own work on the buffers.
  static void publish_all();
  static void refresh_visible();

  const DType type;
  Frame frame;  ///< Views need not follow its shape, but compile best if they do.
  const std::int64_t cells;
  const std::uint64_t recording;  ///< In which it was made, or 0.
  int views = 0;
  int uses = 0;    ///< By queued instructions.
  int writes = 0;  ///< Of those.
  bool is_blank = true;
  bool has_been_read = false;

  /// What passes over the queue note. Each has a stamp of its own, and so clears nothing.
  struct Notes {
    std::uint64_t flush = 0;
    std::size_t last_use = 0;
    std::uint64_t stamp = 0;
    int number = 0;
  } notes;

 private:
  ~Store();
  void destroy();
  void adopt(std::shared_ptr<detail::Buffer> buffer);
  runtime::Memory& device_memory();
  void publish() noexcept;
  [[nodiscard]] std::uint64_t occasion() const;
  [[nodiscard]] runtime::Rows rows() const;

  runtime::Memory host_;  // Unused unless it is borrowed, or mirrors a GPU's.
  runtime::Memory own_;
  runtime::Memory* device_ = &own_;  // Or the buffer's; null until that is first needed.
  std::shared_ptr<detail::Buffer> buffer_;
  std::shared_ptr<void> owner_;
  std::uint64_t version_ = 0;
  std::uint64_t occasion_ = 0;  // At which `version_` held.
  std::uint64_t mirrored_version_ = 0;
  int exposures_ = 0;
  bool is_lent_on_device_ = false;
  bool host_is_stale_ = false;
  bool device_is_stale_ = false;
};

std::uint64_t fresh_stamp();

/// Counts as one of a store's views.
class StoreRef {
 public:
  StoreRef() = default;
  explicit StoreRef(Store* store) : store_(store) {
    if (store_ != nullptr) ++store_->views;
  }
  StoreRef(const StoreRef& other) : StoreRef(other.store_) {}
  StoreRef(StoreRef&& other) noexcept : store_(std::exchange(other.store_, nullptr)) {}
  StoreRef& operator=(StoreRef other) noexcept {
    std::swap(store_, other.store_);
    return *this;
  }
  ~StoreRef() {
    if (store_ != nullptr && --store_->views == 0) store_->forget_if_unused();
  }

  [[nodiscard]] Store* get() const { return store_; }
  Store* operator->() const { return store_; }
  Store& operator*() const { return *store_; }

 private:
  Store* store_ = nullptr;
};

/// An array as NumPy has it: element i is `offset + i . steps` of the store.
struct Strided {
  StoreRef store;
  std::int64_t offset = 0;
  Shape shape;
  Steps steps{};

  /// All of a store.
  static Strided of(Store* whole) { return {StoreRef(whole), 0, whole->frame.shape, whole->frame.steps()}; }
  /// With any contents.
  static Strided empty(DType type, const Shape& lengths) { return of(new Store(type, {lengths})); }

  [[nodiscard]] DType type() const { return store->type; }
  [[nodiscard]] std::int64_t cells() const { return cells_of(shape); }
  [[nodiscard]] bool is_contiguous() const;
  /// The lowest and the highest offset of an element; there must be one.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> reach() const;
  [[nodiscard]] Strided transposed() const;
};

}  // namespace shoal::queue

#pragma once

#include <memory>
#include <shoal/view.hpp>
#include <span>

namespace shoal {

namespace detail {
struct PendingTransfer;
std::shared_ptr<void> allocate_pinned(std::size_t count, std::size_t element_bytes, const Device& device);
}  // namespace detail

/// Gives a view the host's values, in row-major order. The host may change them on return.
template <ElementOrDynamic T>
void upload(const View<T>& to, std::span<const detail::OnHost<T>> from) {
  detail::upload(to, from.data(), dtype_of<detail::OnHost<T>>, from.size());
}

/// to_vector() into memory that exists already, which is several times faster for a large array.
template <class T>
void download(std::span<detail::OnHost<T>> to, const View<T>& from) {
  detail::download(to.data(), dtype_of<detail::OnHost<T>>, to.size(), from);
}

/// A copy that goes on while the device runs the kernels queued after it. Until wait() returns, the host must leave
/// the pinned values alone. Dropping a Transfer waits for it, and leaves any error to the next wait.
class [[nodiscard]] Transfer {
 public:
  /// One that is done.
  Transfer() noexcept;
  Transfer(Transfer&&) noexcept;
  Transfer& operator=(Transfer&&) noexcept;
  ~Transfer();

  /// Whether wait() would return at once.
  [[nodiscard]] bool ready() const;
  void wait();

 private:
  template <Element T>
  friend class Pinned;
  enum class Way : std::uint8_t { up, down };
  Transfer(Way way, const detail::AnyView& view, std::shared_ptr<void> values, std::size_t count);

  std::unique_ptr<detail::PendingTransfer> pending_;
};

/// Zeroed host memory that a GPU's bus reaches directly, so copies need no staging and can overlap kernels. It is slow
/// to get and can't be paged out: make a few, and reuse them. It converts to a std::span.
template <Element T>
class Pinned {
 public:
  explicit Pinned(std::size_t count, const Device& device = {})
      : values_(detail::allocate_pinned(count, sizeof(T), device)), count_(count) {}
  Pinned(Pinned&&) noexcept = default;
  Pinned& operator=(Pinned&&) noexcept = default;
  ~Pinned() = default;

  [[nodiscard]] std::size_t size() const { return values_ ? count_ : 0; }
  [[nodiscard]] T* data() { return static_cast<T*>(values_.get()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(values_.get()); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size(); }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

  /// `to` takes these values, in row-major order, at wait(). Statements before that see its old ones.
  Transfer start_upload(const View<T>& to) const { return {Transfer::Way::up, to, values_, size()}; }
  /// Fetches the values that `from` has now. Later statements may write it at once.
  Transfer start_download(const View<const T>& from) { return {Transfer::Way::down, from, values_, size()}; }

 private:
  std::shared_ptr<void> values_;
  std::size_t count_;
};

}  // namespace shoal

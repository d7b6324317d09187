#pragma once

#include <shoal/transfer.hpp>
#include <span>
#include <utility>

namespace shoal {

namespace detail {
struct ArrayFactory;
}

/// A row-major array on one device. It has no copy constructor: say copy(), or take a View.
template <ElementOrDynamic T>
class Array : public View<T> {
 public:
  /// Holds nothing until an array is moved into it.
  Array() = default;
  Array(const Array&) = delete;
  Array(Array&&) noexcept = default;
  /// Takes over an array of any type.
  template <Element Typed>
  requires std::same_as<T, Dynamic>
  explicit Array(Array<Typed>&& array) : View<T>(static_cast<detail::AnyView&&>(array)) {}
  ~Array() = default;

  Array& operator=(const detail::Source& source) {
    View<T>::operator=(source);
    return *this;
  }
  Array& operator=(const Array& source) {  // NOLINT(bugprone-unhandled-self-assignment): a statement like any other.
    View<T>::operator=(source);
    return *this;
  }
  /// Copies the elements like any assignment. But it takes `source` over if it holds nothing yet, or if a Program uses
  /// `source`: so a struct of arrays and their programs can be moved.
  Array& operator=(Array&& source) noexcept(false) {  // NOLINT(performance-noexcept-move-constructor,bugprone-*)
    if (!this->take_over(source)) View<T>::operator=(source);
    return *this;
  }
  void operator+=(const detail::Source& source) { View<T>::operator+=(source); }
  void operator-=(const detail::Source& source) { View<T>::operator-=(source); }
  void operator*=(const detail::Source& source) { View<T>::operator*=(source); }
  void operator/=(const detail::Source& source) { View<T>::operator/=(source); }

  template <class... Subscripts>
  View<T> operator()(const Subscripts&... subscripts) {
    return View<T>::operator()(subscripts...);
  }
  template <class... Subscripts>
  View<const T> operator()(const Subscripts&... subscripts) const {
    return View<T>::operator()(subscripts...);
  }

  /// Replaces the elements with the host's, given in row-major order.
  void upload(std::span<const detail::OnHost<T>> values) { shoal::upload(*this, values); }

  /// Sets what messages and reports call the array: `auto eta = zeros<float>({n}).named("eta")`.
  Array& named(const std::string& name) & {
    this->rename(name);
    return *this;
  }
  Array named(const std::string& name) && { return std::move(named(name)); }

 private:
  friend detail::ArrayFactory;
  explicit Array(detail::AnyView&& view) : View<T>(std::move(view)) {}
};

namespace detail {

struct ArrayFactory {
  template <ElementOrDynamic T>
  static Array<T> adopt(AnyView&& view) {
    return Array<T>(std::move(view));
  }
  template <Element T>
  static Array<T> allocate(const Shape& shape, const Device& device) {
    return adopt<T>(Array<T>::allocate(dtype_of<T>, shape, device));
  }
  template <ElementOrDynamic T>
  static Array<T> zeros(const Shape& shape, DType type, const Device& device) {
    auto array = adopt<T>(Array<T>::allocate(type, shape, device));
    array.fill_zero();
    return array;
  }
  template <Element T>
  static Array<T> uniform(const Shape& shape, std::uint64_t seed, const Device& device) {
    auto array = allocate<T>(shape, device);
    array.fill_uniform(seed);
    return array;
  }
  template <Element T>
  static Array<T> from_memory(const void* values, std::size_t count, const Shape& shape, const Device& device) {
    auto array = allocate<T>(shape, device);
    array.write(values, count);
    return array;
  }
  template <Element T>
  static Array<T> borrow(T* address, const Shape& shape, const Shape* strides, const Device& device) {
    return adopt<T>(Array<T>::borrow(address, dtype_of<T>, shape, strides, device));
  }
};

}  // namespace detail

/// Each of these makes an array on the device given last, or on the default one.
template <Element T>
Array<T> zeros(const Shape& shape, const Device& device = {}) {
  return detail::ArrayFactory::zeros<T>(shape, dtype_of<T>, device);
}

inline Array<Dynamic> zeros(const Shape& shape, DType type, const Device& device = {}) {
  return detail::ArrayFactory::zeros<Dynamic>(shape, type, device);
}

template <Element T>
Array<T> full(const Shape& shape, T value, const Device& device = {}) {
  auto array = detail::ArrayFactory::allocate<T>(shape, device);
  array = value;
  return array;
}

/// Random numbers in [0, 1), the same on every device.
template <std::floating_point T>
Array<T> uniform(const Shape& shape, std::uint64_t seed, const Device& device = {}) {
  return detail::ArrayFactory::uniform<T>(shape, seed, device);
}

/// `values` are in row-major order.
template <Element T>
Array<T> from_vector(const std::vector<T>& values, const Shape& shape, const Device& device = {}) {
  if constexpr (std::same_as<T, bool>) {
    const std::vector<unsigned char> bytes(values.begin(), values.end());
    return detail::ArrayFactory::from_memory<T>(bytes.data(), bytes.size(), shape, device);
  } else {
    return detail::ArrayFactory::from_memory<T>(values.data(), values.size(), shape, device);
  }
}

/// Borrows dense memory, which must outlive the array and its queued work. It is current after synchronize().
template <Element T>
Array<T> wrap(T* address, const Shape& shape, const Device& device = {}) {
  return detail::ArrayFactory::borrow(address, shape, nullptr, device);
}

/// The same with strides, counted in elements.
template <Element T>
Array<T> wrap(T* address, const Shape& shape, const Shape& strides, const Device& device = {}) {
  return detail::ArrayFactory::borrow(address, shape, &strides, device);
}

// NOLINTBEGIN(bugprone-exception-escape): a swap is a statement, and can be refused like any other.

/// Exchanges contents, as views and programs see too. Whole arrays that Shoal owns do so in constant time.
template <ElementOrDynamic T>
void swap(const View<T>& a, const View<T>& b) {
  a.exchange(b);
}
template <ElementOrDynamic T>
void swap(View<T>& a, View<T>& b) {
  swap(std::as_const(a), std::as_const(b));
}
template <ElementOrDynamic T>
void swap(Array<T>& a, Array<T>& b) {
  swap(static_cast<const View<T>&>(a), static_cast<const View<T>&>(b));
}

// NOLINTEND(bugprone-exception-escape)

template <class T>
Array<std::remove_const_t<T>> View<T>::to(const Device& device) const {
  return detail::ArrayFactory::adopt<Value>(copy_to(device));
}

template <class T>
Array<std::remove_const_t<T>> View<T>::copy() const {
  return to(device());
}

}  // namespace shoal

// The general std::swap moves handles about, which views and recorded programs would not see.
namespace std {
using shoal::swap;  // NOLINT(bugprone-std-namespace-modification)
}

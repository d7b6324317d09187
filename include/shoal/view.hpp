#pragma once

#include <shoal/math.hpp>
#include <string>

namespace shoal {

namespace detail {

struct Buffer;

/// How one axis of a buffer is indexed: start + step * (the view's position along `axis`, or `subscript`).
struct Pick {
  std::int64_t start = 0;
  std::int64_t step = 0;
  std::int64_t length = 0;  ///< The subscript must lie below this.
  std::shared_ptr<const Node> subscript;
  int axis = -1;
};

/// A part of an array or of an expression.
struct Selection {
  Shape shape;
  std::array<Pick, max_rank> picks;
  int gather_axis = 0;  ///< The axes of `shape` over which arrays of subscripts run.
  int gather_rank = 0;
};

/// The right side of a statement, with the place where it was written.
struct Source {
  template <class Value>
  requires std::convertible_to<const Value&, Expr> Source(const Value& source, const char* in = __builtin_FILE(),
                                                          int at = __builtin_LINE())
      : value(source), file(in), line(at) {}

  Expr value;
  const char* file;
  int line;
};

/// A view of any element type.
class AnyView {
 public:
  /// False for an Array that holds nothing yet, or was moved from.
  [[nodiscard]] bool has_value() const { return buffer_ != nullptr; }
  [[nodiscard]] const Shape& shape() const { return selection_.shape; }
  [[nodiscard]] int rank() const { return shape().rank(); }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return shape().count(); }
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Device device() const;
  /// What messages and reports call the array.
  [[nodiscard]] std::string name() const;
  /// The only element, once the device has computed it.
  [[nodiscard]] double item() const;
  /// In elements. Rows that Shoal owns may be padded.
  [[nodiscard]] Shape strides() const;

 protected:
  friend Access;

  static AnyView allocate(DType type, const Shape& shape, const Device& device);
  static AnyView borrow(void* address, DType type, const Shape& shape, const Shape* strides, const Device& device);

  /// False if the elements are to be copied instead.
  bool take_over(AnyView& source);
  [[nodiscard]] AnyView select(std::initializer_list<Subscript> subscripts) const;
  [[nodiscard]] AnyView select_along(int axis, const Subscript& subscript) const;
  /// The same view, which must be of this type.
  [[nodiscard]] AnyView of_type(DType type) const;
  [[nodiscard]] AnyView inner(std::int64_t width) const;
  [[nodiscard]] AnyView transposed() const;
  [[nodiscard]] AnyView copy_to(const Device& device) const;
  [[nodiscard]] void* hand_out() const;
  void rename(const std::string& name) const;

  void assign(const Expr& value, const char* file, int line) const;
  void accumulate(const Source& source) const;
  void exchange(const AnyView& other) const;
  void fill_zero() const;
  void fill_uniform(std::uint64_t seed) const;
  void read(void* to, std::size_t count) const;
  void write(const void* from, std::size_t count) const;

 private:
  std::shared_ptr<Buffer> buffer_;
  Selection selection_;
};

/// The type in which the host gives and takes the elements.
template <class T>
using OnHost = std::conditional_t<std::same_as<const T, const Dynamic>, double, std::remove_const_t<T>>;

/// These two convert, as an assignment does, if the host's type is not the array's.
void upload(const AnyView& to, const void* from, DType given, std::size_t count);
void download(void* to, DType wanted, std::size_t count, const AnyView& from);
/// Readies new host memory for a fast first write.
void populate(void* block, std::size_t bytes);

}  // namespace detail

template <ElementOrDynamic T>
class Array;

/// A live window on an array, which keeps the array's memory alive. Copying a View copies no elements, but
/// assigning to one writes them. A View<const T> can't be written. Any view converts to a View<Dynamic>,
/// whose elements pass to and from the host as doubles.
template <class T>
class View : public detail::AnyView {
  using Value = std::remove_const_t<T>;
  static constexpr bool writable = !std::is_const_v<T>;
  static constexpr bool is_dynamic = std::same_as<Value, Dynamic>;

 public:
  View(const View&) = default;
  View(View&&) noexcept = default;
  ~View() = default;
  template <class Writable>
  requires(!writable && std::same_as<Writable, Value>) View(const View<Writable>& view) : AnyView(view) {}
  template <class Typed>
  requires(is_dynamic&& Element<std::remove_const_t<Typed>> && !(writable && std::is_const_v<Typed>))
      View(const View<Typed>& view)
      : AnyView(view) {}

  // A view is a handle, like std::span: these write through it, and leave the handle as it is.
  // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
  const View& operator=(const View& source) const requires writable {
    assign(source, nullptr, 0);
    return *this;
  }
  template <class Typed>
  const View& operator=(const View<Typed>& source) const requires(writable&& is_dynamic) {
    assign(source, nullptr, 0);
    return *this;
  }
  const View& operator=(const detail::Source& source) const requires writable {
    assign(source.value, source.file, source.line);
    return *this;
  }
  // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
  void operator+=(const detail::Source& s) const requires writable { assign(*this + s.value, s.file, s.line); }
  void operator-=(const detail::Source& s) const requires writable { assign(*this - s.value, s.file, s.line); }
  void operator*=(const detail::Source& s) const requires writable { assign(*this * s.value, s.file, s.line); }
  void operator/=(const detail::Source& s) const requires writable { assign(*this / s.value, s.file, s.line); }

  /// Takes a Range, an integer, an Index or an array of positions for each leading axis, and new_axis anywhere.
  template <class... Subscripts>
  View operator()(const Subscripts&... subscripts) const {
    return View(select({detail::Subscript(subscripts)...}));
  }

  /// The same view with its type stated, which must be the one that it has.
  template <Element Typed>
  [[nodiscard]] auto as() const {
    return View<std::conditional_t<writable, Typed, const Typed>>(of_type(dtype_of<Typed>));
  }

  /// One element, once the device has computed it.
  template <std::integral... Positions>
  [[nodiscard]] detail::OnHost<T> at(Positions... positions) const {
    detail::OnHost<T> value{};
    detail::download(&value, dtype_of<detail::OnHost<T>>, 1, (*this)(positions...));
    return value;
  }
  /// The elements in row-major order, once the device has computed them.
  [[nodiscard]] std::vector<detail::OnHost<T>> to_vector() const;
  /// These two give a new array with the same elements.
  [[nodiscard]] Array<Value> to(const Device& device) const;
  [[nodiscard]] Array<Value> copy() const;
  /// The address of the first element on its device. From then on the array stays there, so swap() copies it.
  [[nodiscard]] T* data() const requires(!is_dynamic) { return static_cast<T*>(hand_out()); }

 protected:
  View() = default;
  explicit View(AnyView&& view) : AnyView(std::move(view)) {}

 private:
  template <class U>
  friend class View;
  template <class U>
  friend View<U> slice_axis(const View<U>&, int, const detail::Subscript&);
  template <class U>
  friend View<U> interior(const View<U>&, std::int64_t);
  template <class U>
  friend View<U> transpose(const View<U>&);
  template <ElementOrDynamic U>
  friend void swap(const View<U>&, const View<U>&);  // NOLINT(bugprone-exception-escape)
  template <ElementOrDynamic U>
  friend void scatter_add(const View<U>&, const detail::Source&);
};

/// As for an Expr, but these stay views, which can be written.
template <class T>
View<T> slice_axis(const View<T>& a, int axis, const detail::Subscript& subscript) {
  return View<T>(a.select_along(axis, subscript));
}
template <class T>
View<T> expand_dims(const View<T>& a, int axis) {
  return slice_axis(a, axis, new_axis);
}
template <class T>
View<T> interior(const View<T>& a, std::int64_t width) {
  return View<T>(a.inner(width));
}
template <class T>
View<T> interior(const View<T>& a) {
  return interior(a, 1);
}
template <class T>
View<T> transpose(const View<T>& a) {
  return View<T>(a.transposed());
}

/// target += value, where several values may land on one element: `scatter_add(counts(bin(i)), 1)`.
template <ElementOrDynamic T>
void scatter_add(const View<T>& target, const detail::Source& value) {
  target.accumulate(value);
}
/// The same along the first axis: `scatter_add(counts, bins, 1)`.
template <ElementOrDynamic T>
void scatter_add(const View<T>& target, const Index& positions, const detail::Source& values) {
  scatter_add(target(positions), values);
}

template <class T>
std::vector<detail::OnHost<T>> View<T>::to_vector() const {
  const auto count = static_cast<std::size_t>(size());
  std::vector<std::conditional_t<std::same_as<Value, bool>, unsigned char, detail::OnHost<T>>> values;
  values.reserve(count);
  detail::populate(values.data(), count * sizeof(values[0]));
  values.resize(count);
  detail::download(values.data(), dtype_of<detail::OnHost<T>>, count, *this);
  if constexpr (std::same_as<Value, bool>) {
    return {values.begin(), values.end()};
  } else {
    return values;
  }
}

}  // namespace shoal

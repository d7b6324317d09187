#pragma once

#include <memory>
#include <shoal/shoal.hpp>
#include <string>
#include <variant>
#include <vector>

/// Expressions and views whose type and rank are chosen at run time, each with the C++ that would build it.
namespace shoal::test {

struct Subscript;
using Subscripts = std::vector<Subscript>;

struct Term {
  Term(Expr expression, std::string source) : value(std::move(expression)), text(std::move(source)) {}
  Term(double number);
  Term(std::int64_t number);
  Term(int number) : Term(std::int64_t{number}) {}

  [[nodiscard]] const Shape& shape() const { return value.shape(); }
  [[nodiscard]] bool is_boolean() const { return value.dtype() == DType::boolean; }
  [[nodiscard]] bool is_floating() const { return value.dtype() >= DType::float32; }
  Term operator()(const Subscripts& subscripts) const;

  Expr value;
  std::string text;
};

struct Subscript {
  Subscript(const Range& positions);
  Subscript(std::int64_t position) : value(position), text(std::to_string(position)) {}
  Subscript(int position) : Subscript(std::int64_t{position}) {}
  Subscript(const Term& position) : value(position.value), text(position.text) {}

  detail::Subscript value;
  std::string text;
};

/// Something that can be written. Assigning one Place to another writes nothing.
struct Place {
  using Typed = std::variant<View<bool>, View<std::int32_t>, View<std::int64_t>, View<float>, View<double>>;

  template <class T>
  Place(const View<T>& typed, std::string source, int block)
      : view(std::make_shared<const Typed>(typed)), text(std::move(source)), memory(block) {}

  [[nodiscard]] Term term() const;
  operator Term() const { return term(); }
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int rank() const { return shape().rank(); }
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Place transposed() const;
  Place operator()(const Subscripts& subscripts) const;

  std::shared_ptr<const Typed> view;
  std::string text;
  int memory;  ///< Equal for places that may overlap.
};

const char* type_name(DType type);
std::string to_text(const Range& given);
std::string to_text(const Shape& shape);

/// An operator or a function of math.hpp, by its name.
Term call(const std::string& name, const Term& a);
Term call(const std::string& name, const Term& a, const Term& b);
Term call(const std::string& name, const Term& a, const Term& b, const Term& c);
/// A reduction, or a boundary other than padded.
Term call_along(const std::string& name, const Term& a, int axis);
Term padded(const Term& a, const Term& value, int axis);
Term shift(const Term& a, int axis, std::int64_t distance);
Term concatenate(const std::vector<Term>& pieces, int axis);
Term cast(const Term& a, DType type);

inline Term operator+(const Term& a, const Term& b) { return call("+", a, b); }
inline Term operator-(const Term& a, const Term& b) { return call("-", a, b); }
inline Term operator*(const Term& a, const Term& b) { return call("*", a, b); }
inline Term operator%(const Term& a, const Term& b) { return call("%", a, b); }

}  // namespace shoal::test

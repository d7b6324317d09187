#include "generators/term.hpp"

#include <fmt/core.h>

#include <cctype>
#include <map>

namespace shoal::test {
namespace {

template <class Indexed>
auto subscripted(const Indexed& a, const Subscripts& s) -> decltype(a(all)) {
  switch (s.size()) {
    case 0: return a;
    case 1: return a(s[0].value);
    case 2: return a(s[0].value, s[1].value);
    case 3: return a(s[0].value, s[1].value, s[2].value);
    case 4: return a(s[0].value, s[1].value, s[2].value, s[3].value);
    default: return a(s[0].value, s[1].value, s[2].value, s[3].value, s[4].value);
  }
}

std::string to_text(const Subscripts& subscripts) {
  std::string text;
  for (const Subscript& subscript : subscripts) text += (text.empty() ? "(" : ", ") + subscript.text;
  return text.empty() ? text : text + ")";
}

bool is_operator(const std::string& name) { return std::isalpha(static_cast<unsigned char>(name[0])) == 0; }

}  // namespace

Term::Term(double number) : value(number), text(fmt::format("{}", number)) {
  if (text.find_first_of(".en") == std::string::npos) text += ".0";
}

Term::Term(std::int64_t number) : value(number), text(std::to_string(number)) {}

Term Term::operator()(const Subscripts& subscripts) const {
  return {subscripted(value, subscripts), text + to_text(subscripts)};
}

Subscript::Subscript(const Range& positions) : value(positions), text(to_text(positions)) {}

Term Place::term() const {
  return {std::visit([](const auto& typed) { return Expr(typed); }, *view), text};
}

const Shape& Place::shape() const {
  return std::visit([](const auto& typed) -> const Shape& { return typed.shape(); }, *view);
}

DType Place::dtype() const { return static_cast<DType>(view->index()); }

Place Place::transposed() const {
  return std::visit([&](const auto& typed) { return Place(transpose(typed), "transpose(" + text + ")", memory); },
                    *view);
}

Place Place::operator()(const Subscripts& subscripts) const {
  return std::visit(
      [&](const auto& typed) { return Place(subscripted(typed, subscripts), text + to_text(subscripts), memory); },
      *view);
}

const char* type_name(DType type) {
  static constexpr std::array names{"bool", "int32_t", "int64_t", "float", "double"};
  return names.at(static_cast<std::size_t>(type));
}

std::string to_text(const Range& given) {
  const detail::RangeParts positions = detail::parts_of(given);
  std::string text = "all";
  if (positions.start && positions.stop) {
    text = positions.step == 1 ? fmt::format("range({}, {})", *positions.start, *positions.stop)
                               : fmt::format("range({}, {}, {})", *positions.start, *positions.stop, positions.step);
  } else if (positions.start) {
    text = fmt::format("from({})", *positions.start);
  } else if (positions.stop) {
    text = fmt::format("upto({})", *positions.stop);
  }
  return positions.backwards ? "reversed(" + text + ")" : text;
}

std::string to_text(const Shape& shape) {
  std::string text;
  for (const std::int64_t length : shape) text += (text.empty() ? "" : ", ") + std::to_string(length);
  return "{" + text + "}";
}

Term call(const std::string& name, const Term& a) {
  static const std::map<std::string, Expr (*)(const Expr&)> functions{{"-", shoal::operator- },
                                                                       {"!", shoal::operator!},
                                                                        {"~", shoal::operator~},
                                                                         {"abs", shoal::abs},
                                                                         {"square", shoal::square},
                                                                         {"sqrt", shoal::sqrt},
                                                                         {"floor", shoal::floor},
                                                                         {"ceil", shoal::ceil},
                                                                         {"isnan", shoal::isnan},
                                                                         {"isfinite", shoal::isfinite},
                                                                         {"sum", shoal::sum},
                                                                         {"mean", shoal::mean},
                                                                         {"amin", shoal::amin},
                                                                         {"amax", shoal::amax},
                                                                         {"periodic", shoal::periodic},
                                                                         {"clamped", shoal::clamped},
                                                                         {"mirrored", shoal::mirrored},
                                                                         {"transpose", shoal::transpose}};
  const std::string text = name + "(" + a.text + ")";
  return {functions.at(name)(a.value), is_operator(name) ? "(" + text + ")" : text};
}

Term call(const std::string& name, const Term& a, const Term& b) {
  static const std::map<std::string, Expr (*)(const Expr&, const Expr&)> functions{
      {"+", shoal::operator+ },
       {"-", shoal::operator- },
        {"*", shoal::operator* },
         {"/", shoal::operator/ },
          {"%", shoal::operator% },
           {"==", shoal::operator== },
            {"!=", shoal::operator!= },
             {"<", shoal::operator<},
              {"<=", shoal::operator<= },
               {">", shoal::operator> },
                {">=", shoal::operator>= },
                 {"&&", shoal::operator&& },
                  {"||", shoal::operator|| },
                   {"&", shoal::operator& },
                    {"|", shoal::operator| },
                     {"^", shoal::operator^ },
                      {"min", shoal::min},
                      {"max", shoal::max},
                      {"padded", shoal::padded},
                      {"floor_div", shoal::floor_div}};
  return {functions.at(name)(a.value, b.value), is_operator(name) ? fmt::format("({} {} {})", a.text, name, b.text)
                                                                  : fmt::format("{}({}, {})", name, a.text, b.text)};
}

Term call(const std::string& name, const Term& a, const Term& b, const Term& c) {
  static const std::map<std::string, Expr (*)(const Expr&, const Expr&, const Expr&)> functions{{"where", shoal::where},
                                                                                                {"fma", shoal::fma}};
  return {functions.at(name)(a.value, b.value, c.value), fmt::format("{}({}, {}, {})", name, a.text, b.text, c.text)};
}

Term call_along(const std::string& name, const Term& a, int axis) {
  static const std::map<std::string, Expr (*)(const Expr&, int)> functions{
      {"sum", shoal::sum},           {"mean", shoal::mean},       {"amin", shoal::amin},        {"amax", shoal::amax},
      {"periodic", shoal::periodic}, {"clamped", shoal::clamped}, {"mirrored", shoal::mirrored}};
  return {functions.at(name)(a.value, axis), fmt::format("{}({}, {})", name, a.text, axis)};
}

Term padded(const Term& a, const Term& value, int axis) {
  return {shoal::padded(a.value, value.value, axis), fmt::format("padded({}, {}, {})", a.text, value.text, axis)};
}

Term shift(const Term& a, int axis, std::int64_t distance) {
  return {shoal::shift(a.value, axis, distance), fmt::format("shift({}, {}, {})", a.text, axis, distance)};
}

Term concatenate(const std::vector<Term>& pieces, int axis) {
  std::vector<Expr> values;
  std::string listed;
  for (const Term& piece : pieces) {
    values.push_back(piece.value);
    listed += (listed.empty() ? "" : ", ") + piece.text;
  }
  return {shoal::concatenate(values, axis), fmt::format("concatenate({{{}}}, {})", listed, axis)};
}

Term cast(const Term& a, DType type) {
  return {shoal::cast(a.value, type), fmt::format("cast<{}>({})", type_name(type), a.text)};
}

}  // namespace shoal::test

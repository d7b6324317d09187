#include "generators/differentiable.hpp"

#include <array>
#include <utility>

namespace shoal::test {
namespace {

using Dual = RandomFunction::Dual;

constexpr std::int64_t points = 20, trace_rows = 7;

Term operator/(const Term& a, const Term& b) { return call("/", a, b); }
Term where(const Term& test, const Term& a, const Term& b) { return call("where", test, a, b); }
Term named(const std::string& name, const Expr& value, const Term& a) { return {value, name + "(" + a.text + ")"}; }

template <class Linear>
Dual both(const Dual& a, const Linear& linear) {
  return {linear(a.value), linear(a.tangent)};
}

Dual read(const RandomFunction::Variable& variable, const Subscripts& where = {}) {
  return {variable.value(where), variable.tangent(where)};
}

Dual operator+(const Dual& a, const Dual& b) { return {a.value + b.value, a.tangent + b.tangent}; }
Dual operator*(const Dual& a, const Dual& b) { return {a.value * b.value, a.tangent * b.value + a.value * b.tangent}; }
Dual constant(const Term& value) { return {value, 0.0 * value}; }

/// Between -1 and 1, so that no loop overflows.
Dual bounded(const Dual& a) {
  const Term below = 1.0 + call("square", a.value);
  return {2.0 * a.value / below, 2.0 * a.tangent * (2.0 - below) / (below * below)};
}

Dual spread(const Dual& a, const Shape& shape) {
  return both(a, [&](const Term& it) { return named("spread", broadcast_to(it.value, shape), it); });
}

/// A function on (0, 1), with its derivative.
struct Smooth {
  const char* name;
  Expr (*value)(const Expr&);
  Expr (*slope)(const Expr&);
};

constexpr std::array<Smooth, 12> smooth_functions{{
    {"sqrt", shoal::sqrt, [](const Expr& x) { return 0.5 / sqrt(x); }},
    {"exp", shoal::exp, shoal::exp},
    {"log", shoal::log, [](const Expr& x) { return 1 / x; }},
    {"sin", shoal::sin, shoal::cos},
    {"cos", shoal::cos, [](const Expr& x) { return -sin(x); }},
    {"tan", shoal::tan, [](const Expr& x) { return 1 / square(cos(x)); }},
    {"asin", shoal::asin, [](const Expr& x) { return 1 / sqrt(1 - x * x); }},
    {"acos", shoal::acos, [](const Expr& x) { return -1 / sqrt(1 - x * x); }},
    {"atan", shoal::atan, [](const Expr& x) { return 1 / (1 + x * x); }},
    {"sinh", shoal::sinh, shoal::cosh},
    {"cosh", shoal::cosh, shoal::sinh},
    {"tanh", shoal::tanh, [](const Expr& x) { return 1 / square(cosh(x)); }},
}};

Dual positive(const Dual& a) { return constant(0.5) + constant(0.3) * bounded(a); }

}  // namespace

RandomFunction::RandomFunction(Script& script, Tangents tangents, double distance, const Options& options)
    : script_(script), dice_(script.dice), tangents_(tangents) {
  shape_ = dice_.pick<Shape>({{13}, {70}, {5, 6}, {8, 9}, {3, 24}, {4, 4, 5}});
  grids_ = static_cast<int>(dice_.between(2, 3));
  for (int made = 0; made < grids_; ++made) add_variable("u", shape_);
  Shape with_components{2};
  for (const std::int64_t length : shape_) with_components.push_back(length);
  components_.emplace(add_variable("f", with_components));
  profile_.emplace(add_variable("profile", {shape_[shape_.size() - 1]}));
  scalar_.emplace(add_variable("s", {}));
  trace_.emplace(add_variable("trace", {trace_rows, points}));
  for (const std::int64_t length : shape_) {
    std::vector<std::int64_t> positions(points);
    for (std::int64_t& position : positions) position = dice_.between(0, length - 1);
    positions_.push_back(script_.positions(positions));
  }
  param_direction = dice_.chance(0.5) ? dice_.real(-1, 1) : 0;
  param = dice_.real(-1, 1) + distance * param_direction;
  for (const Variable& variable : variables) {
    if (distance != 0) script_.assign(variable.value, variable.value + distance * variable.tangent);
  }

  runs_program_ = dice_.chance(0.3);
  if (!runs_program_) return;
  has_steps_ = true;
  program_ = script_.compile([&] { statements(1); }, options);
}

RandomFunction::Variable RandomFunction::add_variable(const std::string& stem, const Shape& shape) {
  const Variable made{script_.array(stem, DType::float64, shape, Values::ordinary),
                      script_.array("d_" + stem, DType::float64, shape, Values::ordinary),
                      variables.empty() || dice_.chance(0.5)};
  if (!made.is_listed) script_.assign(made.tangent, 0.0);
  return variables.emplace_back(made);
}

Subscripts RandomFunction::along(int axis, const Subscript& subscript) const {
  Subscripts subscripts(shape_.size(), all);
  subscripts[static_cast<std::size_t>(axis)] = subscript;
  return subscripts;
}

Subscripts RandomFunction::at_points() {
  Subscripts subscripts;
  for (const Place& positions : positions_) subscripts.emplace_back(positions.term());
  return subscripts;
}

Dual RandomFunction::number() {
  switch (dice_.below(4)) {
    case 0: return {Term(param, "param"), param_direction};
    case 1: return read(*scalar_);
    default: return constant(dice_.pick({0.5, -0.3, 1.0, -1.0, 0.7, 0.25}));
  }
}

/// Through a boundary.
Dual RandomFunction::neighbour(const Dual& a) {
  const int axis = dice_.below(shape_.rank());
  const std::int64_t distance = dice_.pick({-2, -1, -1, 1, 1, 2, 7});
  const std::string kind = dice_.pick({"periodic", "clamped", "mirrored", "padded"});
  if (kind != "padded")
    return both(a, [&](const Term& it) { return shift(call_along(kind, it, axis), axis, distance); });
  const Dual padding = number();
  return {shift(padded(a.value, padding.value, axis), axis, distance),
          shift(padded(a.tangent, padding.tangent, axis), axis, distance)};
}

Dual RandomFunction::rearranged(const Dual& a) {
  const int axis = dice_.below(shape_.rank());
  const std::int64_t length = shape_[static_cast<std::size_t>(axis)], cut = dice_.between(1, length - 1);
  const int kind = dice_.below(5);
  return both(a, [&](const Term& it) {
    const auto part = [&](const Range& positions) { return it(along(axis, positions)); };
    switch (kind) {
      case 0: return part(reversed(all));
      case 1: return concatenate({part(from(cut)), part(upto(cut))}, axis);
      case 2: return concatenate({part(range(1, length, 2)), part(range(0, length, 2))}, axis);
      case 3: return named("reshaped_transpose", reshape(transpose(it.value), shape_), it);
      default: return named("spread", broadcast_to(part(range(cut, cut + 1)).value, shape_), part(range(cut, cut + 1)));
    }
  });
}

/// It broadcasts to the grid.
Dual RandomFunction::reduced(const Dual& a) {
  const bool is_whole = dice_.chance(0.5);
  const auto fold = [&](const std::string& name, const Term& it) {
    return is_whole ? call(name, it) : call_along(name, it, 0);
  };
  if (dice_.chance(0.6)) return both(a, [&](const Term& it) { return fold("mean", it); });
  const Term extreme = fold(dice_.pick({"amin", "amax"}), a.value), ties = call("==", a.value, extreme);
  return {extreme, fold("sum", where(ties, a.tangent, 0.0)) / fold("sum", cast(ties, DType::float64))};
}

Dual RandomFunction::unary(const Dual& a) {
  switch (dice_.below(4)) {
    case 0: return both(a, [](const Term& it) { return call("-", it); });
    case 1: {
      const Dual moved = a + constant(0.013);
      return {call("abs", moved.value), where(call("<", moved.value, 0.0), call("-", a.tangent), a.tangent)};
    }
    default: break;
  }
  const Smooth& function = smooth_functions[static_cast<std::size_t>(dice_.below(smooth_functions.size()))];
  const Dual x = positive(a);
  return {named(function.name, function.value(x.value.value), x.value),
          Term(function.slope(x.value.value), "") * x.tangent};
}

Dual RandomFunction::binary(const Dual& a, const Dual& b) {
  const Term &x = a.value, &y = b.value;
  switch (dice_.below(12)) {
    case 0: {
      const Dual c = positive(b);
      return {x / c.value, (a.tangent - x / c.value * c.tangent) / c.value};
    }
    case 1: {
      const bool is_min = dice_.chance(0.5);
      const Term taken = where(call(is_min ? "<" : ">", x, y), a.tangent, b.tangent);
      return {call(is_min ? "min" : "max", x, y), where(call("==", x, y), 0.5 * (a.tangent + b.tangent), taken)};
    }
    case 2: {
      const Term test = call("<", any_grid().value, 0.123);
      return {where(test, x, y), where(test, a.tangent, b.tangent)};
    }
    case 3: {
      const Dual c = positive(a), e = bounded(b);
      const Expr power = pow(c.value.value, e.value.value);
      return {{power, "pow(" + c.value.text + ", " + e.value.text + ")"},
              Term(power, "") * (e.tangent * Term(log(c.value.value), "") + e.value * c.tangent / c.value)};
    }
    case 4: {
      const Dual c = positive(b);
      return {{atan2(x.value, c.value.value), "atan2(" + x.text + ", " + c.value.text + ")"},
              (a.tangent * c.value - x * c.tangent) / (x * x + c.value * c.value)};
    }
    case 5:
    case 6: return {x - y, a.tangent - b.tangent};
    case 7:
    case 8: return a + b;
    default: return a * b;
  }
}

Dual RandomFunction::operand(int depth) {
  if (depth == 0 || dice_.chance(0.1)) {
    switch (dice_.below(10)) {
      case 0: return number();
      case 1: return read(*profile_);
      case 2: return read(*components_, {dice_.below(2)});
      default: return read(any_grid());
    }
  }
  switch (dice_.below(14)) {
    case 0: return unary(operand(depth - 1));
    case 1: return rearranged(on_grid(depth - 1));
    case 2: return reduced(on_grid(depth - 1));
    case 3:
    case 4:
    case 5: return neighbour(on_grid(depth - 1));
    case 6:
    case 7: {  // The difference of a flux.
      const Dual flux = on_grid(depth - 1);
      return binary(flux, neighbour(flux));
    }
    default: {
      const Dual first = operand(depth - 1);
      return binary(first, operand(depth - 1));
    }
  }
}

Dual RandomFunction::on_grid(int depth) {
  const Dual a = operand(depth);
  return a.value.shape() == shape_ ? a : spread(a, shape_);
}

void RandomFunction::assign(const Variable& to, const Subscripts& where, const Dual& value) {
  if (tangents_ == Tangents::carried) script_.assign(to.tangent(where), value.tangent);
  script_.assign(to.value(where), value.value);
}

void RandomFunction::write_grid() {
  const Variable to = any_grid();
  const int axis = dice_.below(shape_.rank());
  const std::int64_t length = shape_[static_cast<std::size_t>(axis)];
  const Range positions =
      dice_.pick<Range>({all, all, all, range(1, length - 1), from(1), upto(1), range(0, length, 2)});
  const Dual old = read(to);
  // A wave's step is linear in its state.
  if (dice_.chance(0.15)) return assign(to, {}, constant(0.5) * (old + read(*profile_) * neighbour(read(any_grid()))));
  const Dual change = bounded(on_grid(3));
  const Dual value = dice_.chance(0.6) ? constant(0.7) * old + constant(0.3) * change : change;
  const Subscripts part = along(axis, positions);
  assign(to, part, both(value, [&](const Term& it) { return it(part); }));
}

void RandomFunction::write_components() {
  const Dual first = bounded(on_grid(2));
  if (dice_.chance(0.5)) return assign(*components_, {dice_.below(2)}, first);
  const Dual second = read(*components_, {0});
  const auto pair = [](const Term& a, const Term& b) {
    return Term(stack({a.value, b.value}), "stack({" + a.text + ", " + b.text + "})");
  };
  assign(*components_, {}, {pair(first.value, second.value), pair(first.tangent, second.tangent)});
}

/// Receivers and sources, some of which share a cell.
void RandomFunction::write_points() {
  const Subscripts row{has_steps_ ? Subscript(Term(step_index() % trace_rows, "row")) : dice_.below(trace_rows)};
  const Variable grid = any_grid();
  const Dual amounts = bounded(read(*trace_, row) * number());
  switch (dice_.below(4)) {
    case 0: return assign(grid, at_points(), amounts);
    case 1:
      if (tangents_ == Tangents::carried) script_.scatter_add(grid.tangent(at_points()), 0.1 * amounts.tangent);
      return script_.scatter_add(grid.value(at_points()), 0.1 * amounts.value);
    default: return assign(*trace_, row, read(grid, at_points()));
  }
}

void RandomFunction::scan() {
  const Variable to = any_grid(), other = any_grid();
  const int axis = dice_.below(shape_.rank());
  const Range positions = range(1, shape_[static_cast<std::size_t>(axis)]);
  const bool is_linear = dice_.chance(0.5);
  script_.loop({{positions, true}}, [&](const std::vector<Term>& at) {
    const Dual before = read(to, along(axis, at[0] - 1)), here = read(other, along(axis, at[0]));
    assign(to, along(axis, at[0]), constant(0.4) * (is_linear ? before + here : bounded(before) * here + here));
  });
}

void RandomFunction::region(int depth) {
  const auto body = [&] { statements(depth - 1); };
  const int kind = dice_.below(3);
  if (kind == 0 && has_steps_) return script_.every(dice_.between(2, 4), body);
  if (kind == 1) {
    const auto test = [&] { return call("<", call("mean", variables[0].value), 0.0456); };
    script_.repeat_while(test, body, dice_.between(1, 4));
    return;
  }
  script_.repeat(dice_.pick({2, 3, 10}), [&](const Term&) { body(); });
}

void RandomFunction::statements(int depth) {
  for (std::int64_t left = dice_.between(1, 3); left > 0; --left) {
    const int kind = dice_.below(16);
    if (kind == 0) {
      const Variable a = any_grid(), b = any_grid();
      script_.swap(a.value, b.value);
      if (tangents_ == Tangents::carried) script_.swap(a.tangent, b.tangent);
    } else if (kind == 1) {
      const Variable to = any_grid();
      assign(to, {}, read(any_grid()));
    } else if (kind == 2) {
      assign(*scalar_, {}, both(bounded(on_grid(1)), [](const Term& it) { return call("mean", it); }));
    } else if (kind == 3) {
      scan();
    } else if (kind <= 5 && depth > 0) {
      region(depth);
    } else if (kind <= 7) {
      write_points();
    } else if (kind == 8) {
      write_components();
    } else {
      write_grid();
    }
  }
}

Dual RandomFunction::operator()() {
  const auto outside_steps = [&] {
    has_steps_ = false;
    if (dice_.chance(0.5)) statements(0);
  };
  outside_steps();
  const std::int64_t steps = dice_.pick({1, 2, 3, 5, 11});
  has_steps_ = true;
  runs_program_ ? program_.run(steps) : script_.repeat(steps, [&](const Term&) { statements(1); });
  outside_steps();

  Dual result = constant(0.0);
  for (const Variable& variable : variables) {
    if (&variable != variables.data() && dice_.chance(0.5)) continue;
    const Dual weights = constant({noise<double>(variable.value.shape(), dice_.below(100)), "noise"});
    const Dual terms = weights * (dice_.chance(0.5) ? read(variable) : bounded(read(variable)));
    result = result + both(terms, [](const Term& it) { return call("sum", it); });
  }
  return result;
}

}  // namespace shoal::test

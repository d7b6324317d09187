#pragma once

#include <optional>

#include "generators/script.hpp"

namespace shoal::test {

/// A random function of some arrays and a Param, in double, which can also carry a derivative forwards. That derivative
/// is written out in ordinary statements, so it shares no code with the adjoint that it judges.
class RandomFunction {
 public:
  /// A value, and its derivative along the direction.
  struct Dual {
    Dual(Term primal, const Term& along) : value(std::move(primal)), tangent(along.value, "") {}
    Term value, tangent;
  };
  struct Variable {
    Place value, tangent;
    bool is_listed = false;  ///< Else its direction is 0.
  };
  enum class Tangents : bool { left_out, carried };

  /// The inputs start so far along the direction. A Program that the function runs has the `options`.
  RandomFunction(Script& script, Tangents tangents, double distance = 0, const Options& options = {});

  /// Makes the statements, and returns the result.
  Dual operator()();

  std::vector<Variable> variables;
  Param<double> param;
  double param_direction = 0;

 private:
  Variable add_variable(const std::string& stem, const Shape& shape);
  Variable any_grid() { return variables[static_cast<std::size_t>(dice_.below(grids_))]; }
  Subscripts along(int axis, const Subscript& subscript) const;
  Subscripts at_points();

  Dual number();
  Dual operand(int depth);
  Dual neighbour(const Dual& a);
  Dual rearranged(const Dual& a);
  Dual reduced(const Dual& a);
  Dual unary(const Dual& a);
  Dual binary(const Dual& a, const Dual& b);
  Dual on_grid(int depth);

  void assign(const Variable& to, const Subscripts& where, const Dual& value);
  void write_grid();
  void write_components();
  void write_points();
  void scan();
  void region(int depth);
  void statements(int depth);

  Script& script_;
  Dice& dice_;
  Tangents tangents_;
  Shape shape_;
  int grids_ = 0;  // They come first among the variables.
  std::optional<Variable> components_, profile_, scalar_, trace_;
  std::vector<Place> positions_;
  bool has_steps_ = false;
  Program program_;
  bool runs_program_ = false;
};

}  // namespace shoal::test

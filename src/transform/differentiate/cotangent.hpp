#pragma once

#include "ir/taps.hpp"

namespace shoal::transform {

/// One term of the derivative of the result with respect to some value: `scale` * `value` at the points of `box` where
/// `mask` holds, and exactly 0 elsewhere, whatever `value` is there.
///
/// The mask is applied as late as possible, so a chain of products pays for one select. The scale stays apart so that
/// the taps of a stencil with several weights can share one field.
struct Cotangent {
  ir::Value value;
  ir::Box box;
  ir::Value mask = ir::no_value;
  ir::Value scale = ir::no_value;  ///< Finite, and the same at all points.
  bool is_negated = false;
  bool masks_zeros = false;  ///< The mask leaves out the points where it was 0 before it was multiplied.
};

/// Their arithmetic.
class Cotangents {
 public:
  /// With `has_finite_arguments`, an argument may be a scale.
  Cotangents(ir::Program& program, bool has_finite_arguments)
      : graph_(program.graph), taps_(program), has_finite_arguments_(has_finite_arguments) {}

  ir::Value number(double value, DType type);
  ir::Value both(ir::Value test, ir::Value other);
  /// Whether a point of `whole` lies in `box`; no_value if all do.
  ir::Value inside(const ir::Box& box, const ir::Box& whole);

  static Cotangent negated(Cotangent term);
  /// Where the term is 0 it stays so, even if `factor` is not finite there.
  Cotangent times(Cotangent term, ir::Value factor);
  /// The same for a factor with a pole.
  Cotangent times_singular(Cotangent term, ir::Value factor);
  Cotangent over(Cotangent term, ir::Value divisor);
  Cotangent cast(Cotangent term, DType type);
  /// Its part where `test` has that outcome. The box may then have no points.
  Cotangent where(Cotangent term, ir::Value test, bool outcome);
  Cotangent sum(std::span<const Cotangent> terms);

  /// Its value in its box, with the mask and without the scale or sign.
  ir::Value masked(const Cotangent& term);
  /// All of it, over `whole`.
  ir::Value total(const Cotangent& term, const ir::Box& whole);

 private:
  [[nodiscard]] bool can_scale(ir::Value factor) const;
  Cotangent without_zeros(Cotangent term);
  ir::Value only_if(ir::Value test, ir::Value value);
  /// Adds a term's value, with its sign, to that of `sum`.
  void add(std::optional<Cotangent>& sum, ir::Value value, bool is_negated);

  ir::Graph& graph_;
  ir::Taps taps_;
  bool has_finite_arguments_;
};

}  // namespace shoal::transform

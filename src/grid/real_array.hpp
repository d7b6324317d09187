#pragma once

#include <shoal/grid.hpp>
#include <span>
#include <string>
#include <variant>

namespace shoal::detail {

/// An array of float or of double, chosen at run time, so that a model need not be a template.
class RealArray {
 public:
  /// Zeros.
  RealArray(const Shape& shape, DType precision, const Device& device, const std::string& name = {});

  /// Calls `function` with the Array<float> or Array<double>.
  template <class Function>
  decltype(auto) visit(const Function& function) {
    return std::visit(function, array_);
  }

  [[nodiscard]] Expr values() const;
  void assign(const Source& source);
  /// An Array's move assignment, from one of the same precision. Says whether it took `source` over.
  bool move_from(RealArray& source);
  /// Rounds to the array's precision.
  void upload(std::span<const double> values);
  [[nodiscard]] std::vector<double> to_vector() const;

 private:
  std::variant<Array<float>, Array<double>> array_;
};

/// Calls `function` with the View<float> or View<double> of a field in memory.
template <class Function>
void visit_view(const GridArray& array, const Function& function) {
  array.grid().precision() == DType::float64 ? function(array.view<double>()) : function(array.view<float>());
}

/// `array` with a Range or a position along one of its axes. A grid has at most three.
template <class Sliceable, class Positions>
auto slice(Sliceable& array, int axis, const Positions& positions) {
  return axis == 0 ? array(positions) : axis == 1 ? array(all, positions) : array(all, all, positions);
}

}  // namespace shoal::detail

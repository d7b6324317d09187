#pragma once

#include <shoal/expr.hpp>
#include <span>
#include <string_view>

namespace shoal::models {

/// An operator or a function of formulas, with its meaning on the host and on a device.
struct FormulaOperation {
  std::string_view name;
  std::size_t arity;
  double (*on_host)(const double* operands);
  Expr (*on_device)(const Expr* operands);
};

std::span<const FormulaOperation> formula_operations();

}  // namespace shoal::models

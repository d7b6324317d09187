#pragma once

#include <shoal/expr.hpp>
#include <vector>

namespace shoal {

/// The outermost operation of an expression, for code that must judge a term that a user wrote.
struct Term {
  enum class Kind : std::uint8_t {
    array,  ///< A read; its operands are any symbolic subscripts.
    param,
    sum,  ///< Or a difference.
    other,
  };

  Kind kind = Kind::other;
  /// Equal for an expression and its copies, while any of them lives.
  const void* identity = nullptr;
  /// Of an array or a Param: equal wherever that one is read.
  const void* source = nullptr;
  std::vector<Expr> operands;
};

Term inspect(const Expr& a);

}  // namespace shoal

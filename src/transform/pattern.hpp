#pragma once

#include "ir/program.hpp"

namespace shoal::transform {

/// A stage with holes in place of its numbers and fields. These two have one form:
///
///     u[3, 7] += 0.5 * w[step]        v[9, 0] += 2.0 * w[step]
struct Pattern {
  struct Number {
    ir::Scalar bits;
    DType type;
    bool is_offset;  ///< It is added to a coordinate in an index.
  };

  std::vector<std::int64_t> form;
  std::vector<Number> numbers;
  std::vector<int> fields;

  void append(const Pattern& other);
};

Pattern pattern_of(ir::Program& program, const ir::Stage& stage);

/// `stages` with these in their holes, which are in the order of their patterns.
std::vector<ir::Stage> filled(ir::Program& program, std::span<const ir::Stage> stages,
                              std::span<const ir::Value> numbers, std::span<const int> fields);

}  // namespace shoal::transform

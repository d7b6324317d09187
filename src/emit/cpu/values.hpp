#pragma once

#include "emit/common/values.hpp"
#include "emit/cpu/vectors.hpp"

namespace shoal::emit {

/// Prints what depends on one axis as vectors along it, and the rest as scalars.
class VectorValues : public Values {
 public:
  /// The lanes start at `first`. With a `count`, only so many of them exist; a load with a seam needs one.
  VectorValues(const Values& outer, Vectors& vectors, int axis, std::string first, std::string count = {});

  /// The name of `value` as a vector, whether it varies or not.
  std::string vector(ir::Value value);
  /// The address of the first lane of a flat load.
  std::string address(ir::Value load, bool writes);
  /// The name of a value that is_narrow_position(), given the lanes' own positions in 32 bits.
  std::string narrow_position(ir::Value value, const std::string& positions);

 protected:
  [[nodiscard]] bool is_leaf(ir::Value value) const override;
  std::string print(ir::Value value) override;

 private:
  std::string load(ir::Value value);
  std::string vector_expression(ir::Value value);

  Vectors& vectors_;
  int axis_;
  std::string first_;
  std::string count_;
};

/// Whether a value is linear in the coordinate along the lanes, and cut to 32 bits. It needs no vector of 64.
bool is_narrow_position(const ir::Graph& graph, ir::Value value, int axis);

/// The size of the widest type among the values under `roots` that depend on `axis`, addresses aside.
int widest_lane(const ir::Graph& graph, std::span<const ir::Value> roots, int axis);

}  // namespace shoal::emit

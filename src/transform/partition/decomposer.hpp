#pragma once

#include "transform/partition/subdomains.hpp"

namespace shoal::partition {

/// Chooses into how many parts each axis of an array is cut. It remembers its answers, so that the staggered arrays of
/// one grid are cut alike even where their lengths lie on either side of a threshold, and whether or not they have
/// components.
class Decomposer {
 public:
  static constexpr double usual_handicap = 5;

  /// A cut across a later axis scatters its halos in memory and shortens the runs of a kernel, so that axis must be
  /// `handicap` times as long as the one before it to be as good.
  explicit Decomposer(int ranks, double handicap = usual_handicap) : ranks_(ranks), handicap_(handicap) {}

  /// For Layout::parts.
  Shape parts_of(const Shape& shape);
  /// Has later arrays of about this shape cut as this one is, unless an earlier one has set an example.
  void follow(const ir::Layout& example);

 private:
  struct Example {
    Shape shape, parts;
  };

  int ranks_;
  double handicap_;
  std::vector<Example> examples_;
};

}  // namespace shoal::partition

#pragma once

#include <cstdint>
#include <vector>

namespace shoal {

/// Edges with capacities between numbered nodes, and their minimum cuts.
class FlowNetwork {
 public:
  static constexpr std::int64_t unlimited = std::int64_t{1} << 60U;

  explicit FlowNetwork(std::size_t nodes) : leaving_(nodes) {}

  void connect(int from, int to, std::int64_t capacity = unlimited);
  /// For each node, whether it lies on the source's side of the minimum cut that is nearest to the source.
  std::vector<bool> before_cut(int source, int sink) { return side_of(source, sink, 0); }
  /// The same for the sink.
  std::vector<bool> behind_cut(int source, int sink) { return side_of(sink, source, 1); }

 private:
  struct Edge {
    int to;
    std::int64_t room;
  };

  std::vector<bool> side_of(int start, int end, std::size_t reversed);

  std::vector<Edge> edges_;  // Each is followed or preceded by its opposite.
  std::vector<std::vector<std::size_t>> leaving_;
};

}  // namespace shoal

#include "support/flow_network.hpp"

#include <algorithm>

namespace shoal {

void FlowNetwork::connect(int from, int to, std::int64_t capacity) {
  leaving_[from].push_back(edges_.size());
  edges_.push_back({to, capacity});
  leaving_[to].push_back(edges_.size());
  edges_.push_back({from, 0});
}

/// Fills Edmonds and Karp's shortest paths until `end` is out of reach.
std::vector<bool> FlowNetwork::side_of(int start, int end, std::size_t reversed) {
  const auto room = [&](std::size_t edge) -> std::int64_t& { return edges_[edge ^ reversed].room; };
  std::vector<std::size_t> came_by(leaving_.size());
  for (;;) {
    std::vector<bool> reached(leaving_.size());
    std::vector<int> queue{start};
    reached[start] = true;
    for (std::size_t at = 0; at < queue.size() && !reached[end]; ++at) {
      for (const std::size_t edge : leaving_[queue[at]]) {
        const int next = edges_[edge].to;
        if (reached[next] || room(edge) == 0) continue;
        reached[queue.emplace_back(next)] = true;
        came_by[next] = edge;
      }
    }
    if (!reached[end]) return reached;
    const auto before = [&](int node) { return edges_[came_by[node] ^ 1U].to; };
    std::int64_t amount = unlimited;
    for (int node = end; node != start; node = before(node)) amount = std::min(amount, room(came_by[node]));
    for (int node = end; node != start; node = before(node)) {
      room(came_by[node]) -= amount;
      room(came_by[node] ^ 1U) += amount;
    }
  }
}

}  // namespace shoal

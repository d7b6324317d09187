#include "transform/differentiate/residuals.hpp"

#include <ranges>

namespace shoal::transform {
namespace {

constexpr std::int64_t unlimited = std::int64_t{1} << 60U;
/// To compute so many taps again takes as long as to write a field to a tape and read it back.
constexpr std::int64_t taps_worth_a_tape = 8;

/// A maximum flow, by Edmonds and Karp's shortest paths.
class Network {
 public:
  static constexpr int source = 0, sink = 1;

  explicit Network(std::size_t nodes) : leaving_(nodes) {}

  void connect(int from, int to, std::int64_t capacity) {
    leaving_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    leaving_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  /// For each node, whether it lies behind the minimum cut that is nearest to the sink.
  std::vector<bool> cut() {
    for (;;) {
      std::vector<bool> reaches_sink(leaving_.size());
      std::vector<std::size_t> next_edge(leaving_.size());
      std::vector<int> queue{sink};
      reaches_sink[sink] = true;
      for (std::size_t at = 0; at < queue.size() && !reaches_sink[source]; ++at) {
        for (const std::size_t back : leaving_[queue[at]]) {
          const int from = edges_[back].to;
          if (reaches_sink[from] || edges_[back ^ 1U].room == 0) continue;
          reaches_sink[queue.emplace_back(from)] = true;
          next_edge[from] = back ^ 1U;
        }
      }
      if (!reaches_sink[source]) return reaches_sink;
      std::int64_t amount = unlimited;
      for (int node = source; node != sink; node = edges_[next_edge[node]].to)
        amount = std::min(amount, edges_[next_edge[node]].room);
      for (int node = source; node != sink; node = edges_[next_edge[node]].to) {
        edges_[next_edge[node]].room -= amount;
        edges_[next_edge[node] ^ 1U].room += amount;
      }
    }
  }

 private:
  struct Edge {
    int to;
    std::int64_t room;
  };
  std::vector<Edge> edges_;  // Each is followed or preceded by its opposite.
  std::vector<std::vector<std::size_t>> leaving_;
};

/// As u is by `old = u`. One tape may then serve both.
bool is_handed_on(const Dataflow& flow, int vertex) {
  return flow[vertex].kind == Dataflow::Vertex::Kind::input && std::ranges::any_of(flow.parts, [&](const auto& part) {
           return part.last == vertex && part.initial != vertex;
         });
}

std::int64_t taps_of(Dataflow& flow, int vertex, const ir::FieldSet& changing) {
  if (flow[vertex].kind != Dataflow::Vertex::Kind::formula || is_padding(flow, vertex)) return 0;
  const ir::Graph& graph = flow.program.graph;
  return std::ranges::count_if(graph.loads({&flow[vertex].value, 1}), [&](ir::Value load) {
    const int operand = graph[load].id();
    return changing.contains(operand) && (load != flow.own_cell(operand) || is_padding(flow, operand));
  });
}

}  // namespace

ir::FieldSet choose_residuals(Dataflow& flow, const ir::FieldSet& changing, const Demands& demands) {
  // A vertex is an edge from its entry to its exit, as wide as its bytes. An edge from the source prices its taps.
  const auto entry = [](int vertex) { return 2 * vertex + 2; };
  const auto exit = [](int vertex) { return 2 * vertex + 3; };
  Network network(2 * flow.program.fields.size() + 2);
  for (const auto& [vertex, demand] : demands) {
    const bool changes = changing.contains(vertex);
    if (changes) {
      const std::int64_t bytes = demand.cells.points() * ir::size_of(flow.program.field(vertex).layout.type);
      network.connect(entry(vertex), exit(vertex), is_handed_on(flow, vertex) ? bytes / 2 : bytes);
      network.connect(Network::source, entry(vertex), bytes * taps_of(flow, vertex, changing) / taps_worth_a_tape);
    }
    // To make a reduction again would take a pass of its own, and to change a part again a copy.
    if (changes && flow[vertex].kind != Dataflow::Vertex::Kind::formula) {
      network.connect(Network::source, entry(vertex), unlimited);
      continue;
    }
    for (const int operand : flow.operands(vertex)) {
      if (changing.contains(operand))
        network.connect(exit(operand), changes ? entry(vertex) : Network::sink, unlimited);
    }
  }
  const std::vector<bool> is_behind = network.cut();
  ir::FieldSet residuals;
  for (const int vertex : demands | std::views::keys) {
    if (!is_behind[entry(vertex)] && is_behind[exit(vertex)]) residuals.insert(vertex);
  }
  return residuals;
}

}  // namespace shoal::transform

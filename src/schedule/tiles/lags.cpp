#include "schedule/tiles/lags.hpp"

#include <map>

#include "support/flow_network.hpp"

namespace shoal::schedule {
namespace {

/// `reader` takes the rows of `source` at these offsets from its own.
struct Edge {
  int source;
  int reader;
  ir::Interval offsets;
  bool only_orders = false;  ///< It must merely not come before them.
};

/// Moves fields later until every row is made before it is read.
bool settle(const std::vector<Edge>& edges, std::vector<int>& lag) {
  for (std::size_t round = 0; round <= lag.size(); ++round) {
    bool moved = false;
    for (const Edge& edge : edges) {
      const int earliest = lag[edge.source] + static_cast<int>(edge.offsets.last);
      moved = moved || earliest > lag[edge.reader];
      lag[edge.reader] = std::max(lag[edge.reader], earliest);
    }
    if (!moved) return true;
  }
  return false;
}

std::vector<int> windows(const std::vector<Edge>& edges, const std::vector<int>& lag) {
  std::vector<int> window(lag.size());
  for (const Edge& edge : edges) {
    if (edge.only_orders) continue;
    const int age = lag[edge.reader] - static_cast<int>(edge.offsets.first) - lag[edge.source];
    window[edge.source] = std::max(window[edge.source], age);
  }
  return window;
}

/// Delays sets of fields for as long as that saves room, which ends at the least there is. Making a field a row later
/// saves its words, unless its last use must then be later too; so the best set to delay is a minimum cut.
void shrink_windows(const Chain& chain, const std::vector<Edge>& edges, std::vector<int>& lag) {
  const int fields = chain.size();
  const int source = 2 * fields;
  const int sink = source + 1;
  const auto last_use = [&](int field) { return fields + field; };
  for (bool moved = true; moved;) {
    const std::vector<int> window = windows(edges, lag);
    FlowNetwork network(static_cast<std::size_t>(sink) + 1);
    for (int field = 0; field < fields; ++field) {
      const int words = words_of(chain[field].type);
      network.connect(source, field, words);
      network.connect(last_use(field), sink, words);
      if (window[field] == 0) network.connect(field, last_use(field));
    }
    for (const auto& [from, reader, offsets, only_orders] : edges) {
      if (lag[reader] == lag[from] + offsets.last) network.connect(from, reader);
      if (!only_orders && lag[reader] - offsets.first == lag[from] + window[from])
        network.connect(reader, last_use(from));
    }
    const std::vector<bool> delayed = network.before_cut(source, sink);
    moved = false;
    for (int field = 0; field < fields; ++field) {
      lag[field] += delayed[field] ? 1 : 0;
      moved = moved || delayed[field];
    }
  }
}

}  // namespace

Lags choose_lags(const ir::Graph& graph, const Chain& chain, int axis, bool repeats, bool relays_inputs) {
  std::vector<Edge> within_chain;
  for (const int stage : chain.stages()) {
    std::map<int, ir::Interval> offsets;
    for (const Chain::Tap& tap : chain.taps(graph, chain[stage].value)) {
      ir::Interval& rows = offsets.try_emplace(tap.field, ir::nothing).first->second;
      rows = rows | ir::Interval{tap.offset[axis], tap.offset[axis]};
    }
    for (const auto& [source, rows] : offsets) within_chain.push_back({source, stage, rows});
  }
  // A single step may write an array in place, so each row must come in before it goes out.
  for (const Chain::Output& output : chain.outputs) {
    if (!repeats && output.input >= 0) within_chain.push_back({output.input, output.field, {}, true});
  }
  // The least skew that lets every row be made before it is read.
  for (Lags lags;; ++lags.skew) {
    std::vector<Edge> edges = within_chain;
    for (const int input : repeats ? chain.inputs() : std::vector<int>()) {
      const Chain::Output* output = chain.successor(input);
      if (output != nullptr || relays_inputs)
        edges.push_back({output != nullptr ? output->field : input, input, {-lags.skew, -lags.skew}});
    }
    lags.lag.assign(chain.fields.size(), 0);
    if (!settle(edges, lags.lag)) continue;
    shrink_windows(chain, edges, lags.lag);
    lags.window = windows(edges, lags.lag);
    return lags;
  }
}

}  // namespace shoal::schedule

#include "plan/lags.hpp"

#include <map>

namespace shoal::plan {
namespace {

/// `reader` takes the rows of `source` at these offsets from its own.
struct Edge {
  int source;
  int reader;
  ir::Interval offsets;
};

/// Moves fields later, or with `backwards` earlier, until every row is made before it is read.
bool settle(const std::vector<Edge>& edges, std::vector<int>& lag, bool backwards) {
  for (std::size_t round = 0; round <= lag.size(); ++round) {
    bool moved = false;
    for (std::size_t at = 0; at < edges.size(); ++at) {
      const Edge& edge = edges[backwards ? edges.size() - 1 - at : at];
      const int early = lag[edge.source] + static_cast<int>(edge.offsets.last) - lag[edge.reader];
      if (early <= 0) continue;
      backwards ? lag[edge.source] -= early : lag[edge.reader] += early;
      moved = true;
    }
    if (!moved) return true;
  }
  return false;
}

std::vector<int> windows(const std::vector<Edge>& edges, const std::vector<int>& lag) {
  std::vector<int> window(lag.size());
  for (const Edge& edge : edges) {
    const int age = lag[edge.reader] - static_cast<int>(edge.offsets.first) - lag[edge.source];
    window[edge.source] = std::max(window[edge.source], age);
  }
  return window;
}

/// Moves a field, and those that it pushes, for as long as that saves room.
void shrink_windows(const Chain& chain, const std::vector<Edge>& edges, std::vector<int>& lag) {
  const auto bytes_kept = [&](const std::vector<int>& lags) {
    const std::vector<int> window = windows(edges, lags);
    int bytes = 0;
    for (int field = 0; field < chain.size(); ++field) bytes += window[field] * ir::size_of(chain[field].type);
    return bytes;
  };
  int least = bytes_kept(lag);
  for (int before = least + 1; least < before;) {
    before = least;
    for (int field = chain.size(); field-- > 0;) {
      for (const int move : {1, -1}) {
        std::vector<int> trial = lag;
        trial[field] += move;
        if (!settle(edges, trial, move < 0) || bytes_kept(trial) >= least) continue;
        least = bytes_kept(trial);
        lag = trial;
      }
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
  for (Lags lags;; ++lags.advance) {
    std::vector<Edge> edges = within_chain;
    for (const int input : repeats ? chain.inputs() : std::vector<int>()) {
      const Chain::Output* output = chain.successor(input);
      if (output != nullptr || relays_inputs)
        edges.push_back({output != nullptr ? output->field : input, input, {-lags.advance, -lags.advance}});
    }
    lags.lag.assign(chain.fields.size(), 0);
    if (!settle(edges, lags.lag, false)) continue;
    shrink_windows(chain, edges, lags.lag);
    lags.window = windows(edges, lags.lag);
    return lags;
  }
}

}  // namespace shoal::plan

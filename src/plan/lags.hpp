#pragma once

#include "plan/chain.hpp"

namespace shoal::plan {

/// When each field is made, as a front marches along one axis.
struct Lags {
  std::vector<int> lag;     ///< How many rows a field trails the front.
  std::vector<int> window;  ///< How many of its older rows are still needed.
  int advance = 0;          ///< How far a repeat of the chain trails the one before it.
};

/// Lags that keep few rows. With `repeats`, each output is ready when the next repeat takes it as an input; with
/// `relays_inputs`, the inputs that are only read are handed on too.
Lags choose_lags(const ir::Graph& graph, const Chain& chain, int axis, bool repeats, bool relays_inputs);

}  // namespace shoal::plan

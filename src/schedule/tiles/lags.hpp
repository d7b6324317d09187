#pragma once

#include "schedule/tiles/chain.hpp"

namespace shoal::schedule {

/// When each field is made, as a front marches along one axis. For b[j] = a[j - 1] + a[j + 1], row j of b must wait for
/// row j + 1 of a: so b has a lag of 1, and a has a window of 2.
struct Lags {
  std::vector<int> lag;     ///< How many rows a field trails the front.
  std::vector<int> window;  ///< How many of its older rows are still needed.
  int skew = 0;             ///< How far a repeat of the chain trails the one before it.

  /// How many rows before the newest of its field lies the one that `stage` taps, in a march along `axis`.
  [[nodiscard]] int age(int stage, const Chain::Tap& tap, int axis) const {
    return lag[stage] - tap.offset[axis] - lag[tap.field];
  }
};

/// Lags that keep few rows. With `repeats`, each output is ready when the next repeat takes it as an input; with
/// `relays_inputs`, the inputs that are only read are handed on too.
Lags choose_lags(const ir::Graph& graph, const Chain& chain, int axis, bool repeats, bool relays_inputs);

}  // namespace shoal::schedule

#pragma once

#include "emit/common/tiles.hpp"

namespace shoal::emit {

/// What a GPU's tile gives to tapes and reductions, straight from its registers.
class GpuSinks {
 public:
  explicit GpuSinks(Tiles& tiles) : tiles_(tiles), unit_(tiles.unit), code_(unit_.code), tiling_(tiles.tiling) {}

  /// Declares what a thread has gathered so far.
  void print_registers();
  /// Takes in a thread's cells of a stage, in row `z`. `turn` is that of the chain's first level.
  void print_stage(const Values& values, int stage, const std::vector<std::string>& cells, const std::string& z,
                   const std::string& turn);
  /// Stores each thread's totals, and starts them afresh.
  void print_totals(const std::string& turn);

 private:
  using Sink = schedule::Chain::Sink;

  [[nodiscard]] std::vector<std::string> sums_of(const Sink& sink) const;
  [[nodiscard]] std::string total_of(const Sink& sink) const;
  std::string identity_of(const Sink& sink);
  void gather(const Sink& sink, const std::vector<std::string>& cells, const std::string& z);

  Tiles& tiles_;
  Unit& unit_;
  Code& code_;
  const schedule::Tiling& tiling_;
};

}  // namespace shoal::emit

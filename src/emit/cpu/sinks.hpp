#pragma once

#include "emit/common/tiles.hpp"
#include "emit/cpu/vectors.hpp"

namespace shoal::emit {

/// What a CPU's tile gives to tapes and reductions, as its row loops make each vector. The outputs of a single turn
/// leave in the same way, so that storing them overlaps with computing.
class CpuSinks {
 public:
  CpuSinks(Tiles& tiles, Vectors& vectors);

  /// At the start of a task.
  void print_start();
  /// Around a loop along the rows, given `at`, `y` and `step`.
  void open_rows(const Values& values, std::span<const int> stages);
  void close_rows(std::span<const int> stages);
  /// Given `x`.
  void print_vector(int stage, int row, const std::string& vector);

 private:
  using Sink = schedule::Chain::Sink;

  [[nodiscard]] std::string name_of(const Sink& sink) const { return fmt::format("sink{}", &sink - sinks_.data()); }
  [[nodiscard]] bool bypasses_cache(const Sink& sink) const;
  std::string totals_of(const Sink& sink, const std::string& turn);
  std::string gathered(const Sink& sink, const std::string& vector);

  Tiles& tiles_;
  Unit& unit_;
  Code& code_;
  Vectors& vectors_;
  std::vector<Sink> sinks_;
};

}  // namespace shoal::emit

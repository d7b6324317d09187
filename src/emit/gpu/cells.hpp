#pragma once

#include <map>
#include <set>

#include "emit/gpu/sinks.hpp"
#include "schedule/tiles/gpu/layout.hpp"

namespace shoal::emit {

/// The cells of a GPU's thread, which it keeps in registers, and one run of a chain's stages on them. Neighbours
/// along the lanes come by shuffle, those in other bands through shared memory, and older rows from windows.
class GpuCells {
 public:
  /// The names of a thread's cells of one field, row by row.
  using Names = std::vector<std::string>;

  explicit GpuCells(Tiles& tiles);

  const schedule::GpuLayout layout;
  GpuSinks sinks;

  /// Declares `lane`, `band`, `group` and the shared memory.
  void print_thread();
  /// Given the tile's place: declares the thread's first `x` and `y`, and its windows.
  void print_registers();
  [[nodiscard]] int shared_bytes() const;
  /// Whether regions may have code of their own. PoCL 3 miscompiles barriers that lie under a branch within a loop.
  [[nodiscard]] bool can_branch() const { return !unit_.target.emulated; }
  /// Whether the tile needs Region::side; empty if none does.
  std::string is_at_side();

  /// Starts a run. No thread may still be reading the halos of the run before.
  void begin(std::map<int, Names> inputs);
  /// `front` is the row of the fields that have no lag, and `step` counts within the pass.
  void compute(const Values& outer, schedule::Region region, const std::string& front, const std::string& step);
  [[nodiscard]] Names own(int field, int age = 0) const;
  /// Ends a run: each window takes in the newest row.
  void print_shift();

  /// The cells of a vector, named anew.
  Names unpack(DType type, int count, const std::string& vector);

 private:
  /// A cell of a field, from the thread's first. It may lie in another band or lane.
  struct Spot {
    int field;
    int age;
    int row;
    int cell;
    friend auto operator<=>(const Spot&, const Spot&) = default;
  };

  [[nodiscard]] Spot spot_of(int stage, int row, int cell, const schedule::Chain::Tap& tap) const;
  [[nodiscard]] bool is_in_band(const Spot& spot) const { return spot.row >= 0 && spot.row < tiling_.rows; }
  void show_halos(const std::set<std::pair<int, int>>& wanted);
  std::string in_own_lane(const Spot& spot);
  void shuffle(const std::set<Spot>& spots);
  std::string passes(int stage, ir::Value test, const Cell& at, int cell);
  void compute_stage(const Values& outer, ir::Value root, int stage, const std::string& z);
  void print_points(const Values& outer, int stage, const std::string& z, const std::string& turn);

  Tiles& tiles_;
  Unit& unit_;
  Code& code_;
  const schedule::Chain& chain_;
  const schedule::Tiling& tiling_;
  const schedule::Lags& lags_;
  int names_ = 0;
  // Within a run.
  std::map<int, Names> newest_;
  std::map<Spot, std::string> fetched_;
  std::set<std::pair<int, int>> shown_;
};

}  // namespace shoal::emit

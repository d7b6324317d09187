#pragma once

#include <map>

#include "emit/cpu/sinks.hpp"
#include "emit/cpu/values.hpp"
#include "schedule/tiles/cpu/layout.hpp"

namespace shoal::emit {

/// The rings of a CPU's tile, in the source.
struct Rings {
  Tiles& tiles;
  schedule::CpuLayout layout;
  schedule::SlotSize slot;

  /// A pointer that takes x as its index, to the first row of the slot for `field` at `z`, in step `step`.
  [[nodiscard]] std::string slot_pointer(int field, const std::string& z, const std::string& step) const;
  /// How far row `y` lies from the first.
  [[nodiscard]] std::string row_offset(const std::string& y) const;
};

/// The size of the widest type that a chain has in vectors.
int widest_lane(const Tiles& tiles);

/// One loop along `tiling.rows` rows, of the stages that can go together. Neighbours along the row come from the
/// vectors before and after, which stay in registers, so a row can be overwritten as it is read.
class RowLoop {
 public:
  RowLoop(const Rings& rings, Vectors& vectors, CpuSinks& sinks, std::span<const int> stages);

  /// Given `at`, the front of this `step`: declares the pointers to its slots.
  void print_slots();
  /// Given `y`, `x_first` and `x_end`. `each_vector` is printed in the innermost loop.
  void print_row(const Values& outer, const std::vector<std::string>& each_vector);

 private:
  /// A row of a field, by its distance from `at` and from `y`.
  struct Line {
    int field;
    int dz;
    int dy;
    friend auto operator<=>(const Line&, const Line&) = default;
  };
  /// How the stages read a line.
  struct Use {
    ir::Interval offsets;     ///< Along it.
    int slides = 0;           ///< The inner region's taps at offsets other than 0.
    bool is_carried = false;  ///< Its vectors stay in registers from one turn to the next.
    int number = 0;
  };

  [[nodiscard]] Line line_of(int stage, int row, const schedule::Chain::Tap& tap) const;
  [[nodiscard]] bool is_made_here(const Line& line) const;
  [[nodiscard]] std::pair<int, int> slot_of(const Line& line) const;
  [[nodiscard]] ir::Interval vectors_of(const Use& use) const;
  void choose_carried();
  [[nodiscard]] bool differ(schedule::Region a, schedule::Region b) const;
  std::string needs_general();

  std::string address(const Line& line, int dx);
  std::string whole_vector(const Line& line, int index);
  std::string tap(const Line& line, int dx);
  std::string positions(DType type);
  std::string lanes_passing(const ir::Node& test);
  Values at_lane(Values scalars, const std::string& lane);
  bool print_whole_load(Values scalars, ir::Value value, const std::string& name);
  std::string lane_by_lane(const Values& scalars, ir::Value value);
  void print_loop(const Values& outer, schedule::Region region, const std::string& head,
                  const std::vector<std::string>& each_vector);
  void print_stage(const Values& scalars, schedule::Region region, int stage, int row);
  void print_store(const Line& made, const std::string& vector);

  const Rings& rings_;
  Tiles& tiles_;
  Unit& unit_;
  Code& code_;
  Vectors& vectors_;
  CpuSinks& sinks_;
  std::vector<int> stages_;
  const std::vector<int>& lag_;
  std::map<Line, Use> uses_;
  std::map<std::pair<int, int>, std::string> slots_;
  // Within one turn of the innermost loop.
  std::map<std::pair<Line, int>, std::string> taps_;
  std::map<Line, std::string> newest_;
  int names_ = 0;
};

}  // namespace shoal::emit

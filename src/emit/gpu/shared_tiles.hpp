#pragma once

#include "emit/gpu/cells.hpp"

namespace shoal::emit {

/// The shared-memory tiles of a marching block, and the traffic between them and memory.
///
/// The vectors of all fields are dealt out to the threads once, before the march. Each turn then costs a thread one
/// test and one address for each of its copies, whichever fields they serve.
class SharedTiles {
 public:
  /// A field's rows on their way into or out of the shared-memory tiles.
  struct Route {
    int input;  ///< Whose place in a shared-memory tile it takes.
    Placement array;
    std::string first_front;  ///< The front at which row 0 is moved.
    /// The cells to move along each axis that has a role.
    schedule::PerAxis<std::pair<std::string, std::string>> range;
  };

  SharedTiles(Tiles& tiles, GpuCells& cells);

  /// Each once, before the march.
  void assign_fetches(const std::vector<Route>& routes) { fetches_ = assign_copies(routes, false); }
  void assign_stores(const std::vector<Route>& routes) { stores_ = assign_copies(routes, true); }
  /// Given `front`. A shared-memory tile is named by its offset in shared memory.
  void print_fetch(const std::string& tile);
  void print_stores(const std::string& tile);

  /// The thread's own cells of an input.
  GpuCells::Names take(int input, const std::string& tile);
  void give(int input, const std::string& tile, const GpuCells::Names& names);

 private:
  /// One vector of each row for each thread.
  struct Copy {
    std::string name;
    DType type;
    int count;
  };
  /// The threads from `first_thread` on take a route's vectors from `first_vector` on.
  struct Share {
    const Route* route;
    int first_thread;
    int threads;
    int first_vector;
  };

  std::vector<Copy> assign_copies(const std::vector<Route>& routes, bool stores);
  void print_share(const Copy& copy, const Share& share, bool stores);
  /// Opens the block in which `row` points to what an copy moves at this turn.
  void open_row(const Copy& copy, bool stores);
  /// Whether rows come round a periodic axis out of step with the vectors.
  [[nodiscard]] bool splits_vectors(const Copy& copy, bool stores) const;
  [[nodiscard]] std::string place_in_field(DType type, const std::string& cell) const;
  std::string own_vector(int input, const std::string& tile, int at);

  Tiles& tiles_;
  GpuCells& cells_;
  Unit& unit_;
  Code& code_;
  const schedule::Tiling& tiling_;
  std::vector<Copy> fetches_;
  std::vector<Copy> stores_;
};

}  // namespace shoal::emit

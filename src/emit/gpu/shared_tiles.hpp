#pragma once

#include "emit/gpu/cells.hpp"

namespace shoal::emit {

/// The slabs of a marching block, and the traffic between them and memory.
///
/// The packets of all fields are dealt out to the threads once, before the march. Each turn then costs a thread one
/// test and one address for each of its errands, whichever fields they serve.
class GpuSlabs {
 public:
  /// A field's rows on their way into or out of the slabs.
  struct Route {
    int input;  ///< Whose place in a slab it takes.
    Placement array;
    std::string first_front;  ///< The front at which row 0 is moved.
    /// The cells to move along each axis that has a role.
    schedule::PerAxis<std::pair<std::string, std::string>> range;
  };

  GpuSlabs(Tiles& tiles, GpuCells& cells);

  /// Each once, before the march.
  void print_fetch_errands(const std::vector<Route>& routes) { fetches_ = print_errands(routes, false); }
  void print_store_errands(const std::vector<Route>& routes) { stores_ = print_errands(routes, true); }
  /// Given `front`. A slab is named by its offset in shared memory.
  void print_fetch(const std::string& slab);
  void print_stores(const std::string& slab);
  /// Waits until all but the last `pending` fetches have arrived.
  void print_wait(int pending);

  /// The thread's own cells of an input.
  GpuCells::Names take(int input, const std::string& slab);
  void give(int input, const std::string& slab, const GpuCells::Names& names);

 private:
  /// One packet of each row for each thread.
  struct Errand {
    std::string name;
    DType type;
    int count;
  };
  /// The threads from `first_thread` on take a route's packets from `first_packet` on.
  struct Share {
    const Route* route;
    int first_thread;
    int threads;
    int first_packet;
  };

  std::vector<Errand> print_errands(const std::vector<Route>& routes, bool stores);
  void print_share(const Errand& errand, const Share& share, bool stores);
  /// Opens the block in which `row` points to what an errand moves at this turn.
  void open_row(const Errand& errand, bool stores);
  void print_copy(DType type, int count, const std::string& place, const std::string& address);
  /// Whether rows come round a periodic axis out of step with the packets.
  [[nodiscard]] bool splits_packets(const Errand& errand, bool stores) const;
  [[nodiscard]] std::string place_in_field(DType type, const std::string& cell) const;
  std::string own_packet(int input, const std::string& slab, int at);

  Tiles& tiles_;
  GpuCells& cells_;
  Unit& unit_;
  Code& code_;
  const schedule::Tiling& tiling_;
  bool copies_async_;
  std::vector<Errand> fetches_;
  std::vector<Errand> stores_;
};

}  // namespace shoal::emit

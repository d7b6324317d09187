#pragma once

#include <map>

#include "transform/partition/subdomains.hpp"

/// From a program on distributed arrays to what one rank does. Every rank works out its own part from the same
/// program, with no word to the others, so they agree on every message and on every refusal.
///
/// Memories are numbered, and the first are those of the program's fields.
namespace shoal::partition {

/// A box of an array in a memory.
struct Placed {
  static constexpr int scratch = -1;  ///< In place of a memory: it is a temporary of one routine.

  int memory = 0;
  Patch patch;
};

/// Elements that go to, or come from, a rank. Two ranks list the messages between them in one order.
struct Message {
  int peer = 0;
  Placed elements;
};

struct Messages {
  std::vector<Message> sent, received;
};

/// Work that needs no other rank.
struct Routine {
  ir::Program program;        ///< An ordinary one, for the local device. It may have no stages.
  std::vector<int> memories;  ///< Of its fields that are not temporaries.
};

/// An array of records. Each routine keeps the entries that it writes, and they are merged when a run ends.
struct Log {
  int array = 0;
  int entries = 0;  ///< A dense memory of the array's shape,
  int marks = 0;    ///< and one of booleans that says which of them count.

  static Patch patch(DType type, const Shape& shape) { return {whole_of(shape), ir::Layout::dense(type, shape)}; }
};

/// Another way through a phase, with the same messages and results, that works while the halos travel. The interior of
/// the subdomain needs no halo and is computed in place; its boundary regions are computed on copies:
///
///     pack;  { interior, beside the messages };  unpack;  boundary regions;  merge
struct Overlap {
  struct Packed {
    int memory = 0;
    std::size_t bytes = 0;
  };

  Routine pack;      ///< Fills `outgoing`, and copies to the boundary regions what they need of the subdomain.
  Routine interior;  ///< It leaves wrong values around itself.
  Routine unpack;    ///< From `incoming` to the boundary regions.
  std::vector<Routine> boundary_regions;
  Routine merge;  ///< From the boundary regions to the subdomain.

  Packed outgoing, incoming;
  Messages halos;         ///< The phase's, dense in those two memories.
  std::vector<Log> logs;  ///< Of the boundary regions.
  double extra_work = 0;  ///< The share by which it computes more cells than the phase's own routine.
};

/// A routine, and the messages on either side of it.
struct Phase {
  /// By region: the messages of arrays that such a loop around it only reads, which pass once, when that starts.
  std::map<std::size_t, Messages> hoisted;
  Messages copies;  ///< These come first,
  Messages halos;   ///< and then these.
  Routine work;
  Messages after;
  std::optional<Overlap> overlap;  ///< Of `halos` and `work`. Each rank may choose for itself.
};

/// A loop or an every() whose turns the host takes:
///
///     for each step:                        the first region
///       b = divergence(u, v)                a phase
///       repeat 50:  p = relax(p, b)         a region, whose one phase is blocked: the halo of p serves 25 turns
///       every 10:  total = sum(p)           a region of two phases
struct Region {
  struct Item {
    bool is_region = false;
    std::size_t number = 0;  ///< Among the regions, or else the phases.
  };

  std::int64_t period = 0;  ///< Of an every().
  int counter = 0;
  ir::Interval turns;
  int limit = ir::no_field;  ///< A memory with one number. No turn starts once the counter has reached it.
  std::vector<Item> body;

  /// A phase that stands for the body in up to `depth` turns at once, but for those in which an every() is due.
  std::optional<std::size_t> blocked;
  std::int64_t depth = 1;
  bool is_pruned = false;  ///< It can't stand for the last turn either.

  [[nodiscard]] bool is_loop() const { return period == 0; }
};

struct Partition {
  std::vector<std::size_t> memory_bytes;  ///< 0 for a memory that is the caller's, or is not used.
  std::vector<Phase> phases;
  std::vector<Region> regions;  ///< The first is the run.
  std::vector<Log> logs;
  std::size_t scalars = 0;        ///< The caller's. Routines take one more for each counter, with its present turn.
  bool suits_longer_runs = true;  ///< Or else they would get deeper halos.
};

/// For runs of up to `steps` steps, though it serves any. Throws an Error if a rank would need too much of an array.
Partition make_partition(ir::Program program, Ranks ranks, std::int64_t steps, bool offers_overlap);

}  // namespace shoal::partition

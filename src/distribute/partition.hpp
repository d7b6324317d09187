#pragma once

#include "distribute/blocks.hpp"

/// From a program on distributed arrays to what one rank does. Every rank works out its own part from the same
/// program, with no word to the others, so they agree on every message and on every refusal.
namespace shoal::distribute {

/// A box of elements that goes to, or comes from, a rank. Two ranks list the messages between them in one order.
struct Message {
  int peer = 0;
  int store = 0;
  ir::Layout place;
};

struct Messages {
  std::vector<Message> sent, received;
};

/// Work that needs no other rank, and the messages on either side of it.
struct Phase {
  Messages at_start;  ///< Of arrays that the program only reads, once a run.
  Messages before;
  ir::Program program;      ///< An ordinary one, for the local device. It may have no statements.
  std::vector<int> stores;  ///< Of its buffers that are not temporaries.
  Messages after;
};

/// An array of records. Each rank keeps the entries that it writes, and they are merged when a run ends.
struct Log {
  int array = 0;
  int entries = 0;  ///< A dense store of the array's shape,
  int marks = 0;    ///< and one of booleans that says which are this rank's.
};

struct Partition {
  /// A store is a block of this rank's memory. The first are those of the program's buffers; one that is the
  /// caller's, or is not used, has no bytes here.
  std::vector<std::size_t> store_bytes;
  std::vector<Phase> phases;
  std::vector<Log> logs;
  std::int64_t depth = 1;  ///< The steps that one round of messages serves. Above 1, there is only one phase.
};

/// For runs of up to `steps` steps, though it serves any. Throws an Error if a rank would need too much of an array.
Partition partition(ir::Program program, Ranks ranks, std::int64_t steps);

}  // namespace shoal::distribute

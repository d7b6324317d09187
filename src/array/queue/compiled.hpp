#pragma once

#include "array/queue/build.hpp"
#include "array/queue/profile.hpp"

namespace shoal::queue {

struct CacheEntry;

/// Makes `variations` serve those that were `seen` too. Returns whether that takes other code.
bool widen(std::vector<Variation>& variations, const std::vector<Variation>& seen);
/// Fills a row of the table for each turn.
void upload(const runtime::Memory& to, const Piece& piece, const Signature::Table& table, Instructions turns);

/// Some turns of a piece, on their way through its compiled code. That is built once it would pay, and on the CPU while
/// the caller goes on by prebuilt kernels. A number is a constant of the code until it is seen to change.
class Compiled {
 public:
  /// A piece that `recurs` is worth compiling at first sight.
  Compiled(const Piece& piece, Instructions turns, bool recurs);
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled();

  /// Runs the first few of the turns that are left, which start at `position` in the queue, and returns how many. If
  /// the code is not ready that is 0, and the caller must run one.
  std::size_t run(Instructions turns, std::size_t position);

 private:
  void launch(Instructions turns, std::size_t position);
  void hand_out(int variable, const runtime::Memory& collected, Instructions turns, std::size_t position) const;

  const Piece& piece_;
  std::chrono::steady_clock::time_point start_;
  double numpy_seconds_;
  std::shared_ptr<CacheEntry> entry_;
  LoopNote note_;
};

/// For no longer than running ahead of NumPy has saved.
void wait_a_while_for_builds();
/// As the process ends: lets those finish that would make its next run much quicker.
void finish_builds();

}  // namespace shoal::queue

#pragma once

#include <future>

#include "array/queue/piece.hpp"
#include "execute/runner.hpp"

/// Compiling pieces, on a thread of its own.
namespace shoal::queue {

/// The rows of a table of numbers, and so the most turns of a run.
inline constexpr std::int64_t table_rows = 1024;

/// What to bind for a run of a piece.
struct Signature {
  struct Table {
    DType type;
    std::vector<int> numbers;  ///< Its columns.
  };

  /// Variables; the tables count on from the last of them. One that is collected has a row for each turn.
  std::vector<int> arrays;
  std::vector<Table> tables;
  std::vector<int> scalars;  ///< Numbers, as they are in the first turn.
};

/// Of the array in which a run collects a variable.
Shape rows_of(const Piece::Variable& variable);

/// One turn, as a step.
std::pair<ir::Program, Signature> lower_piece(const Piece& piece, const std::vector<Variation>& variations);

/// A piece with its kernels loaded.
struct Built : Signature {
  std::unique_ptr<execute::Runner> runner;
  std::int64_t most_turns = 1;
};

/// In which a number is passed to a run.
constexpr DType argument_type(DType type) {
  return ir::is_float(type) ? DType::float64 : ir::is_integer(type) ? DType::int64 : type;
}

/// Those of a higher `worth` are built first. A failure comes as the future's exception.
std::future<Built> start_build(const Piece& piece, std::vector<Variation> variations, std::int64_t turns, double worth);
/// Until no build is left, or for so long. It can be interrupted.
void wait_for_builds(double most_seconds);
/// Of those that are not done.
double worth_of_builds();
/// For good, as the process ends.
void stop_builds();
/// False after that, and in the child of a fork that cut a build short, whose locks nobody will release.
bool can_build();

}  // namespace shoal::queue

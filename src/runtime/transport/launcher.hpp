#pragma once

#include <optional>
#include <string_view>

namespace shoal::transport {

/// What the program that started this process says of its place among others. It is known before MPI starts.
struct Launch {
  std::string_view launcher;  ///< Empty if there is none.
  std::string_view library;   ///< The MPI that it comes with, if any, as it is called in the names of programs.
  int rank = 0;
  std::optional<int> ranks = 1;  ///< Some launchers don't say.
  int rank_on_host = 0;
  int ranks_on_host = 1;
};

Launch this_launch();

}  // namespace shoal::transport

#pragma once

#include <shoal/options.hpp>
#include <string>
#include <variant>

#include "plan/loop_kernel.hpp"
#include "plan/tiling.hpp"
#include "support/target.hpp"

namespace shoal::plan {

struct Kernel {
  /// A statement that the kernel carries out.
  struct Source {
    std::string target;
    ir::Origin origin;
  };

  std::string name;  ///< A C identifier.
  std::variant<LoopKernel, TiledKernel> body;
  std::vector<Source> sources;
};

/// What the host does, in order.
struct Action {
  enum class Kind : std::uint8_t { launch, swap, repeat, opaque };

  Kind kind = Kind::launch;
  std::size_t kernel = 0;
  std::array<int, 2> swapped{};
  int counter = 0;
  std::optional<std::int64_t> count;  ///< Of a repeat. Without, it goes round once for each step of the pass.
  std::vector<Action> body;
  ir::OpaqueCall call;
};

/// Several steps at once.
struct Pass {
  std::vector<Action> actions;  ///< The first launches the tiled kernel, which writes only to spares.
  std::int64_t depth = 1;       ///< The most steps that it takes,
  int granule = 1;              ///< in multiples of this.
  bool in_pairs = false;        ///< An array must end in its own memory, not in its spare's.
  int last_steps = 0;           ///< It leaves out arrays that so many single steps write anew.

  /// The share of a run that passes take; single steps take the rest.
  struct Share {
    std::int64_t passes = 0;
    std::int64_t steps = 0;
  };
  [[nodiscard]] Share share_of(std::int64_t steps) const;
};

struct Plan {
  ir::Program program;  ///< With the temporaries and spare buffers that the plan needs.
  std::vector<Kernel> kernels;
  std::vector<Action> step;
  std::optional<Pass> pass;
  std::string description;      ///< The schedule, its depth and its tiles.
  std::string why_not_blocked;  ///< If there is no pass.
  std::string why_not_tiled;    ///< If some stencils of a step could only run as maps.
};

/// The buffers that a kernel loads from.
std::vector<int> buffers_read(const ir::Graph& graph, const Kernel& kernel);

}  // namespace shoal::plan

#pragma once

#include <shoal/options.hpp>
#include <string>
#include <variant>

#include "plan/loop_kernel.hpp"
#include "support/target.hpp"

namespace shoal::plan {

struct Kernel {
  /// A statement that the kernel carries out.
  struct Source {
    std::string target;
    ir::Origin origin;
  };

  std::string name;  ///< A C identifier.
  std::variant<LoopKernel> body;
  std::vector<Source> sources;
};

/// What the host does, in order.
struct Action {
  enum class Kind : std::uint8_t { launch, swap, repeat, opaque };

  Kind kind = Kind::launch;
  std::size_t kernel = 0;
  std::array<int, 2> swapped{};
  int counter = 0;
  std::int64_t count = 0;
  std::vector<Action> body;
  ir::OpaqueCall call;
};

struct Plan {
  ir::Program program;  ///< With the temporaries and spare buffers that the plan needs.
  std::vector<Kernel> kernels;
  std::vector<Action> step;
};

/// The buffers that a kernel loads from.
std::vector<int> buffers_read(const ir::Graph& graph, const Kernel& kernel);

/// Lays out one step for a device.
Plan make_plan(ir::Program program, const Target& target);

}  // namespace shoal::plan

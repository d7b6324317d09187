#pragma once

#include <string>
#include <vector>

#include "support/target.hpp"

namespace shoal::runtime {

/// The host's processor, as far as SHOAL_CPU_ISA lets kernels use it.
struct Processor {
  Target target;
  std::vector<std::string> compiler_flags;
  /// Tells this model from others that share a cache folder, since "-march=native" does not.
  std::string fingerprint;
};

/// Also opens the maths libraries, so that kernels find their functions without being linked to them.
Processor describe_processor();

}  // namespace shoal::runtime

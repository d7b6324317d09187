#pragma once

#include <filesystem>
#include <string>

#include "runtime/transport/launcher.hpp"
#include "runtime/transport/plugin/interface.h"

namespace shoal::transport {

/// The site's MPI, behind the plug-in.
struct Library : MpiPlugin {
  /// Compiles the plug-in with the site's wrapper, unless the cache has it, and loads it for good. MPI is not started.
  explicit Library(const Launch& launch);

  /// "Open MPI v4.1.4, from /usr/bin/mpicc"
  [[nodiscard]] std::string describe() const;

 private:
  std::filesystem::path wrapper_;
};

}  // namespace shoal::transport

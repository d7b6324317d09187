#pragma once

// Finding what pip, conda or a package of the system has installed.

#include <filesystem>
#include <string>
#include <vector>

namespace shoal {

using Paths = std::vector<std::filesystem::path>;

/// What the patterns match under the bases, highest version first. A part of a pattern may end in a star.
Paths matches(const Paths& bases, const std::vector<std::string>& patterns);

/// The folder of Shoal's Python package, if this code is part of it; otherwise empty.
std::filesystem::path own_package();
/// Folders that may have a `lib` of their own.
Paths prefixes();
/// Folders that pip may have installed into. That which holds Shoal's own package comes first.
Paths package_folders();

}  // namespace shoal

#pragma once

namespace shoal {

/// This process among those that share a distributed device.
struct Ranks {
  int mine = 0;
  int count = 1;
};

}  // namespace shoal

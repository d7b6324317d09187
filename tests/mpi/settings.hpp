#pragma once

#include <cstdlib>
#include <utility>

#include "array/recording.hpp"
#include "execute/ranks/distributed_backend.hpp"

namespace shoal::test {

/// While it lives, new arrays on a distributed device are cut with another handicap for their later axes.
class Division {
 public:
  Division(const Device& device, double handicap)
      : backend_(execute::DistributedBackend::of(detail::Access::backend(device))), other_(device.ranks(), handicap) {
    trade();
  }
  Division(const Division&) = delete;
  Division& operator=(const Division&) = delete;
  ~Division() { trade(); }

 private:
  void trade() {
    if (backend_ != nullptr) std::swap(backend_->decomposer, other_);
  }

  execute::DistributedBackend* backend_;
  partition::Decomposer other_;
};

/// While it lives, programs overlap their exchanges wherever they can, or nowhere.
struct Overlapping {
  explicit Overlapping(bool is_on) { setenv("SHOAL_OVERLAP", is_on ? "1" : "0", 1); }
  Overlapping(const Overlapping&) = delete;
  Overlapping& operator=(const Overlapping&) = delete;
  ~Overlapping() { unsetenv("SHOAL_OVERLAP"); }
};

}  // namespace shoal::test

#include "array/recording.hpp"
#include "distribute/backend.hpp"
#include "execute/faults.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal {

Device::Device() : backend_(&runtime::default_backend()) {}

runtime::Backend& Device::open(std::string_view name) { return runtime::open_backend(name); }

Device Device::distributed(const Device& local) { return Device(distribute::Backend::over(*local.backend_)); }

int Device::rank() const {
  const distribute::Backend* distributed = distribute::Backend::of(*backend_);
  return distributed != nullptr ? distributed->ranks.mine : 0;
}

int Device::ranks() const {
  const distribute::Backend* distributed = distribute::Backend::of(*backend_);
  return distributed != nullptr ? distributed->ranks.count : 1;
}

std::pair<std::int64_t, std::int64_t> Device::share(const Shape& shape, int axis) const {
  detail::check_lengths(shape);
  if (axis < 0 || axis >= shape.rank()) fail("share: the shape {} has no axis {}", ir::to_string(shape), axis);
  const ir::Interval mine = distribute::owned_by(distribute::in_blocks(*backend_, {.shape = shape}), rank(), ranks())[axis];
  return {mine.first, mine.end()};
}

const std::string& Device::name() const { return backend_->name(); }

const std::string& Device::hardware() const { return backend_->target().hardware; }

std::int64_t Device::memory_bytes() const { return backend_->target().memory_bytes; }

void Device::synchronize() const {
  if (distribute::Backend* distributed = distribute::Backend::of(*backend_)) return distributed->synchronize();
  backend_->wait();
  execute::raise_faults(*backend_);
}

void synchronize() {
  const std::vector<runtime::Backend*> backends = runtime::open_backends();
  for (runtime::Backend* backend : backends) backend->wait();
  for (runtime::Backend* backend : backends) execute::raise_faults(*backend);
}

}  // namespace shoal

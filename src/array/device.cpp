#include "array/allocation.hpp"
#include "array/queue/handover.hpp"
#include "array/recording.hpp"
#include "execute/faults.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal {

using detail::Access;

Device::Device() : backend_(&runtime::default_backend()) {}

detail::OpenDevice& Device::open(std::string_view name) { return runtime::open_backend(name); }

Device Device::distributed(const Device& local) {
  return Device(execute::DistributedBackend::over(Access::backend(local)));
}

int Device::rank() const {
  const execute::DistributedBackend* distributed = execute::DistributedBackend::of(Access::backend(*this));
  return distributed != nullptr ? distributed->ranks.mine : 0;
}

int Device::ranks() const {
  const execute::DistributedBackend* distributed = execute::DistributedBackend::of(Access::backend(*this));
  return distributed != nullptr ? distributed->ranks.count : 1;
}

std::pair<std::int64_t, std::int64_t> Device::share(const Shape& shape, int axis) const {
  detail::check_lengths(shape);
  if (axis < 0 || axis >= shape.rank()) fail("share: the shape {} has no axis {}", ir::to_string(shape), axis);
  const ir::Interval mine =
      partition::owned_by(execute::decomposed(Access::backend(*this), {.shape = shape}), rank(), ranks())[axis];
  return {mine.first, mine.end()};
}

const std::string& Device::name() const { return Access::backend(*this).name(); }

const std::string& Device::hardware() const { return Access::backend(*this).target().hardware; }

std::int64_t Device::memory_bytes() const { return Access::backend(*this).target().memory_bytes; }

void Device::synchronize() const {
  queue::synchronize();
  if (execute::DistributedBackend* distributed = execute::DistributedBackend::of(Access::backend(*this)))
    return distributed->synchronize();
  Access::backend(*this).wait();
  execute::raise_faults(Access::backend(*this));
}

void synchronize() {
  queue::synchronize();
  const std::vector<runtime::Backend*> backends = runtime::open_backends();
  for (runtime::Backend* backend : backends) backend->wait();
  for (runtime::Backend* backend : backends) execute::raise_faults(*backend);
}

}  // namespace shoal

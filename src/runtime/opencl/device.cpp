#include "runtime/opencl/device.hpp"

#include <algorithm>
#include <array>

namespace shoal::runtime::opencl {
namespace {

std::vector<Device> find_devices() {
  constexpr Uint room = 64;
  std::array<Platform, room> platforms{};
  Uint platform_count = 0;
  if (api().platforms(room, platforms.data(), &platform_count) != success) platform_count = 0;

  std::vector<Device> found;
  for (Uint platform = 0; platform < std::min(platform_count, room); ++platform) {
    std::array<DeviceId, room> ids{};
    Uint count = 0;
    if (api().devices(platforms[platform], any_type, room, ids.data(), &count) != success) continue;
    for (Uint index = 0; index < std::min(count, room); ++index) found.push_back({platforms[platform], ids[index]});
  }
  if (found.empty())
    fail(
        "no OpenCL driver offers a device; install your GPU's (apt install pocl-opencl-icd runs on the CPU), "
        "or point OCL_ICD_VENDORS to its vendor file");
  std::stable_partition(found.begin(), found.end(), [](const Device& device) { return device.is_gpu(); });
  return found;
}

}  // namespace

bool Device::has_extension(std::string_view name) const {
  return info<std::string>(DeviceInfo::extensions).find(name) != std::string::npos;
}

bool Device::rounds_as_others_do() const {
  const auto abilities = info<Bits>(DeviceInfo::float_abilities);
  return (abilities & rounds_division) != 0 && (abilities & keeps_subnormals) != 0;
}

Target Device::target() const {
  const auto block_threads =
      static_cast<int>(std::min<std::size_t>(info<std::size_t>(DeviceInfo::max_block_threads), 1024));
  const auto local_bytes = info<std::int64_t>(DeviceInfo::local_bytes);
  // OpenCL doesn't tell what a whole multiprocessor holds; these are the figures of most GPUs.
  return {.dialect = Dialect::opencl,
          .hardware = info<std::string>(DeviceInfo::name),
          .units = std::max(info<int>(DeviceInfo::units), 1),
          .memory_bytes = info<std::int64_t>(DeviceInfo::memory_bytes),
          .l1_bytes = local_bytes,
          .l2_bytes = info<std::int64_t>(DeviceInfo::cache_bytes),
          .max_block_threads = block_threads,
          .max_unit_threads = 2048,
          .unit_registers = 65536,
          .block_shared_bytes = local_bytes,
          .unit_shared_bytes = local_bytes,
          .has_double = has_extension("cl_khr_fp64"),
          .has_atomics64 = has_extension("cl_khr_int64_base_atomics"),
          .emulated = (info<Bits>(DeviceInfo::type) & cpu_type) != 0};
}

const std::vector<Device>& devices() {
  static const auto& all = *new std::vector(find_devices());
  return all;
}

}  // namespace shoal::runtime::opencl

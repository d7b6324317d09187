#include "runtime/opencl/device.hpp"

#include <algorithm>
#include <array>

namespace shoal::runtime::opencl {
namespace {

std::vector<Device> find_devices() {
  constexpr cl_uint room = 64;
  std::array<cl_platform_id, room> platforms{};
  cl_uint platform_count = 0;
  if (api().clGetPlatformIDs(room, platforms.data(), &platform_count) != CL_SUCCESS) platform_count = 0;

  std::vector<Device> found;
  for (cl_uint platform = 0; platform < std::min(platform_count, room); ++platform) {
    std::array<cl_device_id, room> ids{};
    cl_uint count = 0;
    if (api().clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, room, ids.data(), &count) != CL_SUCCESS) continue;
    for (cl_uint index = 0; index < std::min(count, room); ++index) found.push_back({platforms[platform], ids[index]});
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
  return info<std::string>(CL_DEVICE_EXTENSIONS).find(name) != std::string::npos;
}

bool Device::rounds_as_others_do() const {
  const auto abilities = info<cl_bitfield>(CL_DEVICE_SINGLE_FP_CONFIG);
  return (abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0 && (abilities & CL_FP_DENORM) != 0;
}

Target Device::target() const {
  const auto block_threads =
      static_cast<int>(std::min<std::size_t>(info<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE), 1024));
  const auto local_bytes = info<std::int64_t>(CL_DEVICE_LOCAL_MEM_SIZE);
  // OpenCL doesn't tell what a whole multiprocessor holds; these are the figures of most GPUs.
  return {.dialect = Dialect::opencl,
          .hardware = info<std::string>(CL_DEVICE_NAME),
          .units = std::max(info<int>(CL_DEVICE_MAX_COMPUTE_UNITS), 1),
          .memory_bytes = info<std::int64_t>(CL_DEVICE_GLOBAL_MEM_SIZE),
          .l1_bytes = local_bytes,
          .l2_bytes = info<std::int64_t>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
          .max_block_threads = block_threads,
          .max_unit_threads = 2048,
          .unit_registers = 65536,
          .block_shared_bytes = local_bytes,
          .unit_shared_bytes = local_bytes,
          .has_double = has_extension("cl_khr_fp64"),
          .has_atomics64 = has_extension("cl_khr_int64_base_atomics"),
          .emulated = (info<cl_bitfield>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0};
}

const std::vector<Device>& devices() {
  static const auto& all = *new std::vector(find_devices());
  return all;
}

}  // namespace shoal::runtime::opencl

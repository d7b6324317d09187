#include "runtime/opencl/builder.hpp"

#include <algorithm>

#include "runtime/disk_cache.hpp"
#include "runtime/kernel_table.hpp"
#include "runtime/ptxas_log.hpp"
#include "support/counters.hpp"

namespace shoal::runtime::opencl {
namespace {

struct ReleaseProgram {
  void operator()(cl_program program) const { api().clReleaseProgram(program); }
};
using OwnedProgram = std::unique_ptr<std::remove_pointer_t<cl_program>, ReleaseProgram>;

bool is_nvidia(const Device& device) { return device.has_extension("cl_nv_compiler_options"); }

/// With LLVM 18, PoCL 6 ends the process on many kernels into which Shoal's helpers are inlined (PoCL's issue 1608).
bool aborts_on_inlining(const Device& device) {
  return device.info<std::string>(CL_DEVICE_VERSION).find("PoCL") != std::string::npos &&
         device.info<std::string>(CL_DRIVER_VERSION).starts_with("6.");
}

std::string build_options(const Device& device, const KernelSource& source) {
  const auto abilities = device.info<cl_bitfield>(CL_DEVICE_SINGLE_FP_CONFIG);
  const auto admit = [&](const char* fault) {
    warn_once(fmt::format("the OpenCL device {} {}, so its last bits may differ from other devices'",
                          device.info<std::string>(CL_DEVICE_NAME), fault));
  };
  std::string options = is_nvidia(device) ? "-cl-nv-verbose" : "-w";
  if (aborts_on_inlining(device)) options += " -Dalways_inline=noinline";
  if (source.flush_subnormals) options += " -cl-denorms-are-zero";
  if (source.fast_math) return options + " -cl-mad-enable -cl-no-signed-zeros";
  if (abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  } else {
    admit("can't round float division and square roots correctly");
  }
  if (!source.flush_subnormals && !(abilities & CL_FP_DENORM)) admit("flushes subnormal floats to zero");
  return options;
}

std::string build_log(const Device& device, cl_program program) {
  return ask<std::string>(api().clGetProgramBuildInfo, program, device.id, CL_PROGRAM_BUILD_LOG);
}

OwnedProgram compile(const Device& device, cl_context context, const KernelSource& source, const std::string& options) {
  // OpenCL has no option that turns contraction off.
  const std::string whole = (source.fast_math ? "" : "#pragma OPENCL FP_CONTRACT OFF\n#line 1\n") + source.text;
  const char* text = whole.c_str();
  cl_int result = CL_SUCCESS;
  OwnedProgram program(api().clCreateProgramWithSource(context, 1, &text, nullptr, &result));
  check(result, "take a kernel's source");
  ++counters.compilations;
  result = api().clBuildProgram(program.get(), 1, &device.id, options.c_str(), nullptr, nullptr);
  if (result != CL_SUCCESS)
    fail("OpenCL could not compile the kernel {} (code {}). It said:\n{}", source.name, result,
         build_log(device, program.get()).substr(0, longest_log));
  return program;
}

/// Null if the driver won't have it.
OwnedProgram from_binary(const Device& device, cl_context context, const std::string& binary,
                         const std::string& options) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  OwnedProgram program(api().clCreateProgramWithBinary(context, 1, &device.id, &size, &bytes, nullptr, nullptr));
  if (program && api().clBuildProgram(program.get(), 1, &device.id, options.c_str(), nullptr, nullptr) != CL_SUCCESS)
    program.reset();
  return program;
}

std::string binary_of(cl_program program) {
  std::string binary(ask<std::size_t>(api().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* bytes = binary.data();
  return api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes), nullptr) ==
                 CL_SUCCESS
             ? binary
             : "";
}

OwnedProgram load_program(const Device& device, cl_context context, const KernelSource& source) {
  const std::string options = build_options(device, source);
  // PoCL has a cache of its own, and asking it for a binary makes it compile the kernel a second time.
  if (!device.is_gpu()) return compile(device, context, source, options);

  constexpr auto kind = DiskCache::Kind::device_binary;
  const std::string key = fmt::format("{} {} {} {}\n{}", device.info<std::string>(CL_DEVICE_NAME),
                                      device.info<std::string>(CL_DEVICE_VERSION),
                                      device.info<std::string>(CL_DRIVER_VERSION), options, identity(source));
  if (const auto binary = disk_cache().find(kind, key))
    if (OwnedProgram program = from_binary(device, context, *binary, options)) return program;
  OwnedProgram program = compile(device, context, source, options);
  if (const std::string binary = binary_of(program.get()); !binary.empty()) disk_cache().store(kind, key, binary);
  return program;
}

/// An estimate, but for the 0 of a kernel that can't launch.
int resident_blocks(const Device& device, const OpenClKernel& kernel, int threads) {
  const Target target = device.target();
  // NVIDIA's driver answers 256 for kernels that run with more; their registers tell the truth.
  const auto most_threads = is_nvidia(device) ? static_cast<std::size_t>(target.max_block_threads)
                                              : ask<std::size_t>(api().clGetKernelWorkGroupInfo, kernel.function,
                                                                 device.id, CL_KERNEL_WORK_GROUP_SIZE);
  if (threads < 1 || static_cast<std::size_t>(threads) > most_threads) return 0;
  const auto local_bytes =
      ask<std::int64_t>(api().clGetKernelWorkGroupInfo, kernel.function, device.id, CL_KERNEL_LOCAL_MEM_SIZE);
  return static_cast<int>(std::min<std::int64_t>({target.emulated ? 1 : target.max_unit_threads / threads,
                                                  target.unit_registers / (std::max(kernel.registers, 1) * threads),
                                                  target.unit_shared_bytes / std::max<std::int64_t>(local_bytes, 1)}));
}

}  // namespace

std::unique_ptr<Kernel> build_kernel(const Device& device, cl_context context, const KernelSource& source) {
  const OwnedProgram program = load_program(device, context, source);
  auto kernel = std::make_unique<OpenClKernel>();
  cl_int result = CL_SUCCESS;
  kernel->function = api().clCreateKernel(program.get(), source.name.c_str(), &result);  // It keeps its program.
  check(result, "find a kernel");
  const std::string log = build_log(device, program.get());
  kernel->registers = reported_by_ptxas(log, " registers");
  kernel->spilled_bytes = reported_by_ptxas(log, " bytes stack frame");
  kernel->blocks_per_unit = resident_blocks(device, *kernel, source.block_threads);
  return kernel;
}

}  // namespace shoal::runtime::opencl

#include "runtime/cpu/system_compiler.hpp"
#include "runtime/host_backend.hpp"
#include "runtime/kernel_table.hpp"
#include "runtime/openers.hpp"
#include "runtime/tally.hpp"
#include "runtime/thread_pool.hpp"

namespace shoal::runtime {
namespace {

struct CpuKernel final : Kernel {
  ThreadPool::Function function = nullptr;
};

class CpuBackend final : public HostBackend {
 public:
  explicit CpuBackend(Processor processor) : HostBackend("cpu", processor.target), processor_(std::move(processor)) {}

  std::vector<const Kernel*> load(std::span<const KernelSource> sources) override {
    return kernels_.load(sources, [&](const KernelSource& source) {
      auto kernel = std::make_unique<CpuKernel>();
      kernel->function = reinterpret_cast<ThreadPool::Function>(load_cpu_function(source, processor_));
      return kernel;
    });
  }

  void launch(const Launch& launch) override {
    if (launch.tasks <= 0) return;
    const auto& kernel = static_cast<const CpuKernel&>(*launch.kernel);
    thread_pool().run({kernel.function, launch.words.data(), launch.tasks, kernel.source.flush_subnormals});
    count_launches();
  }

 private:
  Processor processor_;
  KernelTable kernels_;
};

}  // namespace

std::unique_ptr<Backend> open_cpu() { return std::make_unique<CpuBackend>(describe_processor()); }

}  // namespace shoal::runtime

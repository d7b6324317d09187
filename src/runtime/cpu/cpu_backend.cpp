#include "runtime/cpu/system_compiler.hpp"
#include "runtime/host_backend.hpp"
#include "runtime/kernel_table.hpp"
#include "runtime/openers.hpp"
#include "runtime/tally.hpp"
#include "runtime/thread_pool.hpp"
#include "support/float_mode.hpp"

namespace shoal::runtime {
namespace {

struct CpuKernel final : Kernel {
  CpuFunction function;
};

ThreadPool::Function function_of(const Launch& launch) {
  return reinterpret_cast<ThreadPool::Function>(static_cast<const CpuKernel&>(*launch.kernel).function.get());
}

/// Stands in for the kernel of the Launch that its one word points to. Each thread has its own flags to look at.
void run_watching_subnormals(const std::uint64_t* words, std::int64_t first_task, std::int64_t end_task, int worker) {
  const Launch& launch = *reinterpret_cast<const Launch*>(words[0]);
  FloatMode::take_subnormal_flags();
  function_of(launch)(launch.words.data(), first_task, end_task, worker);
  if (FloatMode::take_subnormal_flags()) launch.subnormals->met.store(true, std::memory_order_relaxed);
}

class CpuBackend final : public HostBackend {
 public:
  explicit CpuBackend(Processor processor) : HostBackend("cpu", processor.target), processor_(std::move(processor)) {}

  std::vector<const Kernel*> load(std::span<const KernelSource> sources) override {
    return kernels_.load(sources, [&](const KernelSource& source) {
      auto kernel = std::make_unique<CpuKernel>();
      kernel->function = load_cpu_function(source, processor_);
      return kernel;
    });
  }
  void unload(std::span<const Kernel* const> kernels) override { kernels_.unload(kernels); }

  void launch(const Launch& launch) override {
    if (launch.tasks <= 0) return;
    const bool flush = launch.kernel->source.flush_subnormals;
    if (launch.subnormals == nullptr || flush) {
      thread_pool().run({function_of(launch), launch.words.data(), launch.tasks, flush});
    } else {
      const std::uint64_t address = reinterpret_cast<std::uintptr_t>(&launch);
      thread_pool().run({run_watching_subnormals, &address, launch.tasks, launch.subnormals->flush});
    }
    count_launches();
  }

 private:
  Processor processor_;
  KernelTable kernels_;
};

}  // namespace

std::unique_ptr<Backend> open_cpu() { return std::make_unique<CpuBackend>(describe_processor()); }

}  // namespace shoal::runtime

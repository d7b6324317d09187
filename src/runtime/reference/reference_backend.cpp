#include "runtime/host.hpp"
#include "runtime/host_backend.hpp"
#include "runtime/openers.hpp"
#include "support/fail.hpp"

namespace shoal::runtime {
namespace {

/// Only memory: the interpreter does the computing.
class ReferenceBackend final : public HostBackend {
 public:
  ReferenceBackend()
      : HostBackend("reference", {.hardware = "plain interpreter", .memory_bytes = total_host_bytes()}) {}

  std::vector<const Kernel*> load(std::span<const KernelSource> /*sources*/) override {
    internal_error("the reference device loads no kernels");
  }
  void launch(const Launch& /*launch*/) override { internal_error("the reference device launches no kernels"); }
};

}  // namespace

std::unique_ptr<Backend> open_reference() { return std::make_unique<ReferenceBackend>(); }

}  // namespace shoal::runtime

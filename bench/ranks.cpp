// Times workloads on the ranks that an MPI launcher starts, or on one without it.
// Usage: [mpirun -n RANKS] shoal_ranks WORKLOAD...    SHOAL_DEVICE and SHOAL_THREADS say what each rank uses.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "workload.hpp"

namespace shoal::bench {
namespace {

void time_workload(const std::string& name) {
  const Device local, device = Device::distributed(local);
  const Workload workload = make_workload(definition(name), device, sizes_for(local));
  workload.initialise();
  Program step = compile(workload.step);
  step.prepare(workload.steps);

  std::array<double, 9> seconds{};
  for (double& sample : seconds) {
    workload.initialise();
    step.set_steps_run(0);
    device.synchronize();
    const auto start = std::chrono::steady_clock::now();
    step.run(workload.steps);
    device.synchronize();
    sample = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  if (device.rank() > 0) return;
  const double billions = 1e-9 * static_cast<double>(workload.cells.count() * workload.steps);
  fmt::print("{}, {}: {:.2f} Gcell-steps/s (median; best {:.2f})\n", name, device.name(),
             billions / seconds[seconds.size() / 2], billions / seconds[0]);
  const std::string source = step.source();
  if (device.ranks() > 1) fmt::print("{}\n", source.substr(0, source.find('\n', source.find("// schedule"))));
}

}  // namespace
}  // namespace shoal::bench

int main(int argc, char** argv) {
  try {
    for (int at = 1; at < argc; ++at) shoal::bench::time_workload(argv[at]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "shoal_ranks: %s\n", error.what());
    return 1;
  }
}

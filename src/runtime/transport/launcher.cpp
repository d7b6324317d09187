#include "runtime/transport/launcher.hpp"

#include <algorithm>
#include <array>

#include "runtime/system.hpp"

namespace shoal::transport {
namespace {

struct Launcher {
  const char* sign;  ///< A variable that it sets.
  std::string_view name, library;
};

// A launcher that runs within another's job inherits that one's variables, so the inner ones come first, here and
// below. SLURM_NTASKS and SLURM_PROCID are no signs: a batch script has them too.
constexpr std::array launchers{
    Launcher{"OMPI_COMM_WORLD_RANK", "Open MPI's mpirun", "openmpi"},
    Launcher{"MPI_LOCALNRANKS", "the mpiexec of MPICH or its kin", "mpich"},
    Launcher{"SLURM_STEP_NUM_TASKS", "srun"},
    Launcher{"PMI_RANK", "a PMI launcher"},
    Launcher{"PMIX_RANK", "a PMIx launcher"},
};

std::optional<int> first_set(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (const auto number = runtime::first_number(runtime::environment(variable))) return static_cast<int>(*number);
  }
  return {};
}

}  // namespace

Launch this_launch() {
  for (const Launcher& launcher : launchers) {
    if (!first_set({launcher.sign})) continue;
    if (launcher.name == "srun" && first_set({"SLURM_PTY_PORT"})) break;  // Just one of its tasks has the terminal.
    return {
        launcher.name,
        launcher.library,
        first_set({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}).value_or(0),
        // Open MPI sets the last where a program starts it with no launcher.
        first_set({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_APP_CTX_NUM_PROCS"}),
        first_set({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID"}).value_or(0),
        std::max(
            first_set({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"})
                .value_or(1),
            1),
    };
  }
  return {};
}

}  // namespace shoal::transport

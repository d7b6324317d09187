// What Shoal makes of the launcher and of the library, which is mock_mpi.cpp here.
#include <gmock/gmock.h>

#include <shoal/shoal.hpp>

#include "runtime/fresh_process.hpp"
#include "runtime/transport/transport.hpp"

namespace shoal {
namespace {

using runtime::in_fresh_process;

TEST(Library, CudaMemoryIsStagedUnlessTheLibraryCanSayThatItTakesIt) {
  in_fresh_process({{"MOCK_MPI_VERSION", "4.1.6"}}, [] { EXPECT_FALSE(transport::takes_cuda_memory()); });
  in_fresh_process({{"MOCK_MPI_VERSION", "5.0.3"}}, [] { EXPECT_TRUE(transport::takes_cuda_memory()); });
}

TEST(Launcher, TasksThatWouldEachDoTheWholeJobAreRefused) {
  const auto is_refused = [] {
    EXPECT_THAT([] { Device::distributed("reference"); }, testing::ThrowsMessage<Error>(testing::HasSubstr("mpirun")));
  };
  in_fresh_process({{"SLURM_STEP_NUM_TASKS", "2"}, {"SLURM_PROCID", "0"}}, is_refused);
  in_fresh_process({{"PMIX_RANK", "1"}}, is_refused);
  // A batch script that has been given four tasks, and starts one.
  in_fresh_process({{"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}},
                   [] { EXPECT_EQ(Device::distributed("reference").ranks(), 1); });
}

}  // namespace
}  // namespace shoal

// What Shoal makes of its launcher and of the site's MPI.
#include "runtime/transport/library.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <fstream>
#include <shoal/shoal.hpp>

#include "runtime/cpu/subprocess.hpp"
#include "runtime/fresh_process.hpp"

namespace shoal::transport {
namespace {

using runtime::in_fresh_process;
using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Variables = std::map<std::string, std::string>;

TEST(Launcher, EachTellsARankItsPlace) {
  const auto expect = [](const Variables& variables, const char* launcher, std::optional<int> ranks, int on_host) {
    in_fresh_process(variables, [&] {
      EXPECT_THAT(this_launch(), FieldsAre(HasSubstr(launcher), testing::_, 5, ranks, on_host / 2, on_host));
    });
  };
  Variables slurm{{"SLURM_STEP_NUM_TASKS", "6"},
                  {"SLURM_PROCID", "5"},
                  {"SLURM_LOCALID", "1"},
                  {"SLURM_STEP_TASKS_PER_NODE", "2(x3)"}};
  expect(slurm, "srun", 6, 2);
  // These start their daemons with srun.
  slurm["SLURM_PROCID"] = "0";
  Variables open_mpi{{"OMPI_COMM_WORLD_RANK", "5"},
                     {"OMPI_COMM_WORLD_SIZE", "12"},
                     {"OMPI_COMM_WORLD_LOCAL_RANK", "2"},
                     {"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}};
  Variables hydra{{"PMI_RANK", "5"}, {"PMI_SIZE", "12"}, {"MPI_LOCALRANKID", "2"}, {"MPI_LOCALNRANKS", "4"}};
  for (Variables* variables : {&open_mpi, &hydra}) variables->insert(slurm.begin(), slurm.end());
  expect(open_mpi, "Open MPI", 12, 4);
  expect(hydra, "MPICH", 12, 4);
  expect({{"PMIX_RANK", "5"}}, "PMIx", std::nullopt, 1);
}

TEST(Launcher, AProcessThatIsAloneNeedsNoMpi) {
  // A batch script that has been given four tasks; a shell from srun --pty; one rank.
  for (Variables variables : {Variables{{"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}},
                              {{"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_PTY_PORT", "1"}},
                              {{"PMI_RANK", "0"}, {"PMI_SIZE", "1"}}}) {
    variables["SHOAL_MPICC"] = "/absent";
    in_fresh_process(variables, [] { EXPECT_EQ(Device::distributed("reference").ranks(), 1); });
  }
}

TEST(Plugin, AMissingOrBrokenWrapperIsNamed) {
  const auto expect_refusal = [](Variables variables, const char* words) {
    variables.insert({{"SLURM_STEP_NUM_TASKS", "2"}, {"SHOAL_MPICC", ""}});
    in_fresh_process(variables, [&] {
      EXPECT_THAT([] { Device::distributed("reference"); },
                  ThrowsMessage<Error>(AllOf(HasSubstr(words), HasSubstr("set SHOAL_MPICC"))));
    });
  };
  expect_refusal({{"PATH", "/absent"}}, "srun started several ranks, which need MPI, but mpicc is not on PATH");
  expect_refusal({{"SHOAL_MPICC", "/absent"}}, "which is not a program");
  expect_refusal({{"SHOAL_MPICC", "false"}}, "false could not compile Shoal's plug-in for MPI");
}

class OpenMpi : public testing::Test {
 protected:
  void SetUp() override {
    if (!runtime::find_program("mpicc.openmpi")) GTEST_SKIP() << "there is no mpicc.openmpi";
  }

  /// Makes a wrapper that finds the folder's headers first, and fails once the folder has the file "no compiler".
  Variables with_wrapper(const std::string& name, const std::string& flags = "") {
    if (folder.is_owner()) {
      std::ofstream(folder / name)
          << "#!/bin/sh\ncd \"$(dirname \"$0\")\" && [ ! -e 'no compiler' ] && exec mpicc.openmpi -I. " << flags
          << " \"$@\"\n";
      permissions(folder / name, std::filesystem::perms::owner_all);
    }
    return {{"SHOAL_MPICC", folder / name}, {"SHOAL_CACHE", folder / "cache"}};
  }

  runtime::TestFolder folder;
};

TEST_F(OpenMpi, ANodeWithNoCompilerUsesThePluginInTheCache) {
  const Variables variables = with_wrapper("mpicc");
  const auto loads = [] { EXPECT_THAT(Library({}).describe(), testing::StartsWith("Open MPI v")); };
  in_fresh_process(variables, loads);
  if (folder.is_owner()) std::ofstream(folder / "no compiler") << '\n';
  in_fresh_process(variables, loads);
}

TEST_F(OpenMpi, CudaMemoryIsStagedUnlessTheLibraryCanSayThatItTakesIt) {
  // Like version 4, a library that was built for CUDA says so even with the support switched off.
  std::ofstream(folder / "mpi-ext.h") << "#define MPIX_CUDA_AWARE_SUPPORT 1\n#define MPIX_Query_cuda_support() 1\n"
                                         "#undef OMPI_MAJOR_VERSION\n#define OMPI_MAJOR_VERSION VERSION\n";
  in_fresh_process(with_wrapper("four", "-DVERSION=4"), [] { EXPECT_FALSE(Library({}).takes_cuda_memory()); });
  in_fresh_process(with_wrapper("five", "-DVERSION=5"), [] { EXPECT_TRUE(Library({}).takes_cuda_memory()); });
}

TEST_F(OpenMpi, IsRefusedInAProgramThatHasAnotherMpi) {
  if (!runtime::find_program("mpicc.mpich")) GTEST_SKIP() << "there is no mpicc.mpich";
  in_fresh_process(with_wrapper("mpicc"), [] {
    ASSERT_NE(::dlopen("libmpich.so", RTLD_LAZY | RTLD_GLOBAL), nullptr);
    EXPECT_THAT([] { Library({}); },
                ThrowsMessage<Error>(AllOf(HasSubstr("libmpich"), HasSubstr("belongs to another MPI"))));
  });
}

}  // namespace
}  // namespace shoal::transport

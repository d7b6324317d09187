// How long kernels stay loaded, giving up a compilation, and devices after a fork.
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <future>
#include <thread>

#include "runtime/fresh_process.hpp"
#include "runtime/kernel_table.hpp"
#include "runtime/kernels.hpp"
#include "runtime/registry.hpp"
#include "runtime/system.hpp"
#include "support/interruption.hpp"

namespace shoal::runtime {
namespace {

namespace fs = std::filesystem;

TEST(KernelTable, KeepsWhatIsInUseAndTheLatestOfTheRest) {
  static std::atomic<std::size_t> alive = 0, built = 0;
  struct Counted final : Kernel {
    Counted() { ++alive, ++built; }
    ~Counted() override { --alive; }
  };
  KernelTable table;
  const auto load = [&](int number) {
    const KernelSource source{"kernel", std::to_string(number)};
    return table.load({&source, 1}, [](const KernelSource&) { return std::make_unique<Counted>(); });
  };
  const auto held = load(0);
  for (int number = 0; number <= 500; ++number) table.unload(load(number));
  EXPECT_EQ(alive, KernelTable::most_idle + 1);
  EXPECT_EQ(load(0), held);
  load(500);
  EXPECT_EQ(built, 501);
}

TEST(KernelTable, LeavesBehindACompilerThatCannotBeStopped) {
  std::promise<void> finish;
  const auto build = [finished = finish.get_future().share()](const KernelSource&) {
    finished.wait();
    return std::make_unique<Kernel>();
  };
  const KernelSource source{"kernel", "slow"};
  KernelTable table;
  {
    const Interruptible interruptible([] { return true; });
    EXPECT_THROW(table.load({&source, 1}, build), Interrupted);
  }
  finish.set_value();
  EXPECT_EQ(table.load({&source, 1}, build)[0]->source.text, "slow");
}

TEST(Cpu, AnInterruptionEndsTheCompilerAndLeavesNoFiles) {
  const TestFolder folder;
  if (folder.is_owner()) {
    std::ofstream(folder / "c++") << "#!/bin/sh\necho $$ > \"$SHOAL_TEST_FOLDER/pid\"\nexec sleep 600\n";
    fs::permissions(folder / "c++", fs::perms::owner_all);
    fs::create_directory(folder / "tmp");
  }
  in_fresh_process({{"SHOAL_CXX", folder / "c++"}, {"TMPDIR", folder / "tmp"}}, [&] {
    const auto compiler = [&] { return first_number(read_file(folder / "pid").value_or("")); };
    std::thread([&] {
      const Interruptible interruptible([&] { return compiler().has_value(); });
      EXPECT_THROW(load_one(open_backend("cpu"), {"endless", ""}), Interrupted);
    }).join();
    EXPECT_EQ(::kill(static_cast<pid_t>(compiler().value()), 0), -1);
    EXPECT_TRUE(fs::is_empty(folder / "tmp"));
  });
}

TEST(Devices, AfterAForkTheCpuWorksAndAGpuIsRefused) {
  for (const DeviceStatus& device : survey_devices()) {
    if (!device.backend || device.name == "reference") continue;
    Backend& backend = *device.backend;
    auto x = std::make_unique<Block>(backend, std::vector<int>(1000));
    const Call call(load_one(backend, elementwise(backend.target().dialect, "int", "x[i] += 1")), *x, *x, 1000);
    backend.launch(call);
    const pid_t child = ::fork();
    if (child == 0) {
      ::alarm(60);
      if (backend.target().is_gpu()) {
        EXPECT_THAT([&] { backend.launch(call); }, fails_with(device.name, "fork", "spawn"));
        EXPECT_THAT([&] { return x->read<int>(); }, fails_with("fork"));
      } else {
        backend.launch(call);
        EXPECT_EQ(x->read<int>()[999], 2);
      }
      x.reset();
      for (Backend* usable : open_backends()) usable->wait();
      ::_exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(status, 0) << device.name;
    EXPECT_EQ(x->read<int>()[999], 1);
  }
}

}  // namespace
}  // namespace shoal::runtime

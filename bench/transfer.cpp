// Copies between host and device beside the driver's own, and when a job repays them.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "measure.hpp"
#include "measure/timing/stopwatch.hpp"
#include "runtime/cuda/driver.hpp"
#include "studies.hpp"
#include "support/readable.hpp"

namespace shoal::bench {
namespace {

using Work = std::function<void()>;

/// What cudaMemcpy calls.
struct PlainCopies {
  runtime::SharedLibrary library{"libcuda.so.1", "install NVIDIA's driver"};
  int (*up)(void* to, const void* from, std::size_t) = library["cuMemcpyHtoD_v2"];
  int (*down)(void* to, const void* from, std::size_t) = library["cuMemcpyDtoH_v2"];
  int (*wait)() = library["cuCtxSynchronize"];
};

std::string readable(double ms) { return readable_seconds(ms / 1e3); }
std::string readable(std::int64_t bytes) { return readable_bytes(static_cast<double>(bytes)); }

/// The median of each, timed by turns from an idle device until the call returns.
std::vector<double> medians_ms(const Device& device, const std::vector<Work>& works) {
  constexpr double budget_ms = 100;
  constexpr int fewest = 5, most = 301;
  for (const Work& work : works) work();
  std::vector<std::vector<double>> times(works.size());
  double spent = 0;
  for (int round = 0; round < fewest || (round < most && spent < budget_ms); ++round) {
    for (std::size_t at = 0; at < works.size(); ++at) {
      device.synchronize();
      spent += times[at].emplace_back(1e3 * shoal::measure::seconds_of(works[at]));
    }
  }
  std::vector<double> medians(works.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

/// Returns whether the values came back as they went.
bool print_row(const Device& device, std::int64_t bytes, const std::optional<PlainCopies>& plain) {
  const auto size = static_cast<std::size_t>(bytes);
  auto on_device = zeros<bool>({bytes}, device);
  const auto storage = std::make_unique<bool[]>(2 * size);
  const std::span sent(storage.get(), size), received(storage.get() + size, size);
  for (std::size_t at = 0; at < size; at += 1021) sent[at] = true;
  Pinned<bool> pinned(size, device);
  std::ranges::copy(sent, pinned.begin());

  std::vector<Work> works{
      [&] { upload(on_device, sent), device.synchronize(); }, [&] { download(received, on_device); },
      [&] { upload(on_device, pinned), device.synchronize(); }, [&] { download(pinned, on_device); }};
  works[0](), works[1]();
  const bool intact = std::ranges::equal(sent, received);
  if (plain) {
    bool* const address = on_device.data();
    works.emplace_back([&, address] {
      runtime::cuda::check(plain->up(address, sent.data(), size), "upload");
      runtime::cuda::check(plain->wait(), "upload");  // The call returns once the data is on its way.
    });
    works.emplace_back([&, address] { runtime::cuda::check(plain->down(received.data(), address, size), "download"); });
  }
  const std::vector<double> ms = medians_ms(device, works);
  fmt::print("{:>9}", readable(bytes));
  for (std::size_t way = 0; way < 2; ++way) {
    fmt::print(" |{:>10}{:>10}{:>7}{:>10}", readable(ms[way]), plain ? readable(ms[4 + way]) : "-",
               plain ? fmt::format("{:.2f}", ms[4 + way] / ms[way]) : "-", readable(ms[2 + way]));
  }
  fmt::print("{}\n", intact ? "" : "  WRONG VALUES");
  std::fflush(stdout);
  return intact;
}

void print_other_ways(const Device& device, std::int64_t cells) {
  auto a = uniform<float>({cells}, 1, device), b = uniform<float>({cells}, 2, device);
  Pinned<float> pinned(static_cast<std::size_t>(cells), device);
  const Work pass = [&] { b = 0.5 * b + 0.25; }, copy = [&] { download(pinned, a); };
  const std::vector<double> alone = medians_ms(device, {[&] { pass(), device.synchronize(); }, copy});
  const int passes = std::clamp(static_cast<int>(alone[1] / alone[0]), 1, 200);
  const Work kernels = [&] {
    for (int done = 0; done < passes; ++done) pass();
  };
  const std::vector<double> ms =
      medians_ms(device, {[&] { static_cast<void>(a.to_vector()); }, [&] { static_cast<void>(a.to("cpu")); },
                          [&] { copy(), kernels(), device.synchronize(); },
                          [&] {
                            Transfer transfer = pinned.start_download(a);
                            kernels();
                            transfer.wait();
                            device.synchronize();
                          }});
  fmt::print("\nDown into new memory, {}: to_vector() {}, to(\"cpu\") {}.\n", readable(4 * cells), readable(ms[0]),
             readable(ms[1]));
  fmt::print("The same into pinned memory, and {} kernels: {} in turn, {} overlapped.\n", passes, readable(ms[2]),
             readable(ms[3]));
}

struct JobCosts {
  std::int64_t bytes;
  double cpu_pass, device_pass, both_copies;
};

double pass_ms(const View<float>& a, int operations) {
  constexpr int batch = 4;
  const Work passes = [&] {
    for (int done = 0; done < batch; ++done) a = polynomial(a, (operations + 1) / 2);
    a.device().synchronize();
  };
  return medians_ms(a.device(), {passes})[0] / batch;
}

void print_break_even(const Request& request, const Device& device, std::int64_t most_cells) {
  std::vector<JobCosts> costs;
  for (std::int64_t cells = 256; cells <= most_cells; cells *= 4) {
    auto here = uniform<float>({cells}, 1, "cpu"), there = uniform<float>({cells}, 1, device);
    std::vector<float> values = here.to_vector();
    costs.push_back({4 * cells, pass_ms(here, request.job_operations), pass_ms(there, request.job_operations),
                     medians_ms(device, {[&] { upload(there, values), download(values, there); }})[0]});
  }
  fmt::print(
      "\nA job sends an array of floats, makes passes of {} operations on each, and fetches it. Against the CPU:\n",
      request.job_operations);
  for (const int passes : request.job_passes > 0 ? std::vector{request.job_passes} : std::vector{1, 10, 100, 1000}) {
    const auto gain = [&](const JobCosts& job) {
      return passes * job.cpu_pass / (passes * job.device_pass + job.both_copies);
    };
    const auto first =
        std::find_if(costs.rbegin(), costs.rend(), [&](const JobCosts& job) { return gain(job) < 1; }).base();
    fmt::print("{:>9} passes: {}; at {} it is {:.2g} times as fast\n", passes,
               first == costs.end() ? "does not pay" : "pays from " + readable(first->bytes),
               readable(costs.back().bytes), gain(costs.back()));
  }
}

}  // namespace

int study_transfers(const Request& request, const Device& device) {
  const std::int64_t most_bytes = std::int64_t{1} << (request.small ? 15U : 30U);
  std::optional<PlainCopies> plain;
  if (device.name().starts_with("cuda")) plain.emplace();
  fmt::print("{} ({}): until the data has arrived.{}\n", device.name(), device.hardware(),
             plain ? " Plain is cudaMemcpy on the same ordinary memory." : "");
  fmt::print("{0:>9} |{1:>10}{3:>10}{4:>7}{5:>10} |{2:>10}{3:>10}{4:>7}{5:>10}\n", "size", "up", "down", "plain",
             "ratio", "pinned");
  bool intact = true;
  for (std::int64_t bytes = 1; bytes <= most_bytes; bytes *= 32) intact = print_row(device, bytes, plain) && intact;
  print_other_ways(device, most_bytes / 16);
  if (device != Device("cpu")) print_break_even(request, device, most_bytes / 16);
  return intact ? 0 : 1;
}

}  // namespace shoal::bench

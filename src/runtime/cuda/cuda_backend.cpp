#include <algorithm>
#include <array>

#include "runtime/cuda/events.hpp"
#include "runtime/cuda/kernel.hpp"
#include "runtime/cuda/mapped_pages.hpp"
#include "runtime/cuda/staging.hpp"
#include "runtime/host.hpp"
#include "runtime/host_backend.hpp"
#include "runtime/kernel_table.hpp"
#include "runtime/openers.hpp"
#include "runtime/tally.hpp"

namespace shoal::runtime {
namespace cuda {
namespace {

Target describe(int device) {
  const auto ask = [&](DeviceAttribute attribute) {
    int value = 0;
    check(driver().device_attribute(&value, attribute, device), "describe the device");
    return value;
  };
  std::array<char, 256> name{};
  check(driver().device_name(name.data(), name.size() - 1, device), "name the device");
  std::size_t bytes = 0;
  check(driver().device_bytes(&bytes, device), "measure the device's memory");
  using enum DeviceAttribute;
  return {.dialect = Dialect::cuda,
          .hardware = name.data(),
          .units = ask(multiprocessors),
          .memory_bytes = static_cast<std::int64_t>(bytes),
          .l1_bytes = ask(unit_shared_bytes),  // The driver doesn't tell, but the two share their storage.
          .l2_bytes = ask(l2_bytes),
          .architecture = 10 * ask(capability_major) + ask(capability_minor),
          .warp = ask(warp),
          .max_block_threads = ask(max_block_threads),
          .max_unit_threads = ask(max_unit_threads),
          .unit_registers = ask(unit_registers),
          .block_shared_bytes = std::max(ask(default_block_shared_bytes), ask(max_block_shared_bytes)),
          .unit_shared_bytes = ask(unit_shared_bytes)};
}

int driver_major() {
  int version = 0;
  check(driver().version(&version), "tell its version");
  return version / 1000;
}

Queue open_queue(int device) {
  Queue queue;
  check(driver().retain_primary_context(&queue.context, device), "open the device");
  const ContextScope scope(queue);
  // With no flags it keeps order with the default stream, where a program's own work on wrapped memory usually is.
  check(driver().stream_create(&queue.stream, 0), "make a stream");
  return queue;
}

/// Memory that ordinary host pages stand behind may be several blocks to the driver.
MappedPages::Stretch stretch_of(const Memory& memory, std::size_t offset) {
  if (!memory.borrowed) return {nullptr, memory.bytes - offset};
  return mapped_pages().stretch_at(address_of(memory.handle) + offset, memory.bytes - offset);
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int ordinal, int device)
      : name_(fmt::format("cuda:{}", ordinal)),
        ordinal_(ordinal),
        target_(describe(device)),
        compiler_(target_.architecture, driver_major()),
        queue_(open_queue(device)),
        staging_(queue_),
        up_stream_(open_side_stream(queue_)),
        down_stream_(open_side_stream(queue_)),
        recycler_(name_, target_.memory_bytes,
                  {.obtain = [this](std::size_t bytes) { return obtain(bytes); },
                   .dispose = [this](const Memory& memory) { dispose(memory); },
                   .unused_bytes = [this] { return unused_bytes(); },
                   .idle_one_in = 3}) {}  // To free a block empties the queue.

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] const Target& target() const override { return target_; }
  [[nodiscard]] const Queue& queue() const { return queue_; }
  std::int64_t available_bytes() override { return recycler_.available_bytes(); }

  Memory allocate(std::size_t bytes) override { return recycler_.allocate(bytes); }

  Memory borrow(void* address, std::size_t bytes) override {
    if (bytes == 0) return {.borrowed = true};
    const ContextScope scope(queue_);
    return {reinterpret_cast<void*>(mapped_pages().borrow(address, bytes, ordinal_)), 0, bytes, true};
  }

  void release(const Memory& memory) noexcept override {
    if (!memory.borrowed) return recycler_.release(memory);
    if (memory.bytes == 0) return;
    const ContextScope scope(queue_);
    driver().stream_wait(queue_.stream);  // Its owner may free it next.
    mapped_pages().give_back(address_of(memory.handle), memory.bytes);
  }

  void zero(const Memory& memory) override {
    const ContextScope scope(queue_);
    for (std::size_t done = 0, bytes = 0; done < memory.bytes; done += bytes) {
      bytes = stretch_of(memory, done).bytes;
      check(driver().set_bytes(address_of(memory.handle) + done, 0, bytes, queue_.stream), "clear memory");
    }
  }

  void copy(const Memory& to, const Memory& from) override {
    const ContextScope scope(queue_);
    for (std::size_t done = 0, bytes = 0; done < std::min(to.bytes, from.bytes); done += bytes) {
      bytes = std::min(stretch_of(to, done).bytes, stretch_of(from, done).bytes);
      check(driver().copy(address_of(to.handle) + done, address_of(from.handle) + done, bytes, queue_.stream),
            "copy memory");
    }
  }

  void upload(const Memory& to, const Rows& rows, const void* from) override {
    if (rows.bytes == 0 || rows.count == 0) return;
    const ContextScope scope(queue_);
    if (std::byte* const host = stretch_of(to, 0).host) {
      wait();
      scatter_rows(host + rows.offset, static_cast<const std::byte*>(from), rows);
    } else {
      staging_.upload(address_of(to.handle) + rows.offset, rows, static_cast<const std::byte*>(from));
    }
    count_transfer(rows);
  }

  void download(void* to, const Memory& from, const Rows& rows) override {
    if (rows.bytes == 0 || rows.count == 0) return;
    const ContextScope scope(queue_);
    if (const std::byte* const host = stretch_of(from, 0).host) {
      wait();
      gather_rows(static_cast<std::byte*>(to), host + rows.offset, rows);
    } else {
      staging_.download(static_cast<std::byte*>(to), address_of(from.handle) + rows.offset, rows);
    }
    count_transfer(rows);
  }

  std::vector<const Kernel*> load(std::span<const KernelSource> sources) override {
    return kernels_.load(sources, [&](const KernelSource& source) { return load_kernel(queue_, compiler_, source); });
  }
  void unload(std::span<const Kernel* const> kernels) override { kernels_.unload(kernels); }
  void launch(const Launch& launch) override { launch_kernel(queue_, launch); }
  std::unique_ptr<Batch> make_batch(std::span<const Launch> launches) override { return make_graph(queue_, launches); }

  void wait() override {
    const ContextScope scope(queue_);
    check(driver().stream_wait(queue_.stream), "finish its work");
  }

  std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) override {
    require_host_room(bytes);
    const ContextScope scope(queue_);
    void* block = nullptr;
    check(driver().allocate_pinned(&block, std::max<std::size_t>(bytes, 1), pinned_for_every_context),
          "pin host memory");
    return {static_cast<std::byte*>(block), [this](std::byte* unused) {
              const ContextScope inner(queue_);
              driver().stream_wait(queue_.stream);  // It may have been wrapped.
              driver().free_pinned(unused);
            }};
  }

  std::unique_ptr<SideCopy> start_upload(const Memory& to, const void* from) override {
    return start_copy(queue_, up_stream_, address_of(to.handle), address_of(from), to.bytes);
  }
  std::unique_ptr<SideCopy> start_download(void* to, const Memory& from) override {
    return start_copy(queue_, down_stream_, address_of(to), address_of(from.handle), from.bytes);
  }
  void upload_aside(const Memory& to, const void* from) override {
    copy_aside(up_stream_, address_of(to.handle), address_of(from), to.bytes);
  }
  void download_aside(void* to, const Memory& from) override {
    copy_aside(down_stream_, address_of(to), address_of(from.handle), from.bytes);
  }

  std::unique_ptr<QueueClock> make_clock() override { return make_event_clock(queue_); }

 private:
  void copy_aside(Stream side, Address to, Address from, std::size_t bytes) {
    const ContextScope scope(queue_);
    check(driver().copy(to, from, bytes, side), "copy between host and device");
    check(driver().stream_wait(side), "finish a copy");
    count_transfer({.bytes = bytes});
  }

  void* obtain(std::size_t bytes) const {
    const ContextScope scope(queue_);
    Address address = 0;
    const Result result = driver().allocate(&address, bytes);
    if (result == out_of_memory) return nullptr;
    check(result, "allocate memory");
    return reinterpret_cast<void*>(address);
  }

  /// Ignores errors: the arrays of a program that is ending may outlive the driver.
  void dispose(const Memory& memory) const {
    const ContextScope scope(queue_);
    driver().stream_wait(queue_.stream);
    driver().free(address_of(memory.handle));
  }

  [[nodiscard]] std::int64_t unused_bytes() const {
    const ContextScope scope(queue_);
    std::size_t unused = 0, total = 0;
    check(driver().memory_info(&unused, &total), "measure its free memory");
    return static_cast<std::int64_t>(unused);
  }

  std::string name_;
  int ordinal_;
  Target target_;
  Compiler compiler_;
  Queue queue_;
  Staging staging_;
  Stream up_stream_;  // One for each way, since the bus can serve both at once.
  Stream down_stream_;
  Recycler recycler_;
  KernelTable kernels_;
};

}  // namespace

const Queue& queue_of(Backend& backend) { return dynamic_cast<const CudaBackend&>(backend.direct()).queue(); }

}  // namespace cuda

int count_cuda_devices() {
  int count = 0;
  cuda::check(cuda::driver().device_count(&count), "count the devices");
  if (count == 0) fail("NVIDIA's driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  return count;
}

std::unique_ptr<Backend> open_cuda(int ordinal) {
  int device = 0;
  cuda::check(cuda::driver().device_get(&device, ordinal), "find the device");
  return std::make_unique<cuda::CudaBackend>(ordinal, device);
}

}  // namespace shoal::runtime

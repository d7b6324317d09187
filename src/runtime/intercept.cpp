#include "runtime/intercept.hpp"

#include <unistd.h>

#include <mutex>

#include "runtime/registry.hpp"

namespace shoal::runtime {
namespace {

using Kind = Call::Kind;

class InterceptableBatch final : public Batch {
 public:
  InterceptableBatch(Backend& device, std::unique_ptr<Batch> batch) : device_(device), batch_(std::move(batch)) {}

  void run(std::span<const Launch> launches) override {
    Interceptor* const between = interceptor.load(std::memory_order_acquire);
    if (!between) return batch_->run(launches);
    for (const Launch& launch : launches) between->launch(device_, launch);
  }

 private:
  Backend& device_;
  std::unique_ptr<Batch> batch_;
};

class InterceptableCopy final : public SideCopy {
 public:
  InterceptableCopy(Backend& device, std::unique_ptr<SideCopy> copy, Kind end)
      : device_(device), copy_(std::move(copy)), end_(end) {}

  bool is_done() override { return copy_->is_done(); }
  void wait() override {
    perform_call(device_, {end_}, [&] { copy_->wait(); });
  }

 private:
  Backend& device_;
  std::unique_ptr<SideCopy> copy_;
  Kind end_;
};

class InterceptableBackend final : public Backend {
 public:
  explicit InterceptableBackend(std::unique_ptr<Backend> device) : device_(std::move(device)) {}

  [[nodiscard]] const std::string& name() const override { return device_->name(); }
  [[nodiscard]] const Target& target() const override { return device_->target(); }
  std::int64_t available_bytes() override { return usable().available_bytes(); }
  Memory borrow(void* address, std::size_t bytes) override { return usable().borrow(address, bytes); }
  void release(const Memory& memory) noexcept override {
    if (!is_inherited()) device_->release(memory);
  }
  void unload(std::span<const Kernel* const> kernels) override {
    if (!is_inherited()) device_->unload(kernels);
  }
  std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) override { return usable().allocate_pinned(bytes); }
  std::unique_ptr<QueueClock> make_clock() override { return usable().make_clock(); }
  [[nodiscard]] bool is_inherited() const override { return target().is_gpu() && ::getpid() != process_; }
  Backend& direct() override { return *device_; }

  Memory allocate(std::size_t bytes) override {
    Memory memory;
    perform_call(usable(), {Kind::allocate, bytes}, [&] { memory = device_->allocate(bytes); });
    return memory;
  }
  void zero(const Memory& memory) override {
    perform_call(usable(), {Kind::zero, memory.bytes}, [&] { device_->zero(memory); });
  }
  void copy(const Memory& to, const Memory& from) override {
    perform_call(usable(), {Kind::copy, from.bytes}, [&] { device_->copy(to, from); });
  }
  void upload(const Memory& to, const Rows& rows, const void* from) override {
    perform_call(usable(), {Kind::upload, rows.bytes * rows.count}, [&] { device_->upload(to, rows, from); });
  }
  void download(void* to, const Memory& from, const Rows& rows) override {
    perform_call(usable(), {Kind::download, rows.bytes * rows.count}, [&] { device_->download(to, from, rows); });
  }
  void upload_aside(const Memory& to, const void* from) override {
    perform_call(usable(), {Kind::upload, to.bytes}, [&] { device_->upload_aside(to, from); });
  }
  void download_aside(void* to, const Memory& from) override {
    perform_call(usable(), {Kind::download, from.bytes}, [&] { device_->download_aside(to, from); });
  }
  std::unique_ptr<SideCopy> start_upload(const Memory& to, const void* from) override {
    return start({Kind::start_upload, to.bytes}, Kind::finish_upload, [&] { return device_->start_upload(to, from); });
  }
  std::unique_ptr<SideCopy> start_download(void* to, const Memory& from) override {
    return start({Kind::start_download, from.bytes}, Kind::finish_download,
                 [&] { return device_->start_download(to, from); });
  }

  std::vector<const Kernel*> load(std::span<const KernelSource> sources) override {
    std::vector<const Kernel*> kernels;
    perform_call(usable(), {Kind::compile}, [&] { kernels = device_->load(sources); });
    return kernels;
  }
  void launch(const Launch& launch) override {
    Interceptor* const between = interceptor.load(std::memory_order_acquire);
    between ? between->launch(usable(), launch) : usable().launch(launch);
  }
  std::unique_ptr<Batch> make_batch(std::span<const Launch> launches) override {
    std::unique_ptr<Batch> batch = usable().make_batch(launches);
    return batch ? std::make_unique<InterceptableBatch>(*device_, std::move(batch)) : nullptr;
  }
  void wait() override {
    perform_call(usable(), {Kind::wait}, [&] { device_->wait(); });
  }

 private:
  Backend& usable() {
    if (is_inherited()) refuse_inherited(name());
    return *device_;
  }

  template <class Start>
  std::unique_ptr<SideCopy> start(const Call& call, Kind end, const Start& start_copy) {
    std::unique_ptr<SideCopy> copy;
    perform_call(usable(), call, [&] { copy = start_copy(); });
    return copy ? std::make_unique<InterceptableCopy>(*device_, std::move(copy), end) : nullptr;
  }

  std::unique_ptr<Backend> device_;
  pid_t process_ = ::getpid();
};

}  // namespace

std::unique_ptr<Backend> interceptable(std::unique_ptr<Backend> device) {
  static std::once_flag started;
  std::call_once(started, intercept_as_environment_asks);
  return std::make_unique<InterceptableBackend>(std::move(device));
}

}  // namespace shoal::runtime

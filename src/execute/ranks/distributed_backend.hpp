#pragma once

#include "runtime/backend.hpp"
#include "runtime/transport/call_history.hpp"
#include "transform/partition/decomposer.hpp"

namespace shoal::execute {

/// A device on each rank, as one. Its memory is this rank's part, on the local device. Kernels don't go through it:
/// a DistributedRunner gives them to the local device.
class DistributedBackend final : public runtime::Backend {
 public:
  /// The one over `local`, which lives until the process ends. On one rank, that is `local` itself.
  static runtime::Backend& over(runtime::Backend& local);
  /// Null if the device is not distributed.
  static DistributedBackend* of(runtime::Backend& device) { return dynamic_cast<DistributedBackend*>(&device); }

  runtime::Backend& local;
  const Ranks ranks;
  partition::Decomposer decomposer{ranks.count};

  /// Gives every rank a box of the array that is laid out as `whole`, dense. Every rank must call it.
  void read(std::byte* to, const runtime::Memory& from, const ir::Layout& whole, const ir::Box& box);
  /// Sets what this rank owns of a box, from all the box's elements. It sends no message.
  void write(const runtime::Memory& to, const ir::Layout& whole, const ir::Box& box, const std::byte* from);
  /// Waits for the work of all ranks, and raises on all the first error that it met on any. Every rank must call it.
  void synchronize(transport::Digest purpose = {});

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] const Target& target() const override { return local.target(); }
  std::int64_t available_bytes() override { return local.available_bytes(); }
  runtime::Memory allocate(std::size_t bytes) override { return local.allocate(bytes); }
  void release(const runtime::Memory& memory) noexcept override { local.release(memory); }
  void zero(const runtime::Memory& memory) override { local.zero(memory); }
  void copy(const runtime::Memory& to, const runtime::Memory& from) override { local.copy(to, from); }
  void wait() override { local.wait(); }

  runtime::Memory borrow(void*, std::size_t) override { refuse("wrap()"); }
  void upload(const runtime::Memory&, const runtime::Rows&, const void*) override { refuse("a direct upload"); }
  void download(void*, const runtime::Memory&, const runtime::Rows&) override { refuse("a direct download"); }
  std::vector<const runtime::Kernel*> load(std::span<const KernelSource>) override { refuse("a direct launch"); }
  void launch(const runtime::Launch&) override { refuse("a direct launch"); }

  /// For what needs a whole array in one memory.
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  explicit DistributedBackend(runtime::Backend& device);

  std::string name_;
};

/// While it lives, this thread may not use a distributed device. It is for `caller`, which repeats work as often as its
/// own clock says, and so would do it more often on one rank than on another.
class LocalOnly {
 public:
  explicit LocalOnly(std::string_view caller);
  LocalOnly(const LocalOnly&) = delete;
  LocalOnly& operator=(const LocalOnly&) = delete;
  ~LocalOnly();

 private:
  std::string_view outer_;
};

/// Starts something that every rank must do. Throws within a LocalOnly.
void begin_joint_call(transport::Digest call);

/// For each condition, whether it holds on every rank. Every rank must call it.
std::vector<bool> hold_on_all_ranks(std::vector<bool> conditions);

/// Throws if the device is distributed.
void refuse_if_distributed(runtime::Backend& device, std::string_view what);
/// `layout`, with the parts that the device cuts such an array into.
ir::Layout decomposed(runtime::Backend& device, ir::Layout layout);
/// The bytes that an array takes in this process.
std::size_t stored_bytes(runtime::Backend& device, const ir::Layout& layout);

}  // namespace shoal::execute

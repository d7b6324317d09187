#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/kernel_source.hpp"
#include "support/target.hpp"

namespace shoal::detail {
/// All that the public headers know of a back end.
struct OpenDevice {};
}  // namespace shoal::detail

namespace shoal::schedule {
struct Plan;
}

namespace shoal::runtime {

/// A block of device memory.
struct Memory {
  void* handle = nullptr;  ///< An address, or a cl_mem.
  std::size_t offset = 0;  ///< Bytes from the handle to the block; only borrowed OpenCL memory has any.
  std::size_t bytes = 0;
  bool borrowed = false;
};

/// `count` rows of `bytes`, dense on the host and `pitch` bytes apart on the device.
struct Rows {
  std::size_t offset = 0;  ///< Bytes from Memory::handle, so it includes Memory::offset.
  std::size_t bytes = 0;
  std::size_t count = 1;
  std::size_t pitch = 0;
};

/// A loaded kernel. It lives until each load() that gave it has had its unload().
struct Kernel {
  virtual ~Kernel() = default;
  KernelSource source;
  int registers = 0;        ///< Of a thread; 0 where unknown.
  int spilled_bytes = 0;    ///< Local memory of a thread.
  int blocks_per_unit = 1;  ///< How many blocks a multiprocessor holds at once; 0 if the kernel can't launch.
};

/// What a launch is a part of. Only measurements look at it, and only during the call.
struct Provenance {
  const schedule::Plan* plan = nullptr;
  std::size_t kernel = 0;
  const Memory* buffers = nullptr;  ///< In the plan's order.
  std::int64_t steps = 1;           ///< That a blocked kernel takes in this launch.
};

/// Asks a CPU kernel whether it meets subnormal numbers.
struct SubnormalWatch {
  bool flush = false;  ///< Count them as zero, whatever the kernel's source says.
  std::atomic<bool> met{false};
};

struct Launch {
  const Kernel* kernel = nullptr;
  std::int64_t tasks = 0;  ///< GPU blocks, or pieces of work for the CPU's threads; one task wakes no thread.
  std::span<const std::uint64_t> words;
  int handles = 0;  ///< How many of the words are memory handles.
  Provenance provenance{};
  SubnormalWatch* subnormals = nullptr;
};

/// A fixed sequence of kernels that is cheaper to start together than one by one.
class Batch {
 public:
  virtual ~Batch() = default;
  /// The kernels and task counts are those that the batch was made with; the words may differ. Does not allocate.
  virtual void run(std::span<const Launch> launches) = 0;
};

/// Tells when a device reaches places in its queue. For one thread at a time.
class QueueClock {
 public:
  virtual ~QueueClock() = default;
  /// Puts a mark behind the work queued so far.
  virtual void mark() = 0;
  /// Whether the device has passed this many of the marks that are not yet taken.
  virtual bool has_passed(std::size_t marks) = 0;
  /// Waits for the oldest mark, and returns the seconds from the one before it; 0 for the first.
  virtual double take() = 0;
};

/// A copy that goes on beside the device's queue. Its destructor waits for it.
class SideCopy {
 public:
  virtual ~SideCopy() = default;
  virtual bool is_done() = 0;
  virtual void wait() = 0;
};

/// One device. Work takes effect in the order it is given. Every call is safe from any thread.
/// A new call must also be passed on in intercept.cpp.
class Backend : public detail::OpenDevice {
 public:
  virtual ~Backend() = default;

  /// As Device takes it: "cpu", "cuda:0".
  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual const Target& target() const = 0;
  /// How much more could be allocated now.
  virtual std::int64_t available_bytes() { return target().memory_bytes; }

  /// Aligned to 64 bytes or more, with any contents. Throws OutOfMemory.
  virtual Memory allocate(std::size_t bytes) = 0;
  /// Lets kernels use the caller's memory, which is current after wait().
  virtual Memory borrow(void* address, std::size_t bytes) = 0;
  /// Work already queued keeps the memory until it is done.
  virtual void release(const Memory& memory) noexcept = 0;

  virtual void zero(const Memory& memory) = 0;
  /// Between two blocks of the same size.
  virtual void copy(const Memory& to, const Memory& from) = 0;
  /// The host's memory may be reused on return.
  virtual void upload(const Memory& to, const Rows& rows, const void* from) = 0;
  /// Waits for the data.
  virtual void download(void* to, const Memory& from, const Rows& rows) = 0;

  /// Compiles in parallel whatever is in neither the process's cache nor the disk's.
  virtual std::vector<const Kernel*> load(std::span<const KernelSource> sources) = 0;
  /// Work already queued keeps the kernels until it is done.
  virtual void unload(std::span<const Kernel* const> /*kernels*/) {}
  /// Does not allocate. The words may be reused on return.
  virtual void launch(const Launch& launch) = 0;
  /// Null where the device has nothing cheaper than launch().
  virtual std::unique_ptr<Batch> make_batch(std::span<const Launch> /*launches*/) { return nullptr; }
  virtual void wait() = 0;

  /// Host memory that the device's bus reaches directly, with any contents. Throws OutOfMemory.
  virtual std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes);
  /// These move a whole block from or to pinned memory, after the work queued so far and beside what is queued next,
  /// which must leave both alone. Null means that the copy is done already.
  virtual std::unique_ptr<SideCopy> start_upload(const Memory& to, const void* from);
  virtual std::unique_ptr<SideCopy> start_download(void* to, const Memory& from);
  /// The same, but they return when the copy is done, and need not wait for the queue, which must leave both alone.
  virtual void upload_aside(const Memory& to, const void* from);
  virtual void download_aside(void* to, const Memory& from);

  /// Null where work is done by the time that its call returns.
  virtual std::unique_ptr<QueueClock> make_clock() { return nullptr; }
  /// Whether it is a GPU of the process that this one was forked from. Its driver's threads stayed behind.
  [[nodiscard]] virtual bool is_inherited() const { return false; }
  /// The same device, out of sight of any Interceptor.
  virtual Backend& direct() { return *this; }
};

/// Opens "cpu", "reference", "cuda", "cuda:1", "opencl"... once; the back end then lives until the process ends.
Backend& open_backend(std::string_view name);
/// SHOAL_DEVICE, else the fastest present.
Backend& default_backend();
/// Those opened so far, but for the inherited ones.
std::vector<Backend*> open_backends();

}  // namespace shoal::runtime

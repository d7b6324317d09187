#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/kernel_source.hpp"
#include "support/target.hpp"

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

/// A loaded kernel. It lives as long as its back end.
struct Kernel {
  virtual ~Kernel() = default;
  KernelSource source;
  int registers = 0;        ///< Of a thread; 0 where unknown.
  int spilled_bytes = 0;    ///< Local memory of a thread.
  int blocks_per_unit = 1;  ///< How many blocks a multiprocessor holds at once; 0 if the kernel can't launch.
};

struct Launch {
  const Kernel* kernel = nullptr;
  std::int64_t tasks = 0;  ///< GPU blocks, or pieces of work for the CPU's threads; one task wakes no thread.
  std::span<const std::uint64_t> words;
  int handles = 0;  ///< How many of the words are memory handles.
};

/// A fixed sequence of kernels that is cheaper to start together than one by one.
class Batch {
 public:
  virtual ~Batch() = default;
  /// The kernels and task counts are those that the batch was made with; the words may differ. Does not allocate.
  virtual void run(std::span<const Launch> launches) = 0;
};

/// One device. Work takes effect in the order it is given. Every call is safe from any thread.
class Backend {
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
  /// Does not allocate. The words may be reused on return.
  virtual void launch(const Launch& launch) = 0;
  /// Null where the device has nothing cheaper than launch().
  virtual std::unique_ptr<Batch> make_batch(std::span<const Launch> /*launches*/) { return nullptr; }
  virtual void wait() = 0;
};

/// Opens "cpu", "reference", "cuda", "cuda:1", "opencl"... once; the back end then lives until the process ends.
Backend& open_backend(std::string_view name);
/// SHOAL_DEVICE, else the fastest present.
Backend& default_backend();
/// Those opened so far.
std::vector<Backend*> open_backends();

}  // namespace shoal::runtime

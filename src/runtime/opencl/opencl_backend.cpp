#include <unistd.h>

#include <algorithm>
#include <array>

#include "runtime/host.hpp"
#include "runtime/kernel_table.hpp"
#include "runtime/opencl/borrowed_buffers.hpp"
#include "runtime/opencl/builder.hpp"
#include "runtime/opencl/clock.hpp"
#include "runtime/openers.hpp"
#include "runtime/recycler.hpp"
#include "runtime/tally.hpp"

namespace shoal::runtime {
namespace opencl {
namespace {

/// Some drivers queue without limit, and a long run would fill the host's memory with commands.
constexpr int launches_between_marks = 512;

cl_mem buffer_of(const Memory& memory) { return static_cast<cl_mem>(memory.handle); }

cl_context open_context(const Device& device) {
  const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                        reinterpret_cast<cl_context_properties>(device.platform), 0};
  cl_int result = CL_SUCCESS;
  cl_context context = api().clCreateContext(properties.data(), 1, &device.id, nullptr, nullptr, &result);
  check(result, "open the device");
  return context;
}

cl_command_queue open_queue(const Device& device, cl_context context) {
  cl_int result = CL_SUCCESS;
  cl_command_queue queue = api().clCreateCommandQueue(context, device.id, CL_QUEUE_PROFILING_ENABLE, &result);
  check(result, "make a queue");
  return queue;
}

/// A driver on the CPU runs and compiles kernels on threads of this process, and crashes if its own globals are
/// destroyed meanwhile. Only the destructor of a thread-local object is sure to run before theirs.
void finish_before_exit(cl_command_queue queue) {
  thread_local struct Finisher {
    cl_command_queue queue = nullptr;
    pid_t process = ::getpid();
    ~Finisher() {
      if (process == ::getpid()) api().clFinish(queue);
    }
  } finisher;
  finisher.queue = queue;
}

/// Moves rows by the calls for one direction.
template <class Whole, class Pitched, class Host>
cl_int transfer(Whole whole, Pitched pitched, cl_command_queue queue, const Memory& memory, const Rows& rows,
                Host* host) {
  const auto plainly = [&](std::size_t offset, std::size_t bytes, Host* place) {
    return whole(queue, buffer_of(memory), CL_BLOCKING, offset, bytes, place, 0, nullptr, nullptr);
  };
  if (rows.count == 1 || rows.pitch == rows.bytes) return plainly(rows.offset, rows.bytes * rows.count, host);
  // The last row goes apart, since some drivers want room for a whole pitch after the start of each row.
  const std::size_t last = rows.count - 1;
  const std::array<std::size_t, 3> origin{rows.offset % rows.pitch, rows.offset / rows.pitch, 0}, corner{},
      region{rows.bytes, last, 1};
  const cl_int result = pitched(queue, buffer_of(memory), CL_BLOCKING, origin.data(), corner.data(), region.data(),
                                rows.pitch, 0, rows.bytes, 0, host, 0, nullptr, nullptr);
  return result == CL_SUCCESS ? plainly(rows.offset + last * rows.pitch, rows.bytes, host + last * rows.bytes) : result;
}

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(int ordinal, const Device& device)
      : name_(fmt::format("opencl:{}", ordinal)),
        device_(device),
        target_(device.target()),
        context_(open_context(device)),
        queue_(open_queue(device, context_)),
        borrowed_(context_, queue_),
        recycler_(name_, target_.memory_bytes,
                  {[this](std::size_t bytes) { return obtain(bytes); },
                   [](const Memory& memory) { api().clReleaseMemObject(buffer_of(memory)); },
                   [this] { return unused_bytes(); }, device.info<std::size_t>(CL_DEVICE_MAX_MEM_ALLOC_SIZE)}) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] const Target& target() const override { return target_; }
  std::int64_t available_bytes() override { return recycler_.available_bytes(); }

  Memory allocate(std::size_t bytes) override { return recycler_.allocate(bytes); }

  Memory borrow(void* address, std::size_t bytes) override {
    const std::lock_guard lock(mutex_);
    return borrowed_.borrow(address, bytes);
  }

  void release(const Memory& memory) noexcept override {
    if (!memory.borrowed) return recycler_.release(memory);
    const std::lock_guard lock(mutex_);
    borrowed_.give_back(memory);
  }

  void zero(const Memory& memory) override {
    if (memory.bytes == 0) return;
    const std::lock_guard lock(mutex_);
    borrowed_.send(memory.handle);
    constexpr std::uint32_t pattern = 0;
    const std::size_t width =
        (memory.offset | memory.bytes) % sizeof pattern == 0 && !memory.borrowed ? sizeof pattern : 1;
    check(api().clEnqueueFillBuffer(queue_, buffer_of(memory), &pattern, width, memory.offset, memory.bytes, 0, nullptr,
                                    nullptr),
          "clear memory");
  }

  void copy(const Memory& to, const Memory& from) override {
    if (from.bytes == 0) return;
    const std::lock_guard lock(mutex_);
    borrowed_.send(to.handle);
    borrowed_.send(from.handle);
    check(api().clEnqueueCopyBuffer(queue_, buffer_of(from), buffer_of(to), from.offset, to.offset, from.bytes, 0,
                                    nullptr, nullptr),
          "copy memory");
  }

  void upload(const Memory& to, const Rows& rows, const void* from) override {
    if (rows.bytes == 0 || rows.count == 0) return;
    const std::lock_guard lock(mutex_);
    borrowed_.send(to.handle);
    check(transfer(api().clEnqueueWriteBuffer, api().clEnqueueWriteBufferRect, queue_, to, rows,
                   static_cast<const std::byte*>(from)),
          "upload");
    count_transfer(rows);
  }

  void download(void* to, const Memory& from, const Rows& rows) override {
    if (rows.bytes == 0 || rows.count == 0) return;
    const std::lock_guard lock(mutex_);
    borrowed_.send(from.handle);
    check(transfer(api().clEnqueueReadBuffer, api().clEnqueueReadBufferRect, queue_, from, rows,
                   static_cast<std::byte*>(to)),
          "download");
    borrowed_.fetch_all();  // As on other devices, a program that has its result may touch what it has lent.
    count_transfer(rows);
  }

  std::vector<const Kernel*> load(std::span<const KernelSource> sources) override {
    return kernels_.load(sources, [&](const KernelSource& source) { return build_kernel(device_, context_, source); });
  }
  void unload(std::span<const Kernel* const> kernels) override { kernels_.unload(kernels); }

  void launch(const Launch& launch) override {
    if (launch.tasks <= 0) return;
    if (target_.emulated) finish_before_exit(queue_);
    const auto& kernel = static_cast<const OpenClKernel&>(*launch.kernel);
    const std::lock_guard lock(mutex_);  // The arguments are part of the kernel object, which threads share.
    for (const std::uint64_t handle : launch.words.first(launch.handles))
      borrowed_.send(reinterpret_cast<void*>(handle));
    for (cl_uint index = 0; index < launch.words.size(); ++index)
      check(api().clSetKernelArg(kernel.function, index, sizeof(std::uint64_t), &launch.words[index]),
            "set an argument");

    const std::size_t block = kernel.source.block_threads, threads = block * static_cast<std::size_t>(launch.tasks);
    check(api().clEnqueueNDRangeKernel(queue_, kernel.function, 1, nullptr, &threads, &block, 0, nullptr, next_mark()),
          "launch a kernel");
    check(api().clFlush(queue_), "start a kernel");
    count_launches();
  }

  void wait() override {
    {
      const std::lock_guard lock(mutex_);
      borrowed_.fetch_all();
    }
    check(api().clFinish(queue_), "finish its work");
  }

  std::unique_ptr<QueueClock> make_clock() override { return make_marker_clock(queue_); }

 private:
  /// Where a launch is to put its event, if it is one of those marked. Waits for the last such launch.
  cl_event* next_mark() {
    if (++unmarked_launches_ < launches_between_marks) return nullptr;
    unmarked_launches_ = 0;
    if (mark_) {
      api().clWaitForEvents(1, &mark_);
      api().clReleaseEvent(mark_);
      mark_ = nullptr;
    }
    return &mark_;
  }

  void* obtain(std::size_t bytes) const {
    if (bytes >= checked_host_bytes && bytes > static_cast<std::size_t>(unused_bytes())) return nullptr;
    cl_int result = CL_SUCCESS;
    cl_mem buffer = api().clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &result);
    if (result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY ||
        result == CL_INVALID_BUFFER_SIZE)
      return nullptr;
    check(result, "allocate memory");
    return buffer;
  }

  /// OpenCL doesn't tell how much of a GPU's memory other programs hold.
  [[nodiscard]] std::int64_t unused_bytes() const {
    return target_.emulated ? available_host_bytes() : target_.memory_bytes;
  }

  std::string name_;
  Device device_;
  Target target_;
  cl_context context_;
  cl_command_queue queue_;
  std::mutex mutex_;
  BorrowedBuffers borrowed_;
  cl_event mark_ = nullptr;
  int unmarked_launches_ = 0;
  Recycler recycler_;
  KernelTable kernels_;
};

}  // namespace
}  // namespace opencl

int count_opencl_devices() { return static_cast<int>(opencl::devices().size()); }

std::unique_ptr<Backend> open_opencl(int ordinal) {
  return std::make_unique<opencl::OpenClBackend>(ordinal, opencl::devices().at(ordinal));
}

bool has_opencl_gpu() {
  const opencl::Device& first = opencl::devices().front();
  return first.is_gpu() && first.target().has_double && first.rounds_as_others_do();
}

}  // namespace shoal::runtime

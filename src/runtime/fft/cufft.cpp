// Fourier transforms on CUDA. cuFFT is loaded at run time, and works on the back end's stream and memory.
#include <algorithm>

#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/nvrtc_search.hpp"
#include "runtime/fft/plans.hpp"
#include "runtime/tally.hpp"

namespace shoal::runtime {
namespace {

/// The entry points and constants of cufft.h that are used here.
struct Cufft {
  using Handle = int;
  using Count = long long;
  enum Kind : int { r2c = 0x2a, c2r = 0x2c, d2z = 0x6a, z2d = 0x6c, c2c = 0x29, z2z = 0x69 };
  static constexpr int success = 0, allocation_failed = 2;
  using Execute = int (*)(Handle, void* from, void* to);
  using ExecuteComplex = int (*)(Handle, void* from, void* to, int sign);

  SharedLibrary library;
  int (*create)(Handle*) = library["cufftCreate"];
  int (*destroy)(Handle) = library["cufftDestroy"];
  int (*set_auto_allocation)(Handle, int) = library["cufftSetAutoAllocation"];
  int (*make_plan)(Handle, int rank, Count* lengths, Count* in_embed, Count in_stride, Count in_distance,
                   Count* out_embed, Count out_stride, Count out_distance, Kind, Count batch,
                   std::size_t* work_bytes) = library["cufftMakePlanMany64"];
  int (*set_work_area)(Handle, void*) = library["cufftSetWorkArea"];
  int (*set_stream)(Handle, cuda::Stream) = library["cufftSetStream"];
  Execute execute_r2c = library["cufftExecR2C"], execute_c2r = library["cufftExecC2R"];
  Execute execute_d2z = library["cufftExecD2Z"], execute_z2d = library["cufftExecZ2D"];
  ExecuteComplex execute_c2c = library["cufftExecC2C"], execute_z2z = library["cufftExecZ2Z"];
};

void check(int result, const char* action) {
  if (result == Cufft::allocation_failed) throw OutOfMemory(fmt::format("cuFFT has no memory to {}", action));
  if (result != Cufft::success) fail("cuFFT could not {} (code {})", action, result);
}

/// The first copy that works with this driver.
const Cufft& cufft() {
  static const Cufft opened = [] {
    std::string cause;
    for (const std::string& file : cuda::cufft_candidates()) {
      try {
        const Cufft api{{file, "install the CUDA toolkit or pip's nvidia-cufft-cu12, or name the file in SHOAL_CUFFT"}};
        Cufft::Handle trial = 0;
        check(api.create(&trial), "start; it may be newer than the driver");
        api.destroy(trial);
        return api;
      } catch (const Error& error) {
        cause = error.what();
      }
    }
    fail("Fourier transforms need the library cuFFT on CUDA: {}", cause);
  }();
  return opened;
}

/// The memory that both directions work in, as they never run at once.
struct WorkArea {
  explicit WorkArea(Backend& owner) : backend(owner) {}
  WorkArea(const WorkArea&) = delete;
  WorkArea& operator=(const WorkArea&) = delete;
  ~WorkArea() {
    if (memory.handle != nullptr) backend.release(memory);
  }

  Backend& backend;
  Memory memory;
};

class CufftTransform final : public OpaqueWork {
 public:
  CufftTransform(bool forward, std::shared_ptr<WorkArea> area)
      : forward_(forward), area_(std::move(area)), queue_(cuda::queue_of(area_->backend)) {
    check(cufft().create(&plan_), "make a plan");
  }
  CufftTransform(const CufftTransform&) = delete;
  CufftTransform& operator=(const CufftTransform&) = delete;
  ~CufftTransform() override {
    const cuda::ContextScope scope(queue_);
    cuda::driver().stream_wait(queue_.stream);  // Queued transforms read the plan's tables.
    cufft().destroy(plan_);
  }

  /// Returns the bytes of work area that it needs.
  std::size_t plan(const FourierShape& shape) {
    const Cufft& api = cufft();
    Cufft::Kind kind = shape.is_double ? (forward_ ? Cufft::d2z : Cufft::z2d) : (forward_ ? Cufft::r2c : Cufft::c2r);
    execute_ = shape.is_double ? (forward_ ? api.execute_d2z : api.execute_z2d)
                               : (forward_ ? api.execute_r2c : api.execute_c2r);
    if (shape.is_complex) {
      kind = shape.is_double ? Cufft::z2z : Cufft::c2c;
      execute_complex_ = shape.is_double ? api.execute_z2z : api.execute_c2c;
    }
    std::vector<Cufft::Count> lengths(shape.lengths.begin(), shape.lengths.end());
    const Cufft::Count cells = shape.lengths.count(), modes = cells / shape.row() * shape.modes();
    std::size_t bytes = 0;
    check(api.set_auto_allocation(plan_, 0), "leave the work area to Shoal");
    check(api.make_plan(plan_, shape.lengths.rank(), lengths.data(), nullptr, 1, forward_ ? cells : modes, nullptr, 1,
                        forward_ ? modes : cells, kind, shape.batch, &bytes),
          "plan a transform of this size");
    check(api.set_stream(plan_, queue_.stream), "use Shoal's stream");
    return bytes;
  }

  void take_work_area() { check(cufft().set_work_area(plan_, area_->memory.handle), "take its work area"); }

  [[nodiscard]] std::string_view name() const override { return forward_ ? "FFT" : "inverse FFT"; }

  void run(std::span<void* const> handles) override {
    const cuda::ContextScope scope(queue_);
    void* const from = handles[forward_ ? 0 : 1];
    void* const to = handles[forward_ ? 1 : 0];
    check(
        execute_complex_ != nullptr ? execute_complex_(plan_, from, to, forward_ ? -1 : 1) : execute_(plan_, from, to),
        "queue a transform");
    count_launches();
  }

 private:
  bool forward_;
  std::shared_ptr<WorkArea> area_;
  const cuda::Queue& queue_;
  Cufft::Handle plan_ = 0;
  Cufft::Execute execute_ = nullptr;
  Cufft::ExecuteComplex execute_complex_ = nullptr;
};

}  // namespace

FourierPlans plan_with_cufft(const FourierShape& shape, Backend& backend) {
  const cuda::ContextScope scope(cuda::queue_of(backend));
  const auto area = std::make_shared<WorkArea>(backend);
  const auto forward = std::make_shared<CufftTransform>(true, area);
  const auto backward = std::make_shared<CufftTransform>(false, area);
  area->memory = backend.allocate(std::max({forward->plan(shape), backward->plan(shape), std::size_t{256}}));
  forward->take_work_area();
  backward->take_work_area();
  return {forward, backward};
}

}  // namespace shoal::runtime

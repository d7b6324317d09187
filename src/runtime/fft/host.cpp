// Fourier transforms on the host, an axis at a time, with the lines shared among Shoal's threads. A line's arithmetic
// does not depend on the thread, so every run gives the same bits.
#include <algorithm>
#include <vector>

#include "runtime/fft/lines.hpp"
#include "runtime/fft/plans.hpp"
#include "runtime/tally.hpp"
#include "runtime/thread_pool.hpp"

namespace shoal::runtime {
namespace {

struct alignas(64) CacheLine {
  std::byte bytes[64];
};

template <class T>
class HostTransform final : public OpaqueWork {
  using Kind = LineShape::Kind;
  static constexpr std::int64_t group_size = LineTransform<T>::most_lines;

  /// The transforms along one axis, in each of some independent slabs. Columns are transformed within the spectrum.
  struct Pass {
    LineShape shape;
    std::int64_t slabs = 0;
    std::int64_t across = 0;  ///< The rows or columns of a slab.
    std::unique_ptr<LineTransform<T>> lines;

    [[nodiscard]] std::int64_t groups() const { return (across + group_size - 1) / group_size; }
  };

  /// Passes over the same slabs, and how the threads share them.
  struct Call {
    HostTransform* transform;
    std::span<const Pass> passes;
    std::int64_t slabs_per_task;  ///< 0 if a task is one group of one pass.
    T* values;
    T* spectrum;
  };

 public:
  HostTransform(const FourierShape& shape, bool forward)
      : forward_(forward), values_row_(shape.row() * (shape.is_complex ? 2 : 1)), spectrum_row_(2 * shape.modes()) {
    const std::size_t last = shape.lengths.size() - 1;
    const std::int64_t all_rows = shape.batch * shape.lengths.count() / shape.row();
    const std::int64_t plane_rows = last > 0 ? shape.lengths[last - 1] : all_rows;
    add_pass({shape.is_complex ? Kind::complex_rows : Kind::real_rows, shape.row(), 0, forward}, all_rows / plane_rows,
             plane_rows);
    std::int64_t slabs = all_rows, columns = shape.modes();
    for (std::size_t axis = last; axis-- > 0; columns *= shape.lengths[axis]) {
      slabs /= shape.lengths[axis];
      add_pass({Kind::columns, shape.lengths[axis], columns, forward}, slabs, columns);
    }
    if (!forward) std::ranges::reverse(passes_);
    scratch_.resize(static_cast<std::size_t>(thread_pool().workers() * scratch_per_thread_));
  }

  [[nodiscard]] std::string_view name() const override { return forward_ ? "FFT" : "inverse FFT"; }

  void run(std::span<void* const> handles) override {
    constexpr std::int64_t worth_threads = 8192;  // Numbers.
    ThreadPool& pool = thread_pool();
    for (std::span<const Pass> rest = passes_; !rest.empty();) {
      // A thread takes both axes of a plane while it is in cache, if there are planes enough.
      const Pass& pass = rest[0];
      const bool is_small = pass.slabs * pass.across * pass.shape.length < worth_threads;
      const bool by_planes = rest.size() > 1 && rest[1].slabs == pass.slabs && pass.slabs >= 4 * pool.workers();
      const Call call{this, rest.first(by_planes ? 2 : 1), is_small ? pass.slabs : std::int64_t{by_planes},
                      static_cast<T*>(handles[0]), static_cast<T*>(handles[1])};
      const std::uint64_t address = reinterpret_cast<std::uintptr_t>(&call);
      pool.run({run_tasks, &address, is_small ? 1 : pass.slabs * (by_planes ? 1 : pass.groups())});
      rest = rest.subspan(call.passes.size());
    }
    count_launches();
  }

 private:
  void add_pass(const LineShape& shape, std::int64_t slabs, std::int64_t across) {
    const auto bytes = 2 * shape.length * std::min(across, group_size) * std::int64_t{sizeof(T)};
    scratch_per_thread_ = std::max(scratch_per_thread_, bytes / std::int64_t{sizeof(CacheLine)} + 1);
    passes_.push_back({shape, slabs, across, plan_lines<T>(shape)});
  }

  static void run_tasks(const std::uint64_t* words, std::int64_t first, std::int64_t end, int worker) {
    const Call& call = *reinterpret_cast<const Call*>(words[0]);
    const std::int64_t groups = call.passes[0].groups();
    for (std::int64_t task = first; task < end && call.slabs_per_task == 0; ++task) {
      call.transform->run_group(call, call.passes[0], task / groups, task % groups, worker);
    }
    for (std::int64_t slab = first * call.slabs_per_task; slab < end * call.slabs_per_task; ++slab) {
      for (const Pass& pass : call.passes) {
        for (std::int64_t group = 0; group < pass.groups(); ++group) {
          call.transform->run_group(call, pass, slab, group, worker);
        }
      }
    }
  }

  void run_group(const Call& call, const Pass& pass, std::int64_t slab, std::int64_t group, int worker) {
    T* const scratch = reinterpret_cast<T*>(scratch_.data() + worker * scratch_per_thread_);
    const std::int64_t start = group * group_size, count = std::min(group_size, pass.across - start);
    if (pass.shape.kind == Kind::columns) {
      T* const columns = call.spectrum + 2 * (slab * pass.shape.length * pass.across + start);
      return pass.lines->run(columns, columns, count, scratch);
    }
    const std::int64_t row = slab * pass.across + start;
    T* const values = call.values + row * values_row_;
    T* const spectrum = call.spectrum + row * spectrum_row_;
    pass.lines->run(forward_ ? values : spectrum, forward_ ? spectrum : values, count, scratch);
  }

  bool forward_;
  std::int64_t values_row_, spectrum_row_;  // In real numbers.
  std::vector<Pass> passes_;
  std::int64_t scratch_per_thread_ = 0;
  std::vector<CacheLine> scratch_;
};

template <class T>
FourierPlans plan_both(const FourierShape& shape) {
  return {std::make_shared<HostTransform<T>>(shape, true), std::make_shared<HostTransform<T>>(shape, false)};
}

}  // namespace

FourierPlans plan_with_pocketfft(const FourierShape& shape) {
  return shape.is_double ? plan_both<double>(shape) : plan_both<float>(shape);
}

}  // namespace shoal::runtime

// Fourier transforms on the host, an axis at a time. Each task copies a few lines side by side into its thread's
// scratch, where FFTW finds them aligned and in cache. The plans are estimated and not timed, and a line's arithmetic
// does not depend on the thread, so every run gives the same bits.
#include <fftw3.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <mutex>

#include "runtime/fft/plans.hpp"
#include "runtime/tally.hpp"
#include "runtime/thread_pool.hpp"
#include "support/fail.hpp"

namespace shoal::runtime {
namespace {

template <class T>
struct Fftw;

template <>
struct Fftw<double> {
  using Plan = fftw_plan_s;
  using Number = fftw_complex;
  static constexpr auto plan = fftw_plan_guru64_dft;
  static constexpr auto execute = fftw_execute_dft;
  static constexpr auto destroy = fftw_destroy_plan;
};

template <>
struct Fftw<float> {
  using Plan = fftwf_plan_s;
  using Number = fftwf_complex;
  static constexpr auto plan = fftwf_plan_guru64_dft;
  static constexpr auto execute = fftwf_execute_dft;
  static constexpr auto destroy = fftwf_destroy_plan;
};

/// FFTW's planner is not safe for threads.
std::mutex planner;

struct alignas(64) CacheLine {
  std::byte bytes[64];
};

template <class T>
class FftwTransform final : public OpaqueWork {
  using Complex = std::complex<T>;
  using Number = typename Fftw<T>::Number;
  static constexpr std::int64_t per_cache_line = sizeof(CacheLine) / sizeof(Complex);

  struct Destroy {
    void operator()(typename Fftw<T>::Plan* plan) const {
      const std::scoped_lock lock(planner);
      Fftw<T>::destroy(plan);
    }
  };

  /// The transforms along one axis, in each of some independent slabs. Along the last axis, a line is two real rows.
  struct Pass {
    std::int64_t length = 0;
    std::int64_t slabs = 0;
    std::int64_t across = 0;  ///< The rows or columns of a slab.
    bool along_rows = false;
    std::int64_t lines = 0, pitch = 0;  ///< In the scratch.
    std::unique_ptr<typename Fftw<T>::Plan, Destroy> plan;

    /// The rows or columns that fill the scratch.
    [[nodiscard]] std::int64_t group_size() const { return along_rows ? 2 * lines : lines; }
    [[nodiscard]] std::int64_t groups() const { return (across + group_size() - 1) / group_size(); }
  };

  /// Passes over the same slabs, and how the threads share them.
  struct Call {
    FftwTransform* transform;
    std::span<const Pass> passes;
    std::int64_t slabs_per_task;  ///< 0 if a task is one group of one pass.
    T* values;
    Complex* spectrum;
  };

 public:
  FftwTransform(const FourierShape& shape, bool forward) : forward_(forward), half_row_(shape.half_row()) {
    const std::size_t last = shape.lengths.size() - 1;
    const std::int64_t all_rows = shape.batch * shape.lengths.count() / shape.lengths[last];
    const std::int64_t plane_rows = last > 0 ? shape.lengths[last - 1] : all_rows;
    add_pass({shape.lengths[last], all_rows / plane_rows, plane_rows, true});
    std::int64_t slabs = all_rows, columns = half_row_;
    for (std::size_t axis = last; axis-- > 0; columns *= shape.lengths[axis]) {
      slabs /= shape.lengths[axis];
      add_pass({shape.lengths[axis], slabs, columns});
    }
    if (!forward) std::ranges::reverse(passes_);
    scratch_.resize(static_cast<std::size_t>(thread_pool().workers() * scratch_size_ / per_cache_line));
    for (Pass& pass : passes_) make_plan(pass);
  }

  [[nodiscard]] std::string_view name() const override { return forward_ ? "FFT" : "inverse FFT"; }

  void run(std::span<void* const> handles) override {
    constexpr std::int64_t worth_threads = 8192;  // Numbers.
    ThreadPool& pool = thread_pool();
    for (std::span<const Pass> rest = passes_; !rest.empty();) {
      // A thread takes both axes of a plane while it is in cache, if there are planes enough.
      const Pass& pass = rest[0];
      const bool is_small = pass.slabs * pass.across * pass.length < worth_threads;
      const bool by_planes = rest.size() > 1 && rest[1].slabs == pass.slabs && pass.slabs >= 4 * pool.workers();
      const Call call{this, rest.first(by_planes ? 2 : 1), is_small ? pass.slabs : std::int64_t{by_planes},
                      static_cast<T*>(handles[0]), static_cast<Complex*>(handles[1])};
      const std::uint64_t address = reinterpret_cast<std::uintptr_t>(&call);
      pool.run({run_tasks, &address, is_small ? 1 : pass.slabs * (by_planes ? 1 : pass.groups())});
      rest = rest.subspan(call.passes.size());
    }
    count_launches();
  }

 private:
  Complex* scratch(int worker) { return reinterpret_cast<Complex*>(scratch_.data()) + worker * scratch_size_; }

  void add_pass(Pass pass) {
    // An odd number of cache lines apart, lines don't evict each other.
    pass.pitch = ((pass.length + per_cache_line - 1) / per_cache_line | 1) * per_cache_line;
    pass.lines =
        pass.along_rows ? std::min((pass.across + 1) / 2, per_cache_line) : std::min(pass.across, 2 * per_cache_line);
    scratch_size_ = std::max(scratch_size_, 2 * pass.lines * pass.pitch);
    passes_.push_back(std::move(pass));
  }

  void make_plan(Pass& pass) {
    const fftw_iodim64 line{pass.length, 1, 1}, lines{pass.lines, pass.pitch, pass.pitch};
    auto* const from = reinterpret_cast<Number*>(scratch(0));
    const std::scoped_lock lock(planner);
    pass.plan.reset(Fftw<T>::plan(1, &line, 1, &lines, from, from + pass.lines * pass.pitch,
                                  forward_ ? FFTW_FORWARD : FFTW_BACKWARD, FFTW_ESTIMATE));
    if (!pass.plan) fail("FFTW could not plan a transform of length {}", pass.length);
  }

  static void run_tasks(const std::uint64_t* words, std::int64_t first, std::int64_t end, int worker) {
    const Call& call = *reinterpret_cast<const Call*>(words[0]);
    Complex* const lines = call.transform->scratch(worker);
    const auto run_group = [&](const Pass& pass, std::int64_t slab, std::int64_t group) {
      const std::int64_t start = group * pass.group_size(), count = std::min(pass.group_size(), pass.across - start);
      if (!pass.along_rows)
        return transform_columns(pass, call.spectrum + slab * pass.length * pass.across + start, count, lines);
      const std::int64_t row = slab * pass.across + start;
      call.transform->transform_rows(pass, call.values + row * pass.length,
                                     call.spectrum + row * call.transform->half_row_, count, lines);
    };
    const std::int64_t groups = call.passes[0].groups();
    for (std::int64_t task = first; task < end && call.slabs_per_task == 0; ++task) {
      run_group(call.passes[0], task / groups, task % groups);
    }
    for (std::int64_t slab = first * call.slabs_per_task; slab < end * call.slabs_per_task; ++slab) {
      for (const Pass& pass : call.passes) {
        for (std::int64_t group = 0; group < pass.groups(); ++group) run_group(pass, slab, group);
      }
    }
  }

  /// Returns the results, which lie after the lines.
  static const Complex* transform(const Pass& pass, Complex* lines) {
    Complex* const results = lines + pass.lines * pass.pitch;
    Fftw<T>::execute(pass.plan.get(), reinterpret_cast<Number*>(lines), reinterpret_cast<Number*>(results));
    return results;
  }

  /// Compilers copy a std::complex in two halves.
  static void copy(Complex& to, const Complex& from) { std::memcpy(&to, &from, sizeof(Complex)); }

  static void transform_columns(const Pass& pass, Complex* columns, std::int64_t count, Complex* lines) {
    const std::int64_t length = pass.length, pitch = pass.pitch, across = pass.across;
    for (std::int64_t i = 0; i < length; ++i) {
      const Complex* row = columns + i * across;
      for (std::int64_t next = count; next < 2 * count; next += per_cache_line) __builtin_prefetch(row + next, 1, 2);
      for (std::int64_t line = 0; line < count; ++line) copy(lines[line * pitch + i], row[line]);
    }
    const Complex* results = transform(pass, lines);
    for (std::int64_t i = 0; i < length; ++i) {
      for (std::int64_t line = 0; line < count; ++line) copy(columns[i * across + line], results[line * pitch + i]);
    }
  }

  void transform_rows(const Pass& pass, T* values, Complex* spectrum, std::int64_t count, Complex* lines) const {
    const std::int64_t n = pass.length;
    // A last row without a partner is paired with itself.
    const auto partner = [&](std::int64_t row) { return std::min(row + 1, count - 1); };
    for (std::int64_t row = 0; row < count; row += 2) {
      Complex* const line = lines + row / 2 * pass.pitch;
      forward_ ? join_values(n, values + row * n, values + partner(row) * n, line)
               : join_spectra(n, spectrum + row * half_row_, spectrum + partner(row) * half_row_, line);
    }
    const Complex* results = transform(pass, lines);
    for (std::int64_t row = 0; row < count; row += 2) {
      const Complex* line = results + row / 2 * pass.pitch;
      forward_ ? split_spectra(n, line, spectrum + row * half_row_, spectrum + partner(row) * half_row_)
               : split_values(n, line, values + row * n, values + partner(row) * n);
    }
  }

  static void join_values(std::int64_t n, const T* a, const T* b, Complex* line) {
    for (std::int64_t i = 0; i < n; ++i) line[i] = {a[i], b[i]};
  }

  static void split_values(std::int64_t n, const Complex* line, T* a, T* b) {
    for (std::int64_t i = 0; i < n; ++i) a[i] = line[i].real(), b[i] = line[i].imag();
  }

  /// The spectrum of a + i b. The modes that are their own conjugates are real.
  static void join_spectra(std::int64_t n, const Complex* a, const Complex* b, Complex* line) {
    line[0] = {a[0].real(), b[0].real()};
    line[n / 2] = {a[n / 2].real(), b[n / 2].real()};
    for (std::int64_t k = 1; k < (n + 1) / 2; ++k) {
      const Complex mode = a[k], turned(-b[k].imag(), b[k].real());
      line[k] = mode + turned;
      line[n - k] = std::conj(mode - turned);
    }
  }

  static void split_spectra(std::int64_t n, const Complex* line, Complex* a, Complex* b) {
    a[0] = line[0].real();
    b[0] = line[0].imag();
    for (std::int64_t k = 1; k <= n / 2; ++k) {
      const Complex mode = T{0.5} * line[k], mirror = T{0.5} * std::conj(line[n - k]), turned = mode - mirror;
      a[k] = mode + mirror;
      b[k] = {turned.imag(), -turned.real()};
    }
  }

  bool forward_;
  std::int64_t half_row_;
  std::vector<Pass> passes_;
  std::int64_t scratch_size_ = 0;  // Of one thread, in complex numbers.
  std::vector<CacheLine> scratch_;
};

template <class T>
FourierPlans plan_both(const FourierShape& shape) {
  return {std::make_shared<FftwTransform<T>>(shape, true), std::make_shared<FftwTransform<T>>(shape, false)};
}

}  // namespace

FourierPlans plan_with_fftw(const FourierShape& shape) {
  return shape.is_double ? plan_both<double>(shape) : plan_both<float>(shape);
}

}  // namespace shoal::runtime

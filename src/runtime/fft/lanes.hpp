// pocketfft on vectors. Each instruction set has a source file that includes this.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/fft/lines.hpp"

#define POCKETFFT_NO_MULTITHREADING
#if __has_include(<pocketfft_hdronly.h>)
#include <pocketfft_hdronly.h>
#else
#include <pocketfft.h>
#endif

namespace shoal::runtime {

/// Moves lines between memory and the lanes of vectors.
template <class T, std::size_t bytes>
struct Lanes {
  using Vector [[gnu::vector_size(bytes)]] = T;
  static constexpr std::int64_t count = bytes / sizeof(T);

  static void from_rows(const T* rows, std::int64_t pitch, std::int64_t length, Vector* line) {
    std::int64_t i = 0;
    for (; i + count <= length; i += count) transpose(rows + i, pitch, reinterpret_cast<T*>(line + i), count);
    for (; i < length; ++i) {
      for (std::int64_t lane = 0; lane < count; ++lane) line[i][lane] = rows[lane * pitch + i];
    }
  }

  static void to_rows(const Vector* line, std::int64_t length, T* rows, std::int64_t pitch) {
    std::int64_t i = 0;
    for (; i + count <= length; i += count) transpose(reinterpret_cast<const T*>(line + i), count, rows + i, pitch);
    for (; i < length; ++i) {
      for (std::int64_t lane = 0; lane < count; ++lane) rows[lane * pitch + i] = line[i][lane];
    }
  }

  static void from_complex(const T* numbers, Vector* parts) {
    const Vector low = load(numbers), high = load(numbers + count);
    parts[0] = unzip<0>(low, high, lanes);
    parts[1] = unzip<1>(low, high, lanes);
  }

  static void to_complex(const Vector* parts, T* numbers) {
    store(zip<0>(parts[0], parts[1], lanes), numbers);
    store(zip<1>(parts[0], parts[1], lanes), numbers + count);
  }

 private:
  static constexpr std::make_index_sequence<count> lanes{};

  static Vector load(const T* address) {
    Vector vector;
    std::memcpy(&vector, address, bytes);
    return vector;
  }
  static void store(Vector vector, T* address) { std::memcpy(address, &vector, bytes); }

  template <std::size_t half, std::size_t... lane>
  static Vector zip(Vector a, Vector b, std::index_sequence<lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (half * count / 2 + lane / 2 + lane % 2 * count)...);
  }
  template <std::size_t odd, std::size_t... lane>
  static Vector unzip(Vector a, Vector b, std::index_sequence<lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (2 * lane + odd)...);
  }

  static void transpose(const T* from, std::int64_t from_pitch, T* to, std::int64_t to_pitch) {
    Vector rows[count], zipped[count];
    for (std::int64_t row = 0; row < count; ++row) rows[row] = load(from + row * from_pitch);
    for (std::int64_t round = 1; round < count; round *= 2) {
      for (std::int64_t row = 0; row < count / 2; ++row) {
        zipped[2 * row] = zip<0>(rows[row], rows[row + count / 2], lanes);
        zipped[2 * row + 1] = zip<1>(rows[row], rows[row + count / 2], lanes);
      }
      for (std::int64_t row = 0; row < count; ++row) rows[row] = zipped[row];
    }
    for (std::int64_t row = 0; row < count; ++row) store(rows[row], to + row * to_pitch);
  }
};

/// For the lines that are left over.
template <class T>
struct OneLane {
  using Vector = T;
  static constexpr std::int64_t count = 1;

  static void from_rows(const T* row, std::int64_t /*pitch*/, std::int64_t length, T* line) {
    std::copy_n(row, length, line);
  }
  static void to_rows(const T* line, std::int64_t length, T* row, std::int64_t /*pitch*/) {
    std::copy_n(line, length, row);
  }
  static void from_complex(const T* number, T* parts) { std::copy_n(number, 2, parts); }
  static void to_complex(const T* parts, T* number) { std::copy_n(parts, 2, number); }
};

template <class T, std::size_t bytes>
class PocketLines final : public LineTransform<T> {
  using Kind = LineShape::Kind;

 public:
  explicit PocketLines(const LineShape& shape) : shape_(shape) {
    const auto length = static_cast<std::size_t>(shape.length);
    if (shape.kind == Kind::real_rows) {
      real_ = std::make_unique<pocketfft::detail::pocketfft_r<T>>(length);
    } else {
      complex_ = std::make_unique<pocketfft::detail::pocketfft_c<T>>(length);
    }
  }

  void run(const T* from, T* to, std::int64_t lines, T* scratch) const override {
    const std::int64_t in_vectors = lines - lines % Lanes<T, bytes>::count;
    run_with<Lanes<T, bytes>>(from, to, 0, in_vectors, scratch);
    run_with<OneLane<T>>(from, to, in_vectors, lines, scratch);
  }

 private:
  template <class L>
  void run_with(const T* from, T* to, std::int64_t first, std::int64_t end, T* scratch) const {
    auto* const line = reinterpret_cast<typename L::Vector*>(scratch);
    const std::int64_t n = shape_.length, half = 2 * (n / 2 + 1);
    if (shape_.kind == Kind::columns)
      return columns<L>(from + 2 * first, to + 2 * first, (end - first) / L::count, line);
    for (std::int64_t row = first; row < end; row += L::count) {
      if (shape_.kind == Kind::complex_rows) {
        L::from_rows(from + row * 2 * n, 2 * n, 2 * n, line);
        transform_complex(line);
        L::to_rows(line, 2 * n, to + row * 2 * n, 2 * n);
      } else if (shape_.forward) {
        // pocketfft leaves out the imaginary parts that are always 0: the first, and the last of an even length.
        L::from_rows(from + row * n, n, n, line + 1);
        real_->exec(line + 1, T{1}, true);
        line[0] = line[1];
        line[1] = typename L::Vector{};
        if (n % 2 == 0) line[n + 1] = typename L::Vector{};
        L::to_rows(line, half, to + row * half, half);
      } else {
        L::from_rows(from + row * half, half, half, line);
        line[1] = line[0];
        real_->exec(line + 1, T{1}, false);
        L::to_rows(line + 1, n, to + row * n, n);
      }
    }
  }

  template <class L>
  void columns(const T* from, T* to, std::int64_t vectors, typename L::Vector* lines) const {
    const std::int64_t n = shape_.length, pitch = 2 * shape_.pitch, width = 2 * L::count;
    for (std::int64_t i = 0; i < n && vectors > 0; ++i) {
      for (std::int64_t v = 0; v < vectors; ++v) {
        __builtin_prefetch(from + i * pitch + (vectors + v) * width, 1, 2);
        L::from_complex(from + i * pitch + v * width, lines + 2 * (v * n + i));
      }
    }
    for (std::int64_t v = 0; v < vectors; ++v) transform_complex(lines + 2 * v * n);
    for (std::int64_t i = 0; i < n && vectors > 0; ++i) {
      for (std::int64_t v = 0; v < vectors; ++v) L::to_complex(lines + 2 * (v * n + i), to + i * pitch + v * width);
    }
  }

  template <class Vector>
  void transform_complex(Vector* line) const {
    complex_->exec(reinterpret_cast<pocketfft::detail::cmplx<Vector>*>(line), T{1}, shape_.forward);
  }

  LineShape shape_;
  std::unique_ptr<pocketfft::detail::pocketfft_r<T>> real_;
  std::unique_ptr<pocketfft::detail::pocketfft_c<T>> complex_;
};

}  // namespace shoal::runtime

#pragma once

#include <cstdint>
#include <memory>

namespace shoal::runtime {

/// One-dimensional transforms of one length, and how their lines lie in memory.
struct LineShape {
  enum class Kind : std::uint8_t {
    real_rows,     ///< Dense rows of real numbers, and the halves of their spectra.
    complex_rows,  ///< Dense rows of complex numbers.
    columns,       ///< Complex numbers, `pitch` of them apart. The lines lie side by side.
  };
  Kind kind = Kind::real_rows;
  std::int64_t length = 0;
  std::int64_t pitch = 0;
  bool forward = true;
};

/// Transforms several lines at once, one in each lane of a vector. The width of the vectors changes no bit.
template <class T>
class LineTransform {
 public:
  /// The lines of one call at most. As columns they fill two cache lines.
  static constexpr std::int64_t most_lines = 64 / sizeof(T);

  virtual ~LineTransform() = default;
  /// `scratch` is aligned to a cache line, and has two numbers for each element of the lines.
  virtual void run(const T* from, T* to, std::int64_t lines, T* scratch) const = 0;
};

template <class T>
std::unique_ptr<LineTransform<T>> plan_lines(const LineShape& shape);
/// Only on x86-64.
template <class T>
std::unique_ptr<LineTransform<T>> plan_lines_for_avx2(const LineShape& shape);

}  // namespace shoal::runtime

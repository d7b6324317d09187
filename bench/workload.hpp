#pragma once

#include <functional>
#include <shoal/shoal.hpp>
#include <string>
#include <variant>
#include <vector>

namespace shoal::bench {

/// Which of a workload's sizes to use. The small ones only serve to check results quickly.
enum class Sizes : std::uint8_t { gpu, cpu, small };

using AnyArray = std::variant<View<std::int32_t>, View<float>, View<double>>;

struct Field {
  AnyArray array;
  std::function<Expr()> initial;
  bool is_input = false;  ///< No step writes it, so there is nothing in it to check.
};

/// The arrays and the step of one benchmark. A function in workloads/ fills it in.
class Workload {
 public:
  Workload(const Device& device, Sizes sizes) : device_(device), sizes_(sizes) {}

  template <class T>
  [[nodiscard]] T pick(const T& gpu, const T& cpu, const T& small) const {
    return sizes_ == Sizes::gpu ? gpu : sizes_ == Sizes::cpu ? cpu : small;
  }

  /// Starts as `scale` times numbers between 0.5 and 1.5. Arrays of one seed and shape start alike.
  template <class T>
  View<T> random(const std::string& name, const Shape& shape, std::uint64_t seed, double scale = 1) {
    const View<T> array = uniform<T>(shape, seed, device_).named(name);
    // A time loop starts afresh for each timing; a single sweep is set up once, in place.
    const View<T> noise = steps > 1 ? array.copy() : array;
    fields.push_back({array, [=] { return (noise + 0.5) * scale; }});
    return array;
  }
  /// The same, for an array that is only read.
  template <class T>
  View<T> input(const std::string& name, const Shape& shape, std::uint64_t seed, double scale = 1) {
    View<T> array = random<T>(name, shape, seed, scale);
    fields.back().is_input = true;
    return array;
  }
  template <class T>
  View<T> field(
      const std::string& name, const Shape& shape, std::function<Expr()> initial = [] { return Expr(0); }) {
    const View<T> array = zeros<T>(shape, device_).named(name);
    fields.push_back({array, std::move(initial)});
    return array;
  }

  /// Statements that give each field its first values. Call them before running the step.
  void initialise() const;
  [[nodiscard]] const Device& device() const { return device_; }

  std::int64_t steps = 1;     ///< Of one timed run. Set it before making any array.
  Shape cells;                ///< The grid that a step updates.
  double bytes_per_cell = 0;  ///< What a step can't avoid moving, were it to make one pass over memory.
  std::function<void()> step;
  std::vector<Field> fields;  ///< In the order in which the plain code takes them.

 private:
  Device device_;
  Sizes sizes_;
};

/// An entry in the list of benchmarks.
struct Definition {
  std::string name;
  std::string group;
  std::string summary;
  std::function<void(Workload&)> build;
  /// The routine in plain/ that does the same. Without one, the baseline is the same program at depth 1.
  std::string plain;
  /// Another workload, whose time is the one to compare with.
  std::string beside;
};

const std::vector<Definition>& definitions();
const Definition& definition(const std::string& name);
[[noreturn]] void refuse_unknown_workload(const std::string& name);
Sizes sizes_for(const Device& device);
Workload make_workload(const Definition& definition, const Device& device, Sizes sizes);

std::vector<Definition> sweep_workloads();
std::vector<Definition> heat_workloads();
std::vector<Definition> wave_workloads();
std::vector<Definition> general_workloads();

/// Adds the square grids from 32 to 16384 cells a side to `list`, named as in heat2d_512.
void add_size_series(std::vector<Definition>& list, const std::string& name,
                     void (*build)(Workload&, std::int64_t side));

inline Expr read(const AnyArray& array) {
  return std::visit([](const auto& view) { return Expr(view); }, array);
}
inline void write(const AnyArray& array, const Expr& value) {
  std::visit([&](const auto& view) { view = value; }, array);
}

}  // namespace shoal::bench

#pragma once

#include <array>

#include "measure/explain/findings.hpp"

namespace shoal::measure {

struct KernelDiagnosis;

/// Where the time above the floor goes. Work that could be avoided is charged at the speed of the kernel that does it.
enum class Loss : std::uint8_t {
  transfers,
  own_code,
  launches,
  copies,
  halos,
  cache_lines,
  recomputation,
  intermediates,
  below_limits,
};
inline constexpr std::size_t loss_count = static_cast<std::size_t>(Loss::below_limits) + 1;

/// "intermediates", and "bytes that one kernel stores or loads, and another loads again".
std::string_view name_of(Loss loss);
std::string_view meaning_of(Loss loss);

/// A run's time is its floor, its libraries' time and its losses.
struct Gap {
  /// The floor's bytes and operations, each at the device's limit. Without a Floor, those of the kernels.
  double memory_seconds = 0, arithmetic_seconds = 0;
  std::size_t level = 0;
  double floor_seconds = 0;
  double library_seconds = 0;
  std::array<double, loss_count> losses{};

  double& operator[](Loss loss) { return losses[static_cast<std::size_t>(loss)]; }
  double operator[](Loss loss) const { return losses[static_cast<std::size_t>(loss)]; }
  [[nodiscard]] Loss largest() const { return static_cast<Loss>(std::ranges::max_element(losses) - losses.begin()); }
};

Gap find_gap(const Findings& run, std::span<const KernelDiagnosis> kernels);

}  // namespace shoal::measure

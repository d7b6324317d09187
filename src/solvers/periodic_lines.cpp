#include "solvers/periodic_lines.hpp"

#include <cmath>
#include <limits>
#include <shoal/fourier.hpp>

namespace shoal::detail {
namespace {

Shape across(const Shape& shape) {
  Shape plane;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) plane.push_back(shape[axis]);
  return plane;
}

}  // namespace

template <std::floating_point T>
PeriodicLines<T>::PeriodicLines(const Shape& shape, const std::vector<double>& excesses, const Device& device)
    : weighted_(dense_zeros<T>(across(shape), device, "weighted")),
      before_(dense_zeros<T>(across(shape), device, "before")) {
  const auto n = static_cast<double>(shape[0]);
  // Each table follows from r as it is rounded, so that the ring closes.
  const auto table = [&](const auto& of_ratio) {
    std::vector<T> values;
    for (const double e : excesses) {
      const auto ratio = static_cast<T>(2 / (2 + e + std::sqrt(e * (e + 4))));
      const double below_one = std::min(ratio, std::nextafter(T{1}, T{0}));
      values.push_back(static_cast<T>(of_ratio(e > 0 ? below_one : 1)));
    }
    Array<T> array = dense_zeros<T>(across(shape), device, "ring_table");
    array.upload(values);
    return Expr(array);
  };
  const auto one_less_power = [](double r, double k) { return -std::expm1(k * std::log(r)); };
  ratio_ = table([](double r) { return r; });
  log_ratio_ = table([](double r) { return std::log(r); });
  laps_ = table([&](double r) { return r < 1 ? 1 / one_less_power(r, n) : 0; });
  mean_remover_ = table([&](double r) { return r < 1 ? 0 : -1 / n; });
  overlap_ = table([&](double r) { return r < 1 ? r * one_less_power(r, 2 * n) / one_less_power(r, 2) : n; });
}

template <std::floating_point T>
Expr PeriodicLines<T>::power(const Expr& k) const {
  // Smaller powers add nothing, and would lead to subnormal numbers.
  return exp(max(cast<T>(k) * log_ratio_, 2 * std::log(std::numeric_limits<T>::epsilon())));
}

template <std::floating_point T>
void PeriodicLines<T>::solve(const View<T>& lines, double scale) const {
  const std::int64_t n = lines.shape()[0];
  lines(0) = ratio_ * (-scale * lines(0));
  weighted_ = lines(0);
  for (const Index k : serial(range(1, n))) {
    lines(k) = ratio_ * (lines(k - 1) - scale * lines(k));
    weighted_ += power(k) * lines(k);
  }
  before_ = laps_ * lines(n - 1) + mean_remover_ * weighted_;
  const Expr first = laps_ * (weighted_ + overlap_ * before_);
  lines(n - 1) += ratio_ * (first + power(n - 1) * before_);
  for (const Index k : serial(reversed(upto(n - 1)))) lines(k) += ratio_ * (lines(k + 1) + power(k) * before_);
}

template class PeriodicLines<float>;
template class PeriodicLines<double>;

}  // namespace shoal::detail

#include "models/shallow_water/arrivals.hpp"

#include <algorithm>

#include "models/shallow_water/solver.hpp"

namespace shoal::models {
namespace {

/// A level nearer to zero than the least is stored as that, which is later than 30,000 years.
constexpr double scale = 0x1p80, least_level = 0x1p-40;

Field stored(const Field& level) { return scale * where(abs(level) > least_level, level, least_level); }

}  // namespace

Arrivals::Arrivals(const Grid& grid, double threshold)
    : threshold_(std::max(threshold, 2 * least_level)), state_(grid, centers, "arrival_time") {}

void Arrivals::start(const Field& level) { state_ = stored(level); }

void Arrivals::shift(const Field& rise) { state_ = where(waiting(), stored(state_ * (1 / scale) + rise), state_); }

void Arrivals::observe(const Field& w, const Expr& time, const std::optional<Field>& may_arrive) {
  const Field arrives = abs(w - state_ * (1 / scale)) > threshold_ && waiting();
  state_ = where(may_arrive ? *may_arrive && arrives : arrives, time, state_);
}

Expr Arrivals::times() const { return where(waiting(), missing, state_).values(); }

void Arrivals::migrate() { state_ = where(state_ < never, state_, scale * least_level); }

Field Arrivals::waiting() const { return abs(state_) >= scale * least_level; }

}  // namespace shoal::models

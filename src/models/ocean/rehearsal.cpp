#include "models/ocean/rehearsal.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/ocean/operators.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Kind = Ocean::Condition::Kind;

// For a rate r, the second difference is (r dt)² / 2 of the term. A field that relaxes forgets its errors, and may take
// the steps that feedback_rate() gives it; one that oscillates does not, and takes ten to a radian.
constexpr double relaxation_tolerance = 0.07, oscillation_tolerance = 0.005, scan_tolerance = 0.01;
// As shares of the time that the model is bound for.
constexpr double shortest_step = 1e-9, scan_spacing = 1.0 / 4096;
constexpr double negligible = 1e-30;
// Where it touches zero, as a squared sine does, a term is measured against a tenth of its size at these moments.
constexpr std::array other_moments = {0.382, 0.854};

/// Summed over the points, so that a threshold which few of them cross holds nothing up.
Expr share_of(const Expr& error, const Expr& size) { return sum(error) / (sum(size) + negligible); }

Expr finite_part(const Expr& values) { return where(isfinite(values), values, 0); }

}  // namespace

Rehearsal::Rehearsal(const Equations& equations, const OceanState& state, std::array<OceanState, 2>& stages,
                     const Param<double>& time)
    : equations_(equations), time_(time), excess_(zeros<double>({}, state[0].grid().device()).named("excess")) {
  const Ocean::Flow flow = equations.flow_of(fields_of(state), time);
  Leaves fields;
  for (const GridArray& field : state) fields.merge(leaves_of(field.values()));
  bool drives_buoyancy = false;
  for (const Equations::Driver& driver : equations.drivers()) {
    drives_buoyancy |=
        !is_velocity(driver.field) && equations.setup().tracers[driver.field - first_tracer].buoyancy != 0;
    const Ocean::Place place = equations.place_of(flow, driver);
    Leaves read = leaves_of((*driver.term)(place));
    for (const void* position : leaves_of(place.x + place.y + place.z)) read.erase(position);
    if (read.empty()) continue;
    const bool follows_time = overlap(read, leaves_of(time)), reads_fields = overlap(read, fields);
    read.erase(*leaves_of(state[driver.field].values()).begin());
    watched_.push_back({driver, follows_time, reads_fields, overlap(read, fields)});
  }
  // Steady terms need only the first step tried: the flow at rest has yet to show the buoyancy that they bring.
  if (!watched_.empty() || drives_buoyancy) trial_ = compile([&] { record_trial(state, stages); }, {.tune = false});
  if (std::ranges::any_of(watched_, &Watched::follows_time))
    scan_ = compile([&] { record_scan(state, fields); }, {.tune = false});
}

void Rehearsal::prepare() {
  if (trial_) trial_->prepare();
  if (scan_) scan_->prepare();
}

void Rehearsal::record_trial(const OceanState& state, std::array<OceanState, 2>& stages) {
  const auto stage_after = [&](const Ocean::Flow& from, OceanState& to, double share, const Expr& time) {
    std::vector<Field> fields = fields_of(state);
    for (std::size_t field = 0; field < state.size(); ++field) {
      const std::optional<Field> source = equations_.sources(from, field);
      if (!source) continue;
      const Field change = field_of(from, field) - state[field] + dt_ * *source;
      to[field] = equations_.closed(state[field] + share * change, field);
      fields[field] = to[field];
    }
    return equations_.flow_of(fields, time);
  };
  const Ocean::Flow start = equations_.flow_of(fields_of(state), time_);
  const Ocean::Flow end = stage_after(start, stages[0], 1, time_ + dt_);
  Expr excess = dt_ * cast<double>(amax(equations_.rate(end).values())) / (2 * equations_.setup().cfl);
  const Ocean::Flow middle = watched_.empty() ? end : stage_after(end, stages[1], 0.25, time_ + 0.5 * dt_);
  for (const Watched& term : watched_) {
    const Ocean::Condition* wall = term.driver.wall;
    if (term.reads_fields && wall != nullptr && wall->kind != Kind::flux)
      continue;  // It acts no faster than diffusion.
    const auto in = [&](const Ocean::Flow& flow) {
      return cast<double>((*term.driver.term)(equations_.place_of(flow, term.driver)));
    };
    const Expr a = in(start), b = in(middle), c = in(end);
    Expr size = max(abs(a), max(abs(b), abs(c)));
    for (const double moment : other_moments) {
      if (!term.follows_time) continue;
      size = max(size, 0.1 * abs(finite_part(in(equations_.flow_of(fields_of(state), moment * until_)))));
    }
    const Expr error = max(abs(a - 2 * b + c) - rounding_in(term, start), 0);
    const bool oscillates = term.follows_time || term.couples;
    excess =
        max(excess, share_of(error, size + 0 * error) / (oscillates ? oscillation_tolerance : relaxation_tolerance));
  }
  excess_ = excess;
}

/// A term that relaxes a field is mostly rounding once the field is near its target, however short the step.
Expr Rehearsal::rounding_in(const Watched& term, const Ocean::Flow& flow) const {
  if (!term.reads_fields) return 0.0;
  const Expr values = equations_.place_of(flow, term.driver)[equations_.names()[term.driver.field]];
  const double epsilon = values.dtype() == DType::float32 ? 0x1p-23 : 0x1p-52;
  return 2 * epsilon * equations_.thickness(term.driver) / dt_ * abs(values);
}

/// Each step of the program takes one more moment, and compares the signals there with the parabola that the stages
/// see.
void Rehearsal::record_scan(const OceanState& state, const Leaves& fields) {
  const Expr s = (step_index() + 1) * std::numbers::phi % 1;  // Evenly spread, and in step with no period.
  Expr excess = excess_;
  for (const Watched& term : watched_) {
    const auto signals_at = [&](const Expr& time) {
      const Ocean::Place place = equations_.place_of(equations_.flow_of(fields_of(state), time), term.driver);
      std::vector<Expr> signals = signals_in((*term.driver.term)(place), time, fields);
      for (Expr& signal : signals) signal = finite_part(cast<double>(signal));
      return signals;
    };
    const std::vector<Expr> a = signals_at(time_), b = signals_at(time_ + 0.5 * dt_), c = signals_at(time_ + dt_);
    const std::vector<Expr> seen = signals_at(time_ + s * dt_), other = signals_at(other_moments[0] * until_);
    for (std::size_t k = 0; k < seen.size(); ++k) {
      const Expr parabola = (1 - 2 * s) * ((1 - s) * a.at(k) - s * c.at(k)) + 4 * s * (1 - s) * b.at(k);
      const Expr size = max(max(max(abs(a[k]), abs(b[k])), max(abs(c[k]), abs(seen[k]))), 0.1 * abs(other.at(k)));
      excess = max(excess, share_of(abs(seen[k] - parabola), size) / scan_tolerance);
    }
  }
  excess_ = excess;
}

bool Rehearsal::passes(double dt, double until) {
  dt_ = dt;
  until_ = until;
  trial_->run();
  if (!scan_) return excess_.at() <= 1;
  // In ever larger lots, as most steps that fail do so at once.
  scan_->set_steps_run(0);
  const auto moments = 2 + static_cast<std::int64_t>(dt / (scan_spacing * until));
  for (std::int64_t lot = 4; scan_->steps_run() < moments; lot *= 4) {
    scan_->run(std::min(lot, moments - scan_->steps_run()));
    if (!(excess_.at() <= 1)) return false;
  }
  return true;
}

double Rehearsal::longest_step(double longest, double until, std::int64_t steps) {
  if (!trial_ || (watched_.empty() && steps > 0) || passes(longest, until)) {
    held_back_since_.reset();
    return longest;
  }
  // A jump is approached in ever shorter steps, and then crossed in the shortest.
  double good = std::min(shortest_step * until, longest);
  for (double bad = longest; bad > 1.1 * good;) {
    const double between = std::sqrt(good * bad);
    (passes(between, until) ? good : bad) = between;
  }
  constexpr std::int64_t patience = 2000;
  if (held_back_since_ && steps < held_back_since_->first + patience) return good;
  if (held_back_since_ && time_.value() - held_back_since_->second < 2e-4 * until) {
    throw Diverged(
        fmt::format("at t = {:g} s, a forcing or a wall's condition changes so abruptly that steps of {:.3g} s are "
                    "needed to follow "
                    "it; smooth it, or set max_dt to the step that you want",
                    time_.value(), good));
  }
  held_back_since_ = {steps, time_.value()};
  return good;
}

}  // namespace shoal::models

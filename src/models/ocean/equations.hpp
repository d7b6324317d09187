#pragma once

#include <shoal/ocean.hpp>

namespace shoal::models {

/// u, v, w and the tracers, in memory.
using OceanState = std::vector<GridArray>;

/// Their values as they are now.
inline std::vector<Field> fields_of(const OceanState& state) { return {state.begin(), state.end()}; }

inline constexpr std::size_t first_tracer = 3;
inline bool is_velocity(std::size_t field) { return field < first_tracer; }
inline const Field& field_of(const Ocean::Flow& flow, std::size_t field) {
  return is_velocity(field) ? flow.velocity[field] : flow.tracers[field - first_tracer];
}

/// Whether anything carries a wall's value or gradient into a field, and what to say of one if not.
bool mixes(const Ocean::Setup& setup, std::string_view field);
std::string unmixed_complaint(std::string_view field);

/// The positions of centres [0] and faces [1] along each axis, shaped to broadcast.
class Coordinates {
 public:
  Coordinates(const Grid& grid, DType precision);
  [[nodiscard]] Ocean::Place place(const Ocean::Flow& flow, Location where) const;
  /// The outermost layer of those points.
  [[nodiscard]] Ocean::Place wall(const Ocean::Flow& flow, Location where, Axis axis, Side side) const;

 private:
  std::array<std::array<Expr, 2>, 3> positions_;
};

/// The terms of the equations, as expressions of a flow. Fields are numbered as in an OceanState.
class Equations {
 public:
  using Flow = Ocean::Flow;

  /// A term of the set-up: a field's forcing, or its condition at a wall.
  struct Driver {
    std::size_t field;
    const Ocean::Term* term;
    const Ocean::Condition* wall = nullptr;
  };

  Equations(const Grid& grid, Ocean::Setup setup);

  [[nodiscard]] const Ocean::Setup& setup() const { return setup_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const Coordinates& coordinates() const { return coordinates_; }
  /// Zeros, named with a suffix.
  [[nodiscard]] OceanState make_state(const std::string& suffix) const;
  [[nodiscard]] Flow flow_of(const std::vector<Field>& state, const Expr& time) const;

  [[nodiscard]] std::vector<Driver> drivers() const;
  [[nodiscard]] Ocean::Place place_of(const Flow& flow, const Driver& driver) const;
  /// Of the layer of cells at its wall; 1 for a forcing.
  [[nodiscard]] double thickness(const Driver& driver) const;

  /// Call these once, before the rest: to make the arrays that the closure fills, and with the initial state.
  void allocate_mixing(const Flow& flow);
  void find_backgrounds(const Flow& flow);
  /// Whether a tracer in float32 lies further from zero than it varies.
  [[nodiscard]] bool has_background(std::size_t field) const { return backgrounds_.contains(field); }
  /// These are statements. The terms below use what they store.
  void store_mixing(const Flow& flow);
  void store_mean_buoyancy(const Flow& flow);

  /// The rate of change of a field, but for the pressure.
  [[nodiscard]] Field tendency(const Flow& flow, std::size_t field) const;
  /// The part of it that is forced or comes through the walls, if any.
  [[nodiscard]] std::optional<Field> sources(const Flow& flow, std::size_t field) const;
  /// `values` of a field, with nothing going through the walls if it is a velocity.
  [[nodiscard]] Field closed(const Field& values, std::size_t field) const;
  /// One over the step that would have a CFL number of 1, in each cell; or if the set-up has a `dt`, over the longest
  /// that is stable. It is not finite where any field is not.
  [[nodiscard]] Field rate(const Flow& flow) const;
  /// The same for the forcings and fluxes that feed back on their own field, as a sponge does; one number for all
  /// cells.
  [[nodiscard]] Expr feedback_rate(const Flow& flow) const;
  /// One over a step beyond which internal waves are sure to be unstable.
  [[nodiscard]] Expr wave_rate(const Flow& flow) const;
  /// The mean over the volume.
  [[nodiscard]] Expr dissipation(const Flow& flow) const;

 private:
  [[nodiscard]] Field advective_flux(const Flow& flow, std::size_t field, Axis axis) const;
  [[nodiscard]] std::optional<Field> diffusive_flux(const Flow& flow, std::size_t field, Axis axis) const;
  [[nodiscard]] Field flux(const Flow& flow, std::size_t field, Axis axis) const;
  [[nodiscard]] Field with_wall_fluxes(const Field& inner, const std::optional<Field>& diffusive, const Flow& flow,
                                       std::size_t field, Axis axis) const;
  [[nodiscard]] Field eddy_mixing(std::size_t field) const;
  [[nodiscard]] double molecular_mixing(std::size_t field) const;
  [[nodiscard]] const Ocean::Condition* condition(std::size_t field, Axis axis, Side side) const;
  [[nodiscard]] Expr amount(const Flow& flow, const Ocean::Condition& condition) const;
  [[nodiscard]] std::optional<Field> forcing(const Flow& flow, std::size_t field) const;
  [[nodiscard]] Field driving_rate(const Flow& flow, Field rate) const;
  [[nodiscard]] Field largest_mixing(const Flow& flow) const;
  [[nodiscard]] Field turning(const Flow& flow) const;
  [[nodiscard]] Field stability_rate(const Flow& flow) const;
  [[nodiscard]] Expr sensitivity(const Flow& flow, const Driver& driver) const;

  Grid grid_;
  Ocean::Setup setup_;
  std::vector<std::string> names_;
  Coordinates coordinates_;
  std::optional<Expr> coriolis_;  // Where v sits.
  std::vector<GridArray> eddy_;   // The viscosity, then any diffusivities.
  double prandtl_ = 1;
  std::map<std::size_t, Param<double>> backgrounds_;  // What advection leaves out of a tracer.
  Array<Dynamic> mean_buoyancy_;
};

}  // namespace shoal::models
